"""What follows from which moves are possible: what can reach what, where play can stay for ever, and a good order."""

from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Integers
from tabrl.core.compiling import kernel
from tabrl.planning.dynamics import Dynamics, grouped

DONE = 2**32 - 1  # marks a state whose component is known
HUB = 20  # a hub has this many times the usual number of ways in


class Graph:
    """Searches over a model's moves. Sets of pairs and of states are given as flags."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.begins, self.sources = grouped(dynamics.to, dynamics.first, dynamics.states)  # the pairs into each state

    def states_of(self, pairs: Flags) -> Flags:
        states = np.zeros(self.dynamics.states, np.bool_)
        states[self.dynamics.owner[pairs]] = True
        return states

    def distances(self, pairs: Flags, goals: Flags) -> Integers:
        """The length of a way by `pairs` to one of `goals`: 0 for those, and −1 where there is none."""
        needed = np.ones(self.dynamics.states, np.int64)
        return np.where(goals, 0, self._spread(np.flatnonzero(goals), pairs.copy(), needed)[0])

    def heading_for(self, pairs: Flags, goals: Flags, policy: Integers) -> Integers:
        """`policy`, but making for `goals` by `pairs` from every other state that can."""
        dynamics, distance = self.dynamics, self.distances(pairs, goals)
        nearer = distance[dynamics.to] < np.repeat(distance[dynamics.owner], np.diff(dynamics.first))
        helps = np.zeros(len(pairs), np.bool_)
        helps[np.repeat(np.arange(len(pairs)), np.diff(dynamics.first))[nearer]] = True
        nearness = np.where(pairs & helps, -dynamics.ahead(distance.astype(float)), -np.inf)
        return np.where(distance > 0, dynamics.greedy(nearness)[1], policy)

    def sure_to_reach(self, goals: Flags) -> tuple[Flags, Flags]:
        """The states from which some policy is sure to reach `goals`, and the pairs that never leave those states."""
        safe = np.ones(len(self.dynamics.pay), np.bool_)
        sure = self.distances(safe, goals) >= 0
        if sure.all():
            return sure, safe
        moving = ~self._inside(np.arange(self.dynamics.states))
        while True:
            safe = self._viable(moving & sure[self.dynamics.owner], goals)
            if np.array_equal(sure, sure := self.distances(safe, goals) >= 0):
                return sure, sure[self.dynamics.owner] & (safe | ~moving)

    def end_components(self, pairs: Flags) -> tuple[Flags, Integers]:
        """Those of `pairs` that can be taken again and again, and a number for each state.

        States share a number if they can go round among each other by such pairs, and never leave.
        """
        number: Integers = np.arange(self.dynamics.states)
        pairs = pairs & ~self.dynamics.ends
        if not pairs.any():
            return pairs, number
        staying = pairs & self._inside(number)
        pairs &= ~staying  # left in, they would let a line of states be peeled only one state a round
        while True:
            pairs = self._viable(pairs, np.zeros(self.dynamics.states, np.bool_))
            number = components(self.dynamics, pairs)
            if np.array_equal(pairs, pairs := pairs & self._inside(number)):
                return pairs | staying, number

    def order(self, component: Integers) -> Integers:
        """The states from last to first, as episodes meet them, whatever their numbers.

        Within a component it spreads out from the best reward. So sweeps carry values far, and eliminating the states
        in reverse creates few new moves. A hub, such as the state after a reset, comes first and is not spread from.
        """
        dynamics, ways_in = self.dynamics, np.diff(self.begins)
        hubs = ways_in > HUB * max(1.0, float(ways_in.mean()))
        worth = np.where((ways_in > 0)[dynamics.owner] & ~dynamics.ends, dynamics.pay, -np.inf)
        ending = dynamics.ahead(self.states_of(dynamics.ends).astype(float))
        best = dynamics.owner[np.where(worth == worth.max(), ending, -1).argmax()]
        seeds = np.append(best, np.arange(dynamics.states))
        reached = self._spread(seeds[~hubs[seeds]], ~hubs[dynamics.owner], np.ones(dynamics.states, np.int64))[1]
        order = np.append(np.flatnonzero(hubs), reached)
        return order[np.argsort(component[order], kind="stable")]

    def _viable(self, pairs: Flags, goals: Flags) -> Flags:
        """Those of `pairs` that can be followed by others of them for ever, or until `goals`."""
        pairs = pairs.copy()
        needed = np.bincount(self.dynamics.owner[pairs], minlength=self.dynamics.states) + goals
        self._spread(np.flatnonzero(needed == 0), pairs, needed)
        return pairs

    def _inside(self, number: Integers) -> Flags:
        """The pairs that lead only to states with the same number as their own."""
        inside = ~self.dynamics.ends
        _strike_leaving(self.dynamics.arrays, number, inside)
        return inside

    def _spread(self, seeds: Integers, pairs: Flags, needed: Integers) -> tuple[Integers, Integers]:
        """Search backward from each seed in turn, striking out `pairs`. A state joins once it has lost `needed`."""
        depth, order = np.full(self.dynamics.states, -1), np.empty(self.dynamics.states, np.int64)
        count = _search_backward((self.begins, self.sources, self.dynamics.owner), seeds, pairs, needed, depth, order)
        return depth, order[:count]


def components(dynamics: Dynamics, pairs: Flags) -> Integers:
    """Each state's strongly connected component, by `pairs`. No move leads to a higher number."""
    if not pairs.all():
        dynamics = dynamics.regrouped(np.arange(dynamics.states), pairs)
    return _search_forward(dynamics, False)


