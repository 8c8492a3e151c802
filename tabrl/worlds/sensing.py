"""Worlds whose settings pick which of their senses are observed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tabrl.core.arrays import Integers
from tabrl.worlds.world import World


class SensingWorld(World):
    def declare(self, ranges: Mapping[str, tuple[int, int]], observed: Sequence[str]) -> None:
        """`ranges` holds the lowest and highest value of every sense, in the order that `show` is given them."""
        lows, highs = np.array([ranges[name] for name in observed]).T
        self.observed = tuple(observed)
        self.observation_space = spaces.MultiDiscrete(highs - lows + 1, start=lows)
        self.shown = np.array([list(ranges).index(name) for name in observed])
        self.observation = np.zeros(len(observed), np.int64)

    def show(self, senses: Any) -> Integers:
        for at in range(len(self.shown)):
            self.observation[at] = senses[self.shown[at]]
        return self.observation

    def describe(self, observation: Sequence[int]) -> str:
        return ", ".join(f"{name} {value}" for name, value in zip(self.observed, observation, strict=True))


def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def slide(position: int, action: int, size: int) -> int:
    """Action 0 stays, 1 goes left and 2 goes right."""
    return clamp(position - (action == 1) + (action == 2), 0, size - 1)
