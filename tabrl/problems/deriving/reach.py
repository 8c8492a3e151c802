"""The code and objects that some of a world's methods can reach, found by name from their bytecode.

This needs no source, so it also holds for a class typed into an interpreter. It errs towards reaching too much.
"""

import collections
import dis
import enum
import functools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tabrl.core.fingerprint import closure_of, is_library
from tabrl.core.part import Part
from tabrl.core.plain import plain_atoms
from tabrl.core.streams import Stream
from tabrl.worlds.world import World

ATOMS = (int, float, complex, str, bytes, range, type(None), np.generic, enum.Enum)
CONTAINERS = (tuple, list, set, frozenset, collections.deque)
COLLECTING = {"append", "appendleft", "add", "extend"}  # these write to a container and read nothing of it
REFLECTING = {"getattr", "setattr", "vars", "__dict__", "attrgetter", "astuple", "asdict", "eval", "exec", "locals"}

_READS = "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_WRAPPED = "__func__", "__wrapped__", "py_func", "func", "args", "keywords", "fget", "fset"
_NEVER_IMPLICIT = {"__init__", "__post_init__", "__repr__", "__str__", "__getstate__", "__setstate__"}


@dataclass
class Bytecode:
    names: set[str]
    constants: list[Any]
    globals: set[str] = field(default_factory=set)  # with "np.random" for that module
    reads: set[str] = field(default_factory=set)  # attributes, leaving out `x.count += 1` and `x.log.append(...)`
    own_stores: set[str] = field(default_factory=set)  # attributes set on the first argument
    other_stores: set[str] = field(default_factory=set)


@functools.lru_cache(4096)
def bytecode(code: CodeType) -> Bytecode:
    found = Bytecode(set(code.co_names), list(code.co_consts))
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for before, step, after in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "LOAD_GLOBAL":
            is_numpy = step.argval in ("np", "numpy") and after.argval == "random"
            found.globals.add("np.random" if is_numpy else step.argval)
        elif step.opname == "STORE_ATTR":
            is_own = before.opname.startswith("LOAD_FAST") and code.co_varnames[:1] == (np.ravel(before.argval)[-1],)
            (found.own_stores if is_own else found.other_stores).add(step.argval)
        elif step.opname in _READS:
            collected = after.opname in _READS and after.argval in COLLECTING
            if before.opname != "COPY" and not collected:
                found.reads.add(step.argval)
    for inner in (bytecode(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        found.names |= inner.names
        found.constants += inner.constants
        found.globals |= inner.globals
        found.reads |= inner.reads
        found.other_stores |= inner.own_stores | inner.other_stores
    return found


def is_helper(value: Any) -> bool:
    """Whether this is an object whose attributes are the user's to read and write."""
    kind = type(value)
    if isinstance(value, (*ATOMS, *CONTAINERS, dict, np.ndarray, type, Stream)):
        return False
    return kind.__name__ == "SimpleNamespace" or not is_library(kind)


def fields(helper: Any) -> dict[str, Any]:
    state: Any = helper.__getstate__() if isinstance(helper, Part) else object.__getstate__(helper)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})


def contents(value: Any) -> Iterable[Any]:
    """What lies directly inside a container or helper object."""
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype.hasobject else ()
    return value if isinstance(value, CONTAINERS) else fields(value).values() if is_helper(value) else ()


def within(values: Iterable[Any], apart_from: Iterable[Any] = ()) -> Iterator[Any]:
    """These objects and all inside them, but for numbers and text."""
    pending, seen = list(values), set(map(id, apart_from))
    while pending:
        value = pending.pop()
        if not isinstance(value, ATOMS) and id(value) not in seen:
            seen.add(id(value))
            yield value
            pending += [] if plain_atoms(value) else contents(value)


