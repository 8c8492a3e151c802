"""Seeded random streams, the same in Python and in compiled code."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.part import Bits, Part
from tabrl.core.primitives import (
    UnevenBatchError,
    batch_item,
    batch_size,
    folded_product,
    option,
    option_count,
    swap,
    vector,
)

Method = TypeVar("Method", bound=Callable[..., Any])

FEW = 100
_ALL = 0xFFFFFFFFFFFFFFFF  # Python's integers do not wrap by themselves
_RECIPROCALS = 1 / np.arange(1, 841).reshape(-1, 12)
_SEQUENCES = frozenset([np.ndarray, list, tuple])


def derive(seed: int, *purpose: object) -> int:
    """A 62-bit seed that is unrelated to any derived for another seed or purpose."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 2


def below(count: int, bits: int) -> int:
    """A uniform choice from range(count), made from 32 random bits."""
    return bits * count >> 32


def span(low: int, high: int | None) -> tuple[int, int]:
    """The first of the numbers that `integers` draws from, and how many they are."""
    if high is None:
        first, count = 0, int(low)
    else:
        first, count = int(low), int(high) - int(low)
    if count <= 0:
        raise TabrlError("rng.integers needs low < high")
    return first, count


def draw(method: Method) -> Method:
    """A draw of one number. `batch` takes any other form of the call, such as one with `size`."""
    code = method.__code__
    names = frozenset(code.co_varnames[1 : code.co_argcount])
    single = method.__name__ == "choice"  # its arguments are sequences, and its second in NumPy is `size`
    most, batches = (1, frozenset()) if single else (len(names), _SEQUENCES)

    @functools.wraps(method)
    def wrapper(self: "Stream", *given: Any, **named: Any) -> Any:
        plain = len(given) <= most and batches.isdisjoint(map(type, given))
        if plain and (not named or (names.issuperset(named) and batches.isdisjoint(map(type, named.values())))):
            return method(self, *given, **named)
        return self.batch(wrapper, given, named)

    vars(wrapper).update(compiles_as=method, several=None if single else functools.partial(_several, method))
    return cast(Method, wrapper)


@functools.cache
def _several(method: Any) -> Any:
    """The draw for each of a few arguments, or `size` times. It is spelt out, as Numba takes no *arguments."""
    names = method.__code__.co_varnames[1 : method.__code__.co_argcount]
    items = ", ".join(f"item({name}, at)" for name in names)
    count = functools.reduce(lambda size, name: f"length({size}, {name})", names, "size")
    draws = f"[self.{method.__name__}({items}) for at in range(few({count}))]"
    scope = {"__name__": __name__, "np": np, "item": batch_item, "length": batch_size, "few": _few}
    several = eval(f"lambda {', '.join(['self', *names])}, size: np.array({draws})", scope)
    several.__defaults__ = *(method.__defaults__ or ()), None
    return several


def _few(count: Any) -> int:
    if not 0 < count <= FEW:
        raise UnevenBatchError("compiled code draws from 1 to 100 numbers at once")
    return count


