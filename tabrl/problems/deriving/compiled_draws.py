"""The branching stream for a compiled world. What it cannot hold raises, and the world is then listed from Python."""

from typing import Any

import numpy as np

from tabrl.core.part import Index
from tabrl.core.primitives import rarely
from tabrl.core.streams import draw
from tabrl.problems.deriving.draws import MOST_BRANCHES, NEGLIGIBLE, Draws
from tabrl.problems.deriving.uniforms import uniform

MOST_DEPTH = 10_000  # draws in one step


class CompiledDraws(Draws):
    """The branches of the draws on the trail lie in one stack. That of draw d starts at `ends[d]`."""

    depth: Index
    length: Index
    top: Index
    unknowns: Index

    def __init__(self) -> None:
        super().__init__(0)
        self.values, self.chances = np.zeros(MOST_BRANCHES, np.int64), np.zeros(MOST_BRANCHES)
        self.trail, self.ends = np.zeros(MOST_DEPTH, np.uint32), np.zeros(MOST_DEPTH + 1, np.uint32)
        self.lows, self.highs = np.zeros(MOST_DEPTH), np.zeros(MOST_DEPTH)
        self.depth = self.length = self.top = self.unknowns = 0
        self.chance = 1.0

    def rewind(self) -> None:
        self.depth = self.unknowns = 0
        self.chance = 1.0

    def turn(self) -> bool:
        """Move the trail on to the next path. Returns False, and leaves it empty, if there is none."""
        while self.length:
            self.trail[self.length - 1] += 1
            if self.trail[self.length - 1] < self.ends[self.length]:
                break
            self.length -= 1
        self.top = self.ends[self.length]
        return self.length > 0

    def fresh(self) -> bool:
        return self.depth == self.length

    def offer(self, value: int, chance: float) -> None:
        if rarely(self.top == len(self.values)):
            raise OverflowError
        self.values[self.top], self.chances[self.top] = value, chance
        self.top += 1

    def take(self) -> int:
        if self.fresh():
            if self.chance < NEGLIGIBLE:
                return self.abandon()
            if rarely(self.length == len(self.trail)):
                raise OverflowError
            self.trail[self.length], self.ends[self.length + 1] = self.ends[self.length], self.top
            self.length += 1
        branch = self.trail[self.depth]
        self.depth += 1
        self.chance *= self.chances[branch]
        return self.values[branch]

    def abandon(self) -> int:
        """A path cannot be left half way, so a negligible one is played out at random, with no chance."""
        self.chance = 0.0
        branch, left = self.ends[self.length] + 0, self.unit()
        while left >= self.chances[branch] and branch + 1 < self.top:
            left, branch = left - self.chances[branch], branch + 1
        self.top = self.ends[self.length]
        return self.values[branch]

    def bits(self) -> int:
        if self.chance:
            raise OverflowError
        return super().bits()

    @draw
    def random(self) -> Any:
        if rarely(self.unknowns == len(self.lows)):
            raise OverflowError
        self.lows[self.unknowns], self.highs[self.unknowns] = 0.0, 1.0
        self.unknowns += 1
        return uniform(self, self.unknowns - 1, 1.0, 0.0)
