"""Choosing the state map that suits an observation space."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError, number, whole
from tabrl.states.base import StateMap
from tabrl.states.cells import Axis, Cells
from tabrl.states.direct import Direct
from tabrl.states.hashed import Hashed
from tabrl.states.named import Named
from tabrl.states.tiled import Tiled, lay_tiles

MOST_LAID_OUT = 2_000_000  # a space of several axes with more cells than this gets a table that grows
MOST_TILINGS = 256
UNBOUNDED = 1e30  # Gymnasium also writes "no bound" as ±3.4e38
ANY_WHOLE = {"size": 2**52, "low": -(2.0**51)}  # an axis with no declared range


@dataclass(frozen=True)
class Bins:
    """Cut each continuous dimension into `count` equal bins between `low` and `high`.

    Each is one value for all dimensions or a list with one for each. A bound left as None comes from the space or,
    where that has none, from random play.

    >>> run = tabrl.train("MountainCar-v0", "q-learning", states=tabrl.Bins([20, 15]), steps=1000)
    """

    count: int | Sequence[int] | None = None
    low: float | Sequence[float | None] | None = None
    high: float | Sequence[float | None] | None = None


@dataclass(frozen=True)
class Tiles:
    """Tile coding: several overlapping grids, so that what is learned in a state carries over to those near it.

    count: tiles across each dimension, in every tiling. Left out, tilings vary in width and in what they cover.
    tilings: how many there are; 32 unless given, or 4 for each dimension if that is more.
    low, high: the range that the tiles are sized for, beyond which they go on. It comes from random play unless given.

    `count`, `low` and `high` are each one value for all continuous dimensions, or a list with one for each.

    >>> import tabrl
    >>> tabrl.Tiles(8, tilings=8, low=[-1.2, -0.07], high=[0.6, 0.07]).tilings
    8
    """

    count: int | Sequence[int] | None = None
    _: KW_ONLY
    tilings: int | None = None
    low: float | Sequence[float | None] | None = None
    high: float | Sequence[float | None] | None = None


@dataclass(frozen=True)
class Growing:
    """Give a state a row only when it is met, however large the declared space.

    >>> run = tabrl.train("smartcab", states=tabrl.Growing())
    """


States = Bins | Tiles | Growing | Callable[[Any], Any] | StateMap | None
MAPS: dict[str, type[StateMap]] = {kind.__name__: kind for kind in (Direct, Cells, Hashed, Named, Tiled)}


def choose_map(space: Any, wish: States, sample: Callable[[], list[Any]] | None, names: Sequence[str] = ()) -> StateMap:
    """`sample` gives observations from random play. It is called only for tiles, or where a range is unknown."""
    if isinstance(wish, StateMap):
        return wish
    if callable(wish) and wish not in (Bins, Tiles, Growing):
        return Named(features=wish)
    if not isinstance(wish, Bins | Tiles | Growing | None):
        raise TabrlError(
            f"states must be tabrl.Bins(...), Tiles(...), Growing() or a function of the observation, not {wish!r}"
        )
    grid, play = wish if isinstance(wish, Bins | Tiles) else None, functools.cache(sample or _no_sample)
    ends: list[Any] = [grid.low, grid.high] if grid else []
    if space is None and grid:
        sized = [value for value in ends if np.ndim(value)]
        space = spaces.Box(-np.inf, np.inf, (np.size((sized or play())[0]),))
    leaves = list(_leaves(space, ()))
    if grid and not any(isinstance(leaf, spaces.Box) for _, leaf in leaves):
        kind = type(grid).__name__.lower()
        raise TabrlError(f"{kind} are for Box observations, but this problem's are {space}; leave them out")
    if not leaves or not all(isinstance(leaf, _NUMERIC) for _, leaf in leaves):
        return Named()
    if isinstance(space, spaces.Discrete) and wish is None:
        return Direct(int(space.n), int(space.start))
    flat = isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space)
    paths = [] if flat or leaves[0][1] is space else [path for path, _ in leaves]
    axes = [axis for path, leaf in leaves for axis in _axes(path, leaf, grid is not None)]
    names = names if len(names) == len(axes) else ()  # they may have been guessed from a world's source
    axes = [axis._replace(name=names[at] if names else axis.name or f"value {at}") for at, axis in enumerate(axes)]
    seen = functools.cache(functools.partial(_usual_range, play, axes, paths))
    if isinstance(wish, Tiles):
        usual = min(max(32, 4 * len(axes)), MOST_TILINGS)
        tilings = usual if wish.tilings is None else whole("tilings", wish.tilings, 1, MOST_TILINGS)
        if sample and wish.count is None and None in np.hstack(ends).tolist():
            axes = [_narrowed(axis, *bounds) for axis, bounds in zip(axes, seen().T.tolist(), strict=True)]
        return lay_tiles(_binned(axes, wish, seen), paths, tilings, uniform=wish.count is not None)
    axes = _binned(axes, grid or Bins(), seen)
    huge = math.prod(axis.size for axis in axes) > MOST_LAID_OUT
    return Hashed(axes, paths) if huge or isinstance(wish, Growing) else Cells(axes, paths)


def is_continuous(space: Any) -> bool:
    """Whether tiles suit these observations: they are all numbers, and some are declared as floats."""
    leaves = [leaf for _, leaf in _leaves(space, ())]
    numeric = all(isinstance(leaf, _NUMERIC) for leaf in leaves)
    return numeric and any(isinstance(leaf, spaces.Box) and np.issubdtype(leaf.dtype, np.floating) for leaf in leaves)


_NUMERIC = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box


def _leaves(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for key, inner in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _leaves(inner, (*path, key))
    else:
        yield path, space


def _axes(path: tuple[Any, ...], leaf: Any, bin_integers: bool) -> Iterator[Axis]:
    """A continuous dimension comes with size 0, to be settled by `_binned`."""
    if isinstance(leaf, spaces.Box):
        lows, highs = leaf.low.astype(float), leaf.high.astype(float)
    elif isinstance(leaf, spaces.MultiBinary):
        lows, highs = np.zeros(leaf.shape), np.ones(leaf.shape)
    else:
        lows, highs = leaf.start, leaf.start + (leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec) - 1
    continuous = isinstance(leaf, spaces.Box) and (bin_integers or np.issubdtype(leaf.dtype, np.floating))
    stem = ".".join(map(str, path)) if any(isinstance(key, str) for key in path) else ""
    for at, (low, high) in enumerate(zip(np.ravel(lows).tolist(), np.ravel(highs).tolist(), strict=True)):
        name = f"{stem}[{at}]" if stem and np.size(lows) > 1 else stem
        if continuous:
            yield Axis(name, 0, low, high)
        else:
            yield Axis(name, int(high - low) + 1, low) if high - low < 2**50 else Axis(name, **ANY_WHOLE)  # type: ignore


def _binned(axes: list[Axis], bins: Bins | Tiles, seen: Callable[[], Floats]) -> list[Axis]:
    open_axes = [at for at, axis in enumerate(axes) if axis.high is not None]
    counts, lows, highs = (_each(name, getattr(bins, name), len(open_axes)) for name in ("count", "low", "high"))
    usual = min(max(round(10_000 ** (1 / max(len(open_axes), 1))), 3), 30)  # about 10,000 cells in all
    axes = list(axes)
    for at, count, low, high in zip(open_axes, counts, lows, highs, strict=True):
        name, _, declared_low, declared_high = axes[at]
        bounds = [
            declared if given is None else number("a bound of the bins", given)
            for given, declared in ((low, declared_low), (high, declared_high))
        ]
        for side, bound in enumerate(bounds):
            if bound is None or abs(bound) > UNBOUNDED:
                bounds[side] = float(seen()[side, at])
        first, last = map(float, bounds)  # type: ignore[arg-type]
        if not first < last and (low, high) != (None, None):
            raise TabrlError(f"the bins of {name} need low below high, not {first:g} and {last:g}")
        size = usual if count is None else whole("the number of bins", count, 1, 10**9)
        axes[at] = Axis(name, size, first, last) if first < last else Axis(name, size, first - 1, first + 1)
    return axes


def _each(name: str, value: Any, dimensions: int) -> list[Any]:
    values = list(value) if np.ndim(value) else [value] * dimensions
    if len(values) != dimensions:
        raise TabrlError(f"the bins' {name} has {len(values)} values, but there are {dimensions} continuous dimensions")
    return values


def _narrowed(axis: Axis, low: float, high: float) -> Axis:
    """To a little more than random play reaches: declared bounds are often many times too wide."""
    if axis.high is None or not low < high:
        return axis
    margin = (high - low) / 8
    narrow = axis._replace(low=max(axis.low, low - margin), high=min(axis.high, high + margin))
    return narrow if narrow.low < (narrow.high or 0.0) else axis


def _no_sample() -> list[Any]:
    raise TabrlError("these observations have no bounds; give them, as in states=tabrl.Bins(10, low=..., high=...)")


def _usual_range(play: Callable[[], list[Any]], axes: list[Axis], paths: list[tuple[Any, ...]]) -> Floats:
    """A row of lows and a row of highs, between which nearly all of random play lies."""
    observations = play()
    reader = Cells([Axis(axis.name, 1, 0) for axis in axes], paths)
    rows = np.zeros((len(observations), len(axes)))
    for row, observation in zip(rows, observations, strict=True):
        reader.put(observation)
        row[:] = reader.values
    if not np.isfinite(rows).all():
        raise TabrlError("an observation holds NaN or infinity")
    return np.percentile(rows, [0.5, 99.5], axis=0)
