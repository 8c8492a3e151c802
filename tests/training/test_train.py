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

Q = tabrl.QLearning()


@pytest.mark.parametrize("problem", ["Taxi-v4", Walk])
def test_budgets_and_records(problem):
    by_steps, by_episodes = tabrl.train(problem, Q, steps=12_345), tabrl.train(problem, Q, episodes=70)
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
    first = tabrl.train(problem, Q, steps=20_000, seed=np.int64(3))
    first.evaluate(10)
    shares = []
    assert (tabrl.train(problem, Q, steps=20_000, seed=3, progress=shares.append).q == first.q).all()
    assert (tabrl.train(problem, Q, steps=20_000, seed=4).q != first.q).any()
    assert shares == sorted(shares) and shares[-1] == 1


def test_every_way_of_giving_a_problem_is_the_same_problem():
    ways = "FrozenLake-v1", "frozenlake", gymnasium.make("FrozenLake-v1"), lambda: gymnasium.make("FrozenLake-v1")
    runs = [tabrl.train(way, Q, steps=50_000) for way in ways]
    assert all(run.path == "compiled" and (run.q == runs[0].q).all() for run in runs)


@pytest.mark.parametrize("rest", [(), ({},), (False, {})])
@pytest.mark.parametrize("with_info", [False, True])
def test_every_shape_of_step_and_reset(rest, with_info):
    class Shaped(Corridor):
        def reset(self):
            return (super().reset(), {}) if with_info else super().reset()

        def step(self, action):
            return *super().step(action), *rest

    assert tabrl.train(Shaped(), Q, actions=3, steps=2000).evaluate(2).episodes.lengths.tolist() == [5, 5]


def test_a_bare_observation_from_step_is_refused():
    env = Corridor()
    env.step = lambda action: np.zeros(3)
    with pytest.raises(tabrl.TabrlError, match="step must return"):
        tabrl.train(env, Q, actions=3, steps=10)


def test_global_randomness_is_seeded_and_put_back():
    class Noisy(Corridor):
        def step(self, action):
            return self.place, random.random() + np.random.random(), False

    before = random.getstate()
    assert (tabrl.train(Noisy, Q, actions=3, steps=50).q == tabrl.train(Noisy, Q, actions=3, steps=50).q).all()
    assert random.getstate() == before


def test_an_edit_to_the_table_is_followed_and_a_loop_stops_at_the_cap():
    run = tabrl.train("CliffWalking-v1", Q, steps=1000)
    run.q[:] = 1, 0, 0, 0
    score = run.evaluate(3)
    assert (run.act(36), score.truncated, score.mean) == (0, 3, -10_000)
    assert any("greedy policy loops: 100%" in note for note in run.diagnoses)
    assert run.evaluate(2, max_episode_steps=7).mean == -7


def test_no_reward_is_diagnosed():
    with pytest.warns(tabrl.TrainingWarning, match="No reward was ever seen.*Train for longer"):
        tabrl.train("FrozenLake8x8-v1", Q, episodes=20)


def test_other_diagnoses():
    assert "No episode ever terminated" in " ".join(tabrl.train("MountainCar-v0", Q, steps=1000).diagnoses)
    assert "diverge" in " ".join(tabrl.train(random_mdp(0), tabrl.QLearning(gamma=1), steps=1000).diagnoses)
    assert tabrl.train("Taxi-v4", Q).diagnoses == []


def test_the_exact_values_say_which_optimum_they_mean():
    limited, endless = tabrl.train("FrozenLake-v1", Q).exact, tabrl.train(random_mdp(0), Q, steps=1000).exact
    assert (limited.measure, endless.measure) == ("return within 100 steps", "return discounted at 0.99")
    assert (limited.optimum, limited.policy) == (pytest.approx(0.744190, abs=1e-6), pytest.approx(0.74, abs=0.012))
    assert endless.random == pytest.approx(tabrl.policy_value(random_mdp(0), "random").start_value)


