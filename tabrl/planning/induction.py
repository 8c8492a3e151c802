"""Backward induction: the values with a given number of steps left."""

import functools
import math
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import kernel
from tabrl.models.mdp import MDP
from tabrl.planning.accuracy import FINEST, Estimate
from tabrl.planning.dynamics import Dynamics, backup, condense, table
from tabrl.planning.effort import Effort
from tabrl.planning.sweeps import BATCH

SAME = 1e-13  # relative
KEPT = 10_000_000  # the most values that are kept for later steps


def within(dynamics: Dynamics, gamma: float, steps: int, tolerance: float | None, effort: Effort) -> Estimate:
    later, error = values_within(dynamics, gamma, steps - 1, effort)
    values, policy = dynamics.greedy(q := dynamics.q(gamma, later))
    largest = max(abs(later).max(), abs(values).max())
    # A reward's own rounding counts only if its action could be taken: not that of a penalty far beyond any value.
    doubt = dynamics.doubt[abs(dynamics.pay) <= 2 * max(largest, error / dynamics.rounding)].max(initial=0)
    error += dynamics.rounding * largest + doubt * min(steps, 1 / (1 - gamma or 1e-300))
    near = error < math.inf if tolerance is None else error <= max(tolerance, FINEST * largest)
    return Estimate(values, policy, np.full(len(values), error), bool(near), q, later)


def values_within(dynamics: Dynamics, gamma: float, steps: int, effort: Effort) -> tuple[Floats, float]:
    """The values, and a bound on their error, which is infinite if the work allowed ran out.

    Step limits run to tens of thousands, but values soon gain the same every so many steps. Once they do (Brent's cycle
    test), it leaps to the end, and keeps the result if the Bellman equation confirms it there.
    """
    values, gain, never = np.zeros(dynamics.states), np.full(dynamics.states, np.nan), np.full(dynamics.states, np.nan)
    stride, left, error = 32, steps, 0.0
    while left:
        if effort.work_left <= 0:
            return values, math.inf
        before, most = values.copy(), int(min(stride, left, min(BATCH, effort.work_left) / dynamics.work + 1))
        period, repeated, largest = _induct(dynamics.arrays, gamma, values, gain, gain.copy(), most)
        effort.spend(period * dynamics.work)
        effort.progress(1 - left / steps)
        left, stride, rounding = left - period, min(2 * stride, BATCH), 2 * period * dynamics.rounding * largest
        error = error * gamma**period + rounding
        if repeated and left > 2 * period:
            leaps = left // period - 1
            landing = values + leaps * (values - before)
            expected = landing + (values - before)
            largest = _induct(dynamics.arrays, gamma, landing, gain.copy(), never, period)[2]
            if ((miss := abs(landing - expected)) <= 100 * SAME * abs(expected)).all():
                drift = float(miss.max()) + 2 * period * dynamics.rounding * largest
                error += drift * min(leaps + 1, 1 / (1 - gamma**period or 1e-300))
                values, left = landing, left % period
    return values, error


class Stages:
    """The q table for any number of steps left. The values for fewer steps are kept, as they will be asked for next."""

    def __init__(self, mdp: MDP, gamma: float) -> None:
        self.dynamics, self.gamma, self.allowed = condense(mdp), gamma, mdp.allowed
        self.length = max(1, min(256, KEPT // mdp.states))
        self.q = functools.lru_cache(max(1, KEPT // mdp.allowed.size))(self._q)
        self._block = functools.lru_cache(max(1, KEPT // (mdp.states * self.length)))(self._new_block)

    def _q(self, steps: int) -> Floats:
        dynamics, (number, place) = self.dynamics, divmod(steps - 1, self.length)
        block = self._block(number)
        while len(block) <= place:
            block.append(dynamics.greedy(dynamics.q(self.gamma, block[-1]))[0])
        q = table(self.allowed, dynamics.q(self.gamma, block[place]))
        q.flags.writeable = False
        return q

    def _new_block(self, number: int) -> list[Floats]:
        return [values_within(self.dynamics, self.gamma, number * self.length, Effort())[0]]


@kernel
def _induct(arrays: Any, gamma: float, values: Floats, gain: Floats, mark: Floats, steps: int) -> Any:
    """The steps taken, whether it stopped as a step's `gain` repeated `mark`, and the largest size of any value."""
    largest = 0.0
    for step in range(steps):
        repeated = True
        for state in range(len(values)):
            gain[state] = backup(arrays, gamma, values, np.uint64(state))
        for state in range(len(values)):
            values[state], gain[state] = gain[state], gain[state] - values[state]
            repeated &= abs(gain[state] - mark[state]) <= SAME * abs(values[state])
            largest = max(largest, abs(values[state]))
        if repeated:
            return step + 1, True, largest
    return steps, False, largest
