"""A model cut down to what the Bellman equation needs, and the compiled sweeps over it."""

import math
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.compiling import kernel
from tabrl.models.mdp import MDP

BATCH = 30_000_000  # outcomes visited in one compiled call, so that Ctrl-C is seen between calls


class Dynamics(NamedTuple):
    """Pair p pays `pay[p]` on average, and goes on to state `to[i]` with chance `weight[i]`, for i from `first[p]`."""

    pay: Floats  # (states, actions); minus infinity where an action is not available
    first: Integers
    to: Integers
    weight: Floats
    floor: Floats  # what each state is worth at least: 0 where one can stop, else minus infinity

    @property
    def work(self) -> int:
        """Roughly the cost of one sweep."""
        return len(self.to) + self.pay.size

    def owners(self) -> Integers:
        """The pair that each entry of `to` belongs to."""
        return np.repeat(np.arange(self.pay.size, dtype=np.uint32), np.diff(self.first))

    def q(self, gamma: float, values: Floats) -> Floats:
        q = np.empty_like(self.pay)
        _fill_q(tuple(self), gamma, values, q)
        return q

    def best(self, q: Floats) -> Floats:
        best = self.floor.copy()
        _raise_to_best(q, best)
        return best


def condense(mdp: MDP, shares: Floats | None = None) -> Dynamics:
    """The model's dynamics or, given each action's share in each state, those of that policy: a single action."""
    actions = mdp.actions if shares is None else 1
    pay, first = np.empty((mdp.states, actions)), np.zeros(mdp.states * actions + 1, np.uint32)
    to, weight, floor = np.empty(len(mdp.after), np.uint32), np.empty(len(mdp.after)), np.zeros(mdp.states)
    model = mdp.first, mdp.after, mdp.reward, mdp.probability, mdp.terminated
    given = np.empty(0) if shares is None else np.ascontiguousarray(shares, float).ravel()
    _condense(model, given, (pay.ravel(), first, to, weight, floor), np.zeros(mdp.states, np.uint32))
    return Dynamics(pay, first, to[: first[-1]], weight[: first[-1]], floor)


def shares_of(policy: Integers, actions: int) -> Floats:
    """A policy of one action a state. −1 is to stop."""
    return (policy[:, None] == np.arange(actions)).astype(float)


@kernel
def _condense(model: Any, shares: Floats, result: Any, placed: Integers) -> None:
    first, after, reward, probability, terminated = model
    pay, new_first, to, weight, floor = result
    merged, actions, count = (len(first) - 1) // len(pay), len(pay) // len(floor), 0
    for group in range(len(pay)):
        total, available = 0.0, False
        for pair in range(group * merged, (group + 1) * merged):
            share = shares[pair] if len(shares) else 1.0
            for at in range(first[pair], first[pair + 1] if share else first[pair]):
                total, available = total + share * probability[at] * reward[at], True
                if not terminated[at]:
                    if placed[after[at]] <= new_first[group]:  # outcomes that reach the same state become one
                        to[count], weight[count] = after[at], 0.0
                        count += 1
                        placed[after[at]] = count
                    weight[placed[after[at]] - 1] += share * probability[at]
        pay[group], new_first[group + 1] = total if available else -math.inf, count
        if available:
            floor[group // actions] = -math.inf


def _q(dynamics: Any, gamma: float, values: Floats, state: Any, action: Any) -> float:
    pay, first, to, weight, _ = dynamics
    pair, later = state * np.uint64(pay.shape[1]) + action, 0.0
    at, end = np.uint64(first[pair]), np.uint64(first[pair + np.uint64(1)])
    while at < end:
        later += weight[at] * values[to[at]]
        at += np.uint64(1)
    return float(pay[state, action] + gamma * later)


def backup(dynamics: Any, gamma: float, values: Floats, state: int) -> float:
    best: float = dynamics[4][np.uint64(state)]
    for action in range(dynamics[0].shape[1]):
        value = _q(dynamics, gamma, values, np.uint64(state), np.uint64(action))
        best = best if best > value else value
    return best


@kernel
def _fill_q(dynamics: Any, gamma: float, values: Floats, q: Floats) -> None:
    for state in range(q.shape[0]):
        for action in range(q.shape[1]):
            q[state, action] = _q(dynamics, gamma, values, np.uint64(state), np.uint64(action))


@kernel
def _raise_to_best(q: Floats, best: Floats) -> None:
    """NumPy's maximum along short rows is ten times slower."""
    for state in range(q.shape[0]):
        for action in range(q.shape[1]):
            best[state] = max(best[state], q[state, action])
