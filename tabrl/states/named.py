import dataclasses
import enum
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import capacity_for
from tabrl.core.errors import TabrlError
from tabrl.core.state import counter
from tabrl.states.base import UNSEEN, StateMap


class Named(StateMap):
    """States of any kind (text, tuples, boards), or a user's features of them. Each gets a row when it is first met."""

    grows = True
    room: int = counter()

    def __init__(
        self, keys: Sequence[Any] = (), features: Callable[[Any], Any] | None = None, dimensions: Sequence[str] = ()
    ) -> None:
        self.features, self.dimensions = features, tuple(map(str, dimensions))
        self.keys = [key_of(key) for key in keys]
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self.room = capacity_for(len(self.keys), 0)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.keys)

    def consistent(self) -> bool:
        return self.count <= self.room

    def capacity(self) -> int:
        return self.room

    def reserve(self, steps: int) -> int:
        self.room = capacity_for(self.count, self.room)
        return min(steps, (self.room - self.count) // 2)  # a step and a reset may each meet a new state

    def put(self, observation: Any) -> int:
        state = self.features(observation) if self.features else observation
        key = key_of(state)
        row = self.rows.get(key)
        if row is None:
            if not self.keys:
                self.dimensions = _field_names(state)
            row = self.rows[key] = len(self.keys)
            self.keys.append(key)
        return row

    def staged(self, number: int) -> int:
        return number

    def find(self, observation: Any) -> int:
        return self.rows.get(key_of(self.features(observation) if self.features else observation), UNSEEN)

    def describe(self, row: int) -> str:
        return str(self.keys[row])

    def to_data(self) -> dict[str, Any]:
        return {"keys": self.keys, "dimensions": self.dimensions}


_PLAIN = {int, str, bool, type(None)}


def _field_names(state: Any) -> tuple[str, ...]:
    """In the order of the state's key. That of a mapping holds (name, value) pairs."""
    if isinstance(state, Mapping):
        return tuple(str(name) for name, _ in key_of(state))  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(state):
        return tuple(field.name for field in dataclasses.fields(state))
    return tuple(getattr(state, "_fields", ()))


def key_of(state: Any) -> Hashable:
    """Equal states as one value of nested tuples, which survives being saved as JSON."""
    if type(state) in _PLAIN:
        return state
    if isinstance(state, tuple | list):
        return tuple(state) if _PLAIN.issuperset(map(type, state)) else tuple(map(key_of, state))
    if isinstance(state, np.ndarray | np.generic):
        return key_of(state.tolist())
    if isinstance(state, enum.Enum):
        return key_of(state.value)
    if isinstance(state, int | float | str):
        if isinstance(state, float) and math.isnan(state):
            raise TabrlError("the observation holds NaN")
        return state
    if isinstance(state, bytes | bytearray):
        return tuple(state)
    if isinstance(state, set | frozenset | Mapping):
        return tuple(sorted(map(key_of, state.items() if isinstance(state, Mapping) else state), key=repr))
    if dataclasses.is_dataclass(state):
        return tuple(key_of(getattr(state, field.name)) for field in dataclasses.fields(state))
    raise TabrlError(
        f"a {type(state).__name__} cannot serve as a state; pass states=a function that turns it into numbers or text"
    )
