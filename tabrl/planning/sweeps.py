"""Methods that only repeat backups. They need no preparation, and are the quickest on models that suit them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.compiling import kernel
from tabrl.planning.dynamics import Dynamics, backup, dot
from tabrl.planning.effort import Effort

Goal = Callable[[Floats], float]  # the Bellman error to aim for, given the values so far

BATCH = 30_000_000  # work in one compiled call, so that Ctrl-C is seen between calls
STRIDE = 6  # backups between extrapolations
MOST_STEPS, MOST_ROUNDS = 250, 50  # beyond these, it is quicker to order the states and solve linear systems


def sweep(dynamics: Dynamics, gamma: float, values: Floats, goal: float, sweeps: int, effort: Effort) -> bool:
    """Gauss–Seidel value iteration, forward and back in turn. Whether the values settled in so many sweeps."""
    batch = 2 * max(1, BATCH // dynamics.work)
    while sweeps > 0 and not effort.exhausted:
        most = int(min(sweeps, batch, effort.work_left / dynamics.work + 1))
        done, settled = _sweep(dynamics.arrays, gamma, values, float(goal), dynamics.rounding, most)
        effort.spend(done * dynamics.work)
        if settled:
            return True
        sweeps -= done
    return False


def sweep_once(dynamics: Dynamics, gamma: float, order: Integers, effort: Effort) -> Floats:
    """The exact values, if every state comes in `order` after all that it can lead to."""
    values = np.zeros(dynamics.states)
    _sweep_in_order(dynamics.arrays, gamma, values, order)
    effort.spend(2 * dynamics.work)
    return values


def modified_policy_iteration(dynamics: Dynamics, gamma: float, goal: Goal, effort: Effort) -> tuple[Floats, Floats]:
    """Values and their q, once the span of the Bellman error meets the goal or the model proves slow to mix.

    The span (largest less smallest) ignores an error common to all states, so it falls as fast as the start is
    forgotten, whatever γ is (Puterman, 1994, sections 6.5 and 6.6).
    """
    values, q, policy = np.zeros(dynamics.states), dynamics.pay, dynamics.first_pairs()
    chain: Dynamics | None = None
    rounds, crawls, span, mixes, endless = 0, 0, math.inf, True, not dynamics.ends.any()
    while True:
        best, improved = dynamics.greedy(q, policy)
        changed, policy, rise = int(np.count_nonzero(improved != policy)), improved, best - values
        span, before, middle = float(rise.max() - rise.min()), span, float(rise.mean())
        aim = goal(best + middle * gamma / (1 - gamma) if gamma < 1 else np.array([middle])) * (1 + endless)
        effort.record("modified policy iteration", span, changed, aim)
        crawls += span > before / 2 and changed < dynamics.states / 100  # better actions are spreading state by state
        aim = max(aim, 2 * dynamics.rounding * float(abs(best).max()))
        if span <= aim or effort.exhausted or not mixes or crawls > 1 or rounds > MOST_ROUNDS:
            return values, q
        chain = dynamics.amend(chain, policy) if chain else dynamics.chain(policy)
        # The fewer actions change, the further it pays to follow the policy.
        share = 0.1 if span > before / 2 or not rounds else min(0.1, changed / dynamics.states)
        patience, rounds = 12 + 8 * dynamics.work / chain.work, rounds + 1
        values, mixes = _follow(chain, gamma, best, max(aim, span * share), aim, patience, effort)
        if endless:
            values -= values.mean()
        q = dynamics.q(gamma, values)
        effort.spend(dynamics.work + len(q))


def _follow(
    chain: Dynamics, gamma: float, values: Floats, until: float, aim: float, patience: float, effort: Effort
) -> tuple[Floats, bool]:
    """A policy's values, once the span of a backup's change is `until`; or False, if it is far too slow to reach `aim`.

    After every few backups it extrapolates from the last two such strides (Anderson, 1965), which cancels the slowest
    part of the error.
    """
    spare, done, first, endless = np.empty_like(values), 0, 0.0, not chain.ends.any()
    last: tuple[Floats, Floats] | None = None
    while True:
        reached = values.copy()
        _back_up(chain.arrays, gamma, reached, spare, STRIDE)
        effort.spend(STRIDE * chain.work)
        spare -= reached
        span = float(spare.max() - spare.min())
        done, first = done + STRIDE, max(first, span)
        if span <= until or effort.exhausted:
            return reached, True
        if done > patience and done * math.log(span / aim) >= MOST_STEPS * math.log(first / span):
            return reached, False
        stride, values = reached - values, reached
        if endless:
            stride -= stride.mean()
        if last and (size := dot(bend := stride - last[1], bend)):
            values = reached - dot(stride, bend) / size * (reached - last[0])
        last = reached, stride


@kernel
def _back_up(chain: Any, gamma: float, values: Floats, spare: Floats, steps: int) -> None:
    """An even number of backups of one policy. The values before the last are left in `spare`."""
    first, to, weight, pay, _ = chain
    for step in range(steps):
        old, new = (spare, values) if step & 1 else (values, spare)
        at = np.uint64(0)
        for state in range(len(values)):
            end, later = np.uint64(first[state + 1]), 0.0
            while at < end:
                later += weight[at] * old[to[at]]
                at += np.uint64(1)
            new[state] = pay[state] + gamma * later


@kernel
def _sweep_in_order(arrays: Any, gamma: float, values: Floats, order: Integers) -> None:
    for state in order:
        values[state] = backup(arrays, gamma, values, np.uint64(state))


@kernel
def _sweep(arrays: Any, gamma: float, values: Floats, goal: float, rounding: float, sweeps: int) -> tuple[int, bool]:
    last = len(values) - 1
    for done in range(sweeps):
        settled = True
        for index in range(len(values)):
            state = np.uint64(last - index if done & 1 else index)
            value = backup(arrays, gamma, values, state)
            rise = value - values[state]
            # A distant reward may be worth less than the goal, and must still be found.
            settled &= (abs(rise) <= goal + rounding * abs(value)) & ((value <= 0) | (rise <= 1e-3 * value))
            values[state] = value
        if settled:
            return done + 1, True
    return sweeps, False
