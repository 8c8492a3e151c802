"""A digest of everything that compiled code depends on, so that the cache can never serve stale code."""

import functools
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parent.parent
_COMPILED = "core", "states", "learners", "worlds", "planning", "training"  # the folders that hold compiled code


def is_ours(thing: Any) -> bool:
    return f"{thing.__module__}.".startswith(tuple(f"tabrl.{folder}." for folder in _COMPILED))


@functools.cache
def package_digest() -> str:
    sources = sorted(path for folder in _COMPILED for path in (PACKAGE / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def fingerprint(thing: type | FunctionType) -> str:
    """Our own code is covered by its source. A user's is followed through every helper and constant that it names.

    That reads the live objects, not their file, so it also holds for code typed into a notebook or imported from
    another module, and for a constant changed between two runs.
    """
    if is_ours(thing):
        return package_digest()
    return hashlib.sha256(repr((package_digest(), list(_trace(thing, set())))).encode()).hexdigest()


def referenced(function: FunctionType) -> dict[str, Any]:
    """The globals that a function may read."""
    return {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}


def is_library(thing: Any) -> bool:
    """Whether this belongs to Python, NumPy or Numba, whose versions are part of the cache key."""
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
    return module.partition(".")[0] in {*sys.stdlib_module_names, "numpy", "numba", "gymnasium"}


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _trace(thing: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[Any]:
    thing = getattr(thing, "py_func", thing)  # a function that the user has jitted
    inner: list[Any] = []
    if isinstance(thing, type | FunctionType | ModuleType):
        yield thing.__name__
        mark = thing, names if isinstance(thing, ModuleType) else ()
        if mark in seen or is_library(thing) or (not isinstance(thing, ModuleType) and is_ours(thing)):
            return
        seen.add(mark)
    if isinstance(thing, type):
        inner = [*thing.__bases__, *(item for item in vars(thing).items() if not item[0].startswith("__"))]
    elif isinstance(thing, FunctionType):
        names = tuple(_names(thing.__code__))
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        inner = [thing.__code__, thing.__defaults__, *cells, *referenced(thing).items()]
    elif isinstance(thing, ModuleType):
        inner = [vars(thing)[name] for name in names if name in vars(thing)]
    elif isinstance(thing, CodeType):
        inner = [thing.co_code, thing.co_names, thing.co_consts]
    elif isinstance(thing, tuple):
        inner = list(thing)
    elif isinstance(thing, frozenset):
        inner = sorted(thing, key=repr)
    elif isinstance(thing, np.ndarray):
        yield thing.dtype, thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()
    elif isinstance(thing, int | float | complex | str | bytes | np.generic | None):
        yield thing
    yield len(inner)
    for item in inner:
        yield from _trace(item, seen, names)
