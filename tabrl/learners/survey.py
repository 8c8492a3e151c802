"""Pure exploration: planning for the information that actions bring, whatever they pay."""

import math

import numpy as np

from tabrl.core.part import Part
from tabrl.core.state import PAIRS, array, counter, per_state, scalar
from tabrl.core.streams import Stream
from tabrl.learners.experience import AFTER, ENDS, NEXT_FROM, NEXT_INTO, PAIR, WEIGHT, Experience, split
from tabrl.learners.priority_queue import PriorityQueue
from tabrl.learners.table import Table

# Information has no units, so these suit any problem.
DISCOUNT = 0.98
UNTRIED = 2000.0  # the value of an action that has never been tried
MOST_BONUS = UNTRIED * (1 - DISCOUNT) / 2  # so that no run of tried actions is worth as much
RESET = DISCOUNT**2.5  # a reset is taken to cost as much as this many steps
NEGLIGIBLE = 1e-4  # as a share of a value


class Survey(Part):
    """Solves the learned model with a bonus in place of its rewards, and with each ending leading back to the start.

    It plans by prioritized sweeping with small backups (van Seijen and Sutton, 2013): a change in a state's value is
    added straight to the pairs that lead there, so that backing up a state is only a maximum over its actions.
    """

    v = per_state(UNTRIED)
    q = array(PAIRS)  # 0 until tried
    relevance = array(PAIRS, dtype=np.float32)  # how much more than others a pair's next outcome matters
    renewed: int = counter()  # how many of the tried pairs have taken in their relevance
    starts = per_state()  # how many episodes began there
    cuts = per_state(dtype=np.uint32)  # how many were cut off there, while none has gone on from there
    episodes: int = counter()
    start_value: float = scalar(UNTRIED)
    end_value: float = scalar(UNTRIED)  # the start's value as the pairs that end an episode last heard it
    credit: float = scalar()  # the planning that may still be done, in outcomes visited

    def __init__(self) -> None:
        self.queue = PriorityQueue(of_pairs=False)

    def start(self, row: int) -> None:
        self.starts[row] += 1
        self.episodes += 1
        self.start_value += (self.v[row] - self.start_value) / self.episodes

    def cut_off(self, row: int) -> None:
        """A state that is only ever reached at the step limit can never be tried, and must not lure for ever."""
        self.cuts[row] += 1
        self.queue.raise_by(row, UNTRIED, 0.0)

    def action_value(self, table: Table, row: int, action: int) -> float:
        return (self.q[row * table.width() + action] or UNTRIED) if table.allows(row, action) else -1.0

    def choose(self, table: Table, row: int, rng: Stream) -> int:
        best, ties, chosen = 0.0, 0, 0
        for action in range(table.width()):
            value = self.action_value(table, row, action)
            if value >= best:
                ties = ties + 1 if value == best else 1
                best = value
                chosen = action if ties == 1 or rng.random() * ties < 1 else chosen
        return chosen

    def renew(self, model: Experience, table: Table, pair: int) -> None:
        """Value a pair afresh. A try cuts the error of a mean by n^-1.5, and the first few also show what can vary."""
        later, at = 0.0, model.first_from[pair]
        while at:
            value = self.end_value if model.links[at, ENDS] else self.v[model.links[at, AFTER]]
            later += model.tallies[at, WEIGHT] * value
            at = model.links[at, NEXT_FROM]
        tries = model.weights[pair]
        gain = 1 / (tries * math.sqrt(tries))
        value = min(gain * (1 + 10 * gain + self.relevance[pair]), MOST_BONUS) + DISCOUNT * later / tries
        self.queue.raise_by(split(pair, table)[0], abs(value - (self.q[pair] or UNTRIED)), 0.0)
        self.q[pair] = value

    def plan(self, model: Experience, table: Table, row: int, work: float) -> None:
        """Back up this state, and then those that are most out of date."""
        while self.renewed < model.pairs:
            self.renew(model, table, model.tried[self.renewed])
            self.renewed += 1
        self.credit = min(self.credit, 0.0) + work
        while True:
            if row < 0:
                at, change = model.first_ending, self.start_value - self.end_value
                self.end_value = self.start_value
            else:
                at, change = model.first_into[row], self.backup(table, row)
            self.credit -= 3 + table.width() // 16
            while at and change:
                pair = model.links[at, PAIR]
                share = DISCOUNT * change * model.tallies[at, WEIGHT] / model.weights[pair]
                self.q[pair] += share
                self.queue.raise_by(split(pair, table)[0], abs(share), 0.0)
                self.credit -= 1
                at = model.links[at, NEXT_INTO]
            endings = abs(self.start_value - self.end_value) > max(NEGLIGIBLE * self.end_value, self.queue.highest())
            if self.credit <= 0 or not (endings or self.queue.count):
                return
            row = -1 if endings else self.queue.pop()

    def backup(self, table: Table, row: int) -> float:
        """Returns the change in the state's value."""
        best = 0.0
        for action in range(table.width()):
            best = max(best, self.action_value(table, row, action))
        if self.cuts[row]:
            best = self.end_value + (best - self.end_value) / (1.0 + self.cuts[row]) ** 2
        change: float = best - self.v[row]
        if abs(change) <= NEGLIGIBLE * best:
            return 0.0
        self.v[row] = best
        self.start_value += change * self.starts[row] / self.episodes
        return change
