import os
import random
import signal

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from support import Corridor, Shows, Walk, random_mdp, table_of

import tabrl
from tabrl.core import compiling
from tabrl.training.run import TrainingWarning


@pytest.mark.parametrize("problem", ["Taxi-v4", Walk])
def test_budgets_and_records(problem):
    by_steps, by_episodes = tabrl.train(problem, steps=12_345), tabrl.train(problem, episodes=70)
    assert by_steps.steps == by_steps.visits.sum() == 12_345
    episodes, curve = by_episodes.episodes, by_episodes.curve
    assert episodes.count == len(episodes.returns) == curve.episodes.sum() == 70
    assert episodes.lengths.sum() == by_episodes.steps == curve.steps[-1]
    assert curve.returns @ curve.episodes == pytest.approx(episodes.returns.sum())


def test_the_latest_million_episodes_are_kept_and_the_curve_covers_all():
    bandit = tabrl.MDP.from_table(table_of(1, 3, lambda _, action: (0, action, True)))
    run = tabrl.train(bandit, tabrl.QLearning(epsilon=tabrl.Linear(1, 0, steps=2_000_000)), episodes=2_500_000)
    assert (run.episodes.count, len(run.episodes.returns), run.curve.episodes.sum()) == (2_500_000, 10**6, 2_500_000)
    assert run.episodes.returns[:1000].min() == 0 and run.episodes.returns[500_000:].min() == 2
    assert len(run.curve) <= 256 and run.curve.returns[0] == pytest.approx(1, abs=0.05)


def test_the_compiled_path_bootstraps_through_truncation_but_not_termination():
    def value(terminated):
        mdp = tabrl.MDP.from_table(table_of(1, 3, lambda *_: (0, 1, terminated)))
        return tabrl.train(mdp, tabrl.QLearning(0.5, 0.9, 1), steps=5000, max_episode_steps=1 if terminated else 5).q

    assert (value(False), value(True)) == (pytest.approx(10), pytest.approx(1))


@pytest.mark.parametrize("problem", ["FrozenLake-v1", Walk])
def test_the_seed_alone_decides_the_table(problem):
    first = tabrl.train(problem, steps=20_000, seed=np.int64(3))
    first.evaluate(10)
    shares = []
    assert (tabrl.train(problem, steps=20_000, seed=3, progress=shares.append).q == first.q).all()
    assert (tabrl.train(problem, steps=20_000, seed=4).q != first.q).any()
    assert shares == sorted(shares) and shares[-1] == 1


def test_every_way_of_giving_a_problem_is_the_same_problem():
    ways = "FrozenLake-v1", "frozenlake", gymnasium.make("FrozenLake-v1"), lambda: gymnasium.make("FrozenLake-v1")
    runs = [tabrl.train(way, steps=50_000) for way in ways]
    assert all(run.path == "compiled" and (run.q == runs[0].q).all() for run in runs)


@pytest.mark.parametrize("rest", [(), ({},), (False, {})])
@pytest.mark.parametrize("with_info", [False, True])
def test_every_shape_of_step_and_reset(rest, with_info):
    class Shaped(Corridor):
        def reset(self):
            return (super().reset(), {}) if with_info else super().reset()

        def step(self, action):
            return *super().step(action), *rest

    assert tabrl.train(Shaped(), actions=3, steps=2000).evaluate(2).episodes.lengths.tolist() == [5, 5]


def test_a_bare_observation_from_step_is_refused():
    env = Corridor()
    env.step = lambda action: np.zeros(3)
    with pytest.raises(tabrl.TabrlError, match="step must return"):
        tabrl.train(env, actions=3, steps=10)


def test_global_randomness_is_seeded_and_put_back():
    class Noisy(Corridor):
        def step(self, action):
            return self.place, random.random() + np.random.random(), False

    before = random.getstate()
    assert (tabrl.train(Noisy, actions=3, steps=50).q == tabrl.train(Noisy, actions=3, steps=50).q).all()
    assert random.getstate() == before


