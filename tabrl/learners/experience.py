"""The model that planning learners build: every outcome seen for each state and action, with its frequency."""

import numpy as np

from tabrl.core.part import Part
from tabrl.core.state import PAIRS, ROWS, array, counter, per_state, store
from tabrl.learners.learner import Learner, Setup
from tabrl.learners.table import Table

# Columns of `Experience.links`.
AFTER, ENDS, PAIR, NEXT_FROM, NEXT_INTO = range(5)
# Columns of `Experience.tallies`.
WEIGHT, REWARD = range(2)


def _outcomes(model: "Experience", rows: int, actions: int) -> int:
    return model.outcomes + 1


class Experience(Part):
    """A pair is row × width + action. Outcomes are numbered from 1, so 0 ends a list.

    Each outcome is in two lists: that of the pair it came from, and that of the state it led into, or of the endings.
    """

    outcomes: int = counter()
    pairs: int = counter()
    links = store("outcomes", np.uint32, 5, below=(ROWS, 2, PAIRS, None, None))
    tallies = store("outcomes", columns=2)
    tried = array(PAIRS, dtype=np.uint32, below=PAIRS)  # in the order first tried
    weights = array(PAIRS)
    first_from = array(PAIRS, dtype=np.uint32, below=_outcomes)
    first_into = per_state(dtype=np.uint32, below=_outcomes)
    first_ending = counter(below=_outcomes)

    def consistent(self) -> bool:
        lists_end = (self.links[1:, NEXT_FROM:] < np.arange(1, len(self.links))[:, None]).all()
        return bool(lists_end) and self.pairs == np.count_nonzero(self.first_from)

    def add(self, pair: int, reward: float, after: int, terminated: bool) -> float:
        """Returns what this adds to the squared deviations of the outcome's rewards from their mean."""
        links, tallies, at = self.links, self.tallies, self.first_from[pair]
        if not at:
            self.tried[self.pairs] = pair
            self.pairs += 1
        while at and (links[at, AFTER] != after or links[at, ENDS] != terminated):
            at = links[at, NEXT_FROM]
        if not at:
            self.outcomes += 1
            at = np.uint32(self.outcomes)
            links[at, AFTER], links[at, ENDS], links[at, PAIR] = after, terminated, pair
            links[at, NEXT_FROM], self.first_from[pair] = self.first_from[pair], at
            if terminated:
                links[at, NEXT_INTO], self.first_ending = self.first_ending, at
            else:
                links[at, NEXT_INTO], self.first_into[after] = self.first_into[after], at
        self.weights[pair] += 1
        tallies[at, WEIGHT] += 1
        deviation = reward - tallies[at, REWARD]
        tallies[at, REWARD] += deviation / tallies[at, WEIGHT]
        return float(deviation * (reward - tallies[at, REWARD]))

    def fade(self, pair: int, factor: float) -> None:
        """Give less weight to all that has been seen of a pair."""
        self.weights[pair] *= factor
        at = self.first_from[pair]
        while at:
            self.tallies[at, WEIGHT] *= factor
            at = self.links[at, NEXT_FROM]

    def may_end(self, pair: int) -> bool:
        at = self.first_from[pair]
        while at and not self.links[at, ENDS]:
            at = self.links[at, NEXT_FROM]
        return bool(at)

    def sample(self, pair: int, uniform: float) -> int:
        at, left = self.first_from[pair], uniform * self.weights[pair]
        while self.links[at, NEXT_FROM] and left >= self.tallies[at, WEIGHT]:
            left -= self.tallies[at, WEIGHT]
            at = self.links[at, NEXT_FROM]
        return int(at)

    def target(self, outcome: int, table: Table, gamma: float) -> float:
        later = 0.0 if self.links[outcome, ENDS] else gamma * table.best[self.links[outcome, AFTER]]
        return float(self.tallies[outcome, REWARD] + later)

    def expected(self, pair: int, table: Table, gamma: float) -> float:
        total, at = 0.0, self.first_from[pair]
        while at:
            total += self.tallies[at, WEIGHT] * self.target(at, table, gamma)
            at = self.links[at, NEXT_FROM]
        return float(total / self.weights[pair])


def split(pair: int, table: Table) -> tuple[int, int]:
    """The row and the action."""
    row = int(np.uint32(pair) // np.uint32(table.width()))
    return row, pair - row * table.width()


class ModelLearner(Learner):
    planning_steps: int

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = Experience()

    def pair(self) -> int:
        return self.row * self.table.width() + self.action

    def learn_directly(self, reward: float, after: int, terminated: bool) -> None:
        """A Q-learning update from the real step, which also goes into the model."""
        self.update(self.row, self.action, self.target(reward, self.table.best[after], terminated))
        self.model.add(self.pair(), reward, after, terminated)
