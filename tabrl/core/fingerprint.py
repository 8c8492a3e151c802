"""A digest of everything that compiled code depends on, so that the cache can never serve stale code."""

import builtins
import copyreg
import dis
import enum
import functools
import hashlib
import marshal
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tabrl.core import lines
from tabrl.core.plain import plain_atoms

PACKAGE = Path(__file__).parent.parent
# The folders that hold compiled code.
_COMPILED = "core", "states", "models", "planning", "learners", "worlds", "problems", "policies", "training"
_OURS = tuple(f"tabrl.{folder}." for folder in _COMPILED)
_ATOMS = frozenset([int, float, bool, complex, str, bytes, range, type(None)])
_WRAPPERS = functools.partial, staticmethod, classmethod, property, functools.cached_property, MethodType
_WRAPPED = "func", "args", "keywords", "__func__", "__self__", "fget", "fset"

texts: set[str] = set()  # that users' code names, and so that compiled code may store


def is_ours(thing: Any) -> bool:
    return f"{thing.__module__}.".startswith(_OURS)


@functools.cache
def package_digest() -> str:
    sources = sorted(path for folder in _COMPILED for path in (PACKAGE / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def fingerprint(thing: Any, located: bool = False) -> str:
    """Our own code is covered by its source. A user's is followed through every helper and value that it names.

    That reads the live objects, not their file, so it also holds for code typed into a notebook or imported from
    another module, and for a constant changed between two runs. Only if `located` does it matter where code stands.
    """
    if isinstance(thing, type | FunctionType) and is_ours(thing):
        return package_digest()
    digest = hashlib.sha256(package_digest().encode())
    seen: dict[Any, tuple[int, Any]] = {}
    home = _package(thing if isinstance(thing, type | FunctionType) else type(thing))
    pending: list[tuple[Any, tuple[str, ...]]] = [(thing, ())]
    while pending:
        item, names = pending.pop()
        if type(item) is str:
            texts.add(item)
        if type(item) in _ATOMS:
            digest.update(ascii(item).encode() + b";" if type(item) is not int else b"%x;" % item)
            continue
        mark = id(item), names if isinstance(item, ModuleType | type) and _is_read_by_name(item, home) else ()
        if mark in seen:
            digest.update(b"again %d" % seen[mark][0])
            continue
        if not isinstance(item, tuple | frozenset | np.generic):
            seen[mark] = len(seen), item  # holding it keeps its id from being reused
        own, inner = _contents(item, names, home)
        if isinstance(item, FunctionType):
            names = tuple(names_in(item.__code__))
            own = own, located and (item.__code__.co_filename, item.__code__.co_firstlineno)
        digest.update(ascii((own, len(inner))).encode())
        pending += [(part, names) for part in inner]
    return digest.hexdigest()


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that some code names."""
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in names_in(constant)]
    return [*code.co_names, *inner]


@functools.lru_cache(4096)
def _globals_in(code: CodeType) -> tuple[str, ...]:
    """Not its attributes: `self.price` must not be compiled again whenever a script's own `price` changes."""
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _globals_in(constant)]
    loads = [item for item in dis.get_instructions(code) if "GLOBAL" in item.opname or item.opname == "LOAD_NAME"]
    return *(item.argval for item in loads), *inner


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


def python_source(thing: Any) -> Any:
    """The function behind one that the user has given to `numba.njit` or `numba.vectorize`. Anything else as it is."""
    if _package(type(thing)) != "numba":
        return thing
    return getattr(getattr(thing, "_dispatcher", thing), "py_func", thing)


def is_library(thing: Any) -> bool:
    """Whether this belongs to Python, NumPy, Numba or Gymnasium."""
    package = _package(thing)
    if package == "builtins" and isinstance(thing, type | FunctionType):  # `exec` with no name files its code here
        members = vars(thing).values() if isinstance(thing, type) else [thing]
        return hasattr(builtins, thing.__name__) or not any(isinstance(member, FunctionType) for member in members)
    return package in sys.stdlib_module_names or package in ("numpy", "numba", "gymnasium")


def is_installed(thing: Any) -> bool:
    """Whether this comes from an installed package, as against a user's own script."""
    location = str(getattr(sys.modules.get(_package(thing)), "__file__", ""))
    return is_library(thing) or _package(thing) == "tabrl" or "site-packages" in location or "dist-packages" in location


def _package(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(name or "").partition(".")[0]


def _is_read_by_name(thing: Any, home: str) -> bool:
    """Modules, and the classes of other packages, are followed only through the names used: they may be vast."""
    if isinstance(thing, ModuleType):
        return True
    compiles = issubclass(thing, enum.Enum | tuple) or hasattr(thing, "falls_back")
    return is_installed(thing) and _package(thing) != home and not compiles


def _contents(thing: Any, names: tuple[str, ...], home: str) -> tuple[Any, list[Any]]:
    """What a thing itself adds to the digest, and the things inside it. `names` are those that its user may read."""
    if isinstance(thing, type | FunctionType | ModuleType):
        return _definition(thing, names, home)
    cls = thing.__class__
    if isinstance(thing, np.ndarray | np.generic):
        data = thing.tolist() if thing.dtype.hasobject else hashlib.sha256(thing.tobytes()).hexdigest()
        return (thing.dtype, thing.shape), [data, cls]
    if isinstance(thing, enum.Enum):
        return thing.name, [cls, thing.value]
    if atoms := plain_atoms(thing):
        texts.update(atom for atom in atoms if type(atom) is str)
        return hashlib.sha256(marshal.dumps(thing, 2)).hexdigest(), []  # later versions also record what is shared
    if isinstance(thing, tuple | list | set | frozenset | dict):
        items = list(thing.items() if isinstance(thing, dict) else thing)
        items = sorted(items, key=repr) if isinstance(thing, set | frozenset) else items
        plain = cls in (tuple, list, set, frozenset, dict)
        return cls.__name__, items if plain else [
            cls,
            getattr(thing, "default_factory", None),
            fields_of(thing),
            *items,
        ]
    if isinstance(thing, CodeType):
        shape = (
            thing.co_argcount,
            thing.co_kwonlyargcount,
            thing.co_varnames,
            thing.co_freevars,
            thing.co_exceptiontable,
        )
        return (lines.remember(thing), shape), [thing.co_consts]
    if isinstance(thing, _WRAPPERS):
        return cls.__name__, [getattr(thing, name, None) for name in _WRAPPED]
    if python_source(thing) is not thing:
        return "jitted", [python_source(thing), str(getattr(thing, "types", ""))]
    if callable(thing) and hasattr(cls, "cache_info"):
        return "cached", [thing.__wrapped__]
    if isinstance(thing, BuiltinFunctionType | np.ufunc):
        return (getattr(thing, "__module__", ""), thing.__name__), []
    return "", [cls, *_state(thing)]


def _definition(thing: Any, names: tuple[str, ...], home: str) -> tuple[Any, list[Any]]:
    if is_library(thing) or _package(thing) == "tabrl":
        version = str(getattr(sys.modules.get(_package(thing)), "__version__", ""))
        return (_package(thing), thing.__name__, version), []
    if isinstance(thing, FunctionType):
        scope = thing.__globals__
        read = {name: scope[name] for name in _globals_in(thing.__code__) if name in scope}
        return thing.__name__, [thing.__code__, thing.__defaults__, thing.__kwdefaults__, closure_of(thing), read]
    if _is_read_by_name(thing, home):
        homes = thing.__mro__ if isinstance(thing, type) else [thing]
        members = [(name, vars(base)[name]) for base in homes for name in names if name in vars(base)]
        return (thing.__name__, isinstance(thing, type) and _stamp(thing)), members
    if isinstance(vars(thing).get("__class__"), property):  # a part's view of its block stands for the class beneath
        return _definition(thing.__base__, names, home)
    members = [item for item in vars(thing).items() if not _is_bookkeeping(*item)]
    return thing.__name__, [*thing.__bases__, *members]


def _stamp(cls: type) -> tuple[str, int]:
    """The version of a class's package, and when its file last changed."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    version = str(getattr(sys.modules.get(_package(cls)), "__version__", ""))
    return version, os.stat(file).st_mtime_ns if os.path.isfile(file) else 0


def _state(thing: Any) -> list[Any]:
    """What pickling would keep of an object, but for the generator that Gymnasium's objects make when first used."""
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:  # such as an open file or a lock
        return [fields_of(thing)]
    if isinstance(reduced, str):
        return [reduced]
    kept = [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    unseeded = "_np_random", "_np_random_seed"
    return [
        {name: part[name] for name in part if name not in unseeded} if type(part) is dict else part for part in kept
    ]


def _is_bookkeeping(name: str, value: Any) -> bool:
    return name.startswith(("__", "_abc", "_value2member", "_unhashable")) and not isinstance(value, FunctionType)
