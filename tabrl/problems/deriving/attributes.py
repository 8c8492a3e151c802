"""A world's attributes: which of them change, and how to compare, keep and restore their values."""

import contextlib
import functools
import inspect
import io
import operator
import pickle
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.plain import plain_atoms
from tabrl.core.primitives import first_observation, transition
from tabrl.core.streams import Stream
from tabrl.problems.deriving import source
from tabrl.problems.deriving.continuous import Continuous
from tabrl.problems.deriving.reach import ATOMS, Reach, bytecode, fields, is_helper, within
from tabrl.states.actions import ActionMap, actions_of
from tabrl.worlds.world import World, started

METHODS = "reset", "step", "allows"
TRIAL_STEPS = 64
_PLAIN = frozenset([int, bool, str, type(None)])


class Unset:
    """Stands for the value of an attribute that does not exist yet."""


class Attribute(NamedTuple):
    path: str
    owner: Any
    name: str

    def get(self) -> Any:
        return getattr(self.owner, self.name, Unset)

    def of(self, world: World) -> "Attribute":
        """The same attribute of another copy of the world."""
        return self._replace(owner=functools.reduce(getattr, self.path.split(".")[:-1], world))

    def set(self, value: Any) -> None:
        if value is not Unset:
            setattr(self.owner, self.name, value)
        elif hasattr(self.owner, self.name):
            delattr(self.owner, self.name)


def changing_attributes(world: World) -> list[str]:
    """The dotted names of the attributes that `reset` and `step` write: where a world stands, as against its settings.

    One that is first set by `step` is listed even while it does not exist.
    """
    copy = started(world, 0)
    return [attribute.path for attribute in divide(copy, Reach(copy, METHODS))[0]]


def divide(world: World, reach: Reach, known: Collection[str] = ()) -> tuple[list[Attribute], list[Attribute]]:
    """The attributes that change, and the settings. Writes that the code does not show are found by playing a while."""
    filled = source.filled(reach.functions)

    def is_written(attribute: Attribute) -> bool:
        value = attribute.get()
        if reach.sets(attribute.owner, attribute.name) or (attribute.name in filled and not isinstance(value, ATOMS)):
            return True
        inner = [(helper, name) for helper in filter(is_helper, within([value], [world])) for name in fields(helper)]
        return any(reach.sets(*field) or field[1] in filled for field in inner)

    found = list(_attributes(world, "", reach, {id(world)}))
    unsure = {at.path: (at, frozen(at.get())) for at in found if at.path not in known and not is_written(at)}
    if reach.reflects or not all(isinstance(at.get(), ATOMS) for at, _ in unsure.values()):
        with contextlib.suppress(Exception):  # a fault in the world is for whoever plays it to report
            for step, _ in enumerate(play(world, actions_of(world), TRIAL_STEPS)):
                if step & (step + 1) == 0:  # ever more seldom, as settings may be large
                    unsure = {path: pair for path, pair in unsure.items() if frozen(pair[0].get()) == pair[1]}
    return [at for at in found if at.path not in unsure], [at for at, _ in unsure.values()]


def _attributes(owner: Any, prefix: str, reach: Reach, seen: set[int]) -> Iterator[Attribute]:
    """Those that the code names. A helper object that is never replaced is opened up."""
    own = fields(owner)
    methods = [function for function, home in reach.functions.items() if home and isinstance(owner, home)]
    created = {name for function in methods for name in bytecode(function.__code__).own_stores}
    for name in [*own, *sorted(reach.names - own.keys())]:
        declared, attribute = inspect.getattr_static(type(owner), name, None), Attribute(prefix + name, owner, name)
        if isinstance(declared, property) or not (name in reach.names or reach.reflects) or name.startswith("__"):
            continue
        value = attribute.get()
        if isinstance(value, Stream) or (
            name not in own and name not in created and (value is Unset or callable(value))
        ):
            continue
        if not is_helper(value) or reach.sets(owner, name):
            yield attribute
        elif id(value) not in seen:
            seen.add(id(value))
            yield from _attributes(value, f"{attribute.path}.", reach, seen)


def allowed(world: World, actions: ActionMap) -> list[int]:
    columns = range(len(actions.choices))
    return [column for column in columns if world.allows(column)] if world.masked() else list(columns)


