"""A random stream that branches: `step` is run once for each path through its draws."""

import math
from typing import Any

from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream, draw, span
from tabrl.problems.deriving.refusals import NoModelError

NEGLIGIBLE = 1e-12  # a path that is less likely than this is not followed through another draw
SLIVER = 1e-15  # all that is left of [0, 1) once probabilities that sum to 1 are rounded
MOST_BRANCHES = 1_000_000  # of one draw


class Draws(Stream):
    """The branches of each kind of draw. A subclass keeps the trail: the branch that was taken at each draw so far.

    A draw beyond the trail is `fresh`, and offers its branches. A continuous draw branches only when it is compared:
    `lows` and `highs` hold the part of [0, 1) in which its quantile is so far known to lie.
    """

    chance: float  # of the path so far. It is 0 while draws are being sampled, not listed
    lows: Any
    highs: Any

    def fresh(self) -> bool:
        raise NotImplementedError

    def offer(self, value: int, chance: float) -> None:
        raise NotImplementedError

    def take(self) -> int:
        """The value of this draw on the present path."""
        raise NotImplementedError

    def unit(self) -> float:
        """A true random number in [0, 1)."""
        return (self.bits() >> 11 & 0x1FFFFFFFFFFFFF) * 2.0**-53

    def is_below(self, index: int, quantile: float) -> bool:
        """Whether a continuous draw falls below this quantile."""
        low, high = self.lows[index], self.highs[index]
        if not low + SLIVER < quantile < high - SLIVER:
            return bool(quantile > low + SLIVER)
        if self.fresh():
            self.offer(1, (quantile - low) / (high - low))
            self.offer(0, (high - quantile) / (high - low))
        if self.take():
            self.highs[index] = quantile
            return True
        self.lows[index] = quantile
        return False

    @draw
    def integers(self, low: int, high: int | None = None) -> int:
        first, count = span(low, high)
        if self.chance == 0:
            return first + int(self.unit() * count)
        if self.fresh():
            for value in range(count):
                self.offer(value, 1 / count)
        return first + self.take()

    def pick(self, chances: Any) -> int:
        if self.fresh():
            total = 0.0
            for chance in chances:
                total += chance
            for index in range(len(chances)):
                if chances[index] > 0:
                    self.offer(index, chances[index] / total)
        return self.take()

    @draw
    def poisson(self, lam: float = 1.0) -> int:
        if not 0 <= lam < 9e18:
            raise TabrlError("rng.poisson needs 0 <= lam < 9e18")
        if lam == 0:
            return 0
        if self.fresh():
            mode = int(lam)
            self.offer_counts(mode, mode * math.log(lam) - lam - math.lgamma(mode + 1.0), 0.0, 1.0 * lam)
        return self.take()

    @draw
    def binomial(self, n: int, p: float) -> int:
        if not (n >= 0 and 0 <= p <= 1):
            raise TabrlError("rng.binomial needs n >= 0 and 0 <= p <= 1")
        trials = int(n)
        if trials == 0 or p == 0 or p == 1:
            return trials * int(p)
        if self.fresh():
            mode, odds = min(int((trials + 1) * p), trials), p / (1 - p)
            ways = math.lgamma(trials + 1.0) - math.lgamma(mode + 1.0) - math.lgamma(trials - mode + 1.0)
            self.offer_counts(mode, ways + mode * math.log(odds) + trials * math.log1p(-p), -odds, (trials + 1) * odds)
        return self.take()

    @draw
    def negative_binomial(self, n: float, p: float) -> int:
        if not (n > 0 and 0 < p <= 1):
            raise TabrlError("rng.negative_binomial and rng.geometric need n > 0 and 0 < p <= 1")
        if p == 1:
            return 0
        if self.fresh():
            mode = max(int((n - 1) * (1 - p) / p), 0)
            ways = math.lgamma(1.0 * mode + n) - math.lgamma(mode + 1.0) - math.lgamma(1.0 * n)
            self.offer_counts(mode, ways + n * math.log(p) + mode * math.log1p(-p), 1.0 - p, (n - 1) * (1.0 - p))
        return self.take()

    @draw
    def geometric(self, p: float) -> int:
        return 1 + self.negative_binomial(1.0, p)

    def offer_counts(self, mode: int, log_peak: float, a: float, b: float) -> None:
        """A count with P(k) = (a + b / k) P(k − 1) (Panjer, 1981), out from its mode until the path is negligible."""
        peak = math.exp(log_peak)
        least = min(NEGLIGIBLE / self.chance if self.chance else 1e-9, peak)
        count, chance = mode, peak
        while chance >= least:
            self.offer(count, chance)
            count += 1
            chance *= a + b / count if a * count + b > 1e-12 * abs(b) else 0.0  # a binomial ends at n
        count, chance = mode, peak
        while count > 0:
            chance /= a + b / count
            count -= 1
            if chance < least:
                break
            self.offer(count, chance)


def floor_of(value: Any, low: float, high: float) -> int:
    """The floor of a continuous draw that lies within these bounds, found by comparisons."""
    if not high - low < MOST_BRANCHES:
        raise NoModelError("a draw has over a million outcomes")
    first, last = math.floor(low), math.floor(high)
    while first < last:
        middle = (first + last + 1) // 2
        if value < middle:
            last = middle - 1
        else:
            first = middle
    return first