def test_an_edit_to_the_table_is_followed_and_a_loop_stops_at_the_cap():
    run = tabrl.train("CliffWalking-v1", steps=1000)
    run.q[:] = 1, 0, 0, 0
    score = run.evaluate(3)
    assert (run.act(36), score.truncated, score.mean) == (0, 3, -10_000)
    assert any("greedy policy loops" in note for note in run.diagnoses)
    assert run.evaluate(2, max_episode_steps=7).mean == -7


def test_no_reward_is_diagnosed():
    with pytest.warns(TrainingWarning, match="No reward was ever seen.*Train for longer"):
        tabrl.train("FrozenLake8x8-v1", episodes=20)


def test_other_diagnoses():
    assert "No episode ever terminated" in " ".join(tabrl.train("MountainCar-v0", steps=1000).diagnoses)
    assert "diverge" in " ".join(tabrl.train(random_mdp(0), tabrl.QLearning(gamma=1), steps=1000).diagnoses)
    assert tabrl.train("Taxi-v4").diagnoses == []


def test_the_exact_values_say_which_optimum_they_mean():
    limited, endless = tabrl.train("FrozenLake-v1").exact, tabrl.train(random_mdp(0), steps=1000).exact
    assert (limited.measure, endless.measure) == ("return within 100 steps", "return discounted at 0.99")
    assert (limited.optimum, limited.policy) == (pytest.approx(0.744190, abs=1e-6), pytest.approx(0.74, abs=0.012))
    assert endless.random == pytest.approx(tabrl.policy_value(random_mdp(0), "random").start_value)


def test_ctrl_c_keeps_what_was_learned():
    def press(share):
        if share > 1e-7:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.warns(TrainingWarning, match="interrupted"):
        run = tabrl.train("Taxi-v4", steps=10**13, progress=press)
    assert run.interrupted and run.exact.policy == pytest.approx(7.93)


def test_changing_a_setting_never_recompiles():
    tabrl.train("Taxi-v4", steps=10)
    entries = len(compiling._entries)
    tabrl.train("Taxi-v4", tabrl.QLearning(1, 1, 0, 5), episodes=3, seed=9, max_episode_steps=7).evaluate(1)
    tabrl.train("Taxi-v4", tabrl.QLearning(tabrl.VisitCount(), 0.5, tabrl.Linear(1, 0)), steps=10**5)
    assert len(compiling._entries) == entries


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (Shows(spaces.Discrete(1), [0], np.nan), {}, "reward is 'NaN'"),
        (Shows(spaces.Discrete(1), [0], None), {}, "reward is 'None'"),
        (Shows(spaces.Discrete(10**12), [0]), {}, "too large for memory"),
        (Corridor(), {}, "give actions=n"),
        (Walk(), {"actions": 2}, "contradicts"),
        ("Taxi-v4", {"steps": 0}, "steps must be at least 1"),
        ("Taxi-v4", {"steps": 1.5}, "whole number"),
        ("Taxi-v4", {"steps": 1, "episodes": 1}, "not both"),
        ("Taxi-v4", {"seed": -1}, "seed must be at least 0"),
        ("Taxi-v4", {"states": tabrl.Bins(3)}, "bins are for Box"),
        ("Taxi-v4", {"alpha": 0.1}, "alpha is a setting of the agent"),
        ("missing.csv", {}, "cannot read missing.csv"),
    ],
)
def test_bad_input_is_named(problem, options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.train(problem, **options)


def test_the_stepper_is_the_step_that_train_uses():
    stepper, env = tabrl.Stepper(actions=3, steps=500), Corridor()
    action = stepper.start(env.reset())
    for _ in range(500):
        action = stepper.step(*env.step(action))
        action = stepper.start(env.reset()) if action is None else action
    assert (stepper.run.q == tabrl.train(Corridor(), actions=3, steps=500).q).all()
