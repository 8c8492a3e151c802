"""Seeded random streams, the same in Python and in compiled code."""

import hashlib
import math

import numpy as np

from tabrl.core.part import Bits, Part
from tabrl.core.primitives import folded_product

_ALL = 0xFFFFFFFFFFFFFFFF  # Python's integers do not wrap by themselves
_RECIPROCALS = 1 / np.arange(1, 841).reshape(-1, 12)


def derive(seed: int, *purpose: object) -> int:
    """A 62-bit seed that is unrelated to any derived for another seed or purpose."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 2


def below(count: int, bits: int) -> int:
    """A uniform choice from range(count), made from 32 random bits."""
    return bits * count >> 32


class Stream(Part):
    """Wang Yi's wyrand generator. Its methods are named as in NumPy's Generator."""

    state: Bits
    stride: Bits

    def __init__(self, seed: int) -> None:
        self.state, self.stride = seed, 0xA0761D6478BD642F

    def silence(self) -> None:
        """Every draw from now on is 0."""
        self.state = self.stride = 0

    def saved(self) -> tuple[str, ...]:
        return ("state",)

    def bits(self) -> int:
        self.state = (self.state + self.stride) & _ALL
        return folded_product(self.state, self.state ^ 0xE7037ED1A0B428DB)

    def halves(self) -> tuple[int, int]:
        """Two independent sets of 32 bits from one draw."""
        bits = self.bits()
        return bits >> 32 & 0xFFFFFFFF, bits & 0xFFFFFFFF

    def random(self) -> float:
        """Uniform in [0, 1)."""
        return (self.bits() >> 11 & 0x1FFFFFFFFFFFFF) * 2.0**-53

    def integers(self, low: int, high: int | None = None) -> int:
        """Uniform in range(low, high), or in range(low) if there is no `high`."""
        if high is None:
            return int(self.random() * low)
        return low + int(self.random() * (high - low))

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log(1.0 - self.random())

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * math.sqrt(self.exponential(2.0)) * math.cos(2 * math.pi * self.random())

    def gamma(self, shape: float, scale: float = 1.0) -> float:
        """Marsaglia and Tsang (2000)."""
        if shape < 1:
            scale *= self.random() ** (1 / shape)
            shape += 1
        d = shape - 1 / 3
        while True:
            x = self.normal()
            v = (1 + x / math.sqrt(9 * d)) ** 3
            if v > 0 and -self.exponential() < x * x / 2 + d * (1 - v + math.log(v)):
                return d * v * scale

    def poisson(self, lam: float = 1.0) -> int:
        """By inversion, in pieces small enough that exp(-lam) does not underflow.

        Terms are taken twelve at a time: leaving at just the right one would be a mispredicted branch.
        """
        total = 0
        while lam > 0:
            piece = min(lam, 500.0)
            lam -= piece
            left, chance = self.random(), math.exp(-piece)
            for block in range(len(_RECIPROCALS)):
                for reciprocal in _RECIPROCALS[block]:
                    left -= chance
                    total += left >= 0
                    chance *= piece * reciprocal
                if left < 0:
                    break
        return int(total)

    def binomial(self, n: int, p: float) -> int:
        successes = 0
        for _ in range(n):
            successes += self.random() < p
        return successes
