"""Calling compiled code from Python. Each entry point is compiled once per machine."""

import functools
import gc
import hashlib
import re
import sys
import threading
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from tabrl.core import cache, lines
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import PACKAGE, fingerprint
from tabrl.core.part import Part, block_of

Function = TypeVar("Function", bound=Callable[..., Any])

_entries: dict[str, Any] = {}
_waits: list[float] = []
_lock = threading.RLock()
_TYPE_NAMES = {int: "int64", float: "float64", bool: "boolean"}


class CompileError(TabrlError):
    """Code cannot be compiled. `__cause__` is what Numba or our audit raised."""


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
        key = f"{block.layout.key}.{name}{kinds}{long}"
        if key not in _entries:  # a constant may have changed since the part was laid out
            sources = [(fingerprint(layout.cls), layout.source) for layout in block.layout.tree()]
            key += "".join(now for now, then in sources if now != then)
        entry = _entry(key, kinds, build, long)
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
                began = time.perf_counter()
                lines.listen()
                result = cache.load(key)
                if result is None:
                    _announce()
                    result = _compile(key, kinds, build, long)
                    cache.store(key, result)
                _entries[key] = result
                _waits.append(time.perf_counter() - began)
    return _entries[key].entry_point


def working_clock() -> float:
    """Seconds, on a clock that stands still while code is compiled or loaded."""
    return time.perf_counter() - sum(_waits)


def _compile(key: str, kinds: tuple[Any, ...], build: Callable[..., Any], long: bool) -> Any:
    import numba

    from tabrl.core import pipeline

    types = tuple(map(_numba_type, kinds))
    collecting = gc.isenabled()
    gc.disable()  # Numba makes millions of objects and little garbage
    try:
        entry = build(types)
        # Cached code from several processes meets in one symbol table, so the name must be unique.
        entry.__qualname__ = "entry_" + hashlib.sha256(key.encode()).hexdigest()[:24]
        dispatcher = numba.njit(entry, nogil=long, no_cfunc_wrapper=True, pipeline_class=pipeline.Entry)
        dispatcher.compile((numba.int64, *types))
    except Exception as error:
        if not pipeline.failures:
            raise CompileError(f"it cannot be compiled: {_reason(error)}") from error
        cause, file, line = pipeline.failures[0]
        raise CompileError(f"{lines.quoted(file, line)} cannot be compiled: {_reason(cause)}") from cause
    finally:
        if pipeline.failures:
            pipeline.forget_failures()
        if collecting:
            gc.enable()
    return next(iter(dispatcher.overloads.values()))


@functools.cache
def _announce() -> None:
    """On a terminal, explain any wait. Elsewhere keep standard error quiet, but for the first run on a machine."""
    if sys.stderr and (sys.stderr.isatty() or not cache.folder().exists()):
        print(
            "tabrl is compiling. This takes a few seconds, once for each kind of problem and learner.", file=sys.stderr
        )


def explained(error: BaseException) -> str:
    """One line on an error out of a user's code, compiled or not: which of their lines, and why."""
    if isinstance(error, CompileError):
        return str(error)
    frames = [(file, line) for file, line in lines.python_frames(error) if not _is_library_file(file)]
    reported = lines.last_failure()
    place = lines.quoted(*frames[-1]) if frames else reported or "it"
    return f"{place} raised {type(error).__name__}" + (f": {error}" if str(error) else "")


def _is_library_file(file: str) -> bool:
    return file.startswith((str(PACKAGE), np.__path__[0]))


def _reason(error: Exception) -> str:
    """Cut Numba's report down to its point."""
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error)) or type(error).__name__
    filler = "Failed in", "During", "Encountered", "Resolution failure", "- Resolution", "Internal error"
    texts = [line for line in map(str.strip, report.splitlines()) if line and not line.startswith(filler)]
    reason, called = texts[0] if texts else report, re.search(r">>> (.+)", report)
    if called and reason.startswith("No implementation"):
        return f"Numba has no {called[1]}"
    return reason.partition(" Raised from ")[0]
