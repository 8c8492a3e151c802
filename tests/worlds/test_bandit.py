import numpy as np
import pytest
from support import assert_mean

import tabrl
from tabrl.worlds.bandit import Bandit

SAMPLE_MEANS = tabrl.QLearning(alpha=tabrl.VisitCount(), epsilon=0.1)


def test_a_pull_pays_the_value_with_noise_and_measures_the_loss():
    bandit = Bandit([1, 3, 3], noise=2)
    rewards = [bandit.step(0)[1] for _ in range(2000)]
    assert_mean(rewards, 1, 0)
    assert np.std(rewards) == pytest.approx(2, rel=0.1)
    assert bandit.measure() == (False, 2)
    assert bandit.step(2)[2] and bandit.measure() == (True, 0)


def test_values_are_drawn_as_asked():
    values = Bandit(2000, mean=4, spread=3).values
    assert_mean(values, 4, 0)
    assert values.std() == pytest.approx(3, rel=0.1)


def test_drifting_values_take_a_step_after_each_pull():
    bandit = Bandit(1000, spread=0, drift=0.5)
    bandit.step(7)
    assert bandit.measure() == (True, 0)
    for _ in range(3):
        bandit.step(int(bandit.values.argmax()))
        assert bandit.measure() == (True, 0)
    assert bandit.values.std() == pytest.approx(0.5 * 4**0.5, rel=0.1)


def test_each_seed_has_arms_of_its_own():
    first, again, second = (tabrl.solve(Bandit, seed=seed).q.tolist() for seed in (0, 0, 1))
    assert first == again != second


def test_the_exact_values():
    exact = tabrl.train(Bandit, SAMPLE_MEANS, episodes=5000, arms=range(10)).exact
    assert (exact.policy, exact.optimum, exact.random) == pytest.approx((9, 9, 4.5))


def test_a_constant_step_size_tracks_drifting_arms_better():
    agents = {"means": SAMPLE_MEANS, "constant": SAMPLE_MEANS.replace(alpha=0.1)}
    study = tabrl.compare(Bandit, agents, runs=40, episodes=10_000, spread=0, drift=0.01)
    means, constant = study.metric_curves["optimal"][:, :, -200:].mean(axis=(1, 2))
    assert study.optimum is None and constant > means + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arms": 1}, "arms must be at least 2"),
        ({"arms": []}, "the number of arms must be at least 2"),
        ({"arms": [0, "high"]}, "an arm's value must be a finite number"),
        ({"noise": -1}, "noise must be at least 0"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        Bandit(**options)
