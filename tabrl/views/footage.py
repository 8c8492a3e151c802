"""An episode's frames, kept for the caller."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import clone
from tabrl.problems.simulators import Simulator, WorldSimulator
from tabrl.worlds.env import picture_of
from tabrl.worlds.world import World

MOST_DRAWN = 1000  # frames of a built-in world that are drawn at once; 20,000 of them would fill 9 GB


class Footage:
    """A watcher that keeps, before each step, a frame and the total so far."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        built_in = isinstance(simulator, WorldSimulator) and is_ours(type(simulator.world))
        self.world = simulator.world if built_in else None  # type: ignore[attr-defined]
        self.kept: list[Any] = []
        self.totals: list[float] = []

    def __call__(self, total: float) -> None:
        self.totals.append(total)
        if self.world:
            self.kept.append(clone(self.world))
        elif (frame := self.simulator.picture()) is None:
            raise TabrlError("render returned None; to record, it must return the picture as an array")
        else:
            self.kept.append(np.array(frame))

    def frames(self) -> Sequence[AnyArray]:
        if not self.world:
            return self.kept
        return list(_Undrawn(self.kept)) if len(self.kept) <= MOST_DRAWN else _Undrawn(self.kept)


class _Undrawn(Sequence[AnyArray]):
    """Frames that are drawn when they are asked for."""

    def __init__(self, worlds: list[World]) -> None:
        self.worlds = worlds

    def __len__(self) -> int:
        return len(self.worlds)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _Undrawn(self.worlds[at])
        draw = picture_of(self.worlds[at])
        return draw and draw()
