import dataclasses

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from support import Corridor, Shows

import tabrl
from tabrl.core.compiling import compiled
from tabrl.states.actions import choose_actions
from tabrl.states.cells import Axis
from tabrl.states.choice import choose_map
from tabrl.states.hashed import Hashed


def rows(space, observations, wish=None):
    states = choose_map(space, wish, list)
    return [states.find(observation) for observation in observations]


@pytest.mark.parametrize(
    ("space", "observations", "expected"),
    [
        (spaces.Discrete(3, start=-1), [-1, 0, np.int64(1), np.array([1]), 1.0], [0, 1, 2, 2, 2]),
        (spaces.MultiDiscrete([2, 3], start=[5, -1]), [[5, -1], [5, 1], [6, 0]], [0, 2, 4]),
        (spaces.MultiBinary(3), [[0, 0, 1], [1, 1, 0]], [1, 6]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]), [(0, 1), (True, 3)], [0, 5]),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(2)), [{"b": [0, 1], "a": 1}], [5]),
        (spaces.Box(0, 2, (2, 1), np.int64), [[[1], [2]]], [5]),
    ],
)
def test_the_right_row(space, observations, expected):
    assert rows(space, observations) == expected


def test_the_outer_bins_take_what_is_on_or_beyond_a_bound():
    observations = [[-5.0], [0.0], [0.25], [0.99], [1.0], [7.0], [np.inf]]
    assert rows(spaces.Box(0, 1, (1,)), observations, tabrl.Bins(4)) == [0, 0, 1, 3, 3, 3, 3]


def test_bins_can_be_set_for_each_dimension():
    wish = tabrl.Bins([2, 5], low=[None, 0], high=[None, 5])
    assert rows(spaces.Box(-10, 10, (2,)), [[-1, 0.5], [1, 3.5]], wish) == [0, 8]


@pytest.mark.parametrize("bound", [np.inf, 3.4e38])
def test_a_range_comes_from_sampling_and_is_saved(bound):
    observations = np.linspace(100, 200, 101)[:, None]
    env = Shows(spaces.Box(-bound, bound, (1,)), observations)
    run = tabrl.train(env, tabrl.QLearning(), steps=300, states=tabrl.Bins(10))
    run.save("run.npz")
    for each in run, tabrl.load("run.npz"):
        assert [each.row([value]) for value in (0, 105, 155, 195, 1e9)] == [0, 0, 5, 9, 9]


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (spaces.Discrete(3), 3, "observation 3 is not in the declared space"),
        (spaces.Discrete(3), -1, "observation -1 is not"),
        (spaces.Discrete(3), 0.5, "observation 0.5 is not"),
        (spaces.Discrete(3), "a", "observation 'a' is not"),
        (spaces.MultiDiscrete([2, 3]), [0, 3], "value 1 is 3, outside its range of 0 to 2"),
        (spaces.MultiDiscrete([2, 3]), [0], "has 1 values"),
        (spaces.Box(0, 1, (1,)), [np.nan], "NaN"),
        (None, (1, float("nan")), "NaN"),
        (spaces.Dict(a=spaces.Discrete(2)), np.array([1]), "not made of the numbers a"),
        (None, object(), "cannot serve as a state"),
    ],
)
def test_a_bad_observation_is_named(space, observation, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        rows(space, [observation])


@dataclasses.dataclass
class Position:
    place: int


@pytest.mark.parametrize(
    "form", [str, lambda at: (at, "x"), lambda at: np.eye(6)[at], lambda at: {"at": {at}}, Position]
)
def test_any_state_gets_a_row_and_keeps_it_after_loading(form):
    env = Corridor()
    env.see = lambda: form(env.place)
    tabrl.train(env, tabrl.QLearning(), actions=3, steps=3000).save("run.npz")
    run = tabrl.load("run.npz")
    assert len(run.q) == 5
    assert [run.act(form(place)) for place in range(5)] == [2] * 5
    assert run.row(form(5)) is None


def test_a_feature_function_is_asked_for_again():
    def near_the_end(place):
        return place > 2

    tabrl.train(Corridor(), tabrl.QLearning(), actions=3, steps=3000, states=near_the_end).save("run.npz")
    with pytest.raises(tabrl.TabrlError, match="give it again as states="):
        tabrl.load("run.npz")
    run = tabrl.load("run.npz", Corridor(), states=near_the_end)
    assert (len(run.q), run.evaluate(3).mean) == (2, 1)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 10**12))))
def test_a_hashed_map_numbers_states_as_a_dict_would(states):
    hashed, expected = Hashed([Axis("a", 7, -3), Axis("b", 10**13, 0)]), {}
    hashed.reserve(1)
    for state in states * 2:
        assert compiled(hashed.staged, int)(hashed.put(state)) == expected.setdefault(state, len(expected))


def test_a_huge_space_grows_and_loses_nothing():
    boards = np.random.default_rng(0).integers(3, size=(20_000, 30))
    env = Shows(spaces.MultiDiscrete([3] * 30), boards)
    run = tabrl.train(env, tabrl.QLearning(1, 0, 1), steps=40_000, max_episode_steps=10**6)
    assert len(run.q) == 20_000
    assert (run.q.max(axis=1) == 1).all()
    assert run.row(boards[12_345]) == 12_345


def test_box_actions_become_a_grid():
    actions = choose_actions(spaces.Box(np.float32([-1, 0]), np.float32([1, 4])), [3, 2])
    assert np.array(actions.choices).tolist() == [[-1, 0], [-1, 4], [0, 0], [0, 4], [1, 0], [1, 4]]
    assert actions.action(0).dtype == np.float32


def test_actions_are_given_as_the_environment_takes_them():
    assert choose_actions(spaces.Discrete(2, start=-1), None).choices == [-1, 0]
    assert choose_actions(None, ["buy", "sell"]).action(1) == "sell"
    env = gymnasium.make("MountainCarContinuous-v0")
    assert env.action_space.contains(tabrl.train(env, tabrl.QLearning(), steps=100, actions=3).act(env.reset()[0]))
