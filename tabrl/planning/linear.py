"""The linear system of one policy, x = b + γPx, by eliminating states: exactly where that is cheap, else roughly."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import kernel
from tabrl.planning.dynamics import Dynamics, dot, signed
from tabrl.planning.effort import Effort

# What to try in turn: the least chance of a move that elimination keeps, and the work that it may take, in sweeps.
LEVELS = (0.0, 6), (0.01, 30), (1.0, 30), (1e-3, 300), (1e-5, 2000), (0.0, 50_000)
DIAGONAL = 2  # the level that keeps no moves, and so cannot fail
FREE_WORK = 300_000
MOST_WORK, MOST_ENTRIES = 2_000_000_000, 50_000_000  # of one elimination: seconds, and a gigabyte
RETURNED = 0.97  # the share of a dropped move that is taken to stay where it is; the rest is taken to end
MOST_STEPS = 60


class Factors:
    """The LU factors of I − γP, found without a subtraction (Grassmann, Taksar and Heyman, 1985).

    So exact ones give every digit, even where an episode takes 10¹⁸ steps. Rough ones precondition BiCGStab.
    """

    def __init__(self, chain: Dynamics, gamma: float, effort: Effort, level: int = 0) -> None:
        self.chain, self.gamma, self.effort, self.level = chain, gamma, effort, level
        self._factor([*range(level, len(LEVELS)), DIAGONAL])

    @staticmethod
    def is_exact(level: int) -> bool:
        return LEVELS[level][0] == 0

    @property
    def exact(self) -> bool:
        return self.is_exact(self.level)

    def solve(self, right: Floats, reduction: float = 1e-14, enough: float = 0.0, transposed: bool = False) -> Floats:
        """x, with the residual cut to `reduction` of `right`, or to `enough`. If that stalls, with finer factors."""
        chain, gamma, nothing = self.chain, self.gamma, np.zeros(len(right))
        # If play never ends, x is mostly a huge constant. Its part in the residual is then a last unknown of its own.
        endless = not transposed and not chain.ends.any()

        def system(x: Floats) -> Floats:
            self.effort.spend(2 * chain.work + self.entries)
            result = -gamma * chain.behind(x[:-1]) if transposed else chain.q(-gamma, x, nothing)
            result += x[:-1]
            result += x[-1]
            return result

        def inverse(b: Floats) -> Floats:
            x = np.empty(len(b) + 1)
            x[-1] = b.mean() if endless and not self.exact else 0
            (_substitute_transposed if transposed else _substitute)(self.arrays, np.subtract(b, x[-1], x[:-1]))
            return x

        while not self.exact:
            x, left = _bicgstab(system, inverse, right, reduction, enough)
            if abs(x).max() * chain.rounding > abs(right).max() / 100:  # so large that its residual is only rounding
                left = 1.0
            x = x[:-1] + (x[-1] / (1 - gamma) if endless else 0)
            finer = [level for level, (least, _) in enumerate(LEVELS) if level and least < LEVELS[self.level][0]]
            if left <= max(reduction, 0.1) or self.effort.exhausted:
                return x
            if not self._factor([level for level in finer if level > self.level][:1]):
                return x
        self.effort.spend(chain.work + self.entries)
        return inverse(right)[:-1]

    def _factor(self, levels: Any) -> bool:
        states = self.chain.states
        for level in levels:
            least, sweeps = LEVELS[level]
            most = int(
                min(sweeps * self.chain.work + FREE_WORK, MOST_WORK, max(self.effort.work_left, 30 * self.chain.work))
            )
            room = min(most, MOST_ENTRIES) + len(self.chain.to) + states
            lower, upper = ((np.zeros(states + 1, np.uint32), np.empty(room, np.uint32), np.empty(room)) for _ in "LU")
            arrays = *lower, *upper, np.empty(states)
            scratch = np.empty(states), np.empty(states), *np.zeros((3, states), np.uint32)
            work = _eliminate(self.chain.arrays, self.gamma, least, most, min(most, MOST_ENTRIES), arrays, scratch)
            self.effort.spend(3 * abs(work))
            if work >= 0:
                self.level, self.arrays, self.entries = level, arrays, int(lower[0][0]) + int(upper[0][0])
                return True
        return False


def _bicgstab(
    system: Callable[[Floats], Floats],
    inverse: Callable[[Floats], Floats],
    right: Floats,
    reduction: float,
    enough: float,
) -> tuple[Floats, float]:
    """Van der Vorst's method (1992). The best x that it met, and the share of the residual that is left there."""
    x, residual, direction = np.zeros(len(right) + 1), right.copy(), right.copy()
    best, first = x, dot(right, right)
    # The usual shadow, the first residual, breaks down if that is zero in most states.
    shadow = right + _ripple(len(right)) * math.sqrt(first / len(right))
    least, rho = first, dot(shadow, right)
    for _ in range(MOST_STEPS if first else 0):
        image = system(step := inverse(direction))
        alpha = rho / dot(shadow, image)
        x = x + alpha * step
        residual -= alpha * image
        if (size := dot(residual, residual)) > reduction**2 * first:
            bend = system(step := inverse(residual))
            omega = dot(bend, residual) / dot(bend, bend)
            x += omega * step
            residual -= omega * bend
            size = dot(residual, residual)
        if size < least:
            best, least = x, size
        if size <= reduction**2 * first or abs(residual).max() <= enough:
            return x, 0.0
        if not math.isfinite(size):
            break
        rho, before = dot(shadow, residual), rho
        direction -= omega * image
        direction *= rho / before * alpha / omega
        direction += residual
    return best, math.sqrt(least / first) if first else 0.0


