import math

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import tabrl
from tabrl.states.choice import choose_map

LINE = spaces.Box(0, 1, (1,))
FOUR = tabrl.Tiles(2, tilings=4)  # each half as wide as the line, and an eighth of it from the next


def shared(states, one, other):
    tiles = []
    for observation in one, other:
        states.find(observation)
        tiles.append(states.tiles.copy())
    return int(np.sum(tiles[0] == tiles[1]))


def test_states_share_more_tiles_the_nearer_they_are():
    states = choose_map(LINE, FOUR, None)
    assert [shared(states, [0.01], [0.01 + eighths / 8]) for eighths in range(6)] == [4, 3, 2, 1, 0, 0]
    assert (shared(states, [5.01], [5.02]), shared(states, [5.01], [7.01])) == (4, 0)  # they go on past the range


def test_varied_tilings_tell_every_dimension_apart():
    space = spaces.Dict(where=spaces.Box(-1, 1, (6,)), gear=spaces.Discrete(3))
    states, here = choose_map(space, tabrl.Tiles(), None), {"where": np.zeros(6), "gear": 1}
    moved = [here | {"where": step} for step in np.eye(6)] + [here | {"gear": 2}]
    assert all(8 <= shared(states, here, there) <= 24 for there in moved)
    with pytest.raises(tabrl.TabrlError, match="NaN"):
        states.find(here | {"where": np.full(6, math.nan)})


def values(stepper, *places):
    states = choose_map(LINE, FOUR, None)
    return [states.value(stepper.run.q, states.find([place]), 0) for place in places]


def test_an_update_is_shared_among_the_tiles():
    stepper = tabrl.Stepper(tabrl.SarsaLambda(0.5, 1, initial_q=2), actions=3, observations=LINE, states=FOUR)
    stepper.start([0.01], [1, 0, 0])
    stepper.step([0.9], 10, terminated=True)
    assert values(stepper, 0.01, 0.14, 0.39, 0.9) == [6, 5, 3, 2]


def test_traces_replace_each_other_tile_by_tile():
    stepper = tabrl.Stepper(tabrl.SarsaLambda(1, 1, lam=0.5), actions=3, observations=LINE, states=FOUR)
    stepper.start([0.01], [1, 0, 0])
    stepper.step([0.14], 0, mask=[1, 0, 0])
    stepper.step([0.9], 8, terminated=True)
    assert values(stepper, 0.01, 0.14) == [3 * 2 + 1, 8]


def wrapped(name):
    class Hidden(gymnasium.Wrapper):
        def step(self, action):
            return self.env.step(action)

    return Hidden(gymnasium.make(name))


def test_the_default_learns_a_task_with_no_preset_whatever_the_rewards_scale():
    runs = [
        tabrl.train(gymnasium.wrappers.TransformReward(wrapped("MountainCar-v0"), scale.__mul__), steps=40_000)
        for scale in (1.0, 2.0**-20)
    ]
    assert (runs[0].agent.name, runs[0].path) == ("replay-q", "python")
    assert runs[0].evaluate(30).mean > -115
    np.testing.assert_array_equal(runs[0].q, runs[1].q * 2**20)


def test_a_run_on_tiles_resumes_exactly():
    first, whole = (tabrl.train(wrapped("MountainCar-v0"), steps=steps) for steps in (1234, 3000))
    first.save("run.npz")
    resumed = tabrl.load("run.npz", env=wrapped("MountainCar-v0")).resume(3000 - 1234)
    np.testing.assert_array_equal(resumed.q, whole.q)
    np.testing.assert_array_equal(resumed.episodes.returns, whole.episodes.returns)


def test_a_learner_that_needs_whole_states_refuses_tiles():
    with pytest.raises(tabrl.TabrlError, match="dyna-q cannot learn on tiles"):
        tabrl.Stepper(tabrl.DynaQ(), actions=3, observations=LINE, states=FOUR)
