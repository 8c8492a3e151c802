"""The steps that still wait for their update, for rules that look several steps ahead."""

import numpy as np

from tabrl.core.arrays import extended, indexes
from tabrl.core.part import Index, Part
from tabrl.learners.table import Table


class Backlog(Part):
    """Oldest first."""

    count: Index

    def __init__(self, capacity: int) -> None:
        self.count = 0
        self.pairs = np.zeros((capacity, 2), np.uint32)  # row, action
        self.rewards = np.zeros(capacity)

    def saved(self) -> tuple[str, ...]:
        return "count", "pairs", "rewards"

    def fits(self, table: Table) -> bool:
        inside = indexes(self.pairs[:, 0], len(table.q)) and indexes(self.pairs[:, 1], table.width())
        return inside and self.count <= len(self.pairs) == len(self.rewards)

    def grow(self, capacity: int) -> None:
        self.pairs, self.rewards = extended(self.pairs, capacity), extended(self.rewards, capacity)

    def add(self, row: int, action: int, reward: float) -> None:
        self.pairs[self.count, 0], self.pairs[self.count, 1], self.rewards[self.count] = row, action, reward
        self.count += 1

    def drop_oldest(self) -> None:
        self.count -= 1
        for at in range(self.count):
            self.pairs[at, 0], self.pairs[at, 1] = self.pairs[at + 1, 0], self.pairs[at + 1, 1]
            self.rewards[at] = self.rewards[at + 1]
