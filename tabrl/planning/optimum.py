"""What a solver returns."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.models.mdp import MDP


class History(NamedTuple):
    """An entry for each iteration."""

    residual: Floats  # the largest change that a backup makes to a value
    changed: Integers  # the states whose best action changed
    seconds: Floats  # that the iteration took


@dataclass(frozen=True, eq=False, repr=False)
class Optimum:
    """Values and actions, by row and column, as rewards. With a horizon, they are those with the whole of it left."""

    model: MDP
    method: str
    q: Floats  # minus infinity where an action is not available
    values: Floats  # the bias, where the objective is the average
    policy: Integers
    tied: Flags  # the best actions of each state
    error_bound: float  # no value (or gain) is further than this from the truth
    converged: bool
    iterations: int
    gains: Floats | None = None
    history: History = field(default_factory=lambda: History(np.empty(0), np.empty(0, int), np.empty(0)))

    @functools.cached_property
    def start_value(self) -> float:
        return self.model.from_start(self.values if self.gains is None else self.gains)
