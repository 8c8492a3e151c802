"""How a learner turns a row of values into an action."""

import math
from dataclasses import dataclass

from tabrl.core.errors import TabrlError
from tabrl.core.part import Part
from tabrl.core.primitives import rarely
from tabrl.core.state import kept
from tabrl.core.streams import Stream
from tabrl.learners.schedules import Budget, Rate, Setting, as_setting
from tabrl.learners.table import Table


class Explorer(Part):
    """It reads the table only through its methods, which for a user's learner check every index."""

    rate: Rate = kept(name="")

    def __init__(self, setting: Setting, budget: Budget) -> None:
        self.rate = Rate(setting, budget)
        self.rng = Stream(0)

    def choose(self, table: Table, row: int) -> int:
        raise NotImplementedError

    def expectation(self, table: Table, row: int) -> float:
        """The mean of a row's values under the chances with which `choose` picks them."""
        raise NotImplementedError

    def setting(self, table: Table, row: int) -> float:
        return self.rate.at(self.visit(table, row)) if rarely(self.rate.by_visits) else self.rate.value

    def visit(self, table: Table, row: int) -> int:
        """Which visit to the state this is, from 1."""
        count = 1
        for action in range(table.width()):
            count += table.tries(row, action)
        return count


class EpsilonGreedy(Explorer):
    def choose(self, table: Table, row: int) -> int:
        coin, pick = self.rng.halves()
        if rarely(coin < self.setting(table, row) * 2.0**32):
            return table.any_allowed(row, pick)
        return table.greedy(row, pick)

    def expectation(self, table: Table, row: int) -> float:
        best = table.max(row)
        return best + self.setting(table, row) * (table.mean(row) - best)


class _Boltzmann(Explorer):
    def weight(self, gap: float, temperature: float) -> float:
        # Measured from the best value, the exponent cannot overflow.
        return math.exp(gap / max(temperature, 1e-300))

    def choose(self, table: Table, row: int) -> int:
        temperature, best, total, chosen = self.setting(table, row), table.max(row), 0.0, 0
        for action in range(table.width()):  # weighted reservoir sampling needs one pass and no buffer
            weight = self.weight(table.value(row, action) - best, temperature)
            total += weight
            chosen = action if self.rng.random() * total < weight else chosen
        return chosen

    def expectation(self, table: Table, row: int) -> float:
        temperature, best, total, weighted = self.setting(table, row), table.max(row), 0.0, 0.0
        for action in range(table.width()):
            weight = self.weight(table.value(row, action) - best, temperature)
            total += weight
            weighted += weight * table.value(row, action) if weight else 0.0
        return weighted / total


class _UpperBound(Explorer):
    def bound(self, table: Table, row: int, action: int, scale: float) -> float:
        tries = table.tries(row, action)
        if tries == 0 and table.allows(row, action):
            return math.inf
        return table.value(row, action) + scale / math.sqrt(max(tries, 1))

    def scale(self, table: Table, row: int) -> float:
        return self.setting(table, row) * math.sqrt(math.log(self.visit(table, row)))

    def choose(self, table: Table, row: int) -> int:
        scale, best, ties, chosen = self.scale(table, row), -math.inf, 0, 0
        for action in range(table.width()):
            bound = self.bound(table, row, action, scale)
            if bound >= best:
                ties = ties + 1 if bound == best else 1
                best = bound
                chosen = action if ties == 1 or self.rng.integers(ties) == 0 else chosen
        return chosen

    def expectation(self, table: Table, row: int) -> float:
        """Only ties are left to chance, so one draw serves."""
        return table.value(row, self.choose(table, row))


@dataclass(frozen=True)
class Softmax:
    """Choose each action with a chance in proportion to exp(Q / temperature). The temperature may be a schedule.

    >>> agent = tabrl.Sarsa(exploration=tabrl.Softmax(0.5))
    """

    temperature: Setting = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "temperature", as_setting("temperature", self.temperature, math.inf))

    def __str__(self) -> str:
        return f"softmax:{self.temperature}"

    def explorer(self, budget: Budget) -> Explorer:
        return _Boltzmann(self.temperature, budget)


@dataclass(frozen=True)
class UCB:
    """Choose the highest Q + c √(ln N(s) / N(s, a)), untried actions first (Sutton & Barto, eq. 2.10).

    >>> agent = tabrl.QLearning(exploration=tabrl.UCB(2))
    """

    c: Setting = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "c", as_setting("c", self.c, math.inf))

    def __str__(self) -> str:
        return f"ucb:{self.c}"

    def explorer(self, budget: Budget) -> Explorer:
        return _UpperBound(self.c, budget)


def as_exploration(value: object) -> Softmax | UCB:
    """Check an exploration setting. Text is read in the form that it prints, such as softmax:0.5."""
    if isinstance(value, str):
        word, _, setting = value.strip().lower().partition(":")
        if kind := {"softmax": Softmax, "ucb": UCB}.get(word):
            value = kind(as_setting(word, setting, math.inf)) if setting else kind()
    if not isinstance(value, Softmax | UCB):
        raise TabrlError(f"exploration must be tabrl.Softmax(...) or tabrl.UCB(...) (softmax:T, ucb:C), not {value!r}")
    return value
