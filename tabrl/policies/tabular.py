"""The policy that a run or a solution holds: a table with a row for each state."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream
from tabrl.policies.policy import Choices, Policy, among, or_else, seen_in
from tabrl.problems.adapters import checked_mask, mask_in
from tabrl.problems.problem import Problem
from tabrl.states.base import UNSEEN, check_size
from tabrl.states.cells import Axis, Cells
from tabrl.states.terms import Terms
from tabrl.states.tiled import Tiled

GRID_CELLS = 10_000
ALL: Any = slice(None)  # of the actions


@dataclass(eq=False, repr=False)
class TablePolicy(Policy):
    """Greedy on `q`, and of tied actions the first, unless `chosen` or `chances` say otherwise."""

    terms: Terms
    q: Floats  # as rewards
    allowed: Flags  # by the model, or by the mask last seen
    chosen: Integers | None = None  # a column for each row, where ties are not all alike
    chances: Floats | None = None
    by_age: Callable[[], Integers] | None = None  # gives `chosen` for each step of a horizon
    fallback: int = 0  # the column for a state that has no row
    rng: Stream = field(default_factory=lambda: Stream(0))

    @property
    def is_same_everywhere(self) -> bool:  # type: ignore[override]
        return not self.terms.states.count and self.chances is not None

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        return self.terms.actions.action(self.column(self.terms.states.find(state), state, mask, age))

    def column(self, row: int, state: Any, mask: Any = None, age: int = 0) -> int:
        width, mask = self.q.shape[1], mask_in(state) if mask is None else mask
        known = 0 <= row < len(self.q)
        if mask is not None:
            allowed = checked_mask(mask, width) != 0
        else:
            allowed = self.allowed[row] if known else np.ones(width, np.bool_)
        if not allowed.any():
            raise TabrlError("the action mask allows no action" if mask is not None else f"{state!r} has no actions")
        if self.chances is not None:
            return int(self.rng.pick(among(self.chances[row] if known else np.ones(width), allowed)))
        if not known:
            return self.fallback if allowed[self.fallback] else int(allowed.argmax())
        if self.chosen is not None and allowed[column := self.stages[min(age, len(self.stages) - 1), row]]:
            return int(column)
        return int(_best(self.terms.states.value(self.q, row, ALL), allowed))

    @functools.cached_property
    def stages(self) -> Integers:
        """`chosen` for each step of an episode. The last holds from then on."""
        if self.chosen is None:
            return np.zeros((0, 0), np.uint16)
        return self.by_age() if self.by_age else self.chosen.astype(np.uint16)[None]

    def columns(self) -> Integers:
        """The action of each row, or its likeliest."""
        if self.chosen is not None:
            return self.chosen
        return _best(self.q if self.chances is None else self.chances, self.allowed)

    def on_model(self, problem: Problem) -> Choices:
        policy = self.for_model(problem)
        return policy.columns() if policy.chances is None else among(policy.chances, policy.allowed)

    def for_model(self, problem: Problem) -> "TablePolicy":
        """The same policy, in arrays with a row for each state of the problem's model and that model's columns."""
        observed, mdp, states = problem.observed, problem.model(), self.terms.states
        alike = self.terms.actions is observed.actions or self.terms.actions.to_data() == observed.actions.to_data()
        if (
            alike
            and observed.owns(states)
            and not observed.hides
            and (self.chosen is None or self.allowed is mdp.allowed)
        ):
            policy = copy.copy(self)
            policy.allowed = mdp.allowed
            return policy
        ours = np.arange(mdp.actions) if alike else self._columns_for(observed.terms)
        if observed.owns(states):
            rows, unseen, q = observed.rows, np.zeros(mdp.states, np.bool_), self.q
        else:
            found, q = self._looked_up(seen_in(problem))
            rows, unseen = np.maximum(found, 0)[observed.rows], found[observed.rows] < 0
        allowed = mdp.allowed if (ours >= 0).all() else or_else(mdp.allowed & (ours >= 0), mdp.allowed)
        theirs = np.zeros(self.q.shape[1], np.uint16)
        theirs[ours[ours >= 0]] = np.flatnonzero(ours >= 0)

        def moved(table: Floats, otherwise: Any) -> Floats:
            table = table[:, ours]
            table[unseen] = otherwise
            return table

        def restaged(stages: Integers) -> Integers:
            columns = theirs[stages[:, rows]]
            columns[:, unseen] = theirs[self.fallback]
            return np.where(allowed[np.arange(mdp.states), columns], columns, _best(q, allowed)).astype(np.uint16)

        q = moved(q[observed.rows], ours == self.fallback)
        return dataclasses.replace(
            self,
            q=q,
            allowed=allowed,
            chosen=None if self.chosen is None else restaged(self.chosen[None])[0],
            chances=None if self.chances is None else moved(self.chances[rows], 1.0),
            by_age=self.by_age and (lambda: restaged(self.stages)),
        )

    def values_on_model(self, problem: Problem) -> Floats:
        """Of a table with one column, its entry for each state of the problem's model."""
        observed = problem.observed
        return (self.q if observed.owns(self.terms.states) else self._looked_up(seen_in(problem))[1])[observed.rows, 0]

    def tabulated(self, space: Any = None) -> "TablePolicy":
        """Tiles have no rows to list, so their policy is read off at the middle of each cell of a grid over `space`."""
        tiles = self.terms.states
        if not isinstance(tiles, Tiled):
            return self
        size = max(2, min(100, int(GRID_CELLS ** (1 / len(tiles.axes)))))
        declared = isinstance(space, Box) and space.low.size == len(tiles.axes)
        bounds = (
            zip(space.low.ravel(), space.high.ravel(), strict=True)
            if declared
            else [(-np.inf, np.inf)] * len(tiles.axes)
        )
        cells = Cells([_widened(axis, size, *pair) for axis, pair in zip(tiles.axes, bounds, strict=True)])
        check_size(cells.count, 100)
        middles = [
            low + np.arange(count) if high is None else low + (np.arange(count) + 0.5) * (high - low) / count
            for _, count, low, high in cells.axes
        ]
        q, look_up = np.zeros((cells.count, self.q.shape[1])), compiled(tiles.peek, int)
        for row, tiles.values[:] in enumerate(itertools.product(*middles)):
            q[row] = tiles.value(self.q, look_up(0), ALL)
        return TablePolicy(dataclasses.replace(self.terms, states=cells), q, np.ones(q.shape, np.bool_))

    def _columns_for(self, terms: Terms) -> Integers:
        """Our column for each action of other terms, or −1 for one that we lack."""
        count = len(terms.actions.choices)
        ours = np.full(count, -1)
        for column, action in enumerate(self.terms.actions.choices):
            ours[terms.column(action)] = column
        return ours

    def _looked_up(self, states: list[Any]) -> tuple[Integers, Floats]:
        rows, q = np.full(len(states), UNSEEN), np.zeros((len(states), self.q.shape[1]))
        for at, state in enumerate(states):
            if 0 <= (row := self.terms.states.find(state)) < len(self.q):
                rows[at], q[at] = row, self.terms.states.value(self.q, row, ALL)
        return rows, q


def _widened(axis: Axis, size: int, low: float, high: float) -> Axis:
    """Tiles are sized by random play, and a good policy goes further: to a declared bound, if that is not far off."""
    if axis.high is None:
        return axis
    span = axis.high - axis.low
    low = float(low) if axis.low - low < 4 * span else axis.low - span / 2
    return Axis(axis.name, size, low, float(high) if high - axis.high < 4 * span else axis.high + span / 2)


def _best(values: Any, allowed: Flags) -> Any:
    return np.where(allowed, np.fmax(values, -1e308), -np.inf).argmax(axis=-1)
