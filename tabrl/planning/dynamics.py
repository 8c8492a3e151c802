"""A model cut down to what the Bellman equation needs, and the compiled passes over it."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.compiling import kernel
from tabrl.core.primitives import prefetch
from tabrl.models.mdp import MDP

EPSILON = 2.0**-52
LARGE = 2_000_000  # outcomes, beyond which it pays to count those of a policy before making room for them
signed: Any = np.int64  # in compiled code, `int` would leave an unsigned number unsigned


@dataclass(frozen=True, eq=False)
class Dynamics:
    """State s has the pairs from `rows[s]`, and pair p leads to `to[i]` with chance `weight[i]`, for i from `first[p]`.

    Every state has a pair, and a policy is a pair for each state. A pair that leads nowhere ends the episode. A model's
    own endings lead to one more state, the last, which has only such a pair.
    """

    rows: Integers
    first: Integers
    to: Integers
    weight: Floats
    pay: Floats  # the mean reward of each pair
    doubt: Floats  # how far rounding may have taken that from the truth
    origin: Integers  # each pair's number in what this was made from; for a model, state × actions + action
    rounding: float  # the relative error of a sum over one pair's outcomes
    step_cost: float = 0.0  # if positive, every step but an episode's last costs at least this,
    last_reward: float = 0.0  # and the last pays at most this, which is not negative

    @property
    def states(self) -> int:
        return len(self.rows) - 1

    @property
    def work(self) -> int:
        """Roughly the cost of one sweep."""
        return len(self.to) + len(self.pay)

    @property
    def has_choices(self) -> bool:
        return len(self.pay) > self.states

    @property
    def arrays(self) -> tuple[Any, ...]:
        """What compiled code takes."""
        return self.first, self.to, self.weight, self.pay, self.rows

    def first_pairs(self) -> Integers:
        """The policy of each state's first action."""
        return self.rows[:-1].astype(np.int64)

    @functools.cached_property
    def owner(self) -> Integers:
        """The state of each pair."""
        return np.repeat(np.arange(self.states), self.rows[1:] - self.rows[:-1])

    @functools.cached_property
    def ends(self) -> Flags:
        """The pairs that lead nowhere."""
        return self.first[1:] == self.first[:-1]

    @functools.cached_property
    def least_pay(self) -> float:
        """The size of the smallest reward that is not zero, or 1 if that is less: it may be a penalty."""
        return min(1.0, smallest(abs(self.pay)))

    def paying(self, pay: Floats, doubt: Floats | None = None) -> "Dynamics":
        return replace(self, pay=pay, doubt=np.zeros(len(pay)) if doubt is None else doubt, step_cost=0.0)

    def q(self, gamma: float, values: Floats, pay: Floats | None = None) -> Floats:
        """The value of each pair."""
        q = np.empty(len(self.pay))
        _fill_q((self.first, self.to, self.weight, self.pay if pay is None else pay, self.rows), gamma, values, q)
        return q

    def ahead(self, values: Floats) -> Floats:
        """For each pair, the mean of `values` one step on."""
        return self.q(1.0, values, np.zeros(len(self.pay)))

    def behind(self, chances: Floats) -> Floats:
        """The chance of each state one step on, given the chance of taking each pair."""
        return np.bincount(self.to, self.weight * np.repeat(chances, np.diff(self.first)), self.states).astype(float)

    def greedy(self, q: Floats, policy: Integers | None = None) -> tuple[Floats, Integers]:
        """Each state's best q and its first best pair. The pairs of `policy` give way only to clearly better ones."""
        best = np.empty(self.states)
        chosen = self.first_pairs() if policy is None else policy.copy()
        _choose(self.rows, q, 0.0 if policy is None else self.rounding, best, chosen)
        return best, chosen

    def shaped(self, gamma: float, values: Floats) -> "Dynamics":
        """The same problem with each pair paying its advantage, so that its values are what `values` lack.

        Advantages are summed from the differences between neighbours' values, and so keep digits that q has lost.
        """
        pay, size = np.empty(len(self.pay)), np.empty(len(self.pay))
        _fill_advantages(self.arrays, gamma, values, pay, size)
        return self.paying(pay, self.doubt + self.rounding * size)

    def chain(self, policy: Integers) -> "Dynamics":
        """The dynamics of one policy."""
        return self._of_pairs(policy, np.arange(len(policy) + 1, dtype=np.uint32), np.empty(0, np.int64))

    def amend(self, chain: "Dynamics", policy: Integers) -> "Dynamics":
        """As `chain(policy)`, but written over an earlier one where that saves time."""
        states = np.flatnonzero(policy != chain.origin)
        if len(self.to) < LARGE / 10 or len(states) > self.states / 4:
            return self.chain(policy)
        new, begins = self.chain(policy[states]), chain.first[states]
        if not np.array_equal(lengths := np.diff(new.first), chain.first[states + 1] - begins):
            return self.chain(policy)
        at = np.repeat(begins.astype(np.int64) - new.first[:-1], lengths) + np.arange(len(new.to))
        chain.to[at], chain.weight[at], chain.pay[states], chain.doubt[states] = new.to, new.weight, new.pay, new.doubt
        return replace(chain, origin=policy)

    def mixed(self, shares: Floats) -> "Dynamics":
        """The dynamics of a policy that takes each pair with its share of the chance, or any if none has one."""
        shares = shares + (np.bincount(self.owner, shares) == 0)[self.owner]
        shares = shares / np.bincount(self.owner, shares)[self.owner]
        pairs = np.flatnonzero(shares)
        taken, begins = self.chain(pairs), np.searchsorted(pairs, self.rows)
        pay, doubt = (np.add.reduceat(shares[pairs] * part, begins[:-1]) for part in (taken.pay, taken.doubt))
        return replace(
            taken,
            rows=np.arange(self.states + 1, dtype=np.uint32),
            first=taken.first[begins],
            weight=taken.weight * np.repeat(shares[pairs], np.diff(taken.first)),
            pay=pay,
            doubt=doubt * (most := int(np.diff(begins).max()) + 1),
            origin=pairs[begins[:-1]],
            rounding=self.rounding * most,
        )

    def regrouped(self, number: Integers, kept: Flags | None = None, stop: Floats | None = None) -> "Dynamics":
        """With only the `kept` pairs, and state s called `number[s]`. States that share a number become one.

        Each new state with a finite `stop` gains a pair that pays that and ends, and whose origin is −1.
        """
        pairs = np.arange(len(self.pay)) if kept is None else np.flatnonzero(kept)
        owners, stops = number[self.owner[pairs]], np.flatnonzero(np.isfinite(() if stop is None else stop))
        if len(stops):
            pairs, owners = np.append(np.full(len(stops), -1), pairs), np.append(stops, owners)
        rows, order = grouped(owners.astype(np.uint32), np.arange(len(pairs) + 1, dtype=np.uint32), number.max() + 1)
        result = self._of_pairs(pairs[order], rows, number)
        if stop is None or not len(stops):
            return result
        result.pay[rows[stops]] = stop[stops]
        return replace(result, last_reward=max(self.last_reward, stop.max()))

    def _of_pairs(self, pairs: Integers, rows: Integers, number: Integers) -> "Dynamics":
        first, pay, doubt = np.zeros(len(pairs) + 1, np.uint32), np.zeros(len(pairs)), np.zeros(len(pairs))
        few = len(self.to) > LARGE and len(pairs) < len(self.pay) / 2
        room = (self.first[1:][pairs] - self.first[:-1][pairs]).sum() if few else len(self.to)
        to, weight = np.empty(room, np.uint32), np.empty(room)
        _gather(self.arrays, self.doubt, pairs, number, (first, to, weight, pay, doubt))
        limits = self.rounding, self.step_cost, self.last_reward
        return Dynamics(rows, first, to[: first[-1]], weight[: first[-1]], pay, doubt, pairs, *limits)


