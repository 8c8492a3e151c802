"""Writing files so that nothing is lost."""

import contextlib
import csv
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tabrl.core.errors import TabrlError

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path to write. It takes the place of `path` only once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise TabrlError(f"cannot write {path}: it is not a plain file; give a file name")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        held = isinstance(error, PermissionError) and os.path.exists(temporary)  # Windows will not replace an open file
        remedy = "; close any program that has it open" * held
        raise TabrlError(f"cannot write {path}: {error.strerror or error}{remedy}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def read_text(path: FilePath) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TabrlError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise TabrlError(f"{path} is not UTF-8 text; save it again with the UTF-8 encoding") from error


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table in which text that a spreadsheet would run as a formula stays text."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if cell[0] == "-" and cell[1:].isdecimal() else "'" + cell
    return cell
