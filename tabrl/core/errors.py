"""The one error that bad input raises, and the checks that raise it."""

import difflib
import importlib
import math
import numbers
from collections.abc import Iterable
from types import ModuleType
from typing import TypeVar

Real = TypeVar("Real", int, float)


class TabrlError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the remedy.

    >>> issubclass(tabrl.TabrlError, ValueError)
    True
    """


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, if it is a finite number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(float(value)) < math.inf:
        raise TabrlError(f"{name} must be a finite number, not {value!r}")
    return _within(name, float(value), low, high)


def whole(name: str, value: object, low: float = 0, high: float = 2**62) -> int:
    """Return `value` as an int, if it is a whole number (1e6 counts) within the bounds."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise TabrlError(f"{name} must be a whole number, not {value!r}")
    return _within(name, int(value), low, high)  # type: ignore[call-overload]


def as_seed(seed: object) -> int:
    return whole("seed", seed, 0, 2**128)


def flag(name: str, value: object) -> bool:
    """Return `value` as a bool. Text is refused, since "False" would count as true."""
    if value not in (True, False):
        raise TabrlError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def unknown(kind: str, name: object, known: Iterable[str]) -> TabrlError:
    """An error for a name that is not one of `known`, with the nearest one if it looks like a slip."""
    by_lower = {choice.lower(): choice for choice in known}
    if close := difflib.get_close_matches(str(name).lower(), by_lower, n=1):
        return TabrlError(f"unknown {kind} {name!r}; did you mean {by_lower[close[0]]!r}?")
    if len(by_lower) > 20:
        return TabrlError(f"unknown {kind} {name!r}")
    return TabrlError(f"unknown {kind} {name!r}; choose from {', '.join(by_lower.values()) or 'nothing'}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TabrlError(
            f"this needs the '{extra}' extra ({error}); in tabrl's folder, run: pip install \".[{extra}]\""
        ) from None


def _within(name: str, value: Real, low: float, high: float) -> Real:
    if value < low:
        raise TabrlError(f"{name} must be at least {low:,}, not {value:,}")
    if value > high:
        raise TabrlError(f"{name} must be at most {high:,}, not {value:,}")
    return value
