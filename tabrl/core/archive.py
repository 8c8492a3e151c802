"""Saved results: an .npz archive of arrays and one JSON header. docs/files.md describes the format."""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath, replacing
from tabrl.core.state import MisfitError

VERSION = 2
RUN, SOLUTION = "tabrl run", "tabrl solution"
FILE_NAMES = {RUN: "run.npz", SOLUTION: "solution.npz"}  # within a folder

Members = dict[str, Any]  # each an array or a JSON value


def write(path: FilePath, kind: str, members: Members) -> None:
    arrays: Members = {name: value for name, value in members.items() if isinstance(value, np.ndarray)}
    header = {"format": kind, "version": VERSION} | {name: members[name] for name in members if name not in arrays}
    try:
        text = json.dumps(header, default=lambda value: value.tolist())
    except (AttributeError, TypeError):
        raise TabrlError("cannot save this: its actions must be numbers, text or tuples of them") from None
    target = Path(path, FILE_NAMES[kind]) if os.path.isdir(path) else path
    with replacing(target) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def located(path: FilePath) -> Path:
    """The file itself, for a file or for the folder that holds one."""
    held = [Path(path, name) for name in FILE_NAMES.values()]
    return next((file for file in held if file.exists()), held[0]) if os.path.isdir(path) else Path(path)


def read(path: Path) -> Members:
    """The header's entries and the arrays together."""
    members = _opened(path)
    if members.get("format") not in (RUN, SOLUTION):
        raise TabrlError(f"{path} is not a tabrl run or solution")
    if (version := members.get("version")) not in range(1, VERSION + 1):
        raise TabrlError(f"{path} is in format {version}, from a newer tabrl (this reads {VERSION}); upgrade tabrl")
    return members


@contextlib.contextmanager
def distrusting(path: Path) -> Iterator[None]:
    """Whatever goes wrong while a file's members are put together means the same to the user."""
    try:
        yield
    except (MisfitError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, SyntaxError) as error:
        raise TabrlError(f"{path} is damaged ({type(error).__name__}: {error})") from error


def filed(folder: str, members: Mapping[str, Any]) -> Members:
    return {f"{folder}/{name}": value for name, value in members.items()}


def within(folder: str, members: Mapping[str, Any]) -> Members:
    return {name[len(folder) + 1 :]: value for name, value in members.items() if name.startswith(f"{folder}/")}


def _opened(path: Path) -> Members:
    try:
        file = path.open("rb")
    except OSError as error:
        raise TabrlError(f"cannot read {path}: {error.strerror}") from error
    with file:
        if file.read(2) != b"PK":
            return {}
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                # Ours are never compressed, so no file takes more memory than it does disk.
                if "header.npy" not in archive.namelist() or any(member.compress_type for member in members):
                    return {}
                arrays = {
                    member.filename.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(member), allow_pickle=False
                    )
                    for member in members
                }
            return dict(json.loads(arrays.pop("header").tobytes())) | arrays
        except Exception as error:  # zipfile and NumPy raise many kinds, and all mean the same here
            raise TabrlError(f"{path} is damaged or cut short ({error})") from error
