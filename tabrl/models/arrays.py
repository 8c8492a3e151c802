"""Models that are already numbers: matrices, or a Gymnasium-style table."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError, unknown
from tabrl.models.outcomes import Outcomes
from tabrl.states.base import check_size

LAYOUTS = "ASS", "SAS"


class _Rows(NamedTuple):
    """Every form comes down to a sparse matrix with a row for each pair that is listed."""

    actions: int
    pair: Integers
    matrix: Any
    reward: Any  # one for each row, or a matrix of the same shape


def read_matrices(
    transitions: Any, rewards: Any, start: Any, costs: bool, layout: str | None, indices: tuple[Any, Any]
) -> Outcomes:
    if indices[0] is None and indices[1] is None:
        actions, pair, matrix, reward = _stacked(transitions, rewards, layout)
    else:
        actions, pair, matrix, reward = _listed(transitions, rewards, *indices)
    states = matrix.shape[1]
    check_size(states, actions)
    if (pair[1:] < pair[:-1]).any():  # sorting rows is far quicker than sorting outcomes
        order = np.argsort(pair, kind="stable")
        pair, matrix, reward = pair[order], matrix[order], reward[order]
    matrix.eliminate_zeros()
    counts, sign = np.diff(matrix.indptr), -1.0 if costs else 1.0
    if reward.ndim == 1:
        _refuse_lost_rewards(pair // actions, counts, reward)
        reward = np.repeat(reward, counts)
    else:
        reward = np.ravel(reward[np.repeat(np.arange(len(pair)), counts), matrix.indices])
    reward *= sign
    columns: list[Any] = [np.repeat(pair.astype(np.uint32), counts), matrix.indices, reward, matrix.data]
    if (banned := np.isneginf(reward)).any():
        columns = _without(columns, banned, states, actions)
    pair, after, reward, probability = columns
    outcomes = Outcomes(states, actions, pair, after, reward, probability, np.empty(0, np.bool_), start)
    return outcomes._replace(terminated=outcomes.absorbing()[after])


def _stacked(transitions: Any, rewards: Any, layout: str | None) -> _Rows:
    """pymdptoolbox's (A, S, S), or QuantEcon's (S, A, S)."""
    if layout is not None and layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    matrix, shape = _stack(transitions, "transitions")
    fitting = [name for name, axis in zip(LAYOUTS, (1, 0), strict=True) if len(shape) == 3 and shape[axis] == shape[2]]
    if not matrix.shape[1] or not set(fitting) & ({layout} if layout else {*LAYOUTS}):
        raise TabrlError(
            f"transitions must have the shape (A, S, S) or (S, A, S){f', as layout={layout!r} says' if layout else ''}"
            f", not {shape}; they come before the rewards, and state-action pairs need s_indices= and a_indices="
        )
    by_action, states = (layout or fitting[0]) == "ASS", shape[2]
    actions = shape[0 if by_action else 1]
    pair = np.arange(states * actions).reshape(states, actions).ravel("F" if by_action else "C")
    reward, given = _stack(rewards, "rewards", dense=True)
    if given in ((states, actions), (states,)):
        reward = np.broadcast_to(reward.reshape(states, -1), (states, actions)).ravel()[pair]
    elif given != shape:
        raise TabrlError(
            f"rewards must be numbers in the shape (S, A) = ({states}, {actions}), (S,) or that of the transitions, "
            f"not {given}"
        )
    return _Rows(actions, pair, matrix, reward)


def _listed(transitions: Any, rewards: Any, s_indices: Any, a_indices: Any) -> _Rows:
    """QuantEcon's state-action pairs."""
    (matrix, shape), (reward, given) = _stack(transitions, "transitions"), _stack(rewards, "rewards", dense=True)
    state, action = np.asarray(s_indices), np.asarray(a_indices)
    if not (len(shape) == 2 and state.shape == action.shape == given == shape[:1] and len(state)):
        raise TabrlError(
            "with L state-action pairs, transitions must have the shape (L, S), and rewards, s_indices and a_indices "
            f"(L,); they have {shape}, {given}, {state.shape} and {action.shape}"
        )
    if {state.dtype.kind, action.dtype.kind} - {*"iu"} or min(state.min(), action.min()) < 0 or state.max() >= shape[1]:
        raise TabrlError(f"s_indices must be integers from 0 to {shape[1] - 1:,}, and a_indices integers from 0")
    actions = int(action.max()) + 1
    return _Rows(actions, state.astype(np.int64) * actions + action.astype(np.int64), matrix, reward)


