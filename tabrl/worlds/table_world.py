"""A model, played as a world."""

from collections.abc import Sequence

import numpy as np

from tabrl.core.arrays import Floats, Integers, indexes
from tabrl.core.part import Index
from tabrl.core.streams import below
from tabrl.worlds.mdp import MDP
from tabrl.worlds.world import World


def _thresholds(probability: Floats, first: Integers) -> Integers:
    """For each outcome, the chance of those before it in its group, as a share of 2^32."""
    before = np.cumsum(probability)
    before -= probability
    counts = np.diff(first)
    before -= np.repeat(before[first[:-1][counts > 0]], counts[counts > 0])
    before *= 2.0**32
    return np.clip(before, 0, 2.0**32 - 1, out=before).astype(np.uint32)


def drawn(thresholds: Integers, begin: int, count: int, bits: int) -> int:
    """A binary search that takes no branch on the draw."""
    while count > 1:
        half = count >> 1
        begin += half * (thresholds[np.uint64(begin + half)] <= bits)
        count -= half
    return min(begin, len(thresholds) - 1)


class TableWorld(World):
    checked = False  # an MDP is validated when it is made
    state: Index

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.observation_space, self.action_space, self.action_names = mdp.states, mdp.actions, mdp.action_names
        self.allowed, self.first, self.after = mdp.allowed, mdp.first, mdp.after
        self.reward, self.terminated = mdp.reward, mdp.terminated
        self.certain = bool((np.diff(mdp.first) == 1).all())
        self.thresholds = _thresholds(mdp.probability, mdp.first)
        self.starts = np.flatnonzero(mdp.start).astype(np.uint32)
        self.even_starts = bool(np.ptp(mdp.start[self.starts]) == 0)
        self.start_thresholds = _thresholds(mdp.start[self.starts], np.array([0, len(self.starts)]))
        for array in self.allowed, self.thresholds, self.starts, self.start_thresholds:
            array.flags.writeable = False
        self.restricts = bool((self.allowed.any(axis=1) & ~self.allowed.all(axis=1)).any())
        self.terminates = bool(mdp.terminated.any())
        self.state = 0

    def saved(self) -> tuple[str, ...]:
        return ("state",)

    def sound(self) -> bool:
        return indexes(self.state, self.mdp.states)

    def reset(self) -> int:
        bits, count = self.rng.halves()[0], len(self.starts)
        self.state = int(
            self.starts[below(count, bits) if self.even_starts else drawn(self.start_thresholds, 0, count, bits)]
        )
        return self.state

    def step(self, action: int) -> tuple[int, float, bool]:
        at = self.state * self.allowed.shape[1] + action
        if not self.certain:
            begin = int(self.first[at])
            at = drawn(self.thresholds, begin, self.first[at + 1] - begin, self.rng.halves()[0])
        outcome = np.uint64(at)
        self.state = self.after[outcome]
        return self.state, self.reward[outcome], self.terminated[outcome]

    def allows(self, action: int) -> bool:
        return bool(self.allowed[self.state, action])

    def masked(self) -> bool:
        return self.restricts

    def describe(self, observation: Sequence[int]) -> str:
        return self.mdp.state_name(observation[0])

    def model(self, most_outcomes: float) -> MDP:
        return self.mdp
