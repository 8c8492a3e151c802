"""Backward induction: the values with a given number of steps left."""

import math
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import kernel
from tabrl.planning.dynamics import BATCH, Dynamics, backup

SAME = 1e-13  # relative


def values_within(dynamics: Dynamics, gamma: float, steps: int, most_sweeps: float = math.inf) -> Floats | None:
    """None if that takes more sweeps than allowed.

    Step limits run to tens of thousands, but values soon gain the same every so many steps. Once they do (Brent's cycle
    test), it leaps to the end, and keeps the result if the Bellman equation confirms it there.
    """
    plain, states = tuple(dynamics), len(dynamics.pay)
    values, gain, never = np.zeros(states), np.full(states, np.nan), np.full(states, np.nan)
    stride, longest = 32, max(1, BATCH // dynamics.work)
    while steps:
        if most_sweeps <= 0:
            return None
        before, mark = values.copy(), gain.copy()
        period, repeated = _induct(plain, gamma, values, gain, mark, int(min(stride, longest, steps, most_sweeps + 1)))
        steps, most_sweeps, stride = steps - period, most_sweeps - period, min(2 * stride, BATCH)
        if repeated and steps > 2 * period:
            leaps = steps // period - 1
            landing = values + leaps * (values - before)
            expected = landing + (values - before)
            _induct(plain, gamma, landing, gain.copy(), never, period)
            if (abs(landing - expected) <= 100 * SAME * abs(expected)).all():
                values, steps = landing, steps % period
    return values


@kernel
def _induct(dynamics: Any, gamma: float, values: Floats, gain: Floats, mark: Floats, steps: int) -> tuple[int, bool]:
    """Stops early if a step's `gain` repeats `mark`."""
    for step in range(steps):
        repeated = True
        for state in range(len(values)):
            gain[state] = backup(dynamics, gamma, values, state) - values[state]
        for state in range(len(values)):
            values[state] += gain[state]
            repeated &= abs(gain[state] - mark[state]) <= SAME * abs(values[state])
        if repeated:
            return step + 1, True
    return steps, False
