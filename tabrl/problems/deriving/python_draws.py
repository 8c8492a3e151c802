"""The branching stream for a world that is stepped from Python."""

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream, draw
from tabrl.problems.deriving.continuous import EXPONENTIAL, NORMAL, UNIFORM, Continuous, Law, Source
from tabrl.problems.deriving.draws import MOST_BRANCHES, NEGLIGIBLE, Draws
from tabrl.problems.deriving.refusals import NoModelError, caller, quoted

Trail = tuple[int, ...]


class Halt(BaseException):
    """Ends a path before `step` has. It is no Exception, so that the world's own handlers let it through."""


class PythonDraws(Draws):
    """Follows a trail, and then takes the likeliest branch of each draw, adding the others to `untried`."""

    def __init__(self) -> None:
        super().__init__(0)
        self.untried: list[tuple[Trail, float]] = []
        self.place: Callable[[], Hashable] | None = None  # halts a path by naming a place where others join it
        self.batch_depth = 0  # the draws made before the latest call that makes several
        self.last: Continuous | None = None
        self.sample(0)

    def sample(self, seed: int) -> None:
        """Draw as any stream does, and count the draws, until the next call of `follow`."""
        self.follow((), 0.0)
        self.state, self.sampled = seed, 0

    def follow(self, trail: Trail, chance: float) -> None:
        """`chance` is that of the whole trail."""
        self.trail, self.chance, self.depth = trail, chance, 0
        self.offers: list[tuple[float, int]] = []
        self.lows, self.highs = [], []

    def fresh(self) -> bool:
        return self.depth == len(self.trail)

    def offer(self, value: int, chance: float) -> None:
        if len(self.offers) > MOST_BRANCHES:
            raise NoModelError(f"the draw at {_here()} has over a million outcomes")
        self.offers.append((chance, value))

    def take(self) -> int:
        if self.place and self.chance and (place := self.place()):
            raise Halt(place)
        if self.fresh():
            offers, self.offers = self.offers, []
            if not self.chance:
                chances, values = zip(*offers, strict=True)
                return values[Stream.pick(self, chances)]
            if self.chance < NEGLIGIBLE:
                raise Halt(None)
            offers.sort(key=lambda offer: offer[0])
            self.untried += [((*self.trail, value), self.chance * chance) for chance, value in offers]
            self.trail, self.chance = self.untried.pop()
        self.depth += 1
        return self.trail[self.depth - 1]

    def continuous(self, law: Law) -> Any:
        frame = caller()
        self.last = Continuous(((1.0, Source(self, len(self.lows), law, frame.f_code.co_filename, frame.f_lineno)),))
        self.lows.append(0.0)
        self.highs.append(1.0)
        return self.last

    @draw
    def random(self) -> float:
        return self.continuous(UNIFORM) if self.chance else self.unit()

    @draw
    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * self.continuous(NORMAL) if self.chance and scale >= 0 else super().normal(loc, scale)

    @draw
    def exponential(self, scale: float = 1.0) -> float:
        return scale * self.continuous(EXPONENTIAL) if self.chance and scale >= 0 else super().exponential(scale)

    def bits(self) -> int:
        if self.chance:
            raise NoModelError(f"the draw at {_here()} takes raw bits, which have too many outcomes")
        self.sampled += 1
        return super().bits()

    def shuffle(self, x: Any) -> None:
        self.batch_depth = self.depth
        super().shuffle(x)

    def batch(self, single: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        return getattr(self.numpy(), single.__name__)(*given, **named)

    def numpy(self) -> Any:
        self.batch_depth = self.depth
        return Batches(self) if self.chance else super().numpy()


class Batches:
    """NumPy's draws of several numbers at once, made from single ones."""

    def __init__(self, draws: PythonDraws) -> None:
        self.draws = draws

    def __getattr__(self, name: str) -> Any:
        if name not in vars(Stream):
            raise NoModelError(f"the outcomes of rng.{name}, at {_here()}, cannot be listed")
        return functools.partial(self._each, getattr(self.draws, name))

    def _each(self, single: Any, *given: Any, size: Any = None, **named: Any) -> Any:
        count = single.compiles_as.__code__.co_argcount - 1
        if len(given) > count:
            given, size = given[:count], given[count]
        arguments = [*given, *named.values()]
        shape = np.broadcast_shapes(*map(np.shape, arguments)) if size is None else size
        columns = [np.broadcast_to(argument, shape).ravel().tolist() for argument in arguments]
        rows = zip(*columns, strict=True) if columns else [()] * math.prod(np.ravel(shape).astype(int))
        values = [single(*row[: len(given)], **dict(zip(named, row[len(given) :], strict=True))) for row in rows]
        return np.reshape(values, shape)[()]

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return self._each(self.draws.integers, low, np.add(high, endpoint), size=size).astype(dtype)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        items = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        chances, chosen = np.ones(len(items)) if p is None else np.array(p, float), []
        for _ in range(1 if size is None else math.prod(np.ravel(size))):
            if not chances.any():
                raise TabrlError("rng.choice has too few items to choose from")
            chosen.append(self.draws.pick(chances))
            chances[chosen[-1]] *= replace
        return items[np.reshape(np.array(chosen, int), () if size is None else size)]

    def permutation(self, x: Any) -> Any:
        return self.choice(x, len(x) if np.ndim(x) else x, replace=False)

    def multinomial(self, n: int, pvals: Any) -> Any:
        counts: list[int] = []
        left = 1.0
        for chance in pvals[:-1]:
            counts.append(self.draws.binomial(n - sum(counts), min(chance / left, 1.0) if left > 0 else 0.0))
            left -= chance
        return np.array([*counts, n - sum(counts)])

    def hypergeometric(self, ngood: int, nbad: int, nsample: int) -> int:
        ways = [math.comb(ngood, good) * math.comb(nbad, nsample - good) for good in range(nsample + 1)]
        return self.draws.pick([count / sum(ways) for count in ways])


def _here() -> str:
    frame = caller()
    return quoted(frame.f_code.co_filename, frame.f_lineno)
