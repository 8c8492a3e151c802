"""Observations of several numbers: each is a whole number in a layer, or falls into a bin."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.primitives import rarely, vector
from tabrl.states.base import INVALID, StateMap


class Axis(NamedTuple):
    """`size` whole numbers from `low`; or, given `high`, that many equal bins, the outer two being open-ended."""

    name: str
    size: int
    low: float
    high: float | None = None

    def describe(self, digit: int) -> str:
        if self.high is None:
            return f"{self.name} {int(self.low) + digit}"
        width = (self.high - self.low) / self.size
        return f"{self.name} {self.low + digit * width:.3g} to {self.low + (digit + 1) * width:.3g}"


class Cells(StateMap):
    """Axes combine row-major. `paths` holds the keys that lead to each piece of a nested observation."""

    def __init__(self, axes: Sequence[Sequence[Any]], paths: Sequence[Sequence[Any]] = ()) -> None:
        self.axes, self.paths = [Axis(*axis) for axis in axes], list(paths)
        self.count = 0 if self.grows else math.prod(axis.size for axis in self.axes)
        self.sizes = np.array([axis.size for axis in self.axes], np.int64)
        self.lows = np.array([axis.low for axis in self.axes], float)
        self.firsts = np.array([axis.low if axis.high is None else 0 for axis in self.axes], np.int64)
        self.scales = np.array(
            [0 if axis.high is None else axis.size / (axis.high - axis.low) for axis in self.axes], float
        )
        self.values = np.zeros(len(self.axes))
        self.given = len(self.axes)  # how many values the refused observation had

    def consistent(self) -> bool:
        return bool(len(self.sizes) and (self.sizes > 0).all())

    def digit(self, axis: int, value: float) -> int:
        """Negative if the value has no place on the axis."""
        size = self.sizes[axis]
        if self.scales[axis]:
            offset = (value - self.lows[axis]) * self.scales[axis]
            return int(min(max(offset, 0.0), size - 1.0)) if value == value else INVALID
        if rarely(not -(2**62) < value < 2**62 or int(value) != value):
            return INVALID
        digit = int(value) - self.firsts[axis]
        return digit if digit < size else INVALID

    def row(self, observation: Any) -> int:
        values, row = vector(observation), 0
        if rarely(len(values) != len(self.sizes)):
            return self.refuse(values)
        for axis in range(len(values)):
            digit = self.digit(axis, values[axis])
            if rarely(digit < 0):
                return self.refuse(values)
            row = row * self.sizes[axis] + digit
        return row

    def refuse(self, values: Any) -> int:
        self.given = len(values)
        for axis in range(min(len(values), len(self.values))):
            self.values[axis] = values[axis]
        return INVALID

    def put(self, observation: Any) -> int:
        flat, values = observation, self.values
        try:
            if self.paths or type(flat) is not np.ndarray or flat.ndim != 1:
                pieces = [np.ravel(functools.reduce(operator.getitem, path, flat)) for path in self.paths]
                flat = np.concatenate(pieces) if pieces else np.asarray(flat).ravel()
            if len(flat) == len(values):
                values[...] = flat
                return 0
        except (LookupError, TypeError, ValueError, OverflowError):
            raise TabrlError(f"the observation {observation!r} is not made of the numbers {self._names()}") from None
        self.given = len(flat)
        raise self.complaint()

    def staged(self, number: int) -> int:
        return self.row(self.values)

    def complaint(self) -> TabrlError:
        if self.given != len(self.axes):
            return TabrlError(
                f"the state has {self.given} values, but the table has {len(self.axes)} layers ({self._names()})"
            )
        index = next(index for index, value in enumerate(self.values) if self.digit(index, value) < 0)
        (name, size, low, _), value = self.axes[index], self.values[index]
        if math.isnan(value):
            return TabrlError(f"the observation's {name} is NaN")
        if math.isfinite(value) and value % 1:
            return NotWholeError(f"the state's {name} is {value:g}, but a layer holds whole numbers only")
        return TabrlError(f"the state's {name} is {value:g}, outside its range of {low:.0f} to {low + size - 1:.0f}")

    def _names(self) -> str:
        return ", ".join(axis.name for axis in self.axes[:12]) + (", …" if len(self.axes) > 12 else "")

    def digits(self, row: int) -> list[int]:
        return [int(digit) for digit in np.unravel_index(row, self.sizes)]

    def observation(self, row: int) -> list[int] | None:
        return None if self.scales.any() else (self.firsts + self.digits(row)).tolist()

    def describe(self, row: int) -> str:
        return ", ".join(axis.describe(digit) for axis, digit in zip(self.axes, self.digits(row), strict=True))

    def to_data(self) -> dict[str, Any]:
        return {"axes": self.axes, "paths": self.paths}


class NotWholeError(TabrlError):
    """A fraction where a whole number is needed."""