def _stack(given: Any, name: str, dense: bool = False) -> tuple[Any, tuple[int, ...]]:
    """The numbers with their first two of three axes joined, and the shape that they came in.

    The result is a sparse matrix of our own unless `dense`, when only a list of sparse matrices stays sparse.
    """
    from scipy import sparse

    try:
        if sparse.issparse(given) and given.ndim < 3:
            return given.toarray().astype(float) if dense else sparse.csr_array(
                given, dtype=float, copy=True
            ), given.shape
        if not sparse.issparse(given) and np.iterable(given):
            given = given if isinstance(given, np.ndarray) and given.dtype != object else list(given)
            if isinstance(given, list) and any(map(sparse.issparse, given)):
                blocks = [sparse.csr_array(block, dtype=float) for block in given]
                if len({block.shape for block in blocks}) > 1:
                    raise ValueError("its matrices differ in shape")
                return sparse.vstack(blocks, "csr").copy(), (len(blocks), *blocks[0].shape)
        table = np.asarray(given.toarray() if sparse.issparse(given) else given, float)
    except (TypeError, ValueError) as error:
        raise TabrlError(f"{name} must be an array of numbers, or a list of sparse matrices ({error})") from None
    flat = table.reshape(-1, table.shape[-1]) if table.ndim > 2 and table.size else table
    return flat if dense else sparse.csr_array(flat if flat.ndim == 2 else (0, 0)), table.shape


def _refuse_lost_rewards(state: Integers, counts: Integers, reward: Floats) -> None:
    """A state whose rows are all zero is terminal. A reward there is meant to be paid on arrival, or is a slip."""
    lost = (np.bincount(state, counts)[state] == 0) & np.isfinite(reward) & (reward != 0)
    if lost.any():
        raise TabrlError(
            f"state {state[lost.argmax()]} has no transitions, so its reward would never be paid; "
            "make that 0, or lead from it to a state that stays put and pays 0"
        )


def _without(columns: list[Any], banned: Any, states: int, actions: int) -> list[Any]:
    """The outcomes of the actions that have no banned outcome."""
    available = np.zeros((2, states * actions), np.bool_)
    available[:, columns[0]] = True
    available[1, columns[0][banned]] = False
    before, now = (np.flatnonzero(flags) // actions for flags in available)
    kept = available[1, columns[0]]
    columns = [column[kept] for column in columns]
    if (stuck := np.isin(columns[1], np.setdiff1d(before, now))).any():
        raise TabrlError(
            f"state {columns[1][stuck.argmax()]} can be reached, but every action there is infinitely bad; "
            "allow one, or ban the actions that lead there"
        )
    return columns


def read_table(table: Any, start: Any, costs: bool = False) -> Outcomes:
    def numbered(items: Any) -> Iterable[tuple[int, Any]]:
        return items.items() if isinstance(items, Mapping) else enumerate(items)

    try:
        listed = [
            (state, action, after, reward, probability, terminated)
            for state, by_action in numbered(table)
            for action, outcomes in numbered(by_action)
            for probability, after, reward, terminated in outcomes
        ]
        columns = np.array(listed, float).reshape(-1, 6).T
    except (TypeError, ValueError):
        raise TabrlError(
            "table[state][action] must list (probability, next state, reward, terminated), as numbers; "
            "MDP.from_rules takes states of any kind"
        ) from None
    numbers = columns[:3]
    if not listed or not ((numbers >= 0) & (numbers < 2**31)).all() or (numbers % 1).any():
        raise TabrlError("the table must have outcomes, and number its states and actions from 0")
    state, action, after = numbers.astype(np.int64)
    states, actions = max(len(table), int(state.max()) + 1), int(action.max()) + 1
    reward = -columns[3] if costs else columns[3]
    return Outcomes(states, actions, state * actions + action, after, reward, columns[4], columns[5] != 0, start)
