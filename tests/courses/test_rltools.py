import os
import warnings

import gymnasium
import numpy as np
import pytest
from support import ROOT, Corridor, Walk, decoded, output, python

import rlTools
import tabrl


class Track(Corridor):
    """As the course's games are written: three values from `step`, and the state an array of floats."""

    def see(self):
        self.s1 = np.array([self.place - 3.0])
        return self.s1

    def to_pix(self, state):
        return np.eye(1, 7, int(state[0]) + 3)


class Endless(Track):
    def __init__(self, reward):
        super().__init__()
        self.reward = reward

    def step(self, action):
        return self.see(), self.reward, False


@pytest.fixture(autouse=True)
def _seeded():
    np.random.seed(0)


def forward():
    return np.tile([0.0, 0.0, 1.0], (7, 1))


def test_map_state():
    layers = {"a": 15, "b": 15}
    assert [rlTools.mapState(np.array(state, float), layers) for state in ([0, 0], [-7, 7], [7, 7])] == [112, 14, 224]
    assert [rlTools.mapState([value], {"even": 4}) for value in (-1, 2)] == [0, 3]


@pytest.mark.parametrize(
    ("state", "message"), [([0, 8], "b is 8, outside"), ([0], "has 1 values"), ([0.5, 0], "a is 0.5.*normalise=False")]
)
def test_a_bad_state_is_named(state, message):
    with pytest.raises(ValueError, match=message):
        rlTools.mapState(state, {"a": 15, "b": 15})


def test_choose():
    shares = np.bincount([rlTools.choose(np.array([[0, 1, 1, 0]]), 0, 0.2) for _ in range(10_000)]) / 10_000
    assert shares == pytest.approx([0.05, 0.45, 0.45, 0.05], abs=0.015)


def test_one_episode_is_sarsa_by_hand():
    policy = forward()
    with pytest.warns(UserWarning, match="no epsilon"):
        same, total = rlTools.runEpisode(Track(), policy, alpha=0.5, gamma=0.5, x=7)
    assert same is policy and total == 1 and policy[:, 2].tolist() == [0.75] * 4 + [1] * 3


def test_simulate_on_a_plain_environment():
    policy, training, validation = rlTools.simulate(Track(), 0.5, 0.9, 50, 3, 0.1, x=7)
    assert (policy.shape, policy[6].tolist()) == ((7, 3), [0.333] * 3)
    assert policy[:5].argmax(axis=1).tolist() == [2] * 5
    assert type(training) is type(validation) is list and len(training) == len(validation) == 50


def test_simulate_on_gymnasium_environments():
    assert (
        rlTools.simulate(gymnasium.wrappers.TimeLimit(Walk(), 100), 0.1, 0.9, 300, 3, 0.1)[0][:7]
        .argmax(axis=1)
        .tolist()
        == [2] * 7
    )
    policy, _, validation = rlTools.simulate(gymnasium.make("Taxi-v4"), 0.3, 0.99, 5000, 6, 0.02)
    assert policy.shape == (500, 6) and np.median(validation[-200:]) > 5


def test_training_stops_at_the_cutoff_but_validating_does_not():
    env = tabrl.make("minirace")
    policy, training, validation = rlTools.simulate(env, 0.2, 0.9, 5000, 3, 0.05, cutoff=30_000, offset=13)
    assert validation[-1] == 30_000 > max(validation[:-1], default=0) and len(training) == len(validation) < 5000
    before = policy.copy()
    _, training, validation = rlTools.simulate(env, 0, 0, 7, 3, 0, policy, 500, offset=13)
    assert (training, validation, (policy == before).all()) == ([], [500] * 7, True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_given_table_is_continued_in_place_even_if_all_zero(dtype):
    given = np.zeros((7, 3), dtype)
    assert rlTools.simulate(Track(), 0.5, 0, 1, 3, 0, given, x=7)[0] is given
    assert (given[4, 2], given.sum()) == (0.5, 0.5)


def test_a_policy_that_never_nears_the_cutoff_still_ends():
    assert rlTools.runEpisode(Endless(-1), forward(), False, cutoff=10, x=7)[1] == -100_000
    assert rlTools.runEpisode(Endless(3), forward(), False, cutoff=10, x=7)[1] == 12


@pytest.mark.parametrize(
    ("settings", "warning", "learns"),
    [
        ({}, "only tests", False),
        ({"alpha": 0, "gamma": 0, "epsilon": 0.1}, "only tests", False),
        ({"alpha": 0.5, "gamma": 0.5}, "no epsilon", True),
        ({"training": False, "alpha": 0.5, "gamma": 0.5}, "ignored", False),
        ({"alpha": 0.5, "gamma": 0, "epsilon": 0.1}, None, True),
        ({"training": False}, None, False),
    ],
)
def test_the_three_warnings(settings, warning, learns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        policy, _ = rlTools.runEpisode(Track(), forward(), **settings, x=7)
    assert [warning in str(item.message) for item in caught] == [True] * bool(warning)
    assert (policy != forward()).any() == learns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"x": 7, "gamma": None}, "gamma is None"),
        ({"x": 9}, r"shape \(7, 3\), but the layers and actions need \(9, 3\)"),
        ({}, "layers are missing"),
        ({"x": 7, "y": 1}, "has 1 values"),
        ({"x": 7, "env": Track(9)}, "x is 4, outside its range of -3 to 3"),
    ],
)
def test_an_error_names_its_cause_and_leaves_the_table_usable(settings, message):
    policy = forward()
    with pytest.raises(ValueError, match=message):
        rlTools.runEpisode(**{"env": Track(), "policy": policy, "alpha": 0.1, "gamma": 0.9, "epsilon": 0.01} | settings)
    assert rlTools.runEpisode(Track(), policy, False, x=7)[1] == 1


def test_recording():
    _, total, frames, totals = rlTools.runEpisode(Track(), forward(), False, True, x=7)
    assert (total, totals, [frame.argmax() for frame in frames]) == (1, [0, 0, 0, 0, 1], [1, 2, 3, 4, 5])
    _, _, frames, totals = rlTools.runEpisode(tabrl.make("minipong", level=1), np.zeros((25, 3)), False, True, dz=25)
    assert tabrl.write_video("a.mp4", frames, totals) == len(decoded("a.mp4")) == len(totals) > 20


@pytest.mark.parametrize("env", [Track(), "minirace"])
def test_numpys_seed_makes_it_repeatable(env):
    tables = []
    for seed in 1, 1, 2:
        np.random.seed(seed)
        tables.append(rlTools.simulate(env, 0.2, 0.9, 5, 3, 0.5, x=13)[0].tolist())
    assert tables[0] == tables[1] != tables[2]


def test_the_example():
    assert "Validation return 20000" in output(python(ROOT / "rlTools.py"))
    assert sorted(os.listdir()) == ["minirace-curve.png", "minirace-policy.npy", "minirace.mp4"]
