"""A finite problem given by its model."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.errors import TabrlError, unknown, whole
from tabrl.core.files import FilePath
from tabrl.models import arrays, grid, spreadsheet
from tabrl.models.outcomes import Outcomes, check


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A sparse model. Build one with a `from_` method.

    The outcomes of action a in state s are those from `first[s × actions + a]` up to the next entry of `first`. An
    action with none is not available. Outcomes that differ only in their reward are kept apart.
    """

    actions: int
    first: Integers
    after: Integers
    reward: Floats
    probability: Floats
    terminated: Flags
    start: Floats  # the chance of starting in each state
    state_names: Sequence[str] = ()
    action_names: Sequence[str] = ()
    grid: Sequence[str] = ()  # the map, where states are its cells in reading order
    # What the user calls each state, if not its number: any hashable values, or a 2-D array with a row for each.
    # Several states may show the same one, where the observation hides something.
    observations: Any = None
    choices: Sequence[Hashable] = ()  # what the user calls each action, if not its number
    dimensions: Sequence[str] = ()  # the name of each part of an observation
    costs: bool = False  # the problem was stated in costs: `reward` holds their negatives, and results are costs again
    notes: Sequence[str] = ()  # how the model was read or derived, for the summary

    def __post_init__(self) -> None:
        check(self.actions, self.first, self.after, self.reward, self.probability, self.terminated, self.start)
        if (self.start[~self.allowed.any(axis=1)] > 0).any():
            raise TabrlError("the start state has no actions, so every episode would be empty; give another start")
        named = len(self.state_names) in (0, self.states) and len(self.action_names) in (0, self.actions)
        if not named or (self.grid and {len(row) * len(self.grid) for row in self.grid} != {self.states}):
            raise TabrlError("the model's names or map do not match its size")
        for array in self.arrays().values():
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"MDP({self.states:,} states, {self.actions:,} actions, {len(self.after):,} outcomes)"

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, so that a model's digest does not depend on how it has been used."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def states(self) -> int:
        return len(self.start)

    @functools.cached_property
    def allowed(self) -> Flags:
        """Whether each action is available in each state."""
        return np.diff(self.first).reshape(self.states, self.actions) > 0

    @functools.cached_property
    def live(self) -> Flags:
        """Whether anything is left to decide in each state: it is not terminal."""
        owner = np.repeat(np.arange(self.states, dtype=np.uint32), np.diff(self.first[:: self.actions]))
        live = np.zeros(self.states, np.bool_)
        live[owner[~self.terminated | (self.after != owner) | (self.reward != 0)]] = True
        return live

    def arrays(self) -> dict[str, AnyArray]:
        return {
            name: getattr(self, name) for name in ("first", "after", "reward", "probability", "terminated", "start")
        }

    def state_name(self, state: int) -> str:
        if self.grid:
            return "row {}, column {}".format(*(1 + place for place in divmod(state, len(self.grid[0]))))
        return self.state_names[state] if self.state_names else str(state)

    def action_name(self, action: Any) -> str:
        return self.action_names[action] if self.action_names else str(action)

    def state_number(self, state: Any) -> int:
        """For a state given by name or by number."""
        if not isinstance(state, str):
            return whole("the state", state, 0, self.states - 1)
        if state not in self._numbers:
            raise unknown("state", state, self.state_names[:10_000])
        return self._numbers[state]

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: state for state, name in enumerate(self.state_names)}

    @functools.cached_property
    def distinct_observations(self) -> tuple[list[Any], Integers]:
        """Each observation once, and which of them each state shows."""
        if self.observations is None:
            return list(range(self.states)), np.arange(self.states)
        seen, which = np.unique(self.observations, axis=0, return_inverse=True)
        return list(seen), which

    def from_start(self, values: Floats) -> float:
        """The mean of each state's value, by the chance of starting there."""
        possible = self.start > 0
        return float((self.start[possible] * values[possible]).sum())

    @classmethod
    def of(cls, outcomes: Outcomes, **labels: Any) -> "MDP":
        return cls(**outcomes.packed(), **labels)

    @classmethod
    def from_arrays(cls, transitions: Any, rewards: Any, start: int | Sequence[float] = 0) -> "MDP":
        """From `transitions[a][s, s']`, dense or sparse, and `rewards` of shape (S, A), (S,) or (A, S, S).

        `start` is a state or a distribution. A state that no action leaves, and that pays nothing, ends the episode.
        """
        return cls.of(arrays.read_matrices(transitions, rewards, start))

    @classmethod
    def from_table(cls, table: Mapping[int, Any] | Sequence[Any], start: int | Sequence[float] = 0) -> "MDP":
        """From a Gymnasium-style `P`: `table[s][a]` lists (probability, next state, reward, terminated)."""
        return cls.of(arrays.read_table(table, start))

    @classmethod
    def from_grid(
        cls,
        text: str | Sequence[str],
        slip: float = 0.0,
        goal_reward: float = 1.0,
        hole_reward: float = 0.0,
        step_reward: float = 0.0,
    ) -> "MDP":
        """From a map: S start, G goal, H hole, # wall, . or F floor. Actions are left, down, right, up.

        With chance `slip` a move goes to one side or the other. A move pays the reward of the kind of cell that it
        ends in, and goals and holes end the episode.
        """
        rows = grid.parse(text)
        outcomes = grid.moves(rows, slip, goal_reward, hole_reward, step_reward)
        return cls.of(outcomes, action_names=grid.ACTIONS, grid=rows)

    @classmethod
    def from_csv(cls, path: FilePath, start: str | None = None) -> "MDP":
        """From columns state, action, next_state, reward and, optionally, probability and terminated.

        With no probability column the rows are logged transitions. The start is the first state unless given.
        """
        outcomes, state_names, action_names = spreadsheet.read(path, start)
        return cls.of(outcomes, state_names=state_names, action_names=action_names)

    @classmethod
    def from_rules(
        cls,
        starts: Iterable[tuple[float, Hashable]],
        outcomes: Callable[[Any, int], Iterable[tuple[float, Hashable, float, bool]]],
        actions: int,
        observe: Callable[[Any], Any],
        most_outcomes: float = math.inf,
    ) -> "MDP | None":
        """From every state that can be reached from the (chance, state) pairs in `starts`; None if there are too many.

        `outcomes(state, action)` yields (chance, next state, reward, terminated).
        """
        found = arrays.explore(starts, outcomes, actions, most_outcomes)
        return found and cls.of(found[0], observations=np.array([observe(state) for state in found[1]]))
