"""A digest of everything that compiled code depends on, so that the cache can never serve stale code."""

import copyreg
import functools
import hashlib
import inspect
import sys
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parent.parent
# The folders that hold compiled code.
_COMPILED = "core", "states", "models", "planning", "learners", "worlds", "problems", "policies", "training"
_ATOMS = int | float | complex | str | bytes | range | np.generic | None


def is_ours(thing: Any) -> bool:
    return f"{thing.__module__}.".startswith(tuple(f"tabrl.{folder}." for folder in _COMPILED))


@functools.cache
def package_digest() -> str:
    sources = sorted(path for folder in _COMPILED for path in (PACKAGE / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def fingerprint(thing: Any) -> str:
    """Our own code is covered by its source. A user's is followed through every helper and value that it names.

    That reads the live objects, not their file, so it also holds for code typed into a notebook or imported from
    another module, and for a constant changed between two runs.
    """
    if isinstance(thing, type | FunctionType) and is_ours(thing):
        return package_digest()
    digest = hashlib.sha256(package_digest().encode())
    seen: dict[Any, tuple[int, Any]] = {}
    home = _package(thing if isinstance(thing, type | FunctionType) else type(thing))
    pending: list[tuple[Any, tuple[str, ...]]] = [(thing, ())]
    while pending:
        item, names = pending.pop()
        item = getattr(item, "py_func", item) if callable(item) else item  # a function that the user has jitted
        mark = id(item), names if isinstance(item, ModuleType) else ()
        if mark in seen:
            digest.update(b"again %d" % seen[mark][0])
            continue
        if not isinstance(item, _ATOMS | tuple | frozenset):
            seen[mark] = len(seen), item  # holding it keeps its id from being reused
        own, inner = _contents(item, names, home)
        digest.update(repr((own, len(inner))).encode())
        names = tuple(_names(item.__code__)) if isinstance(item, FunctionType) else names
        pending += [(part, names) for part in inner]
    return digest.hexdigest()


def referenced(function: FunctionType) -> dict[str, Any]:
    """The globals that a function may read."""
    return {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}


def closure_of(function: FunctionType) -> dict[str, Any]:
    """The variables that a function takes from those around it, if they have values yet."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells if cell != CellType()}


def fields_of(thing: Any) -> dict[str, Any]:
    """An object's own attributes, whether in its dictionary or in slots."""
    slots = [name for name in copyreg._slotnames(type(thing)) if hasattr(thing, name)]  # type: ignore[attr-defined]
    fields = {name: getattr(thing, name) for name in slots} | dict(getattr(thing, "__dict__", {}))
    fields.pop("_block", None)
    return fields


def is_library(thing: Any) -> bool:
    """Whether this belongs to Python, NumPy, Numba or Gymnasium."""
    return _package(thing) in sys.stdlib_module_names or _package(thing) in ("numpy", "numba", "gymnasium")


def is_installed(thing: Any) -> bool:
    """Whether this comes from an installed package, as against a user's own script."""
    location = str(getattr(sys.modules.get(_package(thing)), "__file__", ""))
    return is_library(thing) or _package(thing) == "tabrl" or "site-packages" in location or "dist-packages" in location


def _package(thing: Any) -> str:
    return (thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or "").partition(".")[0]


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _contents(thing: Any, names: tuple[str, ...], home: str) -> tuple[Any, list[Any]]:
    """What a thing itself adds to the digest, and the things inside it. `names` are those that its user may read."""
    if isinstance(thing, _ATOMS):
        return thing, []
    if isinstance(thing, np.ndarray):
        data = [thing.tolist()] if thing.dtype.hasobject else [hashlib.sha256(thing.tobytes()).hexdigest()]
        return (thing.dtype, thing.shape), data
    if isinstance(thing, tuple | list | set | frozenset | dict):
        items = thing.items() if isinstance(thing, dict) else thing
        return type(thing).__name__, sorted(items, key=repr) if isinstance(thing, set | frozenset) else list(items)
    if isinstance(thing, CodeType):
        return (thing.co_code, thing.co_names), [thing.co_consts]
    if isinstance(thing, functools.partial | staticmethod | classmethod | property | MethodType):
        return "wrapped", [getattr(thing, name, None) for name in ("func", "args", "keywords", "__func__", "fget")]
    if not isinstance(thing, type | FunctionType | ModuleType):
        kind = type(thing)
        opaque = is_library(kind) and _package(kind) not in ("gymnasium", "types", "enum")
        return getattr(thing, "__name__", "") if opaque else "", [kind, None if opaque else thing.__getstate__()]
    if is_library(thing) or (is_installed(thing) and _package(thing) != home) or _package(thing) == "tabrl":
        return (thing.__name__, str(getattr(sys.modules.get(_package(thing)), "__version__", ""))), []
    if isinstance(thing, type):
        return thing.__name__, [*thing.__bases__, *(item for item in vars(thing).items() if not _is_bookkeeping(*item))]
    if isinstance(thing, FunctionType):
        cells = inspect.getclosurevars(thing).nonlocals
        return thing.__name__, [thing.__code__, thing.__defaults__, cells, referenced(thing)]
    return thing.__name__, [vars(thing)[name] for name in names if name in vars(thing)]


def _is_bookkeeping(name: str, value: Any) -> bool:
    return name.startswith(("__", "_abc")) and not isinstance(value, FunctionType)