def condense(mdp: MDP) -> Dynamics:
    """The model's dynamics, which share its largest arrays. A state with no actions gets a pair that ends."""
    ending = bool(mdp.terminated.any())
    rows, room = np.zeros(mdp.states + ending + 1, np.uint32), np.count_nonzero(mdp.allowed) + mdp.states + 1
    first, pay, doubt, origin = np.zeros(room + 1, np.uint32), np.empty(room), np.empty(room), np.empty(room, np.int64)
    to = np.empty_like(mdp.after) if ending else mdp.after
    model = mdp.first, mdp.after, mdp.reward, mdp.probability, mdp.terminated
    longest, defect, *limits = _condense(model, mdp.actions, ending, (first, to, pay, doubt, origin, rows))
    pairs, weight, rounding = rows[-1], mdp.probability, (longest + 2) * EPSILON
    dynamics = Dynamics(
        rows, first[: pairs + 1], to, weight, pay[:pairs], doubt[:pairs], origin[:pairs], rounding, *limits
    )
    if defect <= rounding / 2:
        return dynamics
    sums = np.where(dynamics.ends, 1, dynamics.ahead(np.ones(dynamics.states)))  # a model's may be 10⁻⁶ from 1
    each = np.repeat(sums, np.diff(dynamics.first))
    return replace(dynamics, weight=np.divide(weight, each, out=each), pay=dynamics.pay / sums)


