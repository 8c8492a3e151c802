"""The default method, with proof of its accuracy: for γ below 1, and for models that `total` has made safe at 1."""

import functools

import numpy as np

from tabrl.core.arrays import Flags, Floats
from tabrl.planning.accuracy import LONG_EPISODE, Estimate, backed_up, residual_goal
from tabrl.planning.dynamics import EPSILON, Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.graph import acyclic_order, places
from tabrl.planning.improving import improve, made_to_end
from tabrl.planning.linear import MOST_WORK
from tabrl.planning.refining import refined
from tabrl.planning.sweeps import Goal, modified_policy_iteration, sweep, sweep_once

SMALL, SMALL_SWEEPS = 50_000, 2_000_000  # the work of one sweep of a small model, and of all that it is given


def acyclic(dynamics: Dynamics, gamma: float, tolerance: float | None, effort: Effort) -> Estimate | None:
    """One backup a state, for a large model without cycles. None for any other."""
    if dynamics.work <= SMALL or not dynamics.ends.any() or (order := acyclic_order(dynamics)) is None:
        return None
    values = sweep_once(dynamics, gamma, order, effort)
    estimate = backed_up(dynamics, gamma, tolerance, values, q := dynamics.q(gamma, values), dynamics.states)
    if not estimate.converged:
        steps = sweep_once(dynamics.paying(np.ones(len(q))), 1.0, order, effort).max()
        estimate = backed_up(dynamics, gamma, tolerance, values, q, steps)
    effort.record("backward induction", 0.0, np.count_nonzero(estimate.policy != dynamics.rows[:-1]), 0.0)
    return estimate if estimate.converged else None


def discounted(dynamics: Dynamics, gamma: float, tolerance: float | None, effort: Effort) -> Estimate:
    """Backups alone if they soon settle, and otherwise policy iteration on the states put in order."""
    goal = functools.partial(residual_goal, dynamics, gamma, tolerance)
    if gamma < 1 and not (dynamics.work <= SMALL and dynamics.ends.any()):
        values, q = modified_policy_iteration(dynamics, gamma, goal, effort)
        estimate = backed_up(dynamics, gamma, tolerance, values, q)
        if effort.exhausted or (estimate.converged and not _faint(dynamics, tolerance, estimate).any()):
            return estimate
        values = _lower_bound(gamma, values, dynamics.greedy(q)[0])
    else:
        best, policy = dynamics.greedy(dynamics.pay)
        values = _lower_bound(gamma, np.zeros(len(best)), best)
        if dynamics.work <= SMALL and (gamma < 1 or dynamics.step_cost > 0):
            settled = sweep(dynamics, gamma, values, aim := goal(best), SMALL_SWEEPS // dynamics.work, effort)
            estimate = backed_up(dynamics, gamma, tolerance, values, dynamics.q(gamma, values))
            residual, changed = abs(estimate.values - values).max(), np.count_nonzero(estimate.policy != policy)
            effort.record("Gauss-Seidel value iteration", residual, changed, aim)
            if effort.exhausted or (estimate.converged and settled):
                return estimate
    place = places(dynamics)
    ordered, start = dynamics.regrouped(place), np.empty_like(values)
    effort.spend(10 * dynamics.work)
    start[place] = values
    values, policy, error, converged, *_ = _solve_ordered(ordered, gamma, tolerance, start, goal, effort)
    if gamma == 1 and not converged:
        policy = made_to_end(ordered, policy)
    return Estimate(values[place], ordered.origin[policy[place]], error[place], converged)


def _lower_bound(gamma: float, values: Floats, best: Floats) -> Floats:
    """From below, good news spreads as fast as sweeps can carry it; from above, hopes must fade one by one."""
    return values + float((best - values).min()) / (1 - gamma or 1 / max(len(values), LONG_EPISODE))


def _solve_ordered(
    dynamics: Dynamics, gamma: float, tolerance: float | None, start: Floats, goal: Goal, effort: Effort
) -> Estimate:
    values, policy, q, exact = improve(dynamics, gamma, start, None, goal, effort)
    estimate = backed_up(dynamics, gamma, tolerance, values, q)
    if not estimate.converged and not effort.exhausted:
        better = refined(dynamics, gamma, tolerance, values, policy, goal(values), effort)
        if better.converged or better.error.max() < min(estimate.error.max(), abs(values).max()):
            estimate = better
    if not estimate.converged and exact and not dynamics.has_choices:
        # Episodes are too long for any Bellman error to tell. But each step of elimination loses only its own rounding.
        sizes = dynamics.paying(MOST_WORK * EPSILON * abs(dynamics.pay) + 2 * dynamics.doubt)
        with effort.aside():
            bound = improve(sizes, gamma, np.zeros(len(q)), policy, lambda _: 0.0, effort)
        if bound.exact and bound.values.max() < estimate.error.max():
            return Estimate(values, policy, bound.values, False)
    if gamma == 1 or not estimate.converged or not (faint := _faint(dynamics, tolerance, estimate)).any():
        return estimate
    # Such values must still be found to several digits, as they show the way to a distant reward.
    values = np.where(faint, 0, estimate.values)
    values = improve(dynamics, gamma, values, policy, lambda _: 1e-300, effort, relative=1e-6).values
    faint &= abs(values - estimate.values) <= 2 * estimate.error
    values = np.where(faint, values, estimate.values)
    policy = dynamics.greedy(dynamics.q(gamma, values))[1]
    return Estimate(values, policy, estimate.error + abs(values - estimate.values), True)


def _faint(dynamics: Dynamics, tolerance: float | None, estimate: Estimate) -> Flags:
    """The states whose values are lost in their error, where actions are to be chosen and no tolerance was given."""
    if tolerance is not None or not dynamics.has_choices:
        return np.zeros(dynamics.states, np.bool_)
    return (abs(estimate.values) < 100 * estimate.error) & ~dynamics.ends[estimate.policy]
