"""A deep copy that behaves as the original does."""

import contextlib
import copy
import enum
import random
from collections import deque
from collections.abc import Callable, Iterator
from types import BuiltinMethodType, CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from tabrl.core.fingerprint import closure_of, fields_of, is_library
from tabrl.core.plain import plain_atoms

Thing = TypeVar("Thing")

_PLAIN = frozenset([int, float, bool, str, type(None)])
_SIMPLE = int, float, str, np.generic, set, frozenset, enum.Enum
_GLOBAL_GENERATORS = random.random.__self__, np.random.rand.__self__  # type: ignore[attr-defined]


def independent(thing: Thing, replaced: dict[int, Any] | None = None) -> Thing:
    """Unlike `copy.deepcopy`, views of one array stay views of one, and closures and methods refer to the copy.

    Read-only arrays are shared, and so is whatever cannot be copied, such as an open file. `replaced` maps the ids of
    objects inside to their stand-ins.
    """
    memo: dict[int, Any] = {id(generator): generator for generator in _GLOBAL_GENERATORS} | (replaced or {})
    inside, cells = list(_inside(thing, set(memo))), dict[int, tuple[CellType, CellType]]()
    for item in inside:
        if isinstance(item, np.ndarray):
            _copy_array(item, memo)
        elif plain_atoms(item):
            memo[id(item)] = copy.copy(item)
        elif isinstance(item, FunctionType):
            closure = tuple(cells.setdefault(id(cell), (cell, CellType()))[1] for cell in item.__closure__ or ())
            twin = memo[id(item)] = FunctionType(item.__code__, item.__globals__, item.__name__, None, closure)
            twin.__module__, twin.__qualname__, twin.__kwdefaults__ = (
                item.__module__,
                item.__qualname__,
                item.__kwdefaults__,
            )
            vars(twin).update(vars(item))
        elif not isinstance(item, list | tuple | dict | set | deque) and not hasattr(type(item), "__deepcopy__"):
            try:
                item.__reduce_ex__(4)
            except Exception:
                memo[id(item)] = item
    for item in inside:
        if isinstance(item, BuiltinMethodType) and not isinstance(item.__self__, ModuleType | None):  # `items.append`
            memo[id(item)] = getattr(copy.deepcopy(item.__self__, memo), item.__name__)
    result = copy.deepcopy(thing, memo)
    for cell, new in cells.values():
        with contextlib.suppress(ValueError):  # an empty cell
            new.cell_contents = copy.deepcopy(cell.cell_contents, memo)
    for item in inside:
        if isinstance(item, FunctionType):
            memo[id(item)].__defaults__ = copy.deepcopy(item.__defaults__, memo)
    return result


def shared_inside(thing: Any) -> set[int]:
    """The ids of the objects inside that can be reached in more than one way."""
    again = set[int]()
    deque(_inside(thing, set(), again.add), 0)
    return again


def _inside(thing: Any, seen: set[int], met_again: Callable[[int], object] = bool) -> Iterator[Any]:
    pending = [thing]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type):
            met_again(id(item))
            continue
        seen.add(id(item))
        if isinstance(item, FunctionType):
            if is_library(item) or "<" not in item.__qualname__:  # one that is defined once is no part of the thing
                continue
            inner = [*(item.__defaults__ or ()), *closure_of(item).values()]
        elif plain_atoms(item):
            inner = []
        elif isinstance(item, list | tuple | set | deque | dict):
            inner = list(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, ModuleType):
            inner = []
        else:
            inner = list(fields_of(item).values())
        yield item
        pending += [value for value in inner if type(value) not in _PLAIN]


def same(a: Any, b: Any, seen: set[int] | None = None) -> bool:
    """Whether two copies of a thing still hold equal data."""
    seen = set() if seen is None else seen
    if a is b or id(a) in seen or callable(a):
        return True
    if isinstance(a, np.ndarray):
        return isinstance(b, np.ndarray) and np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if isinstance(a, _SIMPLE) or isinstance(b, _SIMPLE):
        return isinstance(a, _SIMPLE) and isinstance(b, _SIMPLE) and bool(a == b)
    if a.__class__ is not b.__class__:
        return False
    if plain_atoms(a) and plain_atoms(b):
        return bool(a == b)
    seen.add(id(a))
    if isinstance(a, list | tuple | deque):
        return len(a) == len(b) and all(x is y or same(x, y, seen) for x, y in zip(a, b, strict=True))
    first, second = (a, b) if isinstance(a, dict) else (fields_of(a), fields_of(b))
    return first.keys() == second.keys() and all(same(first[key], second[key], seen) for key in first)


def owner_of(array: Any) -> Any:
    """The array whose memory this is, or is a view of."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _copy_array(array: Any, memo: dict[int, Any]) -> None:
    owner = owner_of(array)
    if not owner.flags.writeable:
        memo[id(array)] = array
    elif owner is not array and type(array) is np.ndarray and owner.flags.forc and not array.dtype.hasobject:
        memory = copy.deepcopy(owner, memo).ravel("K")
        offset = array.ctypes.data - owner.ctypes.data
        view = memo[id(array)] = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
        view.flags.writeable = array.flags.writeable
