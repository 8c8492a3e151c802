"""Error bounds state by state, where one backup proves too little: at γ = 1, near it, or beside huge values."""

import math

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.planning.accuracy import USUAL, Estimate, allowance, scale_of
from tabrl.planning.dynamics import Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.improving import Improved, improve

ATTEMPTS = 4


def refined(
    dynamics: Dynamics,
    gamma: float,
    tolerance: float | None,
    values: Floats,
    policy: Integers,
    aim: float,
    effort: Effort,
) -> Estimate:
    """Iterative refinement: solve for what the values lack, until the errors summed along the way are small enough."""
    shaped = dynamics.shaped(gamma, values)
    for attempt in range(1, ATTEMPTS + 1):
        with effort.aside():
            error = _summed_errors(shaped, gamma, policy, aim, effort) + dynamics.rounding * abs(values)
        allowed = allowance(tolerance, values, scale_of(dynamics, values))
        if (error <= allowed).all():
            return Estimate(values, policy, error, True)
        if effort.exhausted or attempt == ATTEMPTS:
            break
        aim *= min(0.1, float((allowed / error)[error > allowed].min()) / 4) or 1e-4
        step, policy, _, _ = correction(shaped, gamma, policy, aim, effort)
        values, shaped = values + step, shaped.shaped(gamma, step)
    # Where large rewards cancel, rounding leaves a small value fewer digits than the default asks.
    rewards = dynamics.doubt[shaped.pay + shaped.doubt >= -aim] / dynamics.rounding / (1 - gamma or 1)
    near = tolerance is None and error.max() <= USUAL * max(abs(values).max(), rewards.max(initial=0))
    return Estimate(values, policy, error, bool(near and not effort.exhausted))


def correction(shaped: Dynamics, gamma: float, policy: Integers, aim: float, effort: Effort) -> Improved:
    """Solve a problem whose values are expected to be near zero."""
    return improve(shaped, gamma, np.zeros(shaped.states), policy, lambda _: aim, effort)


def _summed_errors(shaped: Dynamics, gamma: float, policy: Integers, aim: float, effort: Effort) -> Floats:
    """For each state, a bound on the optimal value of `shaped`, and on the size of the value of `policy` there.

    Any values that no backup raises are above the optimal ones. They are found by solving with slack at each step.
    """
    pay = shaped.pay.copy()
    pay[policy] = abs(pay[policy])
    pay += shaped.doubt
    slack = aim + 8 * shaped.rounding * pay[policy]
    for _ in range(2):
        bound, worst, _, exact = correction(shaped.paying(pay + slack[shaped.owner]), gamma, policy, aim / 2, effort)
        check = shaped.paying(pay).shaped(gamma, bound)
        excess = check.pay + check.doubt
        if (excess <= -aim / 100).all():
            return bound
        excess[worst] = -math.inf  # exact elimination needs no check, which very long episodes would fail by rounding
        if exact and bound.min() >= 0 and (excess < -1e-9 * (bound[shaped.owner] + shaped.ahead(bound))).all():
            return 2 * bound
        slack += 16 * shaped.rounding * abs(bound)
    return np.full(shaped.states, math.inf)