def table(allowed: Flags, q: Floats) -> Floats:
    """The q of a model's pairs by row and column, with minus infinity where an action is not available."""
    if allowed.all():
        return q[: allowed.size].reshape(allowed.shape)
    listed, result = allowed.copy(), np.full(allowed.shape, -math.inf)
    listed[idle := ~allowed.any(axis=1), 0] = True  # `condense` gave each of these a pair that ends
    result[listed] = q[: np.count_nonzero(listed)]
    result[idle] = -math.inf
    return result


def dot(a: Floats, b: Floats) -> Any:
    return np.einsum("i,i", a, b)  # BLAS would start threads


def smallest(sizes: Floats) -> float:
    """Of those that are not zero, if there are any."""
    least = float(sizes.min()) or float(np.where(sizes > 0, sizes, math.inf).min())
    return least if least < math.inf else 0.0


def grouped(keys: Integers, first: Integers, groups: Any) -> tuple[Integers, Integers]:
    """A counting sort of items, of which item i has the keys from `first[i]`: where each key begins, and the items."""
    begins, items = np.zeros(groups + 2, np.uint32), np.empty(len(keys), np.uint32)
    _group(keys, first, begins, items)
    return begins[:-1], items


def pair_value(arrays: Any, gamma: float, values: Floats, pair: Any) -> float:
    first, to, weight, pay, _ = arrays
    # Unsigned indices spare Numba's test for negative ones, and `while` spares the set-up of an unrolled loop.
    at, end, later = np.uint64(first[pair]), np.uint64(first[pair + np.uint64(1)]), 0.0
    while at < end:
        later += weight[at] * values[to[at]]
        at += np.uint64(1)
    return float(pay[pair] + gamma * later)


def backup(arrays: Any, gamma: float, values: Floats, state: Any) -> float:
    pair, end, best = np.uint64(arrays[4][state]), np.uint64(arrays[4][state + np.uint64(1)]), -math.inf
    while pair < end:
        value = pair_value(arrays, gamma, values, pair)
        best = best if best > value else value
        pair += np.uint64(1)
    return best


