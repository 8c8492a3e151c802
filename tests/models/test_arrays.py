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
        (TRANSITIONS.swapaxes(0, 2), REWARDS, r"shape \(A, S, S\)"),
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


def dense(mdp):
    """The transitions as (A, S, S), and the mean rewards as (S, A)."""
    state, action = np.divmod(np.repeat(np.arange(mdp.allowed.size), np.diff(mdp.first)), mdp.actions)
    transitions, rewards = np.zeros((mdp.actions, mdp.states, mdp.states)), np.zeros(mdp.allowed.shape)
    np.add.at(transitions, (action, state, mdp.after), mdp.probability)
    np.add.at(rewards, (state, action), mdp.probability * mdp.reward)
    return transitions, rewards


BY_STATE = TRANSITIONS.swapaxes(0, 1)
ORDER = np.random.default_rng(0).permutation(12)
PAIRS = {"s_indices": ORDER // 3, "a_indices": ORDER % 3}


@pytest.mark.parametrize(
    ("transitions", "rewards", "options"),
    [
        (BY_STATE, REWARDS, {}),
        (BY_STATE, BY_OUTCOME.swapaxes(0, 1), {}),
        (BY_STATE.reshape(12, 4)[ORDER], REWARDS.ravel()[ORDER], PAIRS),
        (sparse.lil_matrix(BY_STATE.reshape(12, 4)[ORDER]), REWARDS.ravel()[ORDER], PAIRS),
        (map(np.matrix, TRANSITIONS), np.matrix(REWARDS), {}),
        (TRANSITIONS, sparse.csr_array(REWARDS), {}),
        (TRANSITIONS, None, {"costs": -REWARDS}),
        (TRANSITIONS, -REWARDS, {"costs": True}),
    ],
)
def test_other_libraries_forms(transitions, rewards, options):
    mdp = tabrl.MDP.from_arrays(transitions, rewards, **options)
    assert dense(mdp)[0] == pytest.approx(TRANSITIONS) and dense(mdp)[1] == pytest.approx(REWARDS)
    assert mdp.costs == ("costs" in options)


def test_with_as_many_actions_as_states_the_actions_come_first_unless_told():
    transitions, rewards = random_arrays(1, states=3)
    plain = tabrl.MDP.from_arrays(transitions, rewards)
    assert dense(plain)[0] == pytest.approx(transitions) and "layout='SAS'" in plain.notes[0]
    assert dense(tabrl.MDP.from_arrays(transitions.swapaxes(0, 1), rewards, layout="SAS"))[0] == pytest.approx(
        transitions
    )


@pytest.mark.parametrize(("reward", "row"), [(-np.inf, [0.5, 0.5]), (-np.inf, [0.3, 0]), (0, [0, 0]), (99, [0, 0])])
def test_an_action_can_be_unavailable(reward, row):
    """Puterman's example 3.1, whose values at 0.95 are -60/7 and -20."""
    mdp = tabrl.MDP.from_arrays([[[0.5, 0.5], [0, 1]], [[0, 1], row]], [[5, 10], [-1, reward]], layout="SAS")
    assert mdp.allowed.tolist() == [[True, True], [True, False]]
    assert tabrl.solve(mdp, 0.95).values == pytest.approx([-60 / 7, -20])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([[[0, 1], [0, 0]]], [0, 5]), {}, "state 1 has no transitions, so its reward would never be paid"),
        (([[[0, 1], [0, 1]]], [-1, -np.inf]), {}, "state 1 can be reached, but every action"),
        ((REWARDS, BY_STATE), {}, "they come before the rewards"),
        ((BY_STATE, REWARDS), {"layout": "ASS"}, "as layout='ASS' says"),
        ((BY_STATE.reshape(12, 4), REWARDS), PAIRS, r"\(L, S\)"),
        (([[1], [1]], [0, 1]), {"s_indices": [0, 0], "a_indices": [0, 0]}, "sum to 2"),
        ((TRANSITIONS, REWARDS), {"costs": REWARDS}, "not both"),
    ],
)
def test_what_has_no_one_meaning_is_refused(arguments, options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.MDP.from_arrays(*arguments, **options)


def test_the_users_arrays_are_left_alone():
    matrix, rewards = sparse.csr_array(BY_STATE.reshape(12, 4)), REWARDS.ravel().copy()
    tabrl.MDP.from_arrays(matrix, costs=rewards, s_indices=np.arange(12) // 3, a_indices=np.arange(12) % 3)
    assert matrix.data.flags.writeable and (rewards == REWARDS.ravel()).all()
