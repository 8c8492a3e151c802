"""Figures were measured on the original program, and are given with their standard errors."""

import pytest
from support import assert_mean, play, random_episodes

import tabrl


def steer(observation):
    return 0 if observation[0] == 0 else 1 if observation[0] < 0 else 2


@pytest.mark.parametrize(("level", "mean", "error"), [(1, 3.050, 0.017), (2, 2.385, 0.013)])
def test_random_driving(level, mean, error):
    assert_mean(random_episodes("minirace", 100_000, level=level).returns, mean, error)


def test_staying():
    assert_mean(play(tabrl.make("minirace"), lambda _: 0, 5000)[0], 6.454, 0.060)


def test_steering_never_crashes_on_level_1():
    assert play(tabrl.make("minirace"), steer, 3)[0].tolist() == [20_000] * 3


def test_steering_on_level_2():
    assert_mean(play(tabrl.make("minirace", level=2, max_episode_steps=1000), steer, 400)[0], 340, 4)
    assert tabrl.policy_value("minirace", steer, horizon=1000, level=2).start_value == pytest.approx(340, abs=12)


def test_the_optimum_of_level_2():
    assert tabrl.solve("minirace", horizon=20_000, level=2).start_value / 20_000 == pytest.approx(0.98187, abs=5e-6)


@pytest.mark.parametrize("level", [1, 2])
def test_the_model_describes_the_rules_that_are_sampled(level):
    exact = tabrl.policy_value("minirace", "random", 1, level=level, size=4).start_value
    assert_mean(random_episodes("minirace", 100_000, level=level, size=4).returns, exact, 0)
