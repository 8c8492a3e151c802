"""Operations that Numba cannot derive from their Python form. `intrinsics` holds their compiled forms."""

from typing import Any

import numpy as np


def vector(value: Any) -> Any:
    """A number, tuple or array as a flat sequence that a loop can index."""
    return np.ravel(value)


def rarely(condition: Any) -> bool:
    """Marks a branch as seldom taken, so that the compiler spends its registers on the other one."""
    return bool(condition)


def prefetch(array: Any, row: int) -> None:
    """A hint that this row will soon be read. It need not exist."""


def folded_product(a: int, b: int) -> int:
    """The two 64-bit halves of a × b, combined by exclusive or."""
    high, low = divmod(a * b, 2**64)
    return high ^ low
