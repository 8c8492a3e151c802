"""What a run remembers of its episodes, in bounded memory."""

from typing import Any

import numpy as np

from tabrl.core.arrays import extended
from tabrl.core.part import Index, Part
from tabrl.core.primitives import rarely
from tabrl.core.state import counter, kept, scalar
from tabrl.learners.schedules import NEVER

KEPT_EPISODES = 1_000_000
BINS = 256


class Recorder(Part):
    """The latest `keep` episodes one by one, and all of them as sums in bins of steps."""

    steps: int = counter()
    episodes: int = counter(name="count")
    terminations: int = counter()
    began: int = counter()  # the first step of the latest episode
    total: float = scalar()  # its return so far
    magnitude: float = scalar()  # the sum of |reward|: 0 if none was ever seen, not finite if one was not
    slot: Index = counter()
    latest = kept(any_length=True)  # a ring of (return, length, *metrics)
    shift: int = counter(below=62)  # a bin is 2^shift steps wide
    bins = kept()  # sums of (return, length, *metrics, 1)

    def __init__(self, metrics: int, keep: int = KEPT_EPISODES) -> None:
        self.keep, self.latest, self.bins = keep, np.zeros((1, 2 + metrics)), np.zeros((BINS, 3 + metrics))

    def consistent(self) -> bool:
        return self.slot == self.episodes % self.keep and min(self.episodes, self.keep) <= len(self.latest) <= self.keep

    def room(self) -> int:
        """Grow the ring if it is full. Returns the episode count at which to call this again."""
        if self.episodes >= len(self.latest) < self.keep:
            self.latest = extended(self.latest, min(self.keep, max(1024, 8 * self.episodes)))
        return len(self.latest) if len(self.latest) < self.keep else NEVER

    def open(self) -> None:
        self.began, self.total = self.steps, 0.0

    def add(self, reward: float) -> None:
        self.steps += 1
        self.total += reward
        self.magnitude += abs(reward)

    def close(self, terminated: bool, metrics: Any) -> None:
        while rarely((self.steps - 1) >> self.shift >= BINS):
            self.widen()
        slot, column, width = self.slot, (self.steps - 1) >> self.shift & (BINS - 1), self.latest.shape[1]
        for field in range(width):
            value = self.total if field == 0 else self.steps - self.began if field == 1 else metrics[field - 2]
            self.latest[slot, field] = value
            self.bins[column, field] += value
        self.bins[column, width] += 1
        self.slot = slot + 1 if slot + 1 < self.keep else 0
        self.episodes += 1
        self.terminations += terminated

    def widen(self) -> None:
        for column in range(BINS):
            for field in range(self.bins.shape[1]):
                merged = self.bins[2 * column, field] + self.bins[2 * column + 1, field] if column < BINS // 2 else 0.0
                self.bins[column, field] = merged
        self.shift += 1
