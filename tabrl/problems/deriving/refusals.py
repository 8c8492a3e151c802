"""Why a world has no model, and where in its code."""

import linecache
import os
import sys
from types import FrameType

from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import PACKAGE

DRAWING = os.path.dirname(__file__), str(PACKAGE / "core")  # the code behind a draw


class NoModelError(TabrlError):
    """A world has no exact model, or none that can be listed. The message says why."""


class TooMuchWorkError(NoModelError):
    """The world may have a model, but listing it takes more work than was allowed."""

    def __init__(self, message: str = "listing its states would take too long") -> None:
        super().__init__(message)


def caller() -> FrameType:
    """The innermost frame of the world's own code."""
    frame = sys._getframe(1)
    while frame.f_back and (
        frame.f_code.co_filename.startswith(DRAWING) or frame.f_globals.get("__name__", "").startswith("numpy.")
    ):
        frame = frame.f_back
    return frame


def quoted(file: str, line: int) -> str:
    text = linecache.getline(file, line).strip()
    return f"{os.path.basename(file)}, line {line}" + (f" (`{text}`)" if text else "")
