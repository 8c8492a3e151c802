"""A model as its user sees it: in their own states and actions."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Integers
from tabrl.models.mdp import MDP
from tabrl.states.actions import ActionMap, Members
from tabrl.states.base import StateMap
from tabrl.states.direct import Direct
from tabrl.states.listed import Labelled, Listed
from tabrl.states.named import key_of
from tabrl.states.terms import Terms
from tabrl.worlds.env import WorldEnv
from tabrl.worlds.table_world import TableWorld


class Observed:
    """A model's states as rows. States that look alike share one; otherwise a state's row is its number."""

    def __init__(self, mdp: MDP, actions: ActionMap | None = None) -> None:
        self.mdp, self.actions = mdp, actions or ActionMap(mdp.choices or range(mdp.actions))

    @functools.cached_property
    def _grouped(self) -> tuple[StateMap, Integers, Integers]:
        seen, everyone = self.mdp.observations, np.arange(self.mdp.states)
        if seen is None:
            return Direct(self.mdp.states), everyone, everyone
        states: Labelled = Listed(seen) if isinstance(seen, np.ndarray) else Labelled(seen)
        leaders = states.first_alike()
        examples = np.flatnonzero(leaders == everyone)
        if len(examples) == len(everyone):
            return states, everyone, everyone
        return states.__class__(states.select(examples)), np.searchsorted(examples, leaders), examples

    @property
    def states(self) -> StateMap:
        return self._grouped[0]

    @property
    def rows(self) -> Integers:
        """The row of each state."""
        return self._grouped[1]

    @property
    def examples(self) -> Integers:
        """The first state of each row."""
        return self._grouped[2]

    def owns(self, states: StateMap) -> bool:
        """Whether a map has just these rows, as it does if it is a copy of ours or was saved and loaded."""
        ours = self.states
        if states is ours or states.__class__ is not ours.__class__ or states.count != ours.count:
            return states is ours
        given, known = states.to_data(), ours.to_data()
        return bool(np.array_equal(given["keys"], known["keys"])) if isinstance(ours, Listed) else given == known

    @property
    def hides(self) -> bool:
        """Whether some states look alike."""
        return self.states.count < self.mdp.states

    def any_of(self, flags: AnyArray) -> AnyArray:
        """For each row, whether a flag is set in any of its states."""
        return self.total(flags) > 0 if self.hides else flags

    def total(self, values: AnyArray) -> AnyArray:
        sums = np.zeros((self.states.count, *values.shape[1:]))
        np.add.at(sums, self.rows, values)
        return sums

    @functools.cached_property
    def terms(self) -> Terms:
        mdp = self.mdp
        describe = (lambda seen: mdp.state_name(seen[0])) if mdp.observations is None else None
        y, x = np.divmod(np.arange(mdp.states), len(mdp.grid[0])) if mdp.grid else (None, None)
        coordinates = {} if y is None or x is None else {"row": y + 1, "column": x + 1}
        return Terms(self.states, self.actions, mdp.dimensions, mdp.action_names, mdp.costs, describe, coordinates)


def observation_of(mdp: MDP, state: int) -> Any:
    seen = state if mdp.observations is None else mdp.observations[state]
    if not isinstance(mdp.observations, np.ndarray):
        return seen
    values = seen.tolist()  # type: ignore[union-attr]
    return values[0] if len(values) == 1 else tuple(values)


class ModelEnv(WorldEnv):
    def __init__(self, mdp: MDP, render_mode: str | None = None) -> None:
        super().__init__(TableWorld(mdp), render_mode)
        self.mdp, self._columns = mdp, ActionMap(mdp.choices or range(mdp.actions))
        if mdp.observations is not None:
            self.observation_space = _space([observation_of(mdp, state) for state in range(mdp.states)])
        if mdp.choices:
            self.action_space = _space(mdp.choices)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        state, info = super().reset(seed=seed)
        return observation_of(self.mdp, state), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # Where the actions are text, a whole number can only be a column.
        numbered = isinstance(action, int | np.integer) and isinstance(self._columns.choices[0], str)
        state, reward, terminated, truncated, info = super().step(
            int(action) if numbered else self._columns.column(action)
        )
        return observation_of(self.mdp, state), reward, terminated, truncated, info


def _space(members: Sequence[Any]) -> Members:
    return Members(list({key_of(member): member for member in members}.values()))