@kernel
def _condense(model: Any, actions: int, ending: bool, result: Any) -> tuple[int, float, float, float]:
    listed, after, reward, probability, terminated = model
    first, to, pay, doubt, origin, rows = result
    states, count, longest, defect = (len(listed) - 1) // actions, 0, 0, 0.0
    for state in range(len(rows) - 1):
        for pair in range(state * actions, (state + (state < states)) * actions):
            at, end = np.uint64(listed[np.uint64(pair)]), np.uint64(listed[np.uint64(pair + 1)])
            if at < end:
                total, size, chance, length = 0.0, 0.0, 0.0, signed(end - at)
                while at < end:
                    part = probability[at] * reward[at]
                    total, size, chance = total + part, size + abs(part), chance + probability[at]
                    at += np.uint64(1)
                new = np.uint64(count)
                first[new + np.uint64(1)], pay[new], origin[new] = end, total, pair
                doubt[new] = size * (length + 2) * EPSILON
                count, longest, defect = count + 1, max(longest, length), max(defect, abs(chance - 1))
        if count == rows[state]:
            first[count + 1], pay[count], doubt[count], origin[count] = first[count], 0.0, 0.0, state * actions
            count += 1
        rows[state + 1] = count
    step_cost, last_reward = math.inf if ending else 0.0, 0.0
    for outcome in range(len(after) if ending else 0):
        if terminated[outcome]:
            to[outcome], last_reward = states, max(last_reward, reward[outcome])
        else:
            to[outcome], step_cost = after[outcome], min(step_cost, -reward[outcome])
    return longest, defect, step_cost if step_cost < math.inf else 0.0, last_reward


@kernel
def _fill_q(arrays: Any, gamma: float, values: Floats, q: Floats) -> None:
    for pair in range(len(q)):
        q[pair] = pair_value(arrays, gamma, values, np.uint64(pair))


@kernel
def _choose(rows: Integers, q: Floats, margin: float, best: Floats, policy: Integers) -> None:
    for state in range(len(best)):
        pair, end = np.uint64(rows[state]), np.uint64(rows[state + 1])
        top, chosen = -math.inf, pair
        while pair < end:
            chosen = pair if q[pair] > top else chosen
            top = top if top > q[pair] else q[pair]
            pair += np.uint64(1)
        best[state], held = top, np.uint64(policy[state])
        policy[state] = chosen if top - margin * abs(top) > q[held] else held


@kernel
def _fill_advantages(arrays: Any, gamma: float, values: Floats, advantage: Floats, size: Floats) -> None:
    first, to, weight, pay, rows = arrays
    for state in range(len(values)):
        for pair in range(rows[state], rows[state + 1]):
            at, end, rise, rises = np.uint64(first[pair]), np.uint64(first[pair + 1]), 0.0, 0.0
            lost = values[state] * (1 - gamma if at < end else 1.0)
            while at < end:
                part = weight[at] * (values[to[at]] - values[state])
                rise, rises = rise + part, rises + abs(part)
                at += np.uint64(1)
            advantage[pair], size[pair] = pay[pair] - lost + gamma * rise, abs(pay[pair]) + abs(lost) + gamma * rises


@kernel
def _gather(arrays: Any, doubt: Floats, pairs: Integers, number: Integers, result: Any) -> None:
    first, to, weight, pay, _ = arrays
    new_first, new_to, new_weight, new_pay, new_doubt = result
    one, count, last = np.uint64(1), np.uint64(0), len(pairs) - 1
    for new in range(len(pairs)):
        far, near = pairs[np.uint64(min(new + 32, last))], signed(first[pairs[np.uint64(min(new + 16, last))]])
        prefetch(first, far)
        prefetch(pay, far)
        prefetch(doubt, far)
        prefetch(to, near)
        prefetch(weight, near)
        prefetch(weight, near + 8)
        if pairs[new] >= 0:
            pair = np.uint64(pairs[new])
            new_pay[new], new_doubt[new] = pay[pair], doubt[pair]
            at, end = np.uint64(first[pair]), np.uint64(first[pair + one])
            while at < end:
                new_to[count], new_weight[count] = to[at], weight[at]
                at, count = at + one, count + one
        new_first[np.uint64(new + 1)] = count
    for outcome in range(np.int64(count) if len(number) else 0):
        new_to[outcome] = number[new_to[outcome]]


@kernel
def _group(keys: Integers, first: Integers, begins: Integers, items: Integers) -> None:
    for at in range(len(keys)):
        begins[np.uint64(keys[at] + 2)] += 1
    for key in range(2, len(begins)):
        begins[key] += begins[key - 1]
    for item in range(len(first) - 1):
        for outcome in range(np.uint64(first[item]), np.uint64(first[item + 1])):
            slot = np.uint64(keys[outcome] + 1)
            items[begins[slot]] = item
            begins[slot] += 1
