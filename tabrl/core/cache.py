"""Compiled code on disk, one file per entry point.

Numba's own cache watches a single source file, and its shared index can be corrupted by two processes that compile at
once. Here a file's name is a digest of all that its code depends on, so a file is either right or never asked for.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tabrl.core.errors import TabrlError
from tabrl.core.files import replacing


def load(key: str) -> Any:
    """The compiled code stored under `key`, or None."""
    try:
        payload = pickle.loads(_path(key).read_bytes())
        rtsys.initialize(cpu_target.target_context)
        return CompileResult._rebuild(cpu_target.target_context, *payload)
    except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
        return None


def store(key: str, result: Any) -> None:
    """Keep `result` for later processes, if there is anywhere to keep it."""
    if not result.library.has_dynamic_globals:  # such code holds addresses that are valid in this process only
        with contextlib.suppress(TabrlError), replacing(_path(key)) as temporary:
            temporary.write_bytes(dumps(result._reduce()))


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(), "tabrl")


def _path(key: str) -> Path:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    machine = cpu_target.target_context.codegen().magic_tuple()
    return folder() / hashlib.sha256(repr((key, versions, machine)).encode()).hexdigest()
