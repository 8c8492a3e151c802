"""Where a policy spends its steps."""

import math

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.planning.dynamics import Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph, places
from tabrl.planning.linear import Factors

REFINEMENTS = 20


def discounted_visits(chain: Dynamics, gamma: float, start: Floats, tolerance: float) -> Floats:
    """At γ = 1 they are infinite in the states that play can come to and then never leave."""
    if gamma < 1:
        return _solved(chain, gamma, start, tolerance)
    recurrent, classes = Graph(chain).end_components(np.ones(chain.states, np.bool_))
    ending = chain.regrouped(np.arange(chain.states), ~recurrent, np.where(recurrent, 0, -math.inf))
    visits = _solved(ending, 1.0, start, tolerance)
    return np.where(recurrent & (np.bincount(classes, visits) > 0)[classes], math.inf, visits)


def visits_within(chain: Dynamics, gamma: float, steps: int, start: Floats, tolerance: float) -> Floats:
    visits, now = np.zeros(chain.states), start
    for left in reversed(range(steps)):
        visits += now
        before, now = now, gamma * chain.behind(now)
        if abs(now - before).sum() * left <= tolerance:
            return visits + left * now
    return visits


def long_run_shares(chain: Dynamics, start: Floats, tolerance: float) -> Floats:
    """Discounted visits, scaled to sum to 1, tend to these if taken as the start again and again."""
    shares = start
    for horizon in 1e4, 1e6, 1e8, 1e10, 1e10, 1e10:
        before, shares = shares, _solved(chain, 1 - 1 / horizon, shares, tolerance)
        shares /= horizon if chain.ends.any() else shares.sum()
        if abs(shares - before).sum() <= tolerance:
            break
    return shares


def _solved(chain: Dynamics, gamma: float, start: Floats, tolerance: float) -> Floats:
    """The visits from a start that is within `tolerance` of `start`, or as near as rounding allows."""
    place = places(chain)
    ordered, visits = chain.regrouped(place), np.zeros(chain.states)
    factors, residual = Factors(ordered, gamma, Effort()), (right := start[np.argsort(place)])
    for _ in range(REFINEMENTS):
        visits += factors.solve(residual, max(1e-5, tolerance / 10), transposed=True)
        residual = right + gamma * ordered.behind(visits) - visits
        if factors.exact or abs(residual).sum() <= max(tolerance, 4 * chain.rounding * visits.sum()):
            break
    return np.maximum(visits, 0)[place]
