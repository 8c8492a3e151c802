"""Writing results where earlier ones lie, without destroying those."""

import contextlib
import filecmp
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from tabrl.core.errors import TabrlError

EARLIER = "earlier"


def move_aside(*paths: Path) -> Path | None:
    """Move those of these files that exist into a new dated folder beside them, and return it."""
    present = [path for path in paths if path.is_file()]
    if not present:
        return None
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(present[0].stat().st_mtime))
    names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    folder = next(folder for name in names if not (folder := present[0].parent / EARLIER / name).exists())
    try:
        folder.mkdir(parents=True)
        for path in present:
            path.rename(folder / path.name)
    except OSError as error:
        raise TabrlError(f"cannot keep the earlier results in {folder}: {error.strerror}") from error
    return folder


@contextlib.contextmanager
def set_aside(path: Path, overwrite: bool = False) -> Iterator[None]:
    """While a file is written anew. The earlier one stays aside only if the new one was written, and differs."""
    folder = None if overwrite else move_aside(path)
    try:
        yield
    finally:
        if folder and (not path.exists() or filecmp.cmp(path, folder / path.name, shallow=False)):
            (folder / path.name).replace(path)
            with contextlib.suppress(OSError):
                folder.rmdir()
                folder.parent.rmdir()