def test_ctrl_c_keeps_what_was_learned(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def press(share):
        if share > 1e-7:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.warns(tabrl.TrainingWarning, match="interrupted"):
        run = tabrl.train("Taxi-v4", Q, steps=10**13, progress=press)
    assert run.interrupted and run.exact.policy == pytest.approx(7.93)


def test_changing_a_setting_never_recompiles():
    tabrl.train("Taxi-v4", Q, steps=10).evaluate(1)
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
        tabrl.train(problem, Q, **options)


def test_the_stepper_is_the_step_that_train_uses():
    stepper, env = tabrl.Stepper(actions=3, steps=500), Corridor()
    action = stepper.start(env.reset())
    for _ in range(500):
        action = stepper.step(*env.step(action))
        action = stepper.start(env.reset()) if action is None else action
    assert (stepper.run.q == tabrl.train(Corridor(), Q, actions=3, steps=500).q).all()


def test_the_default_says_what_it_picked_and_stops_once_settled():
    run = tabrl.train(Corridor(), actions=3)
    assert (
        run.agent.name == "model-based"
        and "picked because" in repr(run)
        and "until the policy had settled" in repr(run)
    )
    assert run.steps < 50_000 and run.evaluate(1).episodes.lengths.tolist() == [5]
    assert (tabrl.train(Corridor(), actions=3, steps=run.steps).q == run.q).all()


def test_floats_that_stand_for_a_few_levels_get_a_row_each():
    class Floating(Corridor):
        observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

        def see(self):
            return np.float32([self.place / 5])

    run = tabrl.train(Floating, steps=2000)
    assert (run.agent.name, len(run.q), run.act(np.float32([0.4]))) == ("model-based", 5, 2)


def test_a_summary_gives_the_shortfall_and_a_poor_policy_warns():
    """Random play is ruinous, so nearly all of the gap is closed by a policy that costs 21% too much."""
    mdp = tabrl.MDP.from_table(table_of(1, 3, lambda _, action: (0, (-100, -121, -1e6)[action], True)))
    run = tabrl.train(mdp, Q, steps=100)
    run.q[0] = 0, 1, 0
    assert (run.exact.shortfall, run.exact.shortfall_share) == (21, 0.21) and run.exact.gap_closed > 0.999
    assert "21 (21%) short of the optimum" in repr(run) and "gap closed" not in repr(run)
    worse_first = tabrl.MDP.from_table(table_of(1, 3, lambda _, action: (0, (-121, -100, -1e6)[action], True)))
    with pytest.warns(tabrl.TrainingWarning, match=r"21 \(21%\) short"):
        tabrl.train(worse_first, tabrl.QLearning(alpha=0), steps=10)


def test_a_policy_that_never_ends_is_said_not_to():
    corridor = tabrl.MDP.from_grid("HS" + "." * 600 + "G", step_reward=-1, hole_reward=-1e8)
    with pytest.warns(tabrl.TrainingWarning, match="100% of its episodes never end"):
        tabrl.train(corridor, Q, steps=200_000)


@pytest.mark.parametrize("way", ["info", "observation", "method"])
def test_a_mask_is_obeyed_wherever_it_is_given(way):
    class Masked(gymnasium.Env):
        action_space, mask = spaces.Discrete(3), np.int8([1, 1, 0])

        def reset(self, *, seed=None, options=None):
            seen = {"observation": 0, "action_mask": self.mask} if way == "observation" else 0
            return seen, {"action_mask": self.mask} if way == "info" else {}

        def step(self, action):
            assert action != 2
            return self.reset()[0], -1.0 - action, True, False, {}

    if way == "method":
        Masked.action_masks = lambda self: self.mask
    run = tabrl.train(Masked, Q, steps=200)
    assert run.evaluate(3).mean == -1 and tabrl.evaluate(Masked, "random", 50).quantiles[0.01] == -2


def test_an_integer_box_has_every_action():
    class Order(Shows):
        action_space = spaces.Box(0, 10, (1,), int)

        def step(self, action):
            return 0, -abs(np.sum(action) - 7), True, False, {}

    run = tabrl.train(Order(spaces.Discrete(1), [0]), Q, steps=500)
    assert run.q.shape == (1, 11) and run.act(0).tolist() == [7]


@pytest.mark.parametrize("problem", ["FrozenLake-v1", Walk])
def test_checkpoints_change_nothing_and_are_the_policy_as_it_stood(problem):
    agent = tabrl.QLearning(0.3, 0.9, 0.5)
    limit = {"max_episode_steps": 50} if problem is Walk else {}
    plain, watched = (tabrl.train(problem, agent, steps=9000, checkpoints=count, **limit) for count in (None, 3))
    taken = watched.checkpoints
    assert (plain.q == watched.q).all() and taken.steps.tolist() == [3000, 6000, 9000]
    assert (plain.resume(50).q == watched.resume(50).q).all()
    if problem is Walk:
        assert taken.regret is None and taken.values[-1] == pytest.approx(plain.evaluate().mean, rel=0.2)
        return
    early, best = tabrl.train(problem, agent, steps=3000), tabrl.solve(problem, 0.9)
    assert (taken.values[0], taken.regret[0]) == pytest.approx((early.exact.policy, early.exact.shortfall))
    assert taken.q_error[0] == pytest.approx(np.sqrt(np.mean((early.q - best.q)[best.model.live] ** 2)))


def test_checkpoints_of_a_run_with_no_budget_are_spread_over_it():
    run = tabrl.train(Corridor(), actions=3, checkpoints=10)
    assert len(run.checkpoints) == 10 and run.checkpoints.steps[-1] == run.steps and run.checkpoints.values[-1] == 1
    assert np.diff(run.checkpoints.steps).max() < run.steps / 4


def test_prediction_on_both_paths():
    run = tabrl.train(
        random_mdp(0), tabrl.Sarsa(gamma=0.5), policy=lambda state: state % 3, steps=200_000, checkpoints=2
    )
    true = tabrl.policy_value(random_mdp(0), lambda state: state % 3, 0.5).values
    seen = run.visits[:, 0] > 1000
    assert run.values[seen] == pytest.approx(true[seen], abs=0.03) and run.checkpoints.q_error is not None
    walk = tabrl.train(Corridor(), tabrl.Sarsa(1, 0.5), policy=lambda place: 2, actions=3, steps=100)
    assert walk.values[walk.row(0)] == 0.5**4


def test_a_short_run_on_a_large_model_warns_without_solving_it():
    grid = tabrl.MDP.from_grid(["S" + "." * 159, *["." * 160] * 158, "." * 159 + "G"], slip=0.2, step_reward=-1)
    with pytest.warns(tabrl.TrainingWarning, match="tried under 30 times"):
        run = tabrl.train(grid, "q-learning", steps=5000)
    assert "scorer" not in vars(run)
