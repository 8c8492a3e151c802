"""Operations that Numba cannot derive from their Python form. `intrinsics` holds their compiled forms."""

import operator
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError

STEP_RETURNS = "step must return (observation, reward, terminated), and may add truncated and info"


class UnevenBatchError(ValueError):
    """A draw of several numbers is not a short row of single ones."""


def vector(value: Any) -> Any:
    """A number, tuple or array as a flat sequence that a loop can index."""
    return np.ravel(value)


def transition(result: Any) -> tuple[Any, Any, bool, bool]:
    """What a world's `step` returned, as (observation, reward, terminated, truncated). Any `info` is dropped."""
    size = len(result) if isinstance(result, tuple | list) else 0
    if size == 3:
        return result[0], result[1], bool(result[2]), False
    if size not in (4, 5):
        raise TabrlError(f"{STEP_RETURNS}, not {result!r}")
    if not isinstance(result[3], dict):
        return result[0], result[1], bool(result[2]), bool(result[3])
    truncated = bool(result[3].get("TimeLimit.truncated"))
    return result[0], result[1], bool(result[2]) and not truncated, truncated


def first_observation(result: Any) -> Any:
    """What a world's `reset` returned, without Gymnasium's `info`, which compiled code replaces with None."""
    has_info = type(result) is tuple and len(result) == 2 and isinstance(result[1], dict | None)
    return result[0] if has_info else result


def option_count(options: Any) -> int:
    """The length of a sequence. A number stands for its range."""
    return len(options) if hasattr(options, "__len__") else operator.index(options)


def option(options: Any, index: int) -> Any:
    return options[index] if hasattr(options, "__len__") else index


def batch_size(size: int | None, argument: Any) -> int | None:
    """How many numbers to draw, given one more of the draw's arguments."""
    if not hasattr(argument, "__len__"):
        return size
    if size is not None and size != len(argument):
        raise UnevenBatchError("the draw's arguments differ in length")
    return len(argument)


def batch_item(argument: Any, index: int) -> Any:
    return argument[index] if hasattr(argument, "__len__") else argument


def swap(items: Any, i: int, j: int) -> None:
    if isinstance(items, np.ndarray):
        items[[i, j]] = items[[j, i]]  # rows are views, so they cannot be swapped as below
    else:
        items[i], items[j] = items[j], items[i]


def rarely(condition: Any) -> bool:
    """Marks a branch as seldom taken, so that the compiler spends its registers on the other one."""
    return bool(condition)


def prefetch(array: Any, row: int) -> None:
    """A hint that this row will soon be read. It need not exist."""


def folded_product(a: int, b: int) -> int:
    """The two 64-bit halves of a × b, combined by exclusive or."""
    high, low = divmod(a * b, 2**64)
    return high ^ low
