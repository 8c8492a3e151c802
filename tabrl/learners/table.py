"""The table of action values. Every read and write of Q goes through here."""

import functools
import math
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.part import FIXED_WIDTH, Part
from tabrl.core.primitives import rarely
from tabrl.core.state import ROWS, array, per_pair, per_state, resize
from tabrl.core.streams import below
from tabrl.states.actions import MAX_ACTIONS
from tabrl.states.base import check_size

SEVERAL = MAX_ACTIONS  # no action has this number


def filled(rows: int, actions: int, value: float) -> Floats:
    check_size(rows, actions)
    return np.full((rows, actions), value) if value else np.zeros((rows, actions))


@functools.cache
def _picks(width: int) -> Integers:
    """For each set of tied actions, a run of slots that they share evenly: breaking a tie takes no branch."""
    slots = math.lcm(*range(1, width + 1))
    members = ([action for action in range(width) if ties >> action & 1] or [0] for ties in range(1 << width))
    picks = np.array([actions * (slots // len(actions)) for actions in members], np.uint8).T.ravel()
    picks.flags.writeable = False  # so that it is shared, and never copied or rewound with a table
    return picks


@functools.lru_cache(64)
def _all_true(shape: tuple[int, ...]) -> Flags:
    return np.broadcast_to(True, shape)


class Table(Part):
    """Q, with each row's best value and best actions kept beside it.

    Choosing an action is then a look-up, and need not wait for the arithmetic of the update before it.
    """

    q = per_pair("initial_q")
    visits = per_pair(dtype=np.int64)
    blocked = array(ROWS, lambda table, _, actions: actions * table.masked, dtype=bool)  # by the mask last seen
    best = per_state(saved=False)
    rival = per_state(saved=False)  # at least the second best value: until the best falls to it, no row is searched
    # A narrow row has a bit set for each best action. A wide row names its best action, or SEVERAL.
    ties = per_state(dtype=np.uint16, saved=False)
    tilings = 1

    def __init__(self, q: Floats, masked: bool, initial_q: float = 0.0) -> None:
        self.q, self.masked, self.initial_q = q, masked, initial_q
        self.initial_weight = initial_q / self.tilings
        self.picks = _picks(q.shape[1] if q.shape[1] <= FIXED_WIDTH else 1)
        resize(self, *q.shape)

    def allowed(self) -> Flags:
        return ~self.blocked if self.masked else _all_true(self.q.shape)

    def rows_for(self, states: int) -> int:
        return states

    def stored_rows(self, rows: int) -> int:
        return rows

    def holds(self, row: int, states: Any, mapped: int) -> bool:
        """Whether `row` is the state that `states` has just mapped to `mapped`."""
        return row == mapped

    def stored(self) -> Any:
        """The values that last from one step to the next."""
        return self.q

    def stored_visits(self) -> Any:
        return self.visits

    def admit(self, states: Any, row: int) -> int:
        """The learner's row for the state that `states` has just mapped to `row`."""
        return row

    def vetted(self, row: int, action: int) -> int:
        """The action, on its way to the problem."""
        return action

    def count(self, row: int, action: int) -> None:
        self.visits[row, action] += 1

    def current(self, row: int, action: int) -> float:
        return self.q[row, action]

    def read(self, values: Any, row: int, action: int) -> float:
        """From an array like `stored()`."""
        return values[row, action]

    def spread(self, values: Any, row: int, action: int, amount: float) -> None:
        """Raise what `read` gives."""
        values[row, action] += amount

    def is_tied(self, row: int) -> bool:
        """Whether several actions are best."""
        ties = self.ties[row]
        return ties & (ties - 1) != 0 if self.width() <= FIXED_WIDTH else ties == SEVERAL

    def tries(self, row: int, action: int) -> int:
        return int(self.visits[row, action])

    def max(self, row: int) -> float:
        """The highest value of the actions that are allowed."""
        return float(self.best[row])

    def width(self) -> int:
        return int(self.q.shape[1])

    def allows(self, row: int, action: int) -> bool:
        return self.blocked.shape[1] == 0 or not self.blocked[row, action]

    def value(self, row: int, action: int) -> float:
        """Q, or minus infinity for an action that is not allowed."""
        return self.q[row, action] if self.allows(row, action) else -math.inf

    def set(self, row: int, action: int, value: float) -> None:
        old, best, rival = self.q[row, action], self.best[row], self.rival[row]
        self.q[row, action] = value
        if not self.allows(row, action):
            return
        if old > rival:  # the one best action
            self.best[row] = value
            if not value > rival:
                self.refresh(row)
        elif (old < best) & (value < best):
            self.rival[row] = rival if rival > value else value
        elif self.width() > FIXED_WIDTH and value > best:
            self.best[row], self.rival[row], self.ties[row] = value, best, action
        elif value != old:
            self.refresh(row)

    def add(self, pair: int, amount: float) -> None:
        """Change one value (pair = row × width + action) and leave its row to be refreshed before it is next used."""
        self.q.flat[pair] += amount

    def refresh(self, row: int) -> None:
        """Find the best value, the runner-up and the best actions."""
        if self.width() > FIXED_WIDTH:
            self.search(row)
            return
        best, rival = self.value(row, 0), -math.inf
        for action in range(1, self.width()):
            value = self.value(row, action)
            beaten = best if best < value else value
            best, rival = best if best > value else value, rival if rival > beaten else beaten
        ties = 0
        for action in range(self.width()):
            ties += (self.value(row, action) == best) << action
        self.best[row], self.rival[row], self.ties[row] = best, rival, ties

    def search(self, row: int) -> None:
        """In a wide row few values reach the runner-up, so a branch that skips the rest beats arithmetic on all."""
        best, rival, choice = -math.inf, -math.inf, 0
        for action in range(self.width()):
            if rarely(self.q[row, action] > rival) and self.allows(row, action):
                value = self.q[row, action]
                choice = action if value > best else choice
                best, rival = max(best, value), min(best, value)
        self.best[row], self.rival[row], self.ties[row] = best, rival, choice if best > rival else SEVERAL

    def refresh_all(self) -> None:
        for row in range(len(self.q)):
            self.refresh(row)

    def greedy(self, row: int, bits: int) -> int:
        """One of the best actions, chosen by 32 random bits."""
        ties, width = int(self.ties[row]), self.width()
        if width <= FIXED_WIDTH:
            return int(self.picks[np.uint64((below(len(self.picks) >> width, bits) << width) + ties)])
        return self.any_above(row, self.best[row], bits) if ties == SEVERAL else ties

    def any_allowed(self, row: int, bits: int) -> int:
        return self.any_above(row, -math.inf, bits) if self.blocked.shape[1] else below(self.width(), bits)

    def any_above(self, row: int, floor: float, bits: int) -> int:
        """One of the allowed actions whose value is not below `floor`."""
        count = 0
        for action in range(self.width()):
            count += self.allows(row, action) & (not self.q[row, action] < floor)
        skip = below(count, bits)
        for action in range(self.width()):
            skip -= self.allows(row, action) & (not self.q[row, action] < floor)
            if skip < 0:
                return action
        return 0

    def mean(self, row: int) -> float:
        total, count = 0.0, 0
        for action in range(self.width()):
            if self.allows(row, action):
                total += self.q[row, action]
                count += 1
        return total / count


class GuardedTable(Table):
    """For a learner from outside the package, which may write straight to `q` and may get an index wrong."""

    checked = True
    _greedy = Table.greedy

    def __init__(self, q: Floats, masked: bool, initial_q: float = 0.0) -> None:
        super().__init__(q, masked, initial_q)
        self.picks = self.picks.copy()

    def vetted(self, row: int, action: int) -> int:
        if action >= self.width() or not self.allows(row, action):
            raise IndexError("the learner chose an action that does not exist or is not allowed")
        return action

    def count(self, row: int, action: int) -> None:
        self.visits[row, action] += 1
        self.refresh(row)

    def set(self, row: int, action: int, value: float) -> None:
        self.q[row, action] = value
        self.refresh(row)

    def add(self, pair: int, amount: float) -> None:
        self.q[pair // self.width(), pair % self.width()] += amount

    def max(self, row: int) -> float:
        self.refresh(row)
        return float(self.best[row])

    def greedy(self, row: int, bits: int) -> int:
        self.refresh(row)
        return self._greedy(row, bits)

    def admit(self, states: Any, row: int) -> int:
        self.refresh(row)
        return row
