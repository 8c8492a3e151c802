"""What a model that was estimated from a log remembers of its evidence."""

from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers


class Log(NamedTuple):
    counts: Integers  # (states, actions): the rows in which each action was taken in each state
    followed: Integers  # those of them for which the log shows what came next
    unknown: Flags  # for each outcome: it leads where the log never goes on, so its next state is a stand-in
    episodes: int  # how many first rows the start was estimated from; 0 if it was given

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def shares(self) -> Floats:
        """Logged practice: the share of each action in each state."""
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    def fits(self, allowed: Flags, outcomes: int) -> bool:
        forms = [(array.dtype.kind, array.shape) for array in self[:3]]
        return (
            forms == [("i", allowed.shape), ("i", allowed.shape), ("b", (outcomes,))]
            and np.array_equal(self.counts > 0, allowed)
            and bool(((self.followed >= 0) & (self.followed <= self.counts)).all())
            and self.episodes >= 0
        )