class Reach:
    def __init__(self, world: Any, methods: Iterable[str]) -> None:
        self.names = set(methods)
        self.functions: dict[FunctionType, type | None] = {}  # each with the class that defines it
        self.passed: set[Any] = set()  # the functions that are held as values, and so may be called from anywhere
        self.shared: list[Any] = []  # the globals and closed-over values that are named
        self.streams: list[Stream] = []
        self.generator = ""  # the name of any source of draws that is not a stream
        self.largest = 0.0  # of the numbers that could be a capacity or a limit
        self._seen: dict[int, Any] = {}
        self._owners: list[tuple[Any, set[Any], str]] = []
        self._pending: list[tuple[Any, str]] = [(world, "")]
        while self._pending:
            while self._pending:
                self._visit(*self._pending.pop())
            for owner in self._owners:
                self._look_into(*owner)

    @property
    def reflects(self) -> bool:
        """Whether attributes may be used without being named."""
        return not REFLECTING.isdisjoint(self.names)

    def sets(self, owner: Any, name: str) -> bool:
        """Whether this attribute of this object may be assigned to."""
        return any(name in names and isinstance(owner, home) for home, names in self._stores)

    @functools.cached_property
    def _stores(self) -> list[tuple[type, set[str]]]:
        codes = [(home or object, bytecode(function.__code__)) for function, home in self.functions.items()]
        other = set[str]().union(*(code.other_stores for _, code in codes))
        return [(object, other), *((home, code.own_stores) for home, code in codes if code.own_stores)]

    def _visit(self, value: Any, name: str) -> None:
        if isinstance(value, ATOMS):
            if isinstance(value, int | float | np.number) and self.largest < abs(float(value)) <= 1e6:
                self.largest = abs(float(value))
            return
        if isinstance(value, FunctionType):
            self.passed.add(value)
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        source = value.__self__ if isinstance(value, MethodType | BuiltinMethodType) else value
        if isinstance(source, _GENERATORS) or source is random or source is np.random:
            self.generator = name
        elif isinstance(source, Stream):
            self.streams.append(source)
        elif isinstance(value, FunctionType):
            self._enter(value, None)
        elif is_helper(value) or (isinstance(value, type | ModuleType) and not is_library(value)):
            self._owners.append((value, set(), name))
            self._pending += [(getattr(value, "py_func", None), name)]
        elif atoms := plain_atoms(value):
            sizes = [abs(atom) for atom in set(atoms) if isinstance(atom, int | float)]
            self._visit(max((size for size in sizes if size <= 1e6), default=0), name)
        elif isinstance(value, (*CONTAINERS, dict, np.ndarray)):
            self._pending += [(item, name) for item in contents(value)]
            if not is_library(type(value)):  # a named tuple, say, may have methods
                self._owners.append((type(value), set(), name))
        elif not isinstance(value, type | ModuleType):
            self._pending += [(getattr(value, part, None), name) for part in ("__self__", *_WRAPPED)]

    def _enter(self, function: FunctionType, home: type | None) -> None:
        if function in self.functions or (function.__module__ and is_library(function)):
            return
        self.functions[function] = home
        code = bytecode(function.__code__)
        self.names |= code.names
        if "np.random" in code.globals:
            self.generator = "np.random"
        named = [(function.__globals__[name], name) for name in code.globals if name in function.__globals__]
        named += [(value, name) for name, value in closure_of(function).items() if name != "__class__"]
        self.shared += [value for value, _ in named]
        self._pending += [*named, (code.constants, ""), (function.__defaults__, function.__name__)]

    def _look_into(self, owner: Any, done: set[Any], name: str) -> None:
        """Follow those members of an object, class or module that have been named so far."""
        is_class = isinstance(owner, type)
        homes = () if isinstance(owner, ModuleType) else (owner if is_class else type(owner)).__mro__
        own = {} if is_class else fields(owner) if homes else vars(owner)
        members: list[tuple[Any, ...]] = [(None, member, value) for member, value in own.items()]
        for home in homes:
            members += [(home, *item) for item in vars(home).items() if home not in (Part, World)]
        for home, member, value in members:
            implicit = member.startswith("__") and isinstance(value, FunctionType)
            implicit &= is_class or member not in _NEVER_IMPLICIT
            unnamed = self.reflects and bool(homes) and home is None
            if (home, member) not in done and (member in self.names or implicit or unnamed):
                done.add((home, member))
                if home and isinstance(value, FunctionType):
                    self._enter(value, home)
                else:
                    self._pending.append((value if home is None else getattr(home, member, None), member))
