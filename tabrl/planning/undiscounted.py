"""What γ = 1 needs beyond the Bellman equation: which states can end, which can idle, and which can gain for ever."""

from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import Dynamics


class UnboundedError(TabrlError):
    """The total reward has no finite value."""


class Graph:
    """The model's structure, and `dynamics` adjusted so that total reward is well defined.

    A state that can idle for ever at no cost may stop. One that is not sure to end or idle is `doomed`: its value is
    minus infinity, and the actions that risk it are struck out.
    """

    def __init__(self, mdp: MDP, dynamics: Dynamics) -> None:
        self.mdp, self.dynamics, self.owners = mdp, dynamics, dynamics.owners()
        ending = np.add.reduceat(np.append(mdp.probability * mdp.terminated, 0), mdp.first[:-1].astype(int))
        self.ending = ending.reshape(mdp.allowed.shape) * mdp.allowed
        self.idling = self._largest_closed(dynamics.pay == 0)
        self.stops = self.idling.any(axis=1) | (dynamics.floor == 0)
        self.safe = mdp.allowed
        while True:
            self.doomed = np.isinf(self.distances(self.safe, self.stops))
            safer = self.safe & ~self._reaches(self.doomed) & ~self.doomed[:, None]
            if np.array_equal(safer, self.safe):
                break
            self.safe = safer
        if (troubled := self.doomed & ((mdp.start > 0) | (dynamics.pay > 0).any(axis=1))).any():
            raise self._unbounded(troubled, "no policy is sure to end the episode")
        floor = np.where(self.stops | self.doomed, 0.0, -np.inf)
        self.dynamics = dynamics._replace(pay=np.where(self.safe, dynamics.pay, -np.inf), floor=floor)

    def _unbounded(self, states: Flags, why: str) -> UnboundedError:
        name = self.mdp.state_name(int(states.argmax()))
        return UnboundedError(
            f"the values are unbounded at gamma 1: from state {name!r}, {why}; give a gamma below 1, or a horizon"
        )

    def _mass(self, chosen: Flags) -> Floats:
        """For each pair, the chance of taking one of the chosen transitions."""
        mass = np.bincount(self.owners, self.dynamics.weight * chosen, self.dynamics.pay.size)
        return mass.reshape(self.dynamics.pay.shape)  # type: ignore[return-value]

    def _reaches(self, states: Flags) -> Flags:
        return self._mass(states[self.dynamics.to]) > 0

    def _largest_closed(self, pairs: Flags) -> Flags:
        """Those of `pairs` that can be followed for ever, or to the end, using no others."""
        while not np.array_equal(kept := pairs & ~self._reaches(np.logical_not(pairs.any(axis=1))), pairs):
            pairs = kept
        return pairs

    def _backward_edges(self, pairs: Flags) -> Any:
        from scipy import sparse

        used, states = pairs.ravel()[self.owners], self.mdp.states
        ends = self.dynamics.to[used].astype(np.int32), (self.owners[used] // self.mdp.actions).astype(np.int32)
        return sparse.csr_array((np.ones(len(ends[0]), np.bool_), ends), (states, states))

    def distances(self, pairs: Flags, stops: Flags) -> Floats:
        """The fewest moves, using only `pairs`, to a state that can end the episode or is one of `stops`."""
        from scipy.sparse.csgraph import dijkstra

        goals = np.flatnonzero(stops | (pairs & (self.ending > 0)).any(axis=1))
        if not len(goals):
            return np.full(self.mdp.states, np.inf)
        return dijkstra(self._backward_edges(pairs), indices=goals, unweighted=True, min_only=True)

    def heading_out(self, pairs: Flags, stops: Flags) -> Integers:
        """A policy among `pairs` that makes for the end by the likeliest moves; −1 at `stops` and where none does."""
        distance = self.distances(pairs, stops)
        closer = distance[self.dynamics.to] < distance[self.owners // self.mdp.actions]
        progress = (self.ending + self._mass(closer)) * pairs
        return np.where(stops | ~progress.any(axis=1), -1, progress.argmax(axis=1))

    def refuse_endless_gain(self, values: Floats, policy: Integers, tolerance: float) -> None:
        """Raise if `policy` has a loop that it never leaves and on which the values can only rise."""
        from scipy.sparse.csgraph import connected_components

        pairs = policy[:, None] == np.arange(self.mdp.actions)
        edges = self._backward_edges(pairs).tocoo()
        count, loop = connected_components(edges, connection="strong")
        gain = self.dynamics.q(1.0, values)[np.arange(len(policy)), policy] - values
        noise = tolerance + 1e-13 * abs(values)
        spoilt = (policy < 0) | (pairs & (self.ending > 0)).any(axis=1) | (gain < -noise / 1000)
        spoilt[edges.col[loop[edges.row] != loop[edges.col]]] = True
        endless = (np.bincount(loop, spoilt, count) == 0)[loop] & (gain > noise)
        if endless.any():
            raise self._unbounded(endless, "reward can be collected for ever")
