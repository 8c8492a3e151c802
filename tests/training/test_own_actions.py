import enum

import numpy as np
import pytest
from gymnasium import spaces

import tabrl


class Move(enum.Enum):
    GO, STOP = "go", "stop"


class Lever:
    def reset(self):
        return 0

    def step(self, action):
        return 0, float(action in (Move.GO, "go")), True


def test_a_model_whose_actions_are_enums_is_saved_with_their_values():
    model = tabrl.MDP.from_rules(0, lambda state, move: [(1, 0, float(move is Move.GO), True)], list(Move))
    for result in tabrl.solve(model, 0.9), tabrl.train(model, "q-learning", steps=200):
        result.save("kept.npz")
        assert result.act(0) is Move.GO and tabrl.load("kept.npz").act(0) == "go"
        assert tabrl.load("kept.npz").evaluate(3).mean == 1


def test_actions_that_would_come_back_as_something_else_are_not_saved():
    with pytest.raises(tabrl.TabrlError, match="cannot hold the action"):
        tabrl.train(Lever(), "q-learning", actions=list(Move), steps=20).save("kept.npz")


def test_fixed_policies_are_compared_with_no_list_of_actions():
    study = tabrl.compare(Lever(), {"go": lambda state: "go", "stop": lambda state: "stop"}, runs=2, workers=1)
    assert study.scores.tolist() == [[1, 1], [0, 0]]


class Throttle(tabrl.World):
    observation_space, action_space = 1, spaces.Box(-1, 1, (1,), np.float32)

    def reset(self):
        return 0

    def step(self, action):
        return 0, 0.1 * action[0], True


def test_a_world_gets_its_float_actions_as_doubles_on_both_paths():
    fast, slow = (tabrl.train(Throttle, "q-learning", steps=500, states=states) for states in (None, int))
    assert (fast.path, slow.path) == ("compiled", "python") and (fast.q == slow.q).all()
    assert tabrl.solve(Throttle).start_value == 0.1
