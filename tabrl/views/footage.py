"""An episode's frames, kept for the caller."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.core.part import clone
from tabrl.problems.problem import Problem
from tabrl.views.watching import check_draws, picture
from tabrl.worlds.env import WorldEnv, picture_of
from tabrl.worlds.world import World

MOST_DRAWN = 1000  # frames of a compiled world that are drawn at once; 20,000 of them would fill 9 GB


class Footage:
    """A watcher for a PythonDriver that keeps a frame and the running total for each step."""

    def __init__(self, problem: Problem) -> None:
        check_draws(problem)
        self.env = problem.env
        self.kept: list[Any] = []
        self.totals: list[float] = []

    def __call__(self, reward: float | None) -> None:
        if reward is None:
            return
        self.totals.append(float(reward) + (self.totals[-1] if self.totals else 0))
        frame = clone(self.env.world) if isinstance(self.env, WorldEnv) else picture(self.env)
        if frame is None:
            raise TabrlError("render returned None; to record, it must return the picture as an array")
        self.kept.append(frame if isinstance(frame, World) else np.array(frame))

    def frames(self) -> Sequence[AnyArray]:
        if not isinstance(self.env, WorldEnv):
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
