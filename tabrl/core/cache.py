"""Compiled code on disk, one file per entry point, and short notes on what was found while compiling.

Numba's own cache watches a single source file, and its shared index can be corrupted by two processes that compile at
once. Here a file's name is a digest of all that its code depends on, so a file is either right or never asked for.
It begins with a digest of its content, so one that is damaged or half written counts as missing.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

_notes: dict[str, str | None] = {}


def load(key: str) -> Any:
    """The compiled code stored under `key`, or None."""
    from numba.core.compiler import CompileResult
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    content = read(key)
    if content is None:
        return None
    try:
        payload = pickle.loads(content)
        rtsys.initialize(cpu_target.target_context)
        return CompileResult._rebuild(cpu_target.target_context, *payload)
    except (ImportError, AttributeError):  # it names a user's class that this process lacks
        return None


def store(key: str, result: Any) -> None:
    """Keep `result` for later processes, if there is anywhere to keep it."""
    from numba.core.serialize import dumps

    if not result.library.has_dynamic_globals:  # such code holds addresses that are valid in this process only
        write(key, dumps(result._reduce()))


def note(key: str, text: str) -> None:
    _notes[key] = text
    write(f"note {key}", text.encode())


def noted(key: str) -> str | None:
    if key not in _notes:
        content = read(f"note {key}")
        _notes[key] = None if content is None else content.decode()
    return _notes[key]


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(), "tabrl")


def read(key: str) -> bytes | None:
    path = _path(key)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content[32:] if content[:32] == _seal(path, content[32:]) else None


def write(key: str, content: bytes) -> None:
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_seal(path, content) + content)


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _path(key: str) -> Path:
    return folder() / hashlib.sha256(repr((key, _platform())).encode()).hexdigest()


@functools.cache
def _platform() -> tuple[Any, ...]:
    import llvmlite
    import numba
    from numba.core.registry import cpu_target

    machine = cpu_target.target_context.codegen().magic_tuple()
    return sys.version, numba.__version__, llvmlite.__version__, np.__version__, machine
