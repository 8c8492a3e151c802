"""A model, played as a world."""

import numpy as np

from tabrl.core.arrays import indexes
from tabrl.core.part import Index
from tabrl.core.primitives import prefetch, rarely
from tabrl.models.mdp import MDP
from tabrl.worlds.lottery import ALL, Lottery, evened
from tabrl.worlds.world import World

CACHED_OUTCOMES = 50_000  # about as many as stay in a core's own cache


class TableWorld(World):
    checked = False  # an MDP is validated when it is made
    state: Index

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.observation_space, self.action_space, self.action_names = mdp.states, mdp.actions, mdp.action_names
        self.allowed, self.large = mdp.allowed, len(mdp.after) > CACHED_OUTCOMES
        first, probability, kept = (
            evened(mdp.first, mdp.probability) if self.large else (mdp.first, mdp.probability, ALL)
        )
        self.after, self.reward, self.terminated = mdp.after[kept], mdp.reward[kept], mdp.terminated[kept]
        self.after.flags.writeable = self.reward.flags.writeable = self.terminated.flags.writeable = False
        self.outcomes = Lottery(first, probability)
        self.starts = np.flatnonzero(mdp.start).astype(np.uint32)
        self.opening = Lottery(np.array([0, len(self.starts)], np.uint32), mdp.start[self.starts])
        self.allowed.flags.writeable = self.starts.flags.writeable = False
        self.restricts = bool((self.allowed.any(axis=1) & ~self.allowed.all(axis=1)).any())
        self.state = 0

    def consistent(self) -> bool:
        return indexes(self.state, self.mdp.states)

    def reset(self) -> int:
        self.state = self.starts[self.opening.draw(0, self.rng)]
        return self.state

    def step(self, action: int) -> tuple[int, float, bool]:
        outcome = self.outcomes.draw(self.state * self.allowed.shape[1] + action, self.rng)
        self.state = self.after[outcome]
        if rarely(self.large):
            self.look_ahead()
        return self.state, self.reward[outcome], self.terminated[outcome]

    def look_ahead(self) -> None:
        """Fetch this state's outcomes while the learner fetches its row: one wait for memory in place of three."""
        lottery, width = self.outcomes, self.allowed.shape[1]
        for at in lottery.begin(self.state * width), lottery.begin((self.state + 1) * width) - 1:
            prefetch(lottery.tickets, at if lottery.size != 1 else 0)
            prefetch(self.after, at)

    def allows(self, action: int) -> bool:
        return bool(self.allowed[self.state, action])

    def masked(self) -> bool:
        return self.restricts
