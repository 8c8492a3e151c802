"""The one place where rows and columns become the user's states and actions, and back."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Integers
from tabrl.core.errors import TabrlError, unknown, whole
from tabrl.core.numbers import counted
from tabrl.states.actions import ActionMap
from tabrl.states.base import UNSEEN, StateMap
from tabrl.states.cells import Axis, Cells
from tabrl.states.direct import Direct
from tabrl.states.listed import Labelled, Listed
from tabrl.states.tiled import Tiled


@dataclass(frozen=True, eq=False)
class Terms:
    states: StateMap
    actions: ActionMap
    dimensions: Sequence[str] = ()  # the name of each part of a state, where the map has none of its own
    action_names: Sequence[str] = ()
    costs: bool = False
    describe: Callable[[Any], str | None] | None = None  # a state in words
    coordinates: Mapping[str, AnyArray] = field(default_factory=dict)  # of each row, where a state is a bare number
    level_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the values 0, 1, … of a dimension

    @property
    def sign(self) -> int:
        """What turns a reward into the user's own unit."""
        return -1 if self.costs else 1

    def row(self, state: Any) -> int:
        """UNSEEN for a state that a growing table has not met. A model knows all its states, so there it raises."""
        if self.is_row_number(state):
            return whole("the state", state, 0, self.states.count - 1)
        row = self.states.find(state)
        if row != UNSEEN or not isinstance(self.states, Labelled):
            return row
        if isinstance(state, str) and not isinstance(self.states, Listed):
            names = [*map(str, self.states.keys[:100_000])]
            if state in names:  # a number, as it is typed in a file
                return names.index(state)
            raise unknown("state", state, names[:10_000])
        raise TabrlError(f"the state {state!r} never occurs in this problem")

    def is_row_number(self, state: Any) -> bool:
        """Where every state is text, a whole number can only be asking for a row, and so gets a column in answer."""
        if self.states.__class__ is not Labelled or not isinstance(state, numbers.Integral):
            return False
        return isinstance(self.states.keys[0], str) and all(isinstance(key, str) for key in self.states.keys)

    @property
    def is_tiled(self) -> bool:
        return isinstance(self.states, Tiled)

    def extent(self) -> str:
        return (
            f"tiles over {len(self.states.axes)} dimensions"
            if isinstance(self.states, Tiled)
            else counted(self.states.count, "state")
        )

    def column(self, action: Any) -> int:
        """For an action, or for its name."""
        if isinstance(action, str) and action in self.action_names:
            return list(self.action_names).index(action)
        return self.actions.column(action)

    def action_name(self, column: int) -> str:
        return self.action_names[column] if self.action_names else str(self.actions.choices[column])

    def _words(self, row: int) -> str | None:
        seen = self.states.observation(row)
        return self.describe(seen) if self.describe and seen else None

    def has_words(self, rows: Integers) -> bool:
        """Whether the problem says more of its states than their dimensions do."""
        words = len(rows) and not self.coordinates and self._words(int(rows[0]))
        return bool(words) and words != self._listing(int(rows[0]))

    def state_name(self, row: int) -> str:
        return self._words(row) or self._listing(row)

    def _listing(self, row: int) -> str:
        if isinstance(self.states, Cells) or not self.dimensions:
            return self.states.describe(row)
        return ", ".join(f"{name} {values[0]}" for name, values in self.parts(np.array([row])).items())

    def parts(self, rows: Integers) -> dict[str, Any]:
        """Each dimension of the states in these rows, by name. One that is cut into bins holds pandas intervals."""
        states = self.states
        if isinstance(states, Direct):
            return {(*self.dimensions, "state")[0]: rows + states.start}
        if isinstance(states, Cells):
            digits = states.keys[rows].T if states.grows else np.unravel_index(rows, states.sizes)  # type: ignore[attr-defined]
            return {axis.name: _along(axis, digit) for axis, digit in zip(states.axes, digits, strict=True)}
        keys: Any = states.keys  # type: ignore[attr-defined]
        if isinstance(states, Listed):
            columns = list(keys[rows].T)
        elif _are_records(keys):
            columns = [[keys[row][at] for row in rows] for at in range(len(keys[0]))]
        else:
            columns = [[keys[row] for row in rows]]
        names = next(
            (names for names in (self.dimensions, getattr(states, "dimensions", ())) if len(names) == len(columns)),
            ["state"] if len(columns) == 1 else [f"value {at}" for at in range(len(columns))],
        )
        return {name: _without_key(name, column) for name, column in zip(names, columns, strict=True)}


def _are_records(keys: Sequence[Any]) -> bool:
    return bool(keys) and all(type(key) is tuple and len(key) == len(keys[0]) > 0 for key in keys)


def _without_key(name: str, column: Any) -> Any:
    """A state that was a dict is kept as (key, value) pairs."""
    paired = all(type(item) is tuple and len(item) == 2 and item[0] == name for item in column)
    return [item[1] for item in column] if paired else column


def _along(axis: Axis, digits: Integers) -> Any:
    if axis.high is None:
        return digits + int(axis.low)
    import pandas as pd

    edges = np.linspace(axis.low, axis.high, axis.size + 1)
    edges[0], edges[-1] = -np.inf, np.inf
    return pd.arrays.IntervalArray.from_arrays(edges[digits], edges[digits + 1], closed="left")