def acyclic_order(dynamics: Dynamics) -> Integers | None:
    """The states, each after all that it can lead to. None, and soon, if there is a cycle."""
    number = _search_forward(dynamics, True)
    if number.min() < 0:
        return None
    order = np.empty_like(number)
    order[number] = np.arange(len(number))
    return order


def _search_forward(dynamics: Dynamics, until_cycle: bool) -> Integers:
    number, scratch = np.full(dynamics.states, -1), np.zeros((5, dynamics.states), np.uint32)
    _tarjan(dynamics.first[dynamics.rows], dynamics.to, until_cycle, number, tuple(scratch))
    return number


def places(dynamics: Dynamics) -> Integers:
    """A number for each state, such that sweeps and elimination work well."""
    component = components(dynamics, np.ones(len(dynamics.pay), np.bool_))
    if component.max() == dynamics.states - 1:
        return component
    place = np.empty(dynamics.states, np.int64)
    place[Graph(dynamics).order(component)] = np.arange(dynamics.states)
    return place


@kernel
def _search_backward(graph: Any, seeds: Integers, pairs: Flags, needed: Integers, depth: Integers, order: Any) -> int:
    begins, sources, owner = graph
    done = count = 0
    for seed in seeds:
        if depth[seed] < 0:
            depth[seed], order[count] = 0, seed
            count += 1
        while done < count:
            state = order[done]
            done += 1
            for at in range(np.uint64(begins[state]), np.uint64(begins[state + 1])):
                if pairs[sources[at]]:
                    pairs[sources[at]], source = False, np.uint64(owner[sources[at]])
                    needed[source] -= 1
                    if needed[source] == 0 and depth[source] < 0:
                        depth[source], order[count] = depth[state] + 1, source
                        count += 1
    return count


@kernel
def _strike_leaving(arrays: Any, number: Integers, inside: Flags) -> None:
    first, to, _, _, rows = arrays
    for state in range(len(number)):
        for pair in range(rows[state], rows[state + 1]):
            at, end = np.uint64(first[pair]), np.uint64(first[pair + 1])
            while at < end and number[to[at]] == number[state]:
                at += np.uint64(1)
            inside[pair] &= at == end


@kernel
def _tarjan(begins: Integers, to: Integers, until_cycle: bool, number: Integers, scratch: Any) -> None:
    """Tarjan's depth-first search (1972), with its recursion in `path` and `resume`."""
    met, low, path, resume, waiting = scratch
    time = count = waits = 0
    for root in range(len(number)):
        depth, path[0] = -1 if met[root] else 0, root
        while depth >= 0:
            state = path[depth]
            if not met[state]:
                time, waits = time + 1, waits + 1
                met[state], low[state], resume[state], waiting[waits - 1] = time, time, begins[state], state
            at, end, least = np.uint64(resume[state]), np.uint64(begins[state + 1]), np.uint32(DONE)
            while at < end and low[to[at]]:
                least = min(least, low[to[at]])
                at += np.uint64(1)
            if until_cycle and least != DONE:
                return
            low[state] = min(low[state], least)
            if at < end:
                depth += 1
                resume[state], path[depth] = at, to[at]
                continue
            depth -= 1
            if low[state] == met[state]:
                while number[state] < 0:
                    waits -= 1
                    number[waiting[waits]], low[waiting[waits]] = count, DONE
                count += 1
