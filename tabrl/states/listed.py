"""The states of a model, which are all known beforehand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Integers
from tabrl.core.errors import TabrlError
from tabrl.core.primitives import vector
from tabrl.states.base import INVALID, UNSEEN, StateMap
from tabrl.states.named import key_of


class Labelled(StateMap):
    """States of any kind. Row i is `keys[i]`."""

    def __init__(self, keys: Sequence[Any]) -> None:
        self.keys = [key_of(key) for key in keys]
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self.count = len(self.keys)

    def find(self, observation: Any) -> int:
        key = key_of(observation)
        return self.rows.get(key, self.rows.get(key[0], UNSEEN) if type(key) is tuple and len(key) == 1 else UNSEEN)

    def put(self, observation: Any) -> int:
        if (row := self.find(observation)) == UNSEEN:
            raise TabrlError(f"the model has no state {observation!r}")
        return row

    def staged(self, number: int) -> int:
        return number

    def first_alike(self) -> Integers:
        """For each row, the first that has the same key."""
        first: dict[Any, int] = {}
        return np.array([first.setdefault(key, row) for row, key in enumerate(self.keys)])

    def select(self, rows: Integers) -> Any:
        return [self.keys[row] for row in rows]

    def describe(self, row: int) -> str:
        return str(self.keys[row])

    def to_data(self) -> dict[str, Any]:
        return {"keys": self.keys}


class Listed(Labelled):
    """States that are rows of numbers. Compiled code can find them too, by bisection."""

    keys: Any

    def __init__(self, keys: AnyArray) -> None:
        self.keys = np.ascontiguousarray(keys, np.float64 if keys.dtype.kind == "f" else np.int64)
        self.count = len(keys)
        self.order = np.lexsort(self.keys.T[::-1])
        self.values = np.zeros(keys.shape[1])

    def known_row(self, observation: Any) -> int:
        values, low, high = vector(observation), 0, self.count
        if len(values) != len(self.values):
            return INVALID
        while low < high:
            middle = (low + high) // 2
            row, axis = self.order[middle], 0
            while axis < len(values) and self.keys[row, axis] == values[axis]:
                axis += 1
            if axis == len(values):
                return int(row)
            if self.keys[row, axis] < values[axis]:
                low = middle + 1
            else:
                high = middle
        return UNSEEN

    def find(self, observation: Any) -> int:
        values = np.ravel(observation)
        row = self.known_row(values) if values.dtype.kind in "biuf" else INVALID
        if row == INVALID:
            raise self.complaint()
        return row

    def first_alike(self) -> Integers:
        ordered = self.keys[self.order]
        begins = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
        first = np.empty_like(self.order)
        first[self.order] = self.order[begins][np.cumsum(begins) - 1]
        return first

    def select(self, rows: Integers) -> Any:
        return self.keys[rows]

    def complaint(self) -> TabrlError:
        return TabrlError(f"a state of this problem is made of {len(self.values)} numbers")

    def observation(self, row: int) -> list[int]:
        return self.keys[row].tolist()

    def describe(self, row: int) -> str:
        return ", ".join(map(str, self.observation(row)))


class Nowhere(StateMap):
    """For a policy that needs no table."""

    count = 0

    def known_row(self, observation: Any) -> int:
        return UNSEEN

    find = known_row


class Merged(StateMap):
    """From the number of a model's state to the row of its observation, where several states look alike."""

    def __init__(self, rows: AnyArray) -> None:
        self.rows = rows

    def row(self, observation: Any) -> int:
        return self.rows[observation]
