"""A table or a twin stands in for an environment only where it behaves exactly as that does."""

from unittest import mock

import gymnasium
import pytest
from gymnasium.envs.classic_control import acrobot
from gymnasium.envs.toy_text import FrozenLakeEnv, blackjack
from support import Walk, assert_mean, play

import tabrl
from tabrl.problems.building import as_problem


class Generous(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + 1, *rest


def changed(name, **attributes):
    env = gymnasium.make(name)
    vars(env.unwrapped).update(attributes)
    return env


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), abs), "wrapper TransformReward"),
        (Generous, "written in Python"),
        (lambda: changed("FrozenLake-v1", step=lambda action: (0, 1, True, False, {})), "replaced"),
        (lambda: changed("CartPole-v1", gravity=1.6), "gravity"),
        (lambda: gymnasium.make("CartPole-v1", sutton_barto_reward=True), "sutton_barto_reward"),
        (lambda: gymnasium.make("Pendulum-v1", g=9.81), "its g "),
        (lambda: gymnasium.make("MountainCar-v0", goal_velocity=0.01), "goal_velocity"),
        (lambda: gymnasium.make("Blackjack-v1", sab=False, natural=True), "sab"),
    ],
)
def test_a_changed_environment_is_stepped_and_never_solved(make, why):
    assert as_problem(make).source is None
    with pytest.raises(tabrl.TabrlError, match=f"no exact model .*{why}"):
        tabrl.solve(make())


def test_a_step_replaced_on_the_class_by_any_callable_is_noticed():
    with mock.patch.object(FrozenLakeEnv, "step"):
        assert "replaced" in as_problem("FrozenLake-v1").why_python


def test_the_changed_rewards_are_what_is_learned():
    run = tabrl.train(
        gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda _: -1), "q-learning", steps=2000
    )
    assert (run.episodes.returns == -run.episodes.lengths).all()
    assert (run.exact, "Python, because the wrapper" in repr(run)) == (None, True)


@pytest.mark.parametrize(
    ("name", "options"), [("CliffWalkingSlippery-v1", {}), ("Taxi-v4", {"is_rainy": True}), ("FrozenLake8x8-v1", {})]
)
def test_the_table_describes_what_gymnasium_does(name, options):
    run = tabrl.train(name, "q-learning", steps=2_000_000, **options)
    assert run.path == "compiled"
    assert_mean(play(gymnasium.make(name, **options), run.act, 500)[0], run.exact.policy, 0)
    assert_mean(run.evaluate(20_000).episodes.returns, run.exact.policy, 0)


def test_outcomes_that_differ_only_in_reward_stay_apart():
    run = tabrl.train("CliffWalkingSlippery-v1", "random", episodes=1000, max_episode_steps=1)
    assert set(run.episodes.returns) == {-1, -100}


def test_taxis_mask_is_advice_unless_asked_for():
    for fickle in False, True:
        plain, masked = (
            tabrl.train("Taxi-v4", "random", episodes=20, masks=masks, fickle_passenger=fickle).episodes
            for masks in (None, True)
        )
        assert plain.returns.mean() < -500 < -201 < masked.returns.min()


@pytest.mark.parametrize("problem", ["MountainCar-v0", gymnasium.make("MountainCar-v0")])
def test_a_raised_step_limit_is_really_raised(problem):
    run = tabrl.train(problem, "q-learning", steps=1000, max_episode_steps=1000)
    run.q[:] = 0
    assert run.episodes.lengths.tolist() == run.evaluate(1).episodes.lengths.tolist() == [1000]
    assert play(tabrl.make("MountainCar-v0", max_episode_steps=1000), run.act, 1)[1] == 1000


def test_a_random_map_stays_the_same():
    run = tabrl.train("FrozenLake-v1", "q-learning", map_name=None, is_slippery=False, steps=1_000_000)
    run.save("run.npz")
    loaded = tabrl.load("run.npz")
    assert (loaded.problem.env.desc == run.problem.env.desc).all()
    assert loaded.evaluate(5).mean == run.evaluate(5).mean == 1


@pytest.mark.parametrize(
    ("name", "holder", "attribute", "value"),
    [
        ("Blackjack-v1", blackjack, "deck", [10] * 13),
        ("Blackjack-v1", blackjack, "is_bust", lambda hand: False),
        ("Acrobot-v1", acrobot.AcrobotEnv, "_terminal", lambda self: True),
    ],
)
def test_a_patched_module_or_helper_method_is_noticed(name, holder, attribute, value):
    assert not as_problem(name).why_python
    with mock.patch.object(holder, attribute, value):
        assert f"{attribute} was replaced" in as_problem(name).why_python
    assert not as_problem(name).why_python


def test_a_wrapper_that_only_records_keeps_the_model_and_still_sees_every_step():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))
    assert tabrl.solve(env).start_value == tabrl.solve("FrozenLake-v1").start_value
    run = tabrl.train(env, "q-learning", episodes=7)
    assert (run.path, env.episode_count, run.exact.optimum) == ("python", 7, pytest.approx(0.74419, abs=1e-5))


def test_a_table_of_its_own_is_pointed_to():
    with pytest.raises(tabrl.TabrlError, match=r"MDP.from_table\(env.P\)"):
        tabrl.solve(Generous)


def test_an_attribute_called_world_means_nothing():
    env = Walk()
    env.world = object()
    assert tabrl.train(env, "q-learning", steps=500).evaluate(2).episodes.count == 2
