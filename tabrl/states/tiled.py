"""Tile coding: several coarse grids laid over continuous observations, each shifted from the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError
from tabrl.core.primitives import rarely, vector
from tabrl.core.streams import Stream
from tabrl.states.cells import Axis, Cells

COARSEST, FINEST = 3, 12  # tiles across a dimension's range, where the user gives no count
SUBSETS = 2, 3, 4, 4  # how many dimensions each tiling then covers, in turn
MOST_ROWS = 2**17
FARTHEST = 2.0**30  # in tiles
GOLDEN = 2654435761  # 2³² over the golden ratio, which scatters neighbours
WORD = 0xFFFFFFFF


class Tiled(Cells):
    """An observation lies in one tile of each tiling, and its values are the sums of those tiles' rows.

    Tiles are hashed to `size` rows, so a tiling has no edge. Along axis i, tiling t numbers its tiles by
    floor(value × densities[i, t] + offsets[i, t]); a density of 0 ignores the axis.
    """

    def __init__(
        self, axes: Sequence[Sequence[Any]], paths: Sequence[Sequence[Any]], densities: Any, offsets: Any, size: int
    ) -> None:
        super().__init__(axes, paths)
        self.count = int(size)
        self.densities, self.offsets = (np.array(values, float).ravel() for values in (densities, offsets))
        self.tiles = np.zeros(len(self.densities) // len(self.axes), np.uint32)  # of the observation last mapped

    def consistent(self) -> bool:
        sized = len(self.densities) == len(self.offsets) == len(self.tiles) * len(self.axes) > 0
        return sized and 0 < self.count <= WORD and bool(np.isfinite([self.densities, self.offsets]).all())

    def row(self, observation: Any) -> int:
        """The first of the tiles."""
        values, tiles = vector(observation), self.tiles
        if rarely(len(values) != len(self.sizes)):
            return self.refuse(values)
        for tiling in range(len(tiles)):
            tiles[tiling] = tiling * GOLDEN & WORD
        for axis in range(len(values)):
            if rarely(self.digit(axis, values[axis]) < 0):
                return self.refuse(values)
            value = min(max(values[axis], -1e300), 1e300)
            densities, offsets = self.densities[axis * len(tiles) :], self.offsets[axis * len(tiles) :]
            for tiling in range(len(tiles)):
                place = min(max(value * densities[tiling] + offsets[tiling] + FARTHEST, 0.0), 2 * FARTHEST - 1)
                mixed = np.uint32((tiles[tiling] + np.uint32(np.int32(place))) * np.uint32(GOLDEN))
                tiles[tiling] = mixed ^ mixed >> np.uint32(15)
        for tiling in range(len(tiles)):
            tiles[tiling] = (tiles[tiling] * GOLDEN & WORD) * self.count >> 32
        return int(tiles[0])

    def value(self, q: Any, row: int, action: int) -> float:
        total = 0.0
        for tile in self.tiles:
            total += q[tile, action]
        return total

    def observation(self, row: int) -> None:
        return None

    def describe(self, row: int) -> str:
        return f"tile {row}"

    def to_data(self) -> dict[str, Any]:
        grids = {name: getattr(self, name).reshape(len(self.axes), -1).tolist() for name in ("densities", "offsets")}
        return super().to_data() | grids | {"size": self.count}


def lay_tiles(axes: list[Axis], paths: Sequence[Sequence[Any]], tilings: int, uniform: bool) -> Tiled:
    """`uniform` tilings all have each axis's size. Others vary, which needs no knowledge of the problem."""
    lows = np.array([[axis.low] for axis in axes])
    discrete = np.array([[axis.high is None] for axis in axes])
    spans = np.array([[axis.size if axis.high is None else axis.high - axis.low] for axis in axes])
    if not np.isfinite(spans).all():
        raise TabrlError("the range of the tiles is too wide; give low and high")
    if uniform:
        counts = np.array([[float(axis.size)] * tilings for axis in axes])
        # Shifts of 1, 3, 5, … units keep the tilings off one diagonal (Sutton & Barto, section 9.5.4).
        shifts = np.outer(2 * np.arange(len(axes)) + 1, np.arange(tilings)) % tilings / tilings
    else:
        counts, shifts = _varied(len(axes), tilings)
    counts = np.where(discrete, np.minimum(counts, spans), counts)
    densities = counts / spans
    offsets = np.where(discrete & (densities == 1), 0.5, shifts) - lows * densities
    tiles = np.exp(np.minimum(np.log1p(counts).sum(axis=0), 40)).sum()
    size = min(32 * tiles, max(MOST_ROWS, uniform * min(4 * tiles, 8 * MOST_ROWS)))  # so that few tiles share a row
    return Tiled(axes, paths, densities, offsets, int(size))


def _varied(dimensions: int, tilings: int) -> tuple[Floats, Floats]:
    """Coarse tilings over few dimensions learn quickly and far; fine ones over more add the detail."""
    rng = Stream(1)  # the same tilings for every run

    def draws(count: int) -> Floats:
        return np.array([rng.random() for _ in range(count)])

    counts, uses = np.zeros((dimensions, tilings)), np.zeros(dimensions)
    for tiling in np.argsort(draws(tilings)):
        covered = np.argsort(uses + 2 * draws(dimensions))[: SUBSETS[tiling % len(SUBSETS)]]  # the least used, roughly
        counts[covered, tiling] = FINEST * (COARSEST / FINEST) ** (tiling / max(tilings - 1, 1))
        uses[covered] += 1
    return counts, np.array([(np.argsort(draws(tilings)) + 0.5) / tilings for _ in range(dimensions)])
