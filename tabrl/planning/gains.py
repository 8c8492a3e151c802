"""The best average reward within each end component, where it is the same from every state."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.planning.accuracy import allowance
from tabrl.planning.dynamics import EPSILON, Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.graph import places
from tabrl.planning.refining import correction
from tabrl.planning.sweeps import modified_policy_iteration

HORIZONS = 1e4, 1e6, 1e8, 1e10, 1e12, 1e12, 1e14, 1e14, 1e14, 1e14


class Gains(NamedTuple):
    """For each state. `relative` is the bias but for a constant."""

    gains: Floats
    error: Floats
    relative: Floats
    policy: Integers
    converged: bool


def common_gain(dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Gains:
    """For a model that never ends. It converges if the model soon forgets its start, whatever its structure.

    Every gain lies between the least and the greatest rise in value at one backup (Odoni, 1969).
    """

    def goal(gain: Floats) -> float:
        return float(allowance(tolerance, gain, dynamics.least_pay)[0]) / 4

    values, q = modified_policy_iteration(dynamics, 1.0, goal, effort)
    best, policy = dynamics.greedy(q)
    high = (dynamics.greedy(q + dynamics.doubt)[0] - values).max()
    low = (best - dynamics.doubt[policy] - values).min()
    gains = np.full(len(values), (high + low) / 2)
    error = np.full(len(values), (high - low) / 2 + dynamics.rounding * abs(values).max())
    return Gains(gains, error, values, policy, bool((error <= allowance(tolerance, gains, dynamics.least_pay)).all()))


def component_gains(
    dynamics: Dynamics, looping: Flags, number: Integers, tolerance: float | None, effort: Effort
) -> Gains:
    """For the end components that have the pairs `looping`. Any other state gets zeros, and its first pair."""
    inside = np.flatnonzero(np.bincount(dynamics.owner[looping], minlength=dynamics.states))
    result = Gains(*np.zeros((3, dynamics.states)), dynamics.first_pairs(), True)  # type: ignore[call-arg]
    if not len(inside):
        return result
    new = np.zeros(dynamics.states, np.int64)
    new[inside] = np.arange(len(inside))
    part = dynamics.regrouped(new, looping)
    place = places(part)
    ordered, group = part.regrouped(place), np.empty(len(inside), np.int64)
    effort.spend(12 * dynamics.work)
    group[place] = np.unique(number[inside], return_inverse=True)[1]
    found = _vanishing_discount(ordered, group, tolerance, effort)
    for whole, own in zip(result[:3], found[:3], strict=True):
        whole[inside] = own[place]
    result.policy[inside] = part.origin[ordered.origin[found.policy[place]]]
    return result._replace(converged=found.converged)


def _vanishing_discount(
    dynamics: Dynamics, group: Integers, tolerance: float | None, effort: Effort, again: bool = True
) -> Gains:
    """Solve for what the relative values lack, discounted over ever longer horizons. Periods do not trouble this."""

    def least(values: Floats) -> Floats:
        result = np.full(group.max() + 1, math.inf)
        np.minimum.at(result, group, values)
        return result[group]

    shaped, relative = dynamics, np.zeros(dynamics.states)
    for horizon in (*HORIZONS, None):
        best, policy = shaped.greedy(shaped.pay)
        low, high = least(best), -least(-best)
        allowed = allowance(tolerance, (low + high) / 2, dynamics.least_pay)
        if (high - low <= allowed).all() or effort.exhausted or horizon is None:
            break
        aim = float(np.maximum(allowed / 8, (high - low) / 1000)[high - low > allowed].min())
        lacking = shaped.paying(shaped.pay - low[dynamics.owner])
        step = correction(lacking, 1 - 1 / horizon, policy, aim, effort).values
        step += least(-step)  # the best state stays at zero, where floating point has the most digits
        shaped, relative = shaped.shaped(1.0, step), relative + step
    settled = tolerance is None and (high - low <= allowed).all()  # then all that is left is the rewards' own rounding
    low, high = least(best - shaped.doubt[policy]), -least(-shaped.greedy(shaped.pay + shaped.doubt)[0])
    if again and ((high - low) / 2 > allowed).any() and not effort.exhausted:
        # The rounding in a state that is seldom met counts for little: solve with all of it against, and all for.
        with effort.aside():
            worst, best_case = (
                _vanishing_discount(shaped.paying(shaped.pay + doubt), group, allowed.min() / 4, effort, False)
                for doubt in (-shaped.doubt, shaped.doubt)
            )
        low, high = np.maximum(low, worst.gains - worst.error), np.minimum(high, best_case.gains + best_case.error)
    gains = (low + high) / 2
    error = (high - low) / 2 + EPSILON * abs(gains)
    return Gains(gains, error, relative, policy, bool(settled or (error <= allowed).all()))
