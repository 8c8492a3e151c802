import gymnasium
import numpy as np
import pytest
from scipy import sparse
from support import random_arrays

import tabrl

TRANSITIONS, REWARDS = random_arrays(0, states=4)
BY_OUTCOME = np.repeat(REWARDS.T[:, :, None], 4, axis=2)


@pytest.mark.parametrize("transitions", [TRANSITIONS.tolist(), list(map(sparse.csr_matrix, TRANSITIONS))])
@pytest.mark.parametrize("rewards", [REWARDS.tolist(), BY_OUTCOME, list(map(sparse.csr_array, BY_OUTCOME))])
def test_every_shape_gives_the_same_model(transitions, rewards):
    expected = tabrl.solve(tabrl.MDP.from_arrays(TRANSITIONS, REWARDS)).q
    assert tabrl.solve(tabrl.MDP.from_arrays(transitions, rewards)).q == pytest.approx(expected)


@pytest.mark.parametrize(
    ("transitions", "rewards", "message"),
    [
        (TRANSITIONS * 0.9, REWARDS, "sum to 0.9"),
        (TRANSITIONS.swapaxes(0, 1), REWARDS, r"shape \(A, S, S\)"),
        (TRANSITIONS, REWARDS.T, r"\(S, A\) = \(4, 3\)"),
        (TRANSITIONS, REWARDS * np.nan, "NaN"),
        (TRANSITIONS, REWARDS * 1e308, "beyond"),
        ([[[2, -1], [0, 1]]], [0, 0], "negative"),
        ([], [], "shape"),
        (None, None, "transitions must"),
    ],
)
def test_bad_arrays_are_named(transitions, rewards, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.MDP.from_arrays(transitions, rewards)


def test_a_gymnasium_table():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    assert tabrl.solve(tabrl.MDP.from_table(taxi.P, taxi.initial_state_distrib), 1).start_value == pytest.approx(7.93)