@functools.lru_cache(1)
def _ripple(length: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.5, 0.5, length)


@kernel
def _eliminate(chain: Any, gamma: float, least: float, most: int, room: int, factors: Any, scratch: Any) -> int:
    """Remove the states from the last to the first. Returns the work done, negated if it had to give up.

    State s keeps the entries from `begins[s + 1]` to `begins[s]`: in L those to states that were removed before it,
    and in U its chances of next meeting each of the others.
    """
    first, to, weight, _, _ = chain
    l_begins, l_to, l_weight, u_begins, u_to, u_weight, inverse_pivot = factors
    chance, ending, seen, removed, remaining = scratch
    one, work = np.uint64(1), 0
    lower = upper = np.uint64(0)
    for index in range(len(chance)):
        state = np.uint64(len(chance) - 1 - index)
        at, end, moving = upper, upper, 1 - gamma
        for own in range(np.uint64(first[state]), np.uint64(first[state + one])):  # its own moves start it off
            u_to[end], u_weight[end] = to[own], weight[own]
            end, moving = end + one, moving + weight[own] * (to[own] != state)
        ends, scale, floor, began = 1 - gamma if end > at else 1.0, gamma, least * moving, lower
        waiting = kept = np.uint64(0)
        while True:
            work += signed(end - at + waiting)
            while at < end:
                other, part = u_to[at], scale * u_weight[at]
                at += one
                if other == state:
                    continue
                if seen[other] == state + one:
                    chance[other] += part
                elif part <= floor:
                    ends += (1 - RETURNED) * part
                else:
                    seen[other], chance[other] = state + one, part
                    if other > state:
                        removed[waiting] = other
                        waiting += one
                    else:
                        remaining[kept] = other
                        kept += one
            if work > most or lower > room or upper > room:
                return -work
            if not waiting:
                break
            waiting -= one
            other, slot = removed[waiting], np.uint64(0)
            while slot < waiting:  # take the one that was removed first
                other, removed[slot] = max(other, removed[slot]), min(other, removed[slot])
                slot += one
            at, end, scale = np.uint64(u_begins[other + one]), np.uint64(u_begins[other]), chance[other]
            l_to[lower], l_weight[lower] = other, scale
            lower, ends = lower + one, ends + scale * ending[other]
        pivot = ends
        for entry in range(kept):
            pivot += chance[remaining[entry]]
        inverse = 1 / pivot
        for entry in range(kept):
            u_to[upper], u_weight[upper] = remaining[entry], chance[remaining[entry]] * inverse
            upper += one
        for entry in range(began, lower):
            l_weight[entry] *= inverse
        l_begins[state], u_begins[state], inverse_pivot[state], ending[state] = lower, upper, inverse, ends * inverse
    return work


def _row_sum(begins: Any, to: Any, weight: Any, x: Floats, state: Any, total: float) -> float:
    at, end = np.uint64(begins[state + np.uint64(1)]), np.uint64(begins[state])
    while at < end:
        total += weight[at] * x[to[at]]
        at += np.uint64(1)
    return total


@kernel
def _substitute(factors: Any, x: Floats) -> None:
    l_begins, l_to, l_weight, u_begins, u_to, u_weight, inverse_pivot = factors
    for index in range(len(x)):
        state = np.uint64(len(x) - 1 - index)
        x[state] = _row_sum(l_begins, l_to, l_weight, x, state, x[state] * inverse_pivot[state])
    for index in range(len(x)):
        x[index] = _row_sum(u_begins, u_to, u_weight, x, np.uint64(index), x[index])


@kernel
def _substitute_transposed(factors: Any, x: Floats) -> None:
    l_begins, l_to, l_weight, u_begins, u_to, u_weight, inverse_pivot = factors
    for state in range(len(x) - 1, -1, -1):
        for at in range(u_begins[state + 1], u_begins[state]):
            x[u_to[at]] += u_weight[at] * x[state]
    for state in range(len(x)):
        for at in range(l_begins[state + 1], l_begins[state]):
            x[l_to[at]] += l_weight[at] * x[state]
        x[state] *= inverse_pivot[state]
