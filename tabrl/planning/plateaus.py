"""Total reward where play can linger almost for ever at almost no risk, as on a large slippery lake.

Policies that tie to the last digit may then take 10³⁰ steps, and no error summed along the way proves anything. So the
optimum is caught between the value of a brisk policy, and that of a model in which each plateau is one state.
"""

import math

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.planning.accuracy import USUAL, Estimate, allowance, scale_of
from tabrl.planning.discounted import discounted
from tabrl.planning.dynamics import Dynamics, smallest
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph, components, places
from tabrl.planning.improving import Improved, improve, made_to_end
from tabrl.planning.refining import refined

PLAIN_SWEEPS, PROOF_SWEEPS, LEAST_WORK = 500, 3000, 30_000_000  # what the plain method may take, and each proof
TOLLS = 1e-6, 1e-9, 1e-12, 1e-15  # relative to the values
PROOFS = 6


def until_the_end(dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Estimate:
    """For a model in which some policy is sure to end, and any other loses without limit."""
    if dynamics.step_cost > 0 or not dynamics.has_choices:
        return discounted(dynamics, 1.0, tolerance, effort)
    with effort.at_most(PLAIN_SWEEPS * dynamics.work + LEAST_WORK):
        plain = discounted(dynamics, 1.0, tolerance, effort)
    if plain.converged or effort.exhausted:
        return plain
    ordered = dynamics.regrouped(place := places(dynamics))
    values, policy, error, converged, *_ = _caught(ordered, tolerance, effort)
    if not converged and (plain.error.max() < error.max() or not np.isfinite(values).all()):
        return plain
    return Estimate(values[place], ordered.origin[policy[place]], error[place], converged)


def _caught(dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Estimate:
    policy = _brisk(dynamics, effort)
    with effort.aside():
        low = discounted(dynamics.chain(policy), 1.0, tolerance and tolerance / 10, effort)
    allowed = allowance(tolerance, low.values, scale_of(dynamics, low.values))
    error, flat = np.full(dynamics.states, math.inf), allowed / 100
    for _ in range(PROOFS):
        if effort.exhausted or (error <= allowed).all() or not np.isfinite(low.values).all():
            break
        with effort.aside(), effort.at_most(PROOF_SWEEPS * dynamics.work + LEAST_WORK):
            high = _ceiling(dynamics, low.values, flat, tolerance, effort)
        if np.isfinite(high).all():  # merging less gives a closer bound, if it gives one at all
            error, flat = np.minimum(error, np.maximum(high - low.values, low.error)), flat / 10
        elif np.isfinite(error).all():
            break
        else:
            flat = flat * 30
    return Estimate(low.values, policy, error, bool((error <= allowed).all()))


def _brisk(dynamics: Dynamics, effort: Effort) -> Integers:
    """A policy that lingers only where that pays: the best under a toll on each step, which is lowered in stages."""
    least = smallest(np.where(abs(dynamics.pay) > dynamics.doubt, abs(dynamics.pay), 0))
    toll = np.full(dynamics.states, least / 1000)
    values, policy, *_ = _tolled(dynamics, toll, np.zeros(dynamics.states), None, effort)
    for share in TOLLS:
        toll = share / USUAL * allowance(None, values, scale_of(dynamics, values))
        values, policy, *_ = _tolled(dynamics, toll, values, policy, effort)
    return made_to_end(dynamics, policy)


def _tolled(dynamics: Dynamics, toll: Floats, values: Floats, policy: Integers | None, effort: Effort) -> Improved:
    tolled, aim = dynamics.paying(dynamics.pay - toll[dynamics.owner]), float(toll.min()) / 10
    return improve(tolled, 1.0, values, policy, lambda _: aim, effort)


def _ceiling(dynamics: Dynamics, values: Floats, flat: Floats, tolerance: float | None, effort: Effort) -> Floats:
    """Above the optimal values, as merging any states only adds to what can be done."""
    pair = np.repeat(np.arange(len(dynamics.pay)), np.diff(dynamics.first))
    source = dynamics.owner[pair]
    level = abs(dynamics.pay) <= dynamics.doubt + flat[dynamics.owner]
    level[pair[abs(values[dynamics.to] - values[source]) > flat[source]]] = False
    merged = dynamics.regrouped(number := components(dynamics, level))
    free, joined = Graph(merged).end_components(abs(merged.pay) <= merged.doubt)
    merged = merged.regrouped(joined, ~free)
    merged = merged.regrouped(place := places(merged))
    number, start = place[joined[number]], np.full(merged.states, -math.inf)
    np.maximum.at(start, number, values)
    policy = made_to_end(merged, merged.greedy(merged.q(1.0, start))[1])
    high = refined(merged, 1.0, tolerance and tolerance / 2, start, policy, float(flat.min()) / 1000, effort)
    return (high.values + high.error)[number]
