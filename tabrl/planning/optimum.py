"""What a solver returns."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.models.mdp import MDP


class History(NamedTuple):
    """An entry for each iteration."""

    residual: Floats  # the largest change that a backup makes to a value
    changed: Integers  # the states whose best action changed
    seconds: Floats  # that the iteration took


def ready(q: Floats, tied: Flags) -> Any:
    """An optimum's `tables`, where they are at hand. Unlike a lambda, this can be pickled."""
    return functools.partial(tuple, (q, tied))


@dataclass(frozen=True, eq=False, repr=False)
class Optimum:
    """Values and actions, by row and column, as rewards. With a horizon, they are those with the whole of it left."""

    model: MDP
    method: str
    tables: Callable[[], tuple[Floats, Flags]]  # `q` and `tied`, which are large and often not wanted
    values: Floats  # the bias, where the objective is the average
    policy: Integers
    error_bound: float  # no value (or gain) is further than this from the truth
    converged: bool
    iterations: int
    gains: Floats | None = None
    history: History = field(default_factory=lambda: History(np.empty(0), np.empty(0, int), np.empty(0)))

    @functools.cached_property
    def _tables(self) -> tuple[Floats, Flags]:
        return self.tables()

    @property
    def q(self) -> Floats:
        """Minus infinity where an action is not available."""
        return self._tables[0]

    @property
    def tied(self) -> Flags:
        """The best actions of each state."""
        return self._tables[1]

    @functools.cached_property
    def start_value(self) -> float:
        return self.model.from_start(self.values if self.gains is None else self.gains)
