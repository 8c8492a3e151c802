"""The model that planning learners build: every outcome seen for each state and action, with its frequency."""

import numpy as np

from tabrl.core.arrays import capacity_for, extended, indexes
from tabrl.core.part import Part
from tabrl.learners.agent import Learner, Setup
from tabrl.learners.table import Table

# Columns of `Experience.links`.
AFTER, ENDS, PAIR, SIBLING, FELLOW = range(5)
# Columns of `Experience.tallies`.
WEIGHT, REWARD = range(2)


class Experience(Part):
    """A pair is row × width + action. Outcomes are numbered from 1, so 0 ends a list.

    The outcomes of a pair are linked by SIBLING, and those that lead into a state by FELLOW.
    """

    def __init__(self, rows: int, actions: int) -> None:
        self.outcomes = self.pairs = 0
        self.links = np.zeros((0, 5), np.uint32)
        self.tallies = np.zeros((0, 2))
        self.tried = np.zeros(rows * actions, np.uint32)  # pairs, in the order first tried
        self.first_from = np.zeros(rows * actions, np.uint32)
        self.weights = np.zeros(rows * actions)
        self.first_into = np.zeros(rows, np.uint32)

    def saved(self) -> tuple[str, ...]:
        return "outcomes", "pairs", "links", "tallies", "tried", "first_from", "weights", "first_into"

    def fits(self, table: Table) -> bool:
        links, size = self.links, table.q.size
        return (
            len(self.tried) == len(self.first_from) == len(self.weights) == size
            and len(self.first_into) == len(table.q)
            and 0 <= self.outcomes < max(1, len(links)) == max(1, len(self.tallies))
            and self.pairs == np.count_nonzero(self.first_from)
            and all(indexes(first, self.outcomes + 1) for first in (self.first_from, self.first_into))
            and all(indexes(pairs, size) for pairs in (self.tried, links[:, PAIR]))
            and indexes(links[:, AFTER], len(table.q))
            and bool((links[1:, SIBLING:] < np.arange(1, len(links))[:, None]).all())  # so every list ends
        )

    def resize(self, rows: int, actions: int) -> None:
        for name in "tried", "first_from", "weights":
            setattr(self, name, extended(getattr(self, name), rows * actions))
        self.first_into = extended(self.first_into, rows)

    def reserve(self, steps: int) -> int:
        capacity = capacity_for(self.outcomes + 1, len(self.links))
        self.links, self.tallies = extended(self.links, capacity), extended(self.tallies, capacity)
        return min(steps, capacity - self.outcomes - 1)

    def add(self, pair: int, reward: float, after: int, terminated: bool) -> None:
        links, tallies, at = self.links, self.tallies, self.first_from[pair]
        if not at:
            self.tried[self.pairs] = pair
            self.pairs += 1
        while at and (links[at, AFTER] != after or links[at, ENDS] != terminated):
            at = links[at, SIBLING]
        if not at:
            self.outcomes += 1
            at = np.uint32(self.outcomes)
            links[at, AFTER], links[at, ENDS], links[at, PAIR] = after, terminated, pair
            links[at, SIBLING], self.first_from[pair] = self.first_from[pair], at
            if not terminated:
                links[at, FELLOW], self.first_into[after] = self.first_into[after], at
        self.weights[pair] += 1
        tallies[at, WEIGHT] += 1
        tallies[at, REWARD] += (reward - tallies[at, REWARD]) / tallies[at, WEIGHT]

    def fade(self, pair: int, factor: float) -> None:
        """Give less weight to all that has been seen of a pair."""
        self.weights[pair] *= factor
        at = self.first_from[pair]
        while at:
            self.tallies[at, WEIGHT] *= factor
            at = self.links[at, SIBLING]

    def sample(self, pair: int, uniform: float) -> int:
        at, left = self.first_from[pair], uniform * self.weights[pair]
        while self.links[at, SIBLING] and left >= self.tallies[at, WEIGHT]:
            left -= self.tallies[at, WEIGHT]
            at = self.links[at, SIBLING]
        return int(at)

    def target(self, outcome: int, table: Table, gamma: float) -> float:
        later = 0.0 if self.links[outcome, ENDS] else gamma * table.best[self.links[outcome, AFTER]]
        return float(self.tallies[outcome, REWARD] + later)

    def expected(self, pair: int, table: Table, gamma: float) -> float:
        total, at = 0.0, self.first_from[pair]
        while at:
            total += self.tallies[at, WEIGHT] * self.target(at, table, gamma)
            at = self.links[at, SIBLING]
        return float(total / self.weights[pair])


class ModelLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = Experience(*self.table.q.shape)
        self.planning_steps: int = setup.agent.planning_steps

    def sound(self) -> bool:
        return super().sound() and self.model.fits(self.table)

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.model.resize(rows, self.table.width())

    def pair(self) -> int:
        return self.row * self.table.width() + self.action

    def split(self, pair: int) -> tuple[int, int]:
        row = int(np.uint32(pair) // np.uint32(self.table.width()))
        return row, pair - row * self.table.width()

    def learn_directly(self, reward: float, after: int, terminated: bool) -> None:
        """A Q-learning update from the real step, which also goes into the model."""
        self.update(self.row, self.action, self.target(reward, self.table.best[after], terminated))
        self.model.add(self.pair(), reward, after, terminated)
