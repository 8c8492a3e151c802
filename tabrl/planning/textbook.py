"""Value iteration and policy iteration as the textbooks give them, sweep for sweep.

They have no proof of their own at γ = 1 or for the average, so their error is measured against the default method's.
"""

import math
from collections.abc import Callable

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import unknown
from tabrl.planning.accuracy import Estimate, allowance, residual_goal, scale_of
from tabrl.planning.dynamics import Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph
from tabrl.planning.total import idling


class Exercise:
    """A problem whose answer is known. `solve` is the default method, which also gives the values of one policy."""

    def __init__(
        self,
        dynamics: Dynamics,
        gamma: float,
        tolerance: float | None,
        truth: Estimate,
        solve: Callable[[Dynamics, float, Effort], Estimate],
    ) -> None:
        self.gamma, self.truth, self.solve, self.average = gamma, truth, solve, truth.later is not None
        self.finite = np.isfinite(truth.values)
        known = np.where(self.finite, truth.values, 0)
        self.goal = residual_goal(dynamics, gamma, tolerance, known)
        self.allowed = allowance(tolerance, known, scale_of(dynamics, known)) + (tolerance is None) * truth.error
        # A state that is worth minus infinity would otherwise fall for ever.
        self.dynamics = dynamics.paying(np.where(self.finite[dynamics.owner], dynamics.pay, -math.inf), dynamics.doubt)

    def marked(self, values: Floats, policy: Integers, later: Floats | None = None) -> Estimate:
        error = np.where(self.finite, abs(values - self.truth.values), 0) + self.truth.error
        return Estimate(
            values, policy, error, self.truth.converged and bool((error <= self.allowed).all()), None, later
        )

    def residual(self, change: Floats) -> float:
        return float(abs(change).max(where=self.finite, initial=0))


def value_iteration(exercise: Exercise, effort: Effort) -> Estimate:
    """Synchronous backups from zero, until the largest change is small enough for the tolerance."""
    if exercise.average:
        return _relative_value_iteration(exercise, effort)
    dynamics, gamma = exercise.dynamics, exercise.gamma
    values, policy = np.zeros(dynamics.states), dynamics.first_pairs()
    while not effort.exhausted:
        best, improved = dynamics.greedy(dynamics.q(gamma, values), policy)
        change, residual = abs(best - values), exercise.residual(best - values)
        effort.spend(dynamics.work)
        effort.record("value iteration", residual, np.count_nonzero(improved != policy), exercise.goal)
        values, policy = best, improved
        settled = not (change > exercise.goal + dynamics.rounding * abs(best)).any()
        if not residual or (settled and exercise.marked(values, policy).converged):
            break
    result = exercise.marked(values, dynamics.greedy(dynamics.q(gamma, values))[1])
    # At γ = 1 bumping a wall can tie with progress, so greedy actions need not earn the values.
    return result._replace(policy=exercise.truth.policy) if gamma == 1 and result.converged else result


def _relative_value_iteration(exercise: Exercise, effort: Effort) -> Estimate:
    """Each backup goes only half way, so that a periodic chain converges (Puterman, 1994, section 8.5)."""
    dynamics, truth = exercise.dynamics, exercise.truth
    values, gains, policy = np.zeros(dynamics.states), np.zeros(dynamics.states), dynamics.first_pairs()
    while not effort.exhausted:
        best, improved = dynamics.greedy(dynamics.q(1.0, values), policy)
        gains, residual = best - values, exercise.residual(best - values - gains)
        effort.spend(dynamics.work)
        effort.record("relative value iteration", residual, np.count_nonzero(improved != policy), exercise.goal)
        values, policy = values + (gains - (0 if dynamics.ends.any() else gains[0])) / 2, improved
        if (result := exercise.marked(gains, truth.policy, truth.later)).converged:
            return result
    return exercise.marked(gains, policy, values)


def policy_iteration(exercise: Exercise, effort: Effort) -> Estimate:
    """Evaluate and improve in turn, from each state's first action, until none changes (Howard, 1960)."""
    dynamics, policy = exercise.dynamics, exercise.dynamics.first_pairs()
    if exercise.gamma == 1 and not exercise.average:
        policy = _proper_policy(dynamics)
    while True:
        chain = dynamics.chain(policy)
        with effort.aside():
            found = exercise.solve(chain.paying(np.where(exercise.finite, chain.pay, 0), chain.doubt), 0.0, effort)
        values = np.where(exercise.finite, found.values, -math.inf) if found.later is None else found.later
        q, improved = dynamics.q(exercise.gamma, values), policy
        margin = 1e-13 * (abs(values) + abs(chain.pay)) + 2 * np.where(found.converged, found.error, 0)
        if exercise.average:  # a better gain comes first, and no gain is given up for a better bias
            gains = dynamics.ahead(found.values)
            (highest, chosen), tie = (
                dynamics.greedy(gains),
                1e-13 * abs(found.values) + 2 * dynamics.ahead(found.error).max(),
            )
            improved = np.where(highest > found.values + tie, chosen, policy)
            q = np.where(gains >= (highest - tie)[dynamics.owner], q - found.values[dynamics.owner], -math.inf)
        best, chosen = dynamics.greedy(q)
        if np.array_equal(improved, policy):
            improved = np.where(best > q[policy] + margin, chosen, policy)
        changed = np.count_nonzero(improved != policy)
        effort.spend(dynamics.work)
        effort.record("policy iteration", exercise.residual(best - values), changed, exercise.goal)
        if not changed or effort.exhausted:
            return (
                exercise.marked(found.values, policy, values) if exercise.average else exercise.marked(values, policy)
            )
        policy = improved


def _proper_policy(dynamics: Dynamics) -> Integers:
    """A start with finite values at γ = 1: idle wherever that is free, and else head for there or the end."""
    graph = Graph(dynamics)
    (idle, _), staying = idling(graph)
    goals = graph.states_of(idle | dynamics.ends)
    return graph.heading_for(graph.sure_to_reach(goals)[1], goals, staying)


METHODS = {"value-iteration": value_iteration, "policy-iteration": policy_iteration}


def named(given: str) -> Callable[[Exercise, Effort], Estimate]:
    word = str(given).lower().replace("_", "-").replace(" ", "-")
    for name, method in METHODS.items():
        if word in (name, name.partition("-")[0]):
            return method
    raise unknown("method", given, METHODS)
