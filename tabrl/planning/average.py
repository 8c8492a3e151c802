"""Average reward: the gain, which may differ by state, and the bias. An episode that has ended gains nothing."""

import contextlib
import math

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.planning.accuracy import USUAL, Estimate
from tabrl.planning.dynamics import Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.gains import Gains, common_gain, component_gains
from tabrl.planning.graph import Graph
from tabrl.planning.stopping import with_stops


def average(dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Estimate:
    """The best gains, with a policy that earns them, and that policy's bias."""
    if not dynamics.ends.any():
        gains, error, relative, policy, converged = common_gain(dynamics, tolerance, effort)
        if converged or effort.exhausted:
            with effort.aside():
                level = common_gain(dynamics.chain(policy).paying(relative), _finely(relative), effort)
            if level.converged or effort.exhausted:
                return Estimate(gains, policy, error, converged and level.converged, later=relative - level.gains)
    graph, tolerance = Graph(dynamics), tolerance and tolerance / 5  # the errors of several steps add up
    looping, number = graph.end_components(np.ones(len(dynamics.pay), np.bool_))
    effort.spend(8 * dynamics.work)
    inside = graph.states_of(looping)
    own = component_gains(dynamics, looping, number, tolerance, effort)
    with effort.aside() if looping.any() else contextlib.nullcontext():
        best = _best_gains(graph, (looping, number), own, tolerance, effort)
        final = inside & (own.gains + own.error >= best.values - best.error)  # components that are not worth leaving
        bias = _best_bias(graph, looping & final[dynamics.owner], own, best, effort)
    near = best.converged or bool(best.error.max() <= (tolerance or USUAL * dynamics.least_pay))
    return best._replace(policy=bias.policy, converged=near and not effort.exhausted, later=bias.values)


def _finely(relative: Floats) -> float | None:
    """The tolerance for the mean of relative values, which may itself be zero."""
    return USUAL * float(np.median(abs(relative))) or None


def keeping_gain(dynamics: Dynamics, gains: Estimate) -> Flags:
    """The pairs that give up none of the gain."""
    if gains.values.min() == gains.values.max():
        return np.ones(len(dynamics.pay), np.bool_)
    highest = gains.values + gains.error + dynamics.rounding * abs(gains.values)
    return dynamics.ahead(highest) >= (2 * gains.values - highest)[dynamics.owner]


def _best_gains(
    graph: Graph, loops: tuple[Flags, Integers], own: Gains, tolerance: float | None, effort: Effort
) -> Estimate:
    """Play settles in an end component, so the best gain is the best total with a stop in each that pays its gain."""
    dynamics, inside = graph.dynamics, graph.states_of(loops[0])
    settling = inside | graph.states_of(dynamics.ends)
    gains, error = own.gains[settling], own.error[settling].max()
    if gains.min() == gains.max():
        return Estimate(np.full(dynamics.states, gains[0]), own.policy, np.full(dynamics.states, error), own.converged)
    unpaid = Graph(dynamics.paying(np.zeros(len(dynamics.pay))))
    stop = np.where(inside, own.gains, -math.inf)
    best = with_stops(unpaid, loops, stop, own.policy, tolerance, effort)
    # The error of a component's gain matters only as far as play may settle there.
    high = with_stops(unpaid, loops, stop + own.error, own.policy, tolerance, effort)
    error = np.maximum(high.values + high.error - best.values, 0) + best.error
    return best._replace(error=error, converged=own.converged and best.converged and high.converged)


def _best_bias(graph: Graph, final: Flags, own: Gains, best: Estimate, effort: Effort) -> Estimate:
    """The most reward beyond the gain that can be had on the way to a recurrent class of the components' policies."""
    dynamics, settled = graph.dynamics, graph.states_of(final)
    relative = np.where(settled, own.relative, 0)
    chain = dynamics.chain(own.policy).paying(relative)
    recurrent, classes = Graph(chain).end_components(settled)
    level = component_gains(
        chain, recurrent, classes, _finely(relative), effort
    ).gains  # the bias has a mean of zero on each
    if settled.all() and np.ptp(classes[recurrent]) == 0:
        return best._replace(values=relative - level[recurrent][0], policy=own.policy)
    shaped = dynamics.shaped(1.0, relative)
    pay = shaped.pay - np.where(settled, own.gains, best.values)[dynamics.owner]
    tight = final & (pay >= -4 * own.error[dynamics.owner] - shaped.doubt)
    tight[own.policy[settled]] = True
    kept = keeping_gain(dynamics, best) | final
    kept[best.policy] = True
    keeping = shaped.paying(np.where(tight, 0, pay), shaped.doubt).regrouped(np.arange(dynamics.states), kept)
    graph, staying = Graph(keeping), np.searchsorted(keeping.origin, own.policy)
    staying = np.where(settled, staying, keeping.rows[:-1])
    free = graph.end_components(tight[kept])
    found = with_stops(graph, free, np.where(recurrent, -level, -math.inf), staying, None, effort)
    return found._replace(values=relative + found.values, policy=keeping.origin[found.policy])
