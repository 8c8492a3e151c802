"""Value iteration, in place and in both directions, so that one sweep can carry a value across a whole map."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import kernel
from tabrl.planning.dynamics import Dynamics, backup

ROUNDING = 4e-16  # relative changes this small are floating-point noise


class Iterated(NamedTuple):
    values: Floats
    iterations: int
    converged: bool


def value_iteration(
    dynamics: Dynamics,
    gamma: float,
    tolerance: float,
    most_sweeps: int,
    values: Floats | None = None,
    inspect: Callable[[Floats], None] | None = None,
) -> Iterated:
    """Sweep until the values are within `tolerance` of the fixed point. `inspect` is called now and then."""
    values = _pessimistic(dynamics, gamma) if values is None else values.copy()
    target = tolerance * max(1 - gamma, 1e-5) / 2
    batch = 2 * min(max(1, 50_000 // dynamics.work), 16)
    sweeps, previous, last_jump, next_inspection = 0, None, math.inf, 16
    while sweeps < most_sweeps:
        before = values.copy()
        done, settled = _sweep(tuple(dynamics), gamma, values, target, min(batch, most_sweeps - sweeps))
        sweeps += done
        if settled:
            return Iterated(values, sweeps, True)
        if inspect and sweeps >= next_inspection:
            inspect(values)
            next_inspection = 4 * sweeps
        if gamma < 1:
            step = values - before
            size, ratio = _geometric(step, previous)
            previous = step
            if ratio and size < last_jump / 2:  # insisting on progress between jumps keeps convergence certain
                values += step * (ratio / (1 - ratio))
                previous, last_jump = None, size
    return Iterated(values, sweeps, False)


def _pessimistic(dynamics: Dynamics, gamma: float) -> Floats:
    """From below, good news spreads as fast as sweeps can carry it; from above, hopes must fade one by one."""
    worst = min(0.0, float(dynamics.best(dynamics.pay).min()))
    return np.maximum(dynamics.floor, worst / max(1 - gamma, 1e-9))


def _geometric(step: Floats, previous: Floats | None) -> tuple[float, float]:
    """The size of a step, and its ratio to the one before if they point the same way: the rest can then be summed."""
    size = float(np.einsum("i,i", step, step))
    if previous is None:
        return size, 0.0
    along, before = float(np.einsum("i,i", step, previous)), float(np.einsum("i,i", previous, previous))
    return size, along / before if 0 < along < before and along * along > 0.9999 * size * before else 0.0


@kernel
def _sweep(dynamics: Any, gamma: float, values: Floats, target: float, sweeps: int) -> tuple[int, bool]:
    last = len(values) - 1
    for sweep in range(sweeps):
        settled = True
        for index in range(len(values)):
            state = index if sweep & 1 else last - index
            value = backup(dynamics, gamma, values, state)
            rise = value - values[state]
            # A distant reward may be worth less than the target, and must still be found.
            settled &= (abs(rise) <= target + ROUNDING * abs(value)) & ((value <= 0) | (rise <= 1e-6 * value))
            values[state] = value
        if settled:
            return sweep + 1, True
    return sweeps, False
