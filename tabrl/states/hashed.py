from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import capacity_for, extended
from tabrl.core.compiling import compiled
from tabrl.core.primitives import folded_product, vector
from tabrl.core.state import array, counter, kept
from tabrl.states.base import UNSEEN
from tabrl.states.cells import Cells


class Hashed(Cells):
    """Cells of a space too large to lay out. Each gets a row when it is first met."""

    grows = True
    count: int = counter()
    keys = kept(any_length=True)
    slots = array(0, dtype=np.uint32, saved=False)  # open addressing: row + 1, or 0 where free

    def __init__(self, axes: Sequence[Sequence[Any]], paths: Sequence[Sequence[Any]] = ()) -> None:
        super().__init__(axes, paths)
        self.keys = np.zeros((1, len(self.axes)), np.int64)  # the digits of each row, then a spare row to work in
        self.slots = np.zeros(0, np.uint32)

    def consistent(self) -> bool:
        return super().consistent() and self.count < len(self.keys)

    def capacity(self) -> int:
        return len(self.keys)

    def reserve(self, steps: int) -> int:
        self.keys = extended(self.keys, capacity_for(self.count + 1, len(self.keys) if len(self.keys) > 1 else 0))
        if len(self.slots) < 2 * len(self.keys):
            self.slots = np.zeros(1 << (2 * len(self.keys) - 1).bit_length(), np.uint32)
            compiled(self.index_all)()
        return min(steps, (len(self.keys) - self.count - 1) // 2)  # a step and a reset may each meet a new state

    def index_all(self) -> None:
        for row in range(self.count):
            self.slots[self.slot_for(row)] = row + 1

    def slot_for(self, row: int) -> int:
        """The slot of the row that has the same key, or else a free one."""
        keys, mixed = self.keys, 0x9E3779B97F4A7C15
        for axis in range(keys.shape[1]):
            mixed = folded_product(mixed ^ keys[row, axis], 0xE7037ED1A0B428DB)
        slot = mixed & (len(self.slots) - 1)
        while self.slots[slot]:
            other, differences = self.slots[slot] - 1, 0
            for axis in range(keys.shape[1]):
                differences |= keys[other, axis] ^ keys[row, axis]
            if not differences:
                break
            slot = (slot + 1) & (len(self.slots) - 1)
        return slot

    def look_up(self, values: Any, add: bool) -> int:
        if len(values) != len(self.sizes):
            return self.refuse(values)
        for axis in range(len(values)):
            self.keys[self.count, axis] = self.digit(axis, values[axis])
            if self.keys[self.count, axis] < 0:
                return self.refuse(values)
        slot = self.slot_for(self.count)
        if add and not self.slots[slot]:
            self.count += 1
            self.slots[slot] = self.count
        return int(self.slots[slot]) - 1 if self.slots[slot] else UNSEEN

    def row(self, observation: Any) -> int:
        return self.look_up(vector(observation), True)

    def known_row(self, observation: Any) -> int:
        return self.look_up(vector(observation), False)

    def peek(self, number: int) -> int:
        return self.look_up(self.values, False)

    def digits(self, row: int) -> list[int]:
        return [int(digit) for digit in self.keys[row]]
