"""Any policy on any problem."""

import random

import gymnasium
import numpy as np
import pytest
from support import EXAMPLES, Corridor, Walk, assert_mean, play, random_mdp

import tabrl

SHOP = f"{EXAMPLES / 'inventory.py'}:Inventory"


def top_up(state):
    day, stock = state
    return 4 if stock < 10 + day else 0


@pytest.mark.parametrize("problem", ["FrozenLake-v1", SHOP, random_mdp(0)])
def test_compiled_and_python_play_the_same_episodes(problem):
    best = tabrl.solve(problem, 0.9)
    compiled, called = (tabrl.evaluate(problem, policy, 20).episodes for policy in (best, best.act))
    assert compiled.returns == pytest.approx(called.returns) and (compiled.lengths == called.lengths).all()
    steps = tabrl.simulate(problem, best, 20)
    assert steps.groupby("episode").reward.sum().to_numpy() == pytest.approx(compiled.returns)


def test_a_score_agrees_with_the_exact_value_and_describes_its_risk():
    score = tabrl.evaluate(SHOP, top_up, 200)
    returns = score.episodes.returns
    assert_mean(returns, tabrl.policy_value(SHOP, top_up, horizon=364).start_value, 0)
    assert (score.spread, score.quantiles[0.5]) == pytest.approx((returns.std(ddof=1), np.median(returns)))
    assert score.per_step == pytest.approx(score.mean / 364) and "a step" in repr(score)


def test_a_horizon_is_played_by_the_clock():
    best = tabrl.solve("FrozenLake8x8-v1", horizon=200)
    assert_mean(best.evaluate(20_000).episodes.returns, best.start_value, 0)
    assert best.start_value == pytest.approx(0.9132, abs=1e-4)


def test_listed_seeds_start_episodes_as_gymnasium_does():
    seeds, best = [3, 14, 15], tabrl.solve("Taxi-v4")
    theirs = [play(gymnasium.make("Taxi-v4"), best.act, 1, seed)[0, 0] for seed in seeds]
    assert tabrl.evaluate("Taxi-v4", best, seeds=seeds).episodes.returns.tolist() == theirs
    assert best.evaluate(2, seeds).episodes.returns[::2].tolist() == theirs


def test_simulate_has_a_column_for_each_dimension():
    steps = tabrl.simulate(SHOP, top_up, 2, max_episode_steps=5)
    names = "episode step day stock action reward next_day next_stock terminated truncated"
    assert list(steps) == names.split() and len(steps) == 10 and steps.truncated.sum() == 2
    assert steps.day.tolist() == [0, 1, 2, 3, 4] * 2 and (steps.stock[1:5].values == steps.next_stock[:4].values).all()
    plain = tabrl.simulate(Corridor(2), lambda place: 2, 1)
    assert plain[["state", "next_state", "terminated"]].values.tolist() == [[0, 1, False], [1, 2, True]]


def test_mixed_policies():
    def mixed(state):
        return {0: 0.25, 2: 0.75}

    shares = np.tile([0.25, 0, 0.75], (12, 1))
    exact = tabrl.policy_value(random_mdp(0), mixed, horizon=100).start_value
    assert exact == tabrl.policy_value(random_mdp(0), shares, horizon=100).start_value
    for policy in mixed, shares, lambda _: 0 if random.random() < 0.25 else 2:
        assert_mean(tabrl.evaluate(random_mdp(0), policy, 100, max_episode_steps=100).episodes.returns, exact, 0)
    with pytest.raises(tabrl.TabrlError, match="draws random numbers"):
        tabrl.policy_value(random_mdp(0), lambda _: random.randrange(3))
    at_random = tabrl.policy_value("FrozenLake-v1", "random", horizon=100).start_value
    assert_mean(tabrl.evaluate("FrozenLake-v1", "random", 20_000).episodes.returns, at_random, 0)


@pytest.mark.parametrize(
    ("policy", "message"),
    [(lambda _: 7, "7 is not an action"), ({0: 2}, "no action for the state"), ("best", "a policy is a run")],
)
def test_a_faulty_policy_is_named(policy, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.evaluate(Walk, policy)
