"""Calling compiled code from Python. Each entry point is compiled once per machine."""

import functools
import gc
import hashlib
import linecache
import os
import re
import sys
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import PACKAGE, fingerprint
from tabrl.core.part import Part, block_of

Function = TypeVar("Function", bound=Callable[..., Any])

_entries: dict[str, Any] = {}
_lock = threading.RLock()
_TYPE_NAMES = {int: "int64", float: "float64", bool: "boolean"}


def compiled(method: Function, *argument_types: type, long: bool = False) -> Function:
    """The compiled form of a part's bound method, whose arguments are of the given types (int, float or bool).

    A call costs about 0.1 µs. It is valid for as long as the part is alive. A `long` method releases the GIL and works
    on a private copy of the part, so no inner part may appear in it twice.
    """
    part: Part = method.__self__  # type: ignore[attr-defined]
    block, name = block_of(part), method.__name__
    if name not in block.entries:

        def build(types: tuple[Any, ...]) -> Callable[..., Any]:
            from tabrl.core.lowering import method_entry

            return method_entry(block.layout, name, types, long)

        kinds = tuple(_TYPE_NAMES[kind] for kind in argument_types)
        entry = _entry(f"{block.layout.key}.{name}{kinds}{long}", kinds, build, long)
        block.entries[name] = functools.partial(entry, block.address)
    return cast(Function, block.entries[name])


def kernel(function: Function) -> Function:
    """Compile a function of numbers and C-contiguous arrays. It releases the GIL."""

    def build(types: tuple[Any, ...]) -> Callable[..., Any]:
        from tabrl.core.lowering import function_entry

        return function_entry(cast(FunctionType, function), types)

    entries: dict[tuple[Any, ...], Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        if kinds not in entries:
            key = f"{function.__module__}.{function.__name__}{kinds}{fingerprint(function)}"
            entries[kinds] = _entry(key, kinds, build, long=True)
        return entries[kinds](0, *arguments)

    return cast(Function, call)


def _kind(value: Any) -> Any:
    """A type name, (dtype, dimensions) for an array, or a tuple of kinds."""
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return value.dtype.char, value.ndim
    if isinstance(value, tuple):
        return tuple(map(_kind, value))
    return _TYPE_NAMES[type(value)]


def _numba_type(kind: Any) -> Any:
    import numba

    if isinstance(kind, tuple) and isinstance(kind[-1], int):
        return numba.types.Array(numba.from_dtype(np.dtype(kind[0])), kind[1], "C")
    if isinstance(kind, tuple):
        return numba.types.Tuple([_numba_type(item) for item in kind])
    return getattr(numba, kind)


def _entry(key: str, kinds: tuple[Any, ...], build: Callable[..., Any], long: bool) -> Any:
    if key not in _entries:
        with _lock:
            if key not in _entries:
                from tabrl.core import cache

                result = cache.load(key)
                if result is None:
                    _announce()
                    result = _compile(key, kinds, build, long)
                    cache.store(key, result)
                _entries[key] = result
    return _entries[key].entry_point


def _compile(key: str, kinds: tuple[Any, ...], build: Callable[..., Any], long: bool) -> Any:
    import numba

    types = tuple(map(_numba_type, kinds))
    collecting = gc.isenabled()
    gc.disable()  # Numba makes millions of objects and little garbage
    try:
        entry = build(types)
        # Cached code from several processes meets in one symbol table, so the name must be unique.
        entry.__qualname__ = "entry_" + hashlib.sha256(key.encode()).hexdigest()[:24]
        dispatcher = numba.njit(entry, nogil=long, no_cfunc_wrapper=True)
        dispatcher.compile((numba.int64, *types))
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise TabrlError(_explain(str(error))) from error
    finally:
        if collecting:
            gc.enable()
    return next(iter(dispatcher.overloads.values()))


@functools.cache
def _announce() -> None:
    """On a terminal, explain any wait. Elsewhere keep standard error quiet, but for the first run on a machine."""
    from tabrl.core import cache

    if sys.stderr and (sys.stderr.isatty() or not cache.folder().exists()):
        print(
            "tabrl is compiling. This takes a few seconds, once for each kind of problem and learner.", file=sys.stderr
        )


def _explain(report: str) -> str:
    """Cut Numba's report down to the user's line and the reason."""
    report = re.sub(r"\x1b\[[\d;]*m", "", report)
    filler = "Failed in", "During", "Encountered", "Resolution failure", "- Resolution"
    reason = next(
        (line for line in map(str.strip, report.splitlines()) if line and not line.startswith(filler)), report
    )
    if called := re.search(r">>> (.+)", report):
        reason = f"Numba has no {called[1]}" if reason.startswith("No implementation") else reason
    libraries = str(PACKAGE) + os.sep, os.path.dirname(sys.modules["numba"].__path__[0])
    reason = reason.partition(" Raised from ")[0]
    for file, line in re.findall(r'(?:File "|Raised from )(.+?)(?:", line | \()(\d+)', report):
        if file != "<string>" and not os.path.abspath(file).startswith(libraries):
            return f"{file}, line {line} cannot be compiled (`{linecache.getline(file, int(line)).strip()}`): {reason}"
    return f"the world cannot be compiled: {reason}"
