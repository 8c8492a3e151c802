"""The changing state of a part as plain numbers and arrays, and back again."""

import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tabrl.core.part import Part, block_of, walk

Snapshot = dict[str, Any]


class MisfitError(Exception):
    """A snapshot does not fit the part. The message names the attribute."""


def snapshot(part: Part) -> Snapshot:
    """Arrays are not copied."""
    return {path + name: getattr(inner, name) for path, inner in walk(part) for name in inner.saved()}


def rewinder(part: Part) -> Callable[[], None]:
    """A function that puts a part back as it is now. That is several times quicker than making a new one."""
    states = [(vars(inner), block_of(inner)) for _, inner in walk(part)]
    kept = [(state, dict(state), memoryview(block.memory).cast("B"), bytes(block.memory)) for state, block in states]
    arrays = [value for state, _ in states for value in state.values() if isinstance(value, np.ndarray)]
    contents = [(array, array.copy()) for array in arrays if array.flags.writeable]

    def rewind() -> None:
        for state, attributes, memory, content in kept:
            state.update(attributes)  # a store that has grown goes back to the array that the block points to
            memory[:] = content
        for array, values in contents:
            array[...] = values

    return rewind


def restore(part: Part, saved: Mapping[str, Any], may_grow: bool) -> None:
    """`saved` may come from a file, so nothing in it is trusted. Only if `may_grow` can an array's length differ."""
    block_of(part)  # from here on, a number of the wrong type is refused when it is set
    for path, inner in walk(part):
        for name in inner.saved():
            old, new = getattr(inner, name), saved.get(path + name)
            if isinstance(old, np.ndarray) != isinstance(new, np.ndarray) or new is None:
                raise MisfitError(path + name)
            if isinstance(new, np.ndarray):
                if (new.dtype, new.ndim, new.shape[may_grow:]) != (old.dtype, old.ndim, old.shape[may_grow:]):
                    raise MisfitError(path + name)
                new = np.array(new, order="C")
            try:
                setattr(inner, name, tuple(new) if isinstance(new, list) else new)
            except (struct.error, OverflowError):
                raise MisfitError(path + name) from None
    for path, inner in walk(part):
        if not inner.sound():
            raise MisfitError(path + type(inner).__name__)
