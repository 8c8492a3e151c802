"""Total reward, at γ = 1: the values may be infinite, and a policy may tie with the best yet never end."""

import math

import numpy as np

from tabrl.core.arrays import Flags, Integers
from tabrl.planning.accuracy import USUAL, Estimate, allowance, scale_of
from tabrl.planning.dynamics import EPSILON, Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.gains import component_gains
from tabrl.planning.graph import Graph
from tabrl.planning.stopping import with_stops


def total(dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Estimate:
    """The best total reward among policies that are sure to end, or to come to where they are paid nothing for ever.

    It is infinity where reward can be collected for ever, and minus infinity where there is no such policy.
    """
    graph = Graph(dynamics)
    free, staying = idling(graph)
    stop = np.where(graph.states_of(free[0]), 0, -math.inf)
    paid = dynamics.pay > dynamics.doubt
    if dynamics.step_cost > 0 or not paid.any():
        return with_stops(graph, free, stop, staying, tolerance, effort)
    looping, number = graph.end_components(np.ones(len(paid), np.bool_))
    effort.spend(8 * dynamics.work)
    looping &= np.isin(number, number[dynamics.owner[looping & paid]])[dynamics.owner]
    if not looping.any():
        return with_stops(graph, free, stop, staying, tolerance, effort)

    # Some loops hold rewards. Shaped by the bias, one whose rewards and costs cancel pays nothing at any step.
    with effort.aside():
        gains, error, relative, best, _ = component_gains(
            dynamics, looping, number, 1e-13 * dynamics.pay[looping].max(), effort
        )
    # A loop that pays and never costs is rich, even if huge penalties beside it have blurred its gain.
    costless = graph.end_components(looping & (dynamics.pay >= 0))[0]
    rich = (gains > error) | np.isin(number, number[dynamics.owner[costless & paid]])
    level = (abs(gains) <= error) & graph.states_of(looping) & ~rich
    potential = np.where(level, relative, 0)
    shaped = dynamics.shaped(1.0, potential) if level.any() else dynamics
    noise = np.where(level, 4 * error + 4 * dynamics.rounding * abs(potential).max(), 0)
    tight = looping & level[dynamics.owner] & (shaped.pay >= -noise[dynamics.owner] - shaped.doubt)
    idle, free = free[0], graph.end_components(free[0] | tight | (looping & rich[dynamics.owner]))
    stop, staying = np.where(rich, 0, stop - potential), np.where(rich, best, staying)
    values, policy, bound, converged, *_ = with_stops(Graph(shaped), free, stop, staying, tolerance, effort)
    # Merging states took the bias to be exact among them.
    merging = float(np.linalg.norm(noise[graph.states_of(free[0] & ~idle)]))
    converged &= merging <= (tolerance or USUAL * max(float(abs(potential).max()), dynamics.least_pay))
    values += potential
    bound += merging + EPSILON * abs(potential)
    converged |= bool((bound <= allowance(tolerance, values, scale_of(dynamics, values))).all())
    if rich.any():
        values[graph.distances(graph.sure_to_reach(values > -math.inf)[1], rich) >= 0] = math.inf
    return Estimate(values, policy, bound, converged)


def idling(graph: Graph) -> tuple[tuple[Flags, Integers], Integers]:
    """The end components in which nothing is paid, and a policy that stays in them."""
    dynamics = graph.dynamics
    pairs, number = graph.end_components(abs(dynamics.pay) <= dynamics.doubt)
    return (pairs, number), dynamics.greedy(pairs.astype(float))[1]
