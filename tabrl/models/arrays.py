"""Models that are already Python values: matrices, a Gymnasium-style table, or rules to explore."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.models.outcomes import Outcomes


def read_matrices(transitions: Any, rewards: Any, start: Any) -> Outcomes:
    from scipy import sparse

    try:
        matrices = [
            sparse.coo_array(matrix if sparse.issparse(matrix) else np.asarray(matrix, float)) for matrix in transitions
        ]
        shapes = {matrix.shape for matrix in matrices}
    except (TypeError, ValueError) as error:
        raise TabrlError(f"transitions must hold one (S, S) matrix of numbers for each action ({error})") from None
    states, actions = max(shapes, default=(0,))[0], len(matrices)
    if shapes != {(states, states)} or not states:
        raise TabrlError(f"transitions must have the shape (A, S, S), but its {actions} matrices are {sorted(shapes)}")
    state, after = (np.concatenate([matrix.coords[axis] for matrix in matrices]).astype(np.int64) for axis in (0, 1))
    action = np.repeat(np.arange(actions), [matrix.nnz for matrix in matrices])
    probability = np.concatenate([matrix.data for matrix in matrices]).astype(float)
    pair = state * actions + action
    listed = np.bincount(pair, minlength=states * actions) > 0
    if not listed.all():
        raise TabrlError(
            "the probabilities of action {1} in state {0} sum to 0, not 1".format(*divmod(listed.argmin(), actions))
        )
    reward = _rewards(rewards, matrices, state, action)
    moving = np.zeros(states, np.bool_)
    moving[state[((after != state) | (reward != 0)) & (probability > 0)]] = True
    return Outcomes(states, actions, pair, after, reward, probability, ~moving[after], start)


def _rewards(rewards: Any, matrices: list[Any], state: Any, action: Any) -> Any:
    from scipy import sparse

    actions, states = len(matrices), matrices[0].shape[0]
    try:
        if not sparse.issparse(rewards) and np.iterable(rewards) and all(np.ndim(item) == 2 for item in rewards):
            if [np.shape(item) for item in rewards] == [(states, states)] * actions:
                tables = (
                    sparse.csr_array(item) if sparse.issparse(item) else np.asarray(item, float) for item in rewards
                )
                return np.concatenate([table[matrix.coords] for table, matrix in zip(tables, matrices, strict=True)])
        else:
            table = np.asarray(rewards.toarray() if sparse.issparse(rewards) else rewards, float)
            if table.shape in ((states, actions), (states,)):
                return table[state, action] if table.ndim == 2 else table[state]
    except (TypeError, ValueError):
        pass
    raise TabrlError(
        f"rewards must be numbers in the shape (S, A) = ({states}, {actions}), (S,) or (A, S, S), to match transitions"
    )


def read_table(table: Any, start: Any) -> Outcomes:
    def numbered(items: Any) -> Iterable[tuple[int, Any]]:
        return items.items() if isinstance(items, Mapping) else enumerate(items)

    try:
        listed = [
            (state, action, after, reward, probability, terminated)
            for state, by_action in numbered(table)
            for action, outcomes in numbered(by_action)
            for probability, after, reward, terminated in outcomes
        ]
        rows = np.array(listed, float).reshape(-1, 6)
    except (TypeError, ValueError):
        raise TabrlError(
            "table[state][action] must list (probability, next state, reward, terminated), as numbers"
        ) from None
    numbers = rows[:, :3]
    if not len(rows) or not ((numbers >= 0) & (numbers < 2**31)).all() or (numbers % 1).any():
        raise TabrlError("the table must have outcomes, and number its states and actions from 0")
    states = max(len(table), int(rows[:, 0].max()) + 1)
    return _from_rows(rows, states, int(rows[:, 1].max()) + 1, start)


def explore(
    starts: Iterable[tuple[float, Hashable]], outcomes: Callable[..., Any], actions: int, most_outcomes: float
) -> tuple[Outcomes, list[Hashable]] | None:
    """The outcomes of every state that can be reached, and those states in the order that they were numbered."""
    chances: dict[Hashable, float] = {}
    for chance, state in starts:
        chances[state] = chances.get(state, 0) + chance
    states, rows = list(chances), []
    numbers = {state: number for number, state in enumerate(states)}
    for number, state in enumerate(states):  # the list grows as states are found
        for action in range(actions):
            for chance, after, reward, terminated in outcomes(state, action):
                if not terminated and after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                rows.append((number, action, number if terminated else numbers[after], reward, chance, terminated))
        if len(rows) > most_outcomes:
            return None
    return _from_rows(np.array(rows, float), len(states), actions, [chances.get(state, 0) for state in states]), states


def _from_rows(rows: Any, states: int, actions: int, start: Any) -> Outcomes:
    state, action, after = rows[:, :3].T.astype(np.int64)
    return Outcomes(
        states, actions, state * actions + action, after, rows[:, 3].copy(), rows[:, 4].copy(), rows[:, 5] != 0, start
    )
