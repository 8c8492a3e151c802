"""Where a world stands: the attributes that its reset and step change, as against its settings."""

import enum
import functools
import numbers
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.state import Snapshot
from tabrl.problems.deriving import changing_attributes
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World

PLAIN = numbers.Number | np.generic | np.ndarray | tuple | list | enum.Enum  # all that compiled code can change


def place_of(world: World) -> Snapshot:
    return {name: _plain(getattr(*_holder(world, name))) for name in _names(world)}


def put_back(world: World, place: Snapshot) -> None:
    """`place` may come from a file, so nothing in it is trusted."""
    for name in _names(world):
        if name in place:
            holder, attribute = _holder(world, name)
            try:
                if isinstance(old := getattr(holder, attribute), np.ndarray):
                    old[...] = np.reshape(place[name], old.shape).astype(old.dtype, casting="same_kind")
                else:
                    setattr(holder, attribute, _like(old, place[name]))
            except Exception:
                raise _misfit(name) from None
    if not getattr(world, "consistent", lambda: True)():
        raise _misfit("state")


def _misfit(name: str) -> TabrlError:
    return TabrlError(f"cannot resume: the problem's {name} is not as it was when the run was saved")


def _names(world: World) -> list[str]:
    changing = ["state"] if isinstance(world, TableWorld) else changing_attributes(world)
    return [name for name in [*changing, "rng.state"] if isinstance(getattr(*_holder(world, name), None), PLAIN)]


def _holder(world: World, name: str) -> tuple[Any, str]:
    *path, attribute = name.split(".")
    return functools.reduce(getattr, path, world), attribute


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [*map(_plain, value)]
    return value.value if isinstance(value, enum.Enum) else value.copy() if isinstance(value, np.ndarray) else value


def _like(old: Any, new: Any) -> Any:
    if isinstance(old, tuple | list):
        items = [_like(*pair) for pair in zip(old, new, strict=True)]
        return old._make(items) if hasattr(old, "_make") else type(old)(items)
    if isinstance(old, enum.Enum):
        return type(old)(new)
    if not isinstance(new, numbers.Number | np.bool_ | type(old)):
        raise TypeError
    return new
