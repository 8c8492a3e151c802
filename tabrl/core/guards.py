"""Checks and array operations that `guarding` compiles into a user's function."""

import operator
from typing import Any

import numpy as np


def fill(new: Any, old: Any) -> None:
    if new.shape != old.shape:
        raise ValueError("the array is of another shape")
    values = new.copy()  # it may overlap the old one
    for index in np.ndindex(old.shape):
        old[index] = values[index]


def require_same(new: Any, old: Any) -> None:
    if new.ctypes.data != old.ctypes.data or new.shape != old.shape or new.strides != old.strides:
        raise ValueError("an attribute becomes a view of other memory")


def require_index(array: Any, axis: int, index: int) -> None:
    if not -array.shape[axis] <= index < array.shape[axis]:
        raise IndexError("index is out of bounds")


def require_indices(array: Any, axis: int, indices: Any) -> None:
    for index in indices:
        if not -array.shape[axis] <= index < array.shape[axis]:
            raise IndexError("index is out of bounds")


def require_mask(array: Any, axis: int, mask: Any) -> None:
    if len(mask) != array.shape[axis]:
        raise IndexError("the mask does not match the array")


def require_small_sum(items: Any) -> None:
    total = 0.0
    for item in items:
        total += abs(1.0 * item)
    if total >= 9e18:
        raise OverflowError("a whole number needs more than 64 bits")


def require_no_near_tie(number: float, digits: int) -> None:
    """Python rounds a float's exact value, and Numba its product with a power of ten, which may have become a tie."""
    if number * 10.0**digits % 1 == 0.5 and number * 1024 % 1 != 0:
        raise ValueError("round() is too near a tie")


def _updater(operation: Any) -> Any:
    """`a += b` as NumPy does it, as if `b` were copied first. Numba checks neither their overlap nor their shapes."""

    def update(a: Any, b: Any) -> Any:
        values = operation(a, b)
        if values.shape != a.shape:
            raise ValueError("the arrays' shapes do not match")
        for index in np.ndindex(a.shape):
            a[index] = values[index]
        return a

    return update


_IN_PLACE = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and_", "or_", "xor", "matmul"
UPDATES = {getattr(operator, name): _updater(getattr(operator, name)) for name in _IN_PLACE}
