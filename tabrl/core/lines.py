"""Which of the user's lines failed in compiled code.

On its way out, the code reports a place: a digest of the function, and the line within it. So cached code still points
to the right line after the function has moved in its file.
"""

import ctypes
import functools
import hashlib
import linecache
import threading
import traceback
from types import CodeType

SYMBOL = "tabrl_failed_at"

_codes: dict[int, CodeType] = {}
_thread = threading.local()


def remember(code: CodeType) -> int:
    """A digest of the code's instructions, names and lines, by which its places are found again."""
    digest = _digest(code)
    _codes[digest] = code
    return digest


@functools.lru_cache(4096)
def _digest(code: CodeType) -> int:
    offsets = [(start, (line or 0) and line - code.co_firstlineno) for start, _, line in code.co_lines()]
    text = ascii((code.co_code, code.co_names, code.co_qualname, offsets))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=5).digest())


def place(code: CodeType, line: int) -> int:
    return remember(code) << 20 | max(line - code.co_firstlineno, 0)


def quoted(file: str, line: int) -> str:
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return f"{file}, line {line}" + (f" (`{text}`)" if text else "")


def python_frames(error: BaseException) -> list[tuple[str, int]]:
    """The file and line of each Python call below the one that caught the error, the innermost last.

    Numba makes up a frame, with no globals, for a compiled `raise`. It says where the code stood when it was cached.
    """
    frames = list(traceback.walk_tb(error.__traceback__))[1:]
    return [(frame.f_code.co_filename, line) for frame, line in frames if frame.f_globals]


def last_failure() -> str | None:
    """The line at which this thread's compiled code last raised, if it has not been asked for yet."""
    reported = vars(_thread).pop("place", 0)
    code = _codes.get(reported >> 20)
    return code and quoted(code.co_filename, code.co_firstlineno + reported % 2**20)


@ctypes.CFUNCTYPE(None, ctypes.c_int64)
def _report(reported: int) -> None:
    _thread.place = reported


@functools.cache
def listen() -> None:
    """Compiled code can be loaded only once the function that it reports to has its name."""
    from llvmlite import binding

    binding.add_symbol(SYMBOL, ctypes.cast(_report, ctypes.c_void_p).value)
