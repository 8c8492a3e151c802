"""How near the truth values must be, and how near one backup shows them to be."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.planning.dynamics import EPSILON, Dynamics, smallest

USUAL, FINEST = 1e-10, 1e-14  # relative: the default tolerance, and the least that floating point allows
SPREAD = 1000  # values more than this many times the smallest do not loosen the tolerance for the others
LONG_EPISODE = 10_000  # a first guess, where nothing bounds the length of episodes


class Estimate(NamedTuple):
    values: Floats  # or gains
    policy: Integers
    error: Floats  # a bound for each state
    converged: bool
    q: Floats | None = None  # of each pair, if it is at hand
    later: Floats | None = None  # what q looks ahead to, if not `values`: the bias, or the values with a step less


def scale_of(dynamics: Dynamics, values: Floats) -> float:
    """The size of the values that matter. No penalty, however large, moves it."""
    sizes = abs(values)
    least = max(min(1.0, smallest(sizes)), dynamics.least_pay)
    return max(float(sizes.min()), least, min(float(sizes.max()), SPREAD * least))


def allowance(tolerance: float | None, values: Floats, scale: float) -> Floats:
    """The error allowed in each value."""
    sizes = np.maximum(abs(values), scale)
    return USUAL * sizes if tolerance is None else np.maximum(tolerance, FINEST * sizes)


def residual_goal(dynamics: Dynamics, gamma: float, tolerance: float | None, values: Floats) -> float:
    """A Bellman error small enough that the values should be within the tolerance."""
    allowed = tolerance or (USUAL if tolerance is None else FINEST) * scale_of(dynamics, values)
    rate = 1 - gamma
    if dynamics.step_cost > 0:
        rate = max(rate, dynamics.step_cost / float(_cost_of_steps(dynamics, values.min())))
    return allowed * (0.8 * rate or 0.5 / LONG_EPISODE)


def backed_up(
    dynamics: Dynamics, gamma: float, tolerance: float | None, values: Floats, q: Floats, steps: float = math.inf
) -> Estimate:
    """The values after one more backup, with MacQueen's bounds (1966): the Bellman error times the steps to come."""
    best, policy = dynamics.greedy(q)
    rounding = dynamics.rounding * float(abs(values).max())
    high = float((dynamics.greedy(q + dynamics.doubt)[0] - values).max()) + rounding
    low = float((best - dynamics.doubt[policy] - values).min()) - rounding
    if gamma < 1 and not dynamics.ends.any():  # an error common to all states can then be made good
        shift = gamma * (high + low) / 2 / (1 - gamma)
        best, q, error = best + shift, q + shift, np.full(len(best), (high - low) / 2 / (1 - gamma))
        error += 2 * EPSILON * abs(shift)
    else:
        residual = max(high, -low, 1e-300)
        error = np.full(len(best), residual * min(steps, 1 / (1 - gamma) if gamma < 1 else math.inf))
        if dynamics.step_cost > residual:
            error = np.minimum(error, residual * _cost_of_steps(dynamics, values) / (dynamics.step_cost - residual))
    near = error.max() <= (tolerance or 0) or (error <= allowance(tolerance, best, scale_of(dynamics, best))).all()
    return Estimate(best, policy, error, bool(near), q)


def _cost_of_steps(dynamics: Dynamics, values: Floats | float) -> Floats:
    """Where every step costs, a value limits how many steps can be taken: `step_cost` times that number."""
    return dynamics.step_cost + np.maximum(dynamics.last_reward - values, 0)
