"""The table of a learner on tiles: the same interface, with values that are sums of weights."""

from typing import Any

import numpy as np

from tabrl.core.arrays import Flags
from tabrl.core.part import Index
from tabrl.core.state import ACTIONS, ROWS, Size, array, counter, per_pair
from tabrl.learners.table import Table
from tabrl.states.base import check_size
from tabrl.states.tiled import Tiled

RECENT = 2**15  # how many states back a row stays valid

TILES: Size = lambda table, rows, actions: table.size  # noqa: E731


class TiledTable(Table):
    """A row stands for one of the latest states, in a ring, and remembers its tiles.

    `q[row]` holds the sums as they were when the row was last refreshed. Every update changes its neighbours too, so
    `current`, `max` and `greedy` add them up afresh.
    """

    q = per_pair(saved=False)
    visits = array(0, ACTIONS, dtype=np.int64, saved=False)
    weights = array(TILES, ACTIONS, start="initial_weight", name="q")
    tile_visits = array(TILES, ACTIONS, dtype=np.int64, name="visits")
    last_row = array(TILES, ACTIONS, dtype=np.uint16, name="tiles/last_row")  # in which each weight was last used
    tiles = array(ROWS, lambda table, *_: table.tilings, dtype=np.uint32, below=TILES, name="tiles/recent")
    latest: Index = counter(below=ROWS, name="tiles/latest")

    _rank, _greedy = Table.refresh, Table.greedy

    def __init__(self, states: Tiled, actions: int, masked: bool, initial_q: float) -> None:
        check_size(states.count, actions)
        self.size, self.tilings = states.count, len(states.tiles)
        super().__init__(np.zeros((RECENT, actions)), masked, initial_q)

    def rows_for(self, states: int) -> int:
        return RECENT

    def stored_rows(self, rows: int) -> int:
        return self.size

    def stored(self) -> Any:
        return self.weights

    def stored_visits(self) -> Any:
        return self.tile_visits

    def allowed(self) -> Flags:
        """A mask belongs to a state, and not to a tile."""
        return np.broadcast_to(True, self.weights.shape)

    def holds(self, row: int, states: Any, mapped: int) -> bool:
        return np.array_equal(self.tiles[row], states.tiles)

    def admit(self, states: Any, row: int) -> int:
        self.latest = (self.latest + 1) % RECENT
        for tiling in range(self.tilings):
            self.tiles[self.latest, tiling] = states.tiles[tiling]
        self.refresh(self.latest)
        return self.latest

    def count(self, row: int, action: int) -> None:
        for tile in self.tiles[row]:
            self.tile_visits[tile, action] += 1
            self.last_row[tile, action] = row

    def tries(self, row: int, action: int) -> int:
        """Those of the least tried tile."""
        least = 2**62
        for tile in self.tiles[row]:
            least = min(least, self.tile_visits[tile, action])
        return least

    def read(self, values: Any, row: int, action: int) -> float:
        total = 0.0
        for tile in self.tiles[row]:
            total += values[tile, action]
        return total

    def spread(self, values: Any, row: int, action: int, amount: float) -> None:
        for tile in self.tiles[row]:
            values[tile, action] += amount / self.tilings

    def refresh(self, row: int) -> None:
        for action in range(self.width()):
            self.q[row, action] = self.read(self.weights, row, action)
        self._rank(row)

    def refresh_all(self) -> None:
        self.refresh(self.latest)

    def current(self, row: int, action: int) -> float:
        self.q[row, action] = self.read(self.weights, row, action)
        return self.q[row, action]

    def max(self, row: int) -> float:
        self.refresh(row)
        return self.best[row]

    def greedy(self, row: int, bits: int) -> int:
        self.refresh(row)
        return self._greedy(row, bits)

    def set(self, row: int, action: int, value: float) -> None:
        """The value must have been read just before."""
        self.spread(self.weights, row, action, value - self.q[row, action])
        self.q[row, action] = value
        self._rank(row)

    def add(self, pair: int, amount: float) -> None:
        """Traces replace each other tile by tile: a weight that has been used again since is left to the later row."""
        row, action = pair // self.width(), pair % self.width()
        for tile in self.tiles[row]:
            self.weights[tile, action] += amount / self.tilings * (self.last_row[tile, action] == row)