class Stream(Part):
    """Wang Yi's wyrand generator, with the methods of NumPy's Generator. Those written here compile."""

    state: Bits
    stride: Bits

    def __init__(self, seed: int) -> None:
        self.state, self.stride = seed, 0xA0761D6478BD642F

    def saved(self) -> tuple[str, ...]:
        return ("state",)

    def bits(self) -> int:
        self.state = (self.state + self.stride) & _ALL
        return folded_product(self.state, self.state ^ 0xE7037ED1A0B428DB)

    def halves(self) -> tuple[int, int]:
        """Two independent sets of 32 bits from one draw."""
        bits = self.bits()
        return bits >> 32 & 0xFFFFFFFF, bits & 0xFFFFFFFF

    def numpy(self) -> np.random.Generator:
        """A generator seeded from this stream. Every draw that does not compile comes from one."""
        return np.random.default_rng(self.bits())

    def batch(self, single: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """A few numbers in a row are drawn one by one, as compiled code draws them. NumPy draws any other batch."""
        if single.several and all(np.ndim(value) <= 1 for value in (*given, *named.values())):
            with contextlib.suppress(UnevenBatchError, TypeError):  # either comes before the first draw
                return single.several()(self, *given, **named)
        return getattr(self.numpy(), single.__name__)(*given, **named)

    @draw
    def random(self) -> float:
        """Uniform in [0, 1)."""
        return (self.bits() >> 11 & 0x1FFFFFFFFFFFFF) * 2.0**-53

    @draw
    def integers(self, low: int, high: int | None = None) -> int:
        """Uniform in range(low, high), or in range(low) if there is no `high`."""
        first, count = span(low, high)
        return first + int(self.random() * count)

    @draw
    def choice(self, a: Any, p: Any = None) -> Any:
        """An item of `a`, or of range(a) if it is a number: any alike, or with the probabilities `p`."""
        count = option_count(a)
        if count <= 0:
            raise TabrlError("rng.choice needs something to choose from")
        if p is None:
            return option(a, self.integers(count))
        chances, total = vector(p), 0.0
        for chance in chances:
            total += chance if chance >= 0 else math.nan
        if len(chances) != count or not abs(total - 1) < 3e-7:
            raise TabrlError("rng.choice needs a probability for each item, none negative, that sum to 1")
        return option(a, self.pick(chances))

    def pick(self, chances: Any) -> int:
        """An index, with these probabilities."""
        left, chosen = self.random(), 0
        for index in range(len(chances)):
            if chances[index] > 0 and left >= 0:
                left, chosen = left - chances[index], index
        return chosen

    @draw
    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        if not 0 <= high - low < math.inf:
            raise TabrlError("rng.uniform needs finite bounds, with low <= high")
        return low + (high - low) * self.random()

    @draw
    def exponential(self, scale: float = 1.0) -> float:
        if scale < 0:
            raise TabrlError("rng.exponential needs scale >= 0")
        return -scale * math.log(1.0 - self.random())

    @draw
    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        if scale < 0:
            raise TabrlError("rng.normal and rng.lognormal need a standard deviation >= 0")
        return loc + scale * math.sqrt(self.exponential(2.0)) * math.cos(2 * math.pi * self.random())

    @draw
    def standard_normal(self) -> float:
        return self.normal()

    @draw
    def lognormal(self, mean: float = 0.0, sigma: float = 1.0) -> float:
        return math.exp(self.normal(mean, sigma))

    @draw
    def weibull(self, a: float) -> float:
        if a < 0:
            raise TabrlError("rng.weibull needs a >= 0")
        return math.pow(self.exponential(), 1 / a) if a else 0.0

    @draw
    def triangular(self, left: float, mode: float, right: float) -> float:
        if not left <= mode <= right or left == right:
            raise TabrlError("rng.triangular needs left <= mode <= right, and left < right")
        area = self.random() * (right - left)
        if area < mode - left:
            return left + math.sqrt(area * (mode - left))
        return right - math.sqrt((right - left - area) * (right - mode))

    @draw
    def gamma(self, shape: float, scale: float = 1.0) -> float:
        """Marsaglia and Tsang (2000)."""
        if not 0 <= shape < math.inf or scale < 0:
            raise TabrlError("rng.gamma needs a finite shape >= 0, and scale >= 0")
        if shape < 1:
            scale *= self.random() ** (1 / shape) if shape else 0.0
            shape += 1
        d = shape - 1 / 3
        while True:
            x = self.normal()
            v = (1 + x / math.sqrt(9 * d)) ** 3
            if v > 0 and -self.exponential() < x * x / 2 + d * (1 - v + math.log(v)):
                return d * v * scale

    @draw
    def beta(self, a: float, b: float) -> float:
        if not (a > 0 and b > 0):
            raise TabrlError("rng.beta needs a > 0 and b > 0")
        x, y = self.gamma(a), self.gamma(b)
        return x / (x + y) if x + y else 1.0 * (self.random() * (a + b) < a)  # tiny shapes underflow

    @draw
    def geometric(self, p: float) -> int:
        """The number of trials up to and including the first success."""
        if not 0 < p <= 1:
            raise TabrlError("rng.geometric needs 0 < p <= 1")
        return 1 + int(min(self.exponential() / -math.log1p(-p), 9e18)) if p < 1 else 1

    @draw
    def negative_binomial(self, n: float, p: float) -> int:
        """The number of failures before the nth success."""
        if not (n > 0 and 0 < p <= 1):
            raise TabrlError("rng.negative_binomial needs n > 0 and 0 < p <= 1")
        return self.poisson(self.gamma(n, (1 - p) / p))

    @draw
    def poisson(self, lam: float = 1.0) -> int:
        """By inversion, twelve terms at a time: leaving at just the right one would be a mispredicted branch."""
        if not 0 < lam <= 500:
            return self._large_poisson(1.0 * lam)
        total, left, chance = 0, self.random(), math.exp(-lam)
        for block in range(len(_RECIPROCALS)):
            for reciprocal in _RECIPROCALS[block]:
                left -= chance
                total += left >= 0
                chance *= lam * reciprocal
            if left < 0:
                break
        return int(total)

    def _large_poisson(self, lam: float) -> int:
        """Hörmann's transformed rejection (1993)."""
        if not 0 <= lam < 9e18:
            raise TabrlError("rng.poisson needs 0 <= lam < 9e18")
        b = 0.931 + 2.53 * math.sqrt(lam)
        a = 0.02483 * b - 0.059
        while lam > 0:
            u, v = self.random() - 0.5, 1.0 - self.random()
            edge = 0.5 - abs(u) + 1e-300
            k = ((2 * a / edge + b) * u + lam + 0.43) // 1
            if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
                return int(k)
            hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge / edge + b)
            if 0 <= k < 9.2e18 and hat < math.exp(k * math.log(lam) - lam - math.lgamma(k + 1)):
                return int(k)
        return 0

    @draw
    def binomial(self, n: int, p: float) -> int:
        if not (n >= 0 and 0 <= p <= 1):
            raise TabrlError("rng.binomial needs n >= 0 and 0 <= p <= 1")
        trials, successes = int(n), 0
        if trials > 1000:
            fewer = self._large_binomial(trials, 1.0 * min(p, 1 - p))
            return fewer if p <= 0.5 else trials - fewer
        for _ in range(trials):
            successes += self.random() < p
        return int(successes)

    def _large_binomial(self, n: int, p: float) -> int:
        """For p <= 1/2: by inversion where few succeed, and otherwise by Hörmann's transformed rejection (1993)."""
        odds = p / (1 - p)
        if n * p < 10:
            count, left, chance = 0, self.random(), math.exp(n * math.log1p(-p))
            while left >= chance > 0:
                count, left, chance = count + 1, left - chance, chance * odds * (n - count) / (count + 1)
            return count
        spread, mode = math.sqrt(n * p * (1 - p)), (n + 1) * p // 1
        b = 1.15 + 2.53 * spread
        a = 0.0248 * b + 0.01 * p - 0.0873
        while True:
            u, v = self.random() - 0.5, 1.0 - self.random()
            edge = 0.5 - abs(u) + 1e-300
            k = ((2 * a / edge + b) * u + n * p + 0.5) // 1
            if edge >= 0.07 and v <= 0.92 - 4.2 / b:
                return int(k)
            if 0 <= k <= n:
                ways = math.lgamma(mode + 1) + math.lgamma(n - mode + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
                hat = v * (2.83 + 5.1 / b) * spread / (a / edge / edge + b)
                if hat < math.exp(ways + (k - mode) * math.log(odds)):
                    return int(k)

    def shuffle(self, x: Any) -> None:
        """Fisher and Yates, in place."""
        for last in range(len(x) - 1, 0, -1):
            swap(x, last, self.integers(last + 1))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or not hasattr(np.random.Generator, name):
                raise AttributeError(f"the random generator has no {name!r}")
            return lambda *given, **named: getattr(self.numpy(), name)(*given, **named)


def reseed(generator: Any, seed: int) -> None:
    """Seed a generator of Python's or NumPy's, in place."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed % 2**32 if isinstance(generator, np.random.RandomState) else seed)


class OwnGenerator:
    """Another library's generator in the place of a Stream. It is used as it is, and setting `state` seeds it."""

    def __init__(self, generator: Any) -> None:
        self.generator, self._seed = generator, 0

    @property
    def state(self) -> int:
        return self._seed

    @state.setter
    def state(self, seed: int) -> None:
        self._seed = seed
        reseed(self.generator, seed)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "generator":
            raise AttributeError(name)
        return getattr(self.generator, name)