def play(world: World, actions: ActionMap, steps: int) -> Iterator[tuple[Any, bool]]:
    """Random play. Yields each observation, and whether the episode ended there."""
    rng, ended = Stream(0), True
    for _ in range(steps):
        if ended or not (columns := allowed(world, actions)):
            observation, ended = first_observation(world.reset()), False
        else:
            observation, _, *endings = transition(world.step(actions.for_world(columns[rng.integers(len(columns))])))
            ended = any(endings)
        yield observation, ended


def frozen(value: Any, fixed: Any = (), counts: Callable[[str], bool] = bool, met: Any = None) -> Any:
    """Something hashable that is equal for equal values.

    A helper object stands for itself if its id is in `fixed`, and otherwise for those of its fields that `counts`.
    """
    if type(value) in _PLAIN:
        return value
    if isinstance(value, float | np.floating):
        return float(value) if value == value else "nan"
    if isinstance(value, ATOMS):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Continuous):
        raise value.refusal()
    met = {} if met is None else met
    if not isinstance(value, tuple | frozenset):
        if id(value) in met:  # one object under two names is not the same as two equal ones
            return Unset, met[id(value)][0]
        met[id(value)] = len(met), value
    if (atoms := plain_atoms(value)) and all(map(operator.eq, atoms, atoms)):  # none is NaN
        return tuple(value.items() if isinstance(value, dict) else value)
    if isinstance(value, tuple | list | deque):
        plain = _PLAIN.issuperset(map(type, value))
        return tuple(value) if plain else tuple([frozen(item, fixed, counts, met) for item in value])
    if isinstance(value, np.ndarray):
        return value.shape, frozen(value.tolist(), fixed, counts, met) if value.dtype.hasobject else value.tobytes()
    if isinstance(value, set | frozenset):
        return frozenset(frozen(item, fixed, counts) for item in value)
    if isinstance(value, dict):
        return frozen(tuple(value.items()), fixed, counts, met)
    if id(value) in fixed or isinstance(value, Stream | World):
        return id(value)
    if is_helper(value):
        return type(value), frozen(tuple(item for item in fields(value).items() if counts(item[0])), fixed, counts, met)
    if callable(value):
        return value
    try:
        return pickle.dumps(value)
    except Exception:
        return id(value)


class Keeper:
    """Takes snapshots of some attributes, and puts them back. Objects whose ids are in `fixed` are never copied."""

    def __init__(self, attributes: Iterable[Attribute], fixed: dict[int, Any]) -> None:
        self.attributes, self.fixed = list(attributes), fixed

    def snapshot(self) -> Any:
        values = [attribute.get() for attribute in self.attributes]
        if all(map(_is_immutable, values)):
            return values
        file = io.BytesIO()
        _Pickler(file, self.fixed).dump(values)
        return file.getvalue()

    def values(self, snapshot: Any) -> list[Any]:
        """Fresh copies. Pickling is the quickest deep copy, and these bytes never leave the process."""
        return snapshot if type(snapshot) is list else _Unpickler(snapshot, self.fixed).load()

    def restore(self, snapshot: Any) -> None:
        for attribute, value in zip(self.attributes, self.values(snapshot), strict=True):
            attribute.set(value)


def _is_immutable(value: Any) -> bool:
    return isinstance(value, ATOMS) or value is Unset or (isinstance(value, tuple) and all(map(_is_immutable, value)))


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, fixed: dict[int, Any]) -> None:
        super().__init__(file)
        self.fixed = fixed

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, type | FunctionType):  # one that is defined in a function cannot be found by name
            self.fixed[id(value)] = value
        return id(value) if id(value) in self.fixed and not isinstance(value, (*ATOMS, tuple)) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Continuous):  # only what is no part of the state can hold one
            return float, (value.offset,)
        base = value.base if type(value) is np.ndarray and not value.dtype.hasobject else None
        if isinstance(base, np.ndarray) and base.flags.c_contiguous:  # a view stays a view
            return np.ndarray, (value.shape, value.dtype, base, value.ctypes.data - base.ctypes.data, value.strides)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, fixed: dict[int, Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.fixed = fixed

    def persistent_load(self, key: int) -> Any:
        return self.fixed[key]
