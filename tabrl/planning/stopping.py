"""Total reward where play may roam parts of the model for nothing, and may stop in some states."""

import math

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.planning.accuracy import Estimate
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph
from tabrl.planning.plateaus import until_the_end


def with_stops(
    graph: Graph,
    free: tuple[Flags, Integers],
    stop: Floats,
    staying: Integers,
    tolerance: float | None,
    effort: Effort,
) -> Estimate:
    """The best total, which is minus infinity where no policy is sure to end or stop.

    `free` is the end components whose pairs pay nothing; on any other loop play must lose. Each becomes one state, as
    the Bellman equation would hold there for any value (de Alfaro, 1997). A state with a finite `stop` may take that
    and be done, for which the policy takes its pair in `staying`.
    """
    dynamics, (roaming, number) = graph.dynamics, free
    sure, safe = graph.sure_to_reach(np.isfinite(stop) | graph.states_of(dynamics.ends))
    effort.spend(4 * dynamics.work)
    if sure.all() and not roaming.any() and not np.isfinite(stop).any():
        return until_the_end(dynamics, tolerance, effort)
    best_stop = np.full(number.max() + 1, -math.inf)
    np.maximum.at(best_stop, number, np.where(sure, stop, 0))
    merged = dynamics.regrouped(number, safe & ~roaming, best_stop)
    values, policy, error, converged, *_ = until_the_end(merged, tolerance, effort)
    chosen = merged.origin[policy][number]
    stops = (chosen < 0) & (stop == best_stop[number])
    leaves = (chosen >= 0) & (dynamics.owner[chosen] == np.arange(dynamics.states))
    policy = np.where(leaves, chosen, staying)
    if not (stops | leaves | ~sure).all():
        policy = graph.heading_for(roaming, stops | leaves, policy)
    return Estimate(np.where(sure, values[number], -math.inf), policy, np.where(sure, error[number], 0), converged)
