"""Where a world stands: what its reset and step have changed, as against its settings."""

import enum
import functools
import numbers
from collections import deque
from types import NoneType
from typing import Any

import numpy as np

from tabrl.core.copying import same
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import walk
from tabrl.core.state import Snapshot
from tabrl.problems.deriving import changing_attributes
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World

RNG = "rng.state"
WITH_SETTINGS = "with settings"  # marks a place that also holds the settings, as those of format 1 do
# All that compiled code can change.
PLAIN = numbers.Number, np.generic, np.ndarray, tuple, list, deque, str, enum.Enum, NoneType


def place_of(world: World, pristine: World) -> Snapshot:
    """Whatever differs from the world that it began as a copy of. A setting never does, so it is never saved."""
    values = {path + name: value for path, part in walk(world) for name, value in part.__getstate__().items()}
    moved = {
        name: value
        for name, value in values.items()
        if isinstance(value, PLAIN) and value is not (old := _at(pristine, name)) and not same(value, old)
    }
    return {name: _plain(value) for name, value in moved.items()} | {RNG: world.rng.state}


def put_back(world: World, place: Snapshot) -> None:
    """Into a pristine world. `place` may come from a file, so nothing in it is trusted."""
    names = [name for name in place if isinstance(_at(world, name), PLAIN) and "__" not in name]
    if isinstance(world, TableWorld):  # its code checks no bounds
        names = [name for name in names if name in ("state", RNG)]
    elif place.get(WITH_SETTINGS) and not is_ours(type(world)):
        names = [name for name in [*changing_attributes(world), RNG] if name in names]
    for name in names:
        path, _, attribute = name.rpartition(".")
        try:
            if isinstance(old := _at(world, name), np.ndarray):
                old[...] = np.reshape(place[name], old.shape).astype(old.dtype, casting="same_kind")
            else:
                setattr(_at(world, path) if path else world, attribute, _like(old, place[name]))
        except Exception:
            raise _misfit(name) from None
    if not getattr(world, "consistent", lambda: True)():
        raise _misfit("state")


def _misfit(name: str) -> TabrlError:
    return TabrlError(f"cannot resume: the problem's {name} is not as it was when the run was saved")


def _at(world: Any, name: str) -> Any:
    return functools.reduce(lambda holder, attribute: getattr(holder, attribute, ...), name.split("."), world)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list | deque):
        return [*map(_plain, value)]
    return value.value if isinstance(value, enum.Enum) else value.copy() if isinstance(value, np.ndarray) else value


def _like(old: Any, new: Any) -> Any:
    if isinstance(old, list | deque):  # its length may have changed
        items = [_like(old[0] if old else None, item) for item in new]
        return items if isinstance(old, list) else deque(items, old.maxlen)
    if old is None or new is None:
        return tuple(new) if isinstance(new, list) else new
    if isinstance(old, tuple):
        items = [_like(*pair) for pair in zip(old, new, strict=True)]
        return old._make(items) if hasattr(old, "_make") else tuple(items)
    if isinstance(old, enum.Enum):
        return type(old)(new)
    if not isinstance(new, numbers.Number | np.bool_ | type(old)):
        raise TypeError
    return new
