"""The steps that still wait for their update, for rules that look several steps ahead."""

import numpy as np

from tabrl.core.part import Index, Part
from tabrl.core.state import ACTIONS, ROWS, counter, store


class Backlog(Part):
    """Oldest first."""

    count: Index = counter()
    pairs = store("count", np.uint32, columns=2, below=(ROWS, ACTIONS))
    rewards = store("count")

    def add(self, row: int, action: int, reward: float) -> None:
        self.pairs[self.count, 0], self.pairs[self.count, 1], self.rewards[self.count] = row, action, reward
        self.count += 1

    def drop_oldest(self) -> None:
        self.count -= 1
        for at in range(self.count):
            self.pairs[at, 0], self.pairs[at, 1] = self.pairs[at + 1, 0], self.pairs[at + 1, 1]
            self.rewards[at] = self.rewards[at + 1]
