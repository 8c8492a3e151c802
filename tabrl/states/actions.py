"""Columns of the table as the actions that an environment takes."""

import dataclasses
import enum
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tabrl.core.errors import TabrlError, whole
from tabrl.core.part import Part
from tabrl.states.named import key_of

MAX_ACTIONS = 65_535
LEVELS = 5  # for each dimension of a continuous Box, unless the user says otherwise

Actions = int | Sequence[Any] | None


class Members(spaces.Space[Any]):
    """The space of a model's own states or actions, which may be of any kind."""

    def __init__(self, members: Sequence[Any]) -> None:
        super().__init__()
        self.members, self.n = members, len(members)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        chances = probability if mask is None else np.divide(mask, np.sum(mask))
        return self.members[self.np_random.choice(len(self.members), p=chances)]

    def contains(self, x: Any) -> bool:
        return x in self.members

    def __repr__(self) -> str:
        return f"Members({len(self.members)})"


EMPTY_MASK = "the action mask allows no action, in a state that does not end the episode"


class ActionMap(Part):
    """`choices[column]` is the action. Compiled worlds get it from `decode`."""

    def __init__(self, choices: Sequence[Any], dtype: str | None = None) -> None:
        self.dtype = dtype
        self.choices = [np.array(choice, dtype) if dtype else _plain(choice) for choice in choices]
        self.start = self.choices[0] if type(self.choices[0]) is int else 0

    def decode(self, column: int) -> Any:
        return column + self.start

    def for_world(self, column: int) -> Any:
        """What `decode` gives, for a world that is played from Python."""
        return flat(self.action(column)) if self.dtype else self.choices[column]

    @property
    def action(self) -> Callable[[int], Any]:
        """From a column to its action. An array is copied, as an environment may write to it."""
        choices = self.choices
        return (lambda column: choices[column].copy()) if self.dtype else choices.__getitem__

    def column(self, action: Any) -> int:
        """The reverse of `action`. Raises for anything that is not one of the choices."""
        key = tuple(np.ravel(np.asarray(action, self.dtype)).tolist()) if self.dtype else _plain(action)
        if not isinstance(key, Hashable) or key not in self._columns:
            shown = ", ".join(map(repr, self.choices[:8])) + ", …" * (len(self.choices) > 8)
            raise TabrlError(f"{action!r} is not an action of this problem; its actions are {shown}")
        return self._columns[key]

    @functools.cached_property
    def _columns(self) -> dict[Any, int]:
        keys = (tuple(choice.ravel().tolist()) if self.dtype else choice for choice in self.choices)
        return {key: column for column, key in enumerate(keys) if isinstance(key, Hashable)}

    def to_data(self) -> dict[str, Any]:
        """An enum is given as its value, and a dataclass as its fields."""
        choices = [choice.tolist() if self.dtype else _stored(choice) for choice in self.choices]
        return {"choices": choices, "dtype": self.dtype}

    def survives_saving(self) -> bool:
        return bool(self.dtype) or self.to_data()["choices"] == self.choices


class ActionGrid(ActionMap):
    """Actions that are arrays."""

    def __init__(self, choices: Sequence[Any], dtype: str) -> None:
        super().__init__(choices, dtype)
        self.values = np.array([*map(flat, self.choices)])

    def decode(self, column: int) -> Any:
        return self.values[column]


def flat(action: Any) -> Any:
    """An array action as a world takes it. Floats are doubles, so that compiled arithmetic on them is Python's."""
    values = np.ravel(action)
    return values.astype(float) if values.dtype.kind == "f" else values


def action_map(choices: Sequence[Any], dtype: str | None) -> ActionMap:
    return ActionGrid(choices, dtype) if dtype else ActionMap(choices)


def choose_actions(space: Any, wish: Actions) -> ActionMap:
    """`wish` is the number or list of actions where no space is declared, and the levels of each dimension of a Box."""
    if isinstance(space, spaces.Box):
        if not space.is_bounded():
            raise TabrlError(f"cannot lay a grid over the unbounded actions {space}; give the space finite bounds")
        if wish is None and space.dtype.kind != "f":
            return _grid(space, list(map(range, space.low.ravel().tolist(), (1 + space.high.ravel().astype(int)))))
        counts = np.ravel(LEVELS if wish is None else wish).tolist()
        if len(counts) not in (1, space.low.size):
            raise TabrlError(f"actions has {len(counts)} values, but the action space has {space.low.size} dimensions")
        counts = [whole("actions", count, 2, MAX_ACTIONS) for count in counts * (space.low.size // len(counts))]
        levels = map(np.linspace, space.low.ravel(), space.high.ravel(), counts)
        whole_only = space.dtype.kind != "f"
        return _grid(space, [np.unique((axis.round() if whole_only else axis).astype(space.dtype)) for axis in levels])
    if space is None:
        if wish is None:
            raise TabrlError("the problem declares no action_space; give actions=n, or a list of its actions")
        if isinstance(wish, Sequence) and not isinstance(wish, str):
            return ActionMap(_product([wish], lambda choice: choice[0]))
        return ActionMap(range(whole("actions", wish, 1, MAX_ACTIONS)))
    declared = _declared(space)
    if wish is not None and wish != len(declared.choices):
        raise TabrlError(f"actions={wish!r} contradicts the problem's action space, {space}; leave it out")
    return declared


def actions_of(world: Any) -> ActionMap:
    """Those that a World has unless the user says otherwise."""
    return choose_actions(world.action_space, world.preset.actions)


def _declared(space: Any) -> ActionMap:
    if isinstance(space, Members):
        return ActionMap(space.members)
    if isinstance(space, spaces.Discrete):
        return ActionMap(_product([range(space.start, space.start + space.n)], lambda choice: choice[0]))
    if isinstance(space, spaces.MultiDiscrete):
        return _grid(space, list(map(range, space.start.ravel(), (space.start + space.nvec).ravel())))
    if isinstance(space, spaces.MultiBinary):
        return _grid(space, [range(2)] * math.prod(space.shape))
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return ActionMap(_product([_declared(part).choices for part in space], tuple))
    raise TabrlError(f"actions of the form {space} are not supported; wrap the problem so that they are Discrete")


def _grid(space: Any, levels: list[Any]) -> ActionMap:
    return ActionGrid(_product(levels, lambda choice: np.reshape(choice, space.shape)), space.dtype.name)


def _product(levels: list[Any], convert: Any) -> list[Any]:
    count = math.prod(map(len, levels))
    if not 1 <= count <= MAX_ACTIONS:
        raise TabrlError(f"the problem has {count:,} actions; a table can have from 1 to {MAX_ACTIONS:,}")
    return [convert(choice) for choice in itertools.product(*levels)]


def _stored(choice: Any) -> Any:
    if type(choice) is tuple:
        return tuple(map(_stored, choice))
    return key_of(choice) if isinstance(choice, enum.Enum | frozenset) or dataclasses.is_dataclass(choice) else choice


def _plain(choice: Any) -> Any:
    """As it will be after saving and loading."""
    if isinstance(choice, np.ndarray | np.generic):
        return _plain(choice.tolist())
    return tuple(map(_plain, choice)) if type(choice) in (list, tuple) else choice
