"""A finite problem given by its model."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.errors import TabrlError, flag
from tabrl.core.files import FilePath
from tabrl.models import arrays, grid, reading, rules, storing
from tabrl.models.log import Log
from tabrl.models.outcomes import ARRAYS, Outcomes, check

Columns = str | Sequence[str] | Literal[False] | None  # None: by the usual headings; False: there is none


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A sparse model. Build one with a `from_` method.

    The outcomes of action a in state s are those from `first[s × actions + a]` up to the next entry of `first`. An
    action with none is not available. Outcomes that differ only in their reward are kept apart.

    >>> MDP.from_grid("S.G")
    MDP(3 states, 4 actions, 12 outcomes)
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
    log: Log | None = None  # the evidence, if the model is only an estimate from logged rows

    def __post_init__(self) -> None:
        check(self)
        for array in self.arrays().values():
            array.flags.writeable = False

    def __repr__(self) -> str:
        size = f"from a log of {self.log.rows:,} rows" if self.log else f"{len(self.after):,} outcomes"
        return f"MDP({self.states:,} states, {self.actions:,} actions, {size})"

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, so that a model's digest does not depend on how it has been used."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def states(self) -> int:
        return len(self.start)

    @functools.cached_property
    def allowed(self) -> Flags:
        """Whether each action is available in each state."""
        return (self.first[1:] > self.first[:-1]).reshape(self.states, self.actions)

    @functools.cached_property
    def live(self) -> Flags:
        """Whether anything is left to decide in each state: it is not terminal."""
        bounds = self.first[:: self.actions]
        live = bounds[1:] > bounds[:-1]
        if self.log is None and self.terminated.any():
            ends, begins = np.flatnonzero(live), bounds[:-1][live]
            idle = np.logical_and.reduceat(self.terminated & (self.reward == 0), begins)
            for extreme in np.minimum, np.maximum:
                idle &= extreme.reduceat(self.after, begins) == ends
            live[ends[idle]] = False
        return live

    def arrays(self) -> dict[str, AnyArray]:
        return {name: getattr(self, name) for name in ARRAYS}

    def to_data(self) -> dict[str, Any]:
        """Everything that `from_data` needs, each value a plain array or else fit for JSON."""
        return storing.to_data(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "MDP":
        """From what `to_data` gave. It may have come from a damaged file, so all of it is checked."""
        return cls(**storing.fields_from(data))

    def state_name(self, state: int) -> str:
        if self.grid:
            return "row {}, column {}".format(*(1 + place for place in divmod(state, len(self.grid[0]))))
        if self.state_names or self.observations is None:
            return self.state_names[state] if self.state_names else str(state)
        seen = self.observations[state]
        if isinstance(seen, np.ndarray):
            seen = tuple(seen.tolist()) if len(seen) > 1 else seen.item()
        if isinstance(seen, tuple) and len(seen) == len(self.dimensions):
            return ", ".join(f"{name} {part}" for name, part in zip(self.dimensions, seen, strict=True))
        return str(seen)

    def action_name(self, action: Any) -> str:
        return self.action_names[action] if self.action_names else str(self.choices[action] if self.choices else action)

    def from_start(self, values: Floats) -> float:
        """The mean of each state's value, by the chance of starting there."""
        possible = self.start > 0
        return float((self.start[possible] * values[possible]).sum())

    @classmethod
    def of(cls, outcomes: Outcomes, **labels: Any) -> "MDP":
        return cls(**outcomes.packed(labels.get("observations"), labels.get("choices", ())), **labels)

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any = None,
        start: int | Sequence[float] = 0,
        *,
        costs: Any = False,
        layout: str | None = None,
        s_indices: Any = None,
        a_indices: Any = None,
    ) -> "MDP":
        """From the arrays of pymdptoolbox or QuantEcon.

        transitions: (A, S, S), dense or a list of sparse matrices, or (S, A, S). A row of zeros is an action that is
            not available. A state that no action leaves, and that pays nothing, ends the episode.
        rewards: (S, A), (S,) or the shape of the transitions. Minus infinity is an action that is not available.
        start: a state or a distribution.
        costs: costs in place of the rewards, or True if `rewards` holds costs.
        layout: "ASS" or "SAS". It is needed only for (S, A, S) with as many actions as states.
        s_indices, a_indices: the state and action of each of L pairs; transitions are then (L, S), and rewards (L,).

        >>> MDP.from_arrays([[[0.1, 0.9], [0.1, 0.9]], [[1, 0], [1, 0]]], [[0, 0], [4, 2]])
        MDP(2 states, 2 actions, 6 outcomes)
        """
        if not isinstance(costs, bool | np.bool_):
            if rewards is not None:
                raise TabrlError("give rewards or costs, not both")
            rewards, costs = costs, True
        outcomes = arrays.read_matrices(transitions, rewards, start, costs, layout, (s_indices, a_indices))
        unsure = outcomes.states == outcomes.actions > 1 and layout is None and s_indices is None
        notes = ["With as many actions as states, the transitions were read as (A, S, S); else give layout='SAS'."]
        return cls.of(outcomes, costs=bool(costs), notes=notes * unsure)

    @classmethod
    def from_table(
        cls, table: Mapping[int, Any] | Sequence[Any], start: int | Sequence[float] = 0, *, costs: bool = False
    ) -> "MDP":
        """From a Gymnasium-style `P`: `table[s][a]` lists (probability, next state, reward, terminated).

        `start` is a state or a distribution. With `costs`, the third value is a cost.

        >>> MDP.from_table({0: {0: [(0.5, 0, 0, False), (0.5, 0, 1, True)]}})
        MDP(1 states, 1 actions, 2 outcomes)
        """
        return cls.of(arrays.read_table(table, start, flag("costs", costs)), costs=bool(costs))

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

        >>> MDP.from_grid(["S.", "HG"], slip=0.1).state_name(3)
        'row 2, column 2'
        """
        rows = grid.parse(text)
        outcomes = grid.moves(rows, slip, goal_reward, hole_reward, step_reward)
        return cls.of(outcomes, action_names=grid.ACTIONS, grid=rows)

    @classmethod
    def from_file(cls, source: Any, **options: Any) -> "MDP":
        """From a table with a row for each transition: a CSV, Excel or Parquet file, or a DataFrame.

        With probabilities it is a model. With none it is a log if any state and action repeat, and otherwise a certain
        model; `notes` says which. The options are those of `from_log`, and `probability`, which names that column.

        >>> import pandas as pd
        >>> rows = pd.DataFrame({"from": "a", "action": "go", "to": ["a", "b"], "cost": 1, "prob": [0.9, 0.1]})
        >>> MDP.from_file(rows).notes[:2]
        ['Read as a model.', "Taken as terminal: 'b'."]
        """
        outcomes, fields = reading.read(source, options, is_log=False)
        return cls.of(outcomes, **fields)

    @classmethod
    def from_csv(cls, path: FilePath, start: Hashable | None = None, **options: Any) -> "MDP":
        """As `from_file`. The columns are state, action, next_state, reward and, if need be, probability.

        >>> with open("lamp.csv", "w") as file:
        ...     print("state,action,next_state,reward", file=file)
        ...     print("off,press,off,1", file=file)
        >>> MDP.from_csv("lamp.csv").states
        1
        """
        return cls.from_file(path, start=start, **options)

    @classmethod
    def from_log(
        cls,
        source: Any,
        *,
        state: Columns = None,
        action: Columns = None,
        reward: Columns = None,
        cost: Columns = None,
        episode: Columns = None,
        order: Columns = None,
        next_state: Columns = None,
        terminated: Columns = None,
        truncated: Columns = None,
        count: Columns = None,
        terminal: Any = None,
        start: Hashable | None = None,
        sheet: str | None = None,
    ) -> "MDP":
        """From a record of what was done and what followed: a DataFrame, or a CSV, Excel or Parquet file.

        A column with a usual heading need not be named, and False says that there is none.

        state: a column, or several, which make the state a tuple.
        action: what was done.
        reward, cost: one or the other.
        episode: whose row it is, such as a machine or a customer.
        order: a step number or a time, if an episode's rows are not in order.
        next_state: without it, the next state is that of the episode's next row.
        terminated: true where an episode really ended. Where a log merely stops, what followed is unknown.
        truncated: true where an episode was cut short.
        count: how many times each row happened.
        terminal: a list of the states at which episodes end.
        start: the state to judge from. By default it is where the log's episodes began.
        sheet: which sheet of a workbook.

        >>> import pandas as pd
        >>> rows = pd.DataFrame({"unit": [1, 1, 2], "wear": [0, 1, 0], "did": "run", "profit": [9, 7, 9]})
        >>> MDP.from_log(rows, state="wear", action="did", reward="profit", episode="unit")
        MDP(2 states, 1 actions, from a log of 3 rows)
        """
        options = {name: value for name, value in locals().items() if name in reading.OPTIONS}
        outcomes, fields = reading.read(source, options, is_log=True)
        return cls.of(outcomes, **fields)

    @classmethod
    def from_rules(
        cls,
        starts: Any,
        outcomes: Callable[[Any, Any], Iterable[Any]],
        actions: rules.Actions,
        observe: Callable[[Any], Any] | None = None,
        most_outcomes: float = math.inf,
        *,
        costs: bool = False,
        dimensions: Sequence[str] = (),
    ) -> Any:
        """From a function that lists the outcomes of an action. The states are all those that can be reached.

        starts: one state, which is any hashable value; a list of (chance, state); or a dict of each state's chance.
        outcomes: `outcomes(state, action)` gives (chance, next state, reward) for each, and perhaps `terminated`.
        actions: their number, a list, or a function of the state that gives either. A state with none is terminal.
        observe: what a learner sees of a state, if not all of it.
        most_outcomes: with more than this many, the result is None.
        costs: the third value of an outcome is a cost.
        dimensions: a name for each part of a state. Those of a namedtuple or a dataclass are known.

        >>> def sell(stock, price):
        ...     return [(1 / price, stock - 1, price), (1 - 1 / price, stock, 0)]
        >>> MDP.from_rules(2, sell, lambda stock: [2, 5] if stock else []).observations
        [2, 1, 0]
        """
        if not (found := rules.explore(starts, outcomes, actions, most_outcomes, flag("costs", costs))):
            return None
        listed, states, choices = found
        return cls.of(
            listed,
            observations=rules.shown(states, observe),
            choices=() if [*map(repr, choices)] == [*map(repr, range(len(choices)))] else choices,
            dimensions=tuple(dimensions) or rules.fields_of(observe(states[0]) if observe else states[0]),
            costs=bool(costs),
        )
