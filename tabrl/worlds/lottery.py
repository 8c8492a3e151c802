"""Drawing one of a group of outcomes in constant time, by Walker's alias method."""

from typing import Any

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.compiling import kernel
from tabrl.core.part import Index, Part
from tabrl.core.streams import Stream, below

CERTAIN = 2**32 - 1
ALL = slice(None)


class Lottery(Part):
    """Group g holds the outcomes from `first[g]` up to `first[g + 1]`.

    A draw picks one of them evenly. Its ticket then says with what chance to keep it, and which to take otherwise.
    """

    size: Index

    def __init__(self, first: Integers, probability: Floats) -> None:
        sizes = np.diff(first)
        self.first = first
        self.size = int(sizes[0]) if sizes.min() == sizes.max() else 0  # if all are alike, `first` need not be read
        self.tickets = np.zeros((len(probability) if self.size != 1 else 0, 2), np.uint32)
        if self.size != 1:
            _deal(first, probability, self.tickets, np.zeros(sizes.max()))
        self.first.flags.writeable = self.tickets.flags.writeable = False

    def begin(self, group: int) -> int:
        return group * self.size if self.size else int(np.int64(self.first[np.uint64(group)]))

    def draw(self, group: int, rng: Stream) -> Any:
        if self.size == 1:
            return np.uint64(group)
        begin = self.begin(group)
        size = self.size or self.begin(group + 1) - begin
        pick, coin = rng.halves()
        at = np.uint64(min(begin + below(size, pick), len(self.tickets) - 1))
        # Arithmetic, as a branch here would be mispredicted.
        return at ^ np.uint64(self.tickets[at, 1] & (np.int64(self.tickets[at, 0]) - np.int64(coin)) >> 32)


def evened(first: Integers, probability: Floats) -> tuple[Integers, Floats, Any]:
    """Groups padded to one size, if that takes little room, and the outcome that each place then stands for.

    A draw from such groups waits for memory once less. The padding repeats a group's last outcome, with no chance.
    """
    sizes = np.diff(first)
    size = int(sizes.max())
    if not len(probability) < size * len(sizes) <= 1.5 * len(probability):
        return first, probability, ALL
    places = first[:-1, None] + np.arange(size, dtype=first.dtype)
    real = places < first[1:, None]
    kept = np.where(real, places, np.maximum(first[1:, None], 1) - 1).ravel()
    return size * np.arange(len(first), dtype=first.dtype), probability[kept] * real.ravel(), kept


@kernel
def _deal(first: Integers, probability: Floats, tickets: Integers, weights: Floats) -> None:
    """Each light outcome is topped up from a heavy one, which may then be light itself."""
    for group in range(len(first) - 1):
        begin, size = np.int64(first[group]), np.int64(first[group + 1] - first[group])
        for at in range(size):
            weights[at], tickets[begin + at, 0] = probability[begin + at] * size, CERTAIN
        heavy = 0
        for scanned in range(size):
            light = scanned
            while weights[light] < 1 and light <= scanned:
                while heavy < size and weights[heavy] < 1:
                    heavy += 1
                if heavy == size:  # only rounding is left
                    break
                tickets[begin + light, 0] = int(max(weights[light], 0.0) * CERTAIN)
                tickets[begin + light, 1] = (begin + light) ^ (begin + heavy)
                weights[heavy] -= 1 - weights[light]
                light = heavy
