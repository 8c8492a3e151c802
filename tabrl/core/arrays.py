"""Array types, and two helpers for the stores that parts keep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

AnyArray = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def extended(array: AnyArray, length: int, fill: float = 0) -> AnyArray:
    """`array` with rows of `fill` added to reach `length`."""
    if length <= len(array):
        return array
    longer = np.zeros((length, *array.shape[1:]), array.dtype)  # pages that are never written cost no memory
    longer[: len(array)] = array
    if fill:
        longer[len(array) :] = fill
    return longer


def capacity_for(used: int, capacity: int) -> int:
    """The size for a store that may gain an entry a step: at least half is free, so compiled code can run on."""
    return capacity if 2 * used <= capacity and capacity else max(4 * used, 16_384)


def indexes(values: Any, size: int) -> bool:
    """Whether every one of `values` is in range(size)."""
    values = np.asarray(values)
    return bool(((values >= 0) & (values < size)).all())
