"""The value of a continuous draw in Python: unknown, and pinned down only as far as the world's comparisons ask."""

import math
import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tabrl.problems.deriving.draws import Draws, floor_of
from tabrl.problems.deriving.refusals import NoModelError, quoted
from tabrl.problems.deriving.source import is_reward


class Law(NamedTuple):
    """A standard distribution, with bounds outside which it is negligible."""

    cdf: Callable[[float], float]
    low: float
    high: float
    mean: float


UNIFORM = Law(float, 0.0, 1.0, 0.5)
NORMAL = Law(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)), -8.0, 8.0, 0.0)
EXPONENTIAL = Law(lambda x: -math.expm1(-max(x, 0.0)), 0.0, 35.0, 1.0)


class Source(NamedTuple):
    """One draw."""

    draws: Draws
    number: int
    law: Law
    file: str
    line: int

    def mean(self) -> float | None:
        """Given all that the path has found out about it, if that is simple."""
        low, high = self.draws.lows[self.number], self.draws.highs[self.number]
        return (low + high) / 2 if self.law is UNIFORM else self.law.mean if (low, high) == (0, 1) else None


class Continuous:
    """offset + Σ scale × draw. It can be shifted, scaled, compared with a number and rounded, and has a mean."""

    __slots__ = "offset", "terms"

    def __init__(self, terms: tuple[tuple[float, Source], ...], offset: float = 0.0) -> None:
        self.terms, self.offset = terms, offset

    def refusal(self) -> NoModelError:
        *_, file, line = self.terms[0][1]
        return NoModelError(f"the draw at {quoted(file, line)} is continuous")

    def refuse(self, *_: Any) -> NoReturn:
        raise self.refusal()

    __index__ = __pow__ = __rpow__ = __rtruediv__ = __mod__ = __hash__ = refuse

    def __float__(self) -> float:
        return self.expectation() if is_reward(sys._getframe(1)) else self.refuse()

    def expectation(self) -> float:
        total = self.offset
        for scale, source in self.terms:
            mean = source.mean()
            total += scale * (self.refuse() if mean is None else mean)
        return total

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Continuous):
            return Continuous(self.terms + other.terms, self.offset + other.offset)
        return Continuous(self.terms, self.offset + float(other)) if _is_number(other) else NotImplemented

    def __mul__(self, other: Any) -> Any:
        if not _is_number(other):
            return self.refuse() if isinstance(other, Continuous) else NotImplemented
        factor = float(other)
        terms = tuple((scale * factor, source) for scale, source in self.terms)
        return Continuous(terms, self.offset * factor) if factor else 0.0

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / other)

    def __floordiv__(self, other: Any) -> float:
        return float(math.floor(self / other))

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __lt__(self, other: Any) -> Any:
        if other is self:  # as NumPy's searchsorted asks
            return False
        if isinstance(other, Continuous) or len(self.terms) > 1:
            self.refuse()
        if not _is_number(other):
            return NotImplemented
        scale, source = self.terms[0]
        return source.draws.is_below(source.number, source.law.cdf((other - self.offset) / scale)) == (scale > 0)

    def __gt__(self, other: Any) -> Any:
        below = self.__lt__(other)
        return below if below is NotImplemented or other is self else not below

    __le__, __ge__ = __lt__, __gt__  # a tie has no chance

    def __floor__(self) -> int:
        scale, source = self.terms[0]
        low, high = sorted(self.offset + scale * bound for bound in (source.law.low, source.law.high))
        return floor_of(self, low, high)

    def __ceil__(self) -> int:
        return math.floor(self) + 1

    def __int__(self) -> int:
        return math.ceil(self) if self < 0 else math.floor(self)

    __trunc__ = __int__

    def __round__(self, digits: int | None = None) -> Any:
        return math.floor(self + 0.5) if digits is None else round(self * 10.0**digits) / 10.0**digits

    def __format__(self, _: str) -> str:
        return "?"  # for a log


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.bool_ | numbers.Real)
