"""Minirace: keep a car on a scrolling road."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.core.errors import whole
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import VisitCount
from tabrl.models.mdp import MDP
from tabrl.worlds.sensing import SensingWorld, clamp, slide
from tabrl.worlds.world import Preset

SHIFTS = range(-2, 3)


def next_centre(centre: int, moved: int, shift: int, level: int, size: int) -> int:
    """The centre of a new row, after a row that `moved` to `centre`, for a `shift` drawn from SHIFTS."""
    reach = 1 if level == 1 or abs(moved) == 2 else 2
    return clamp(centre + clamp(shift, -reach, reach), 1, size)


def crashed(x: int, centre: int) -> bool:
    return abs(centre - x) > 1


def senses(x: int, ahead: int, beyond: int) -> tuple[int, int]:
    return ahead - x, beyond - ahead


class Minirace(SensingWorld):
    """A car at x drives up a road whose row i is centred at z[i].

    Actions: 0 stay, 1 left, 2 right.
    Observation: level 1 [z[2] − x]; level 2, whose bends are sharper, adds z[3] − z[2].
    Reward: 1 a step, 0 for a crash.
    Endings: a crash, |z[1] − x| > 1, terminates; the step limit is 20,000.
    """

    action_space = 3
    action_names = "stay", "left", "right"
    preset = Preset(Agent(VisitCount(1.0, 0.0, 0.6), 0.9, 0.05, 10.0), steps=1_000_000)  # for a named learner

    def __init__(self, level: int = 1, size: int = 6) -> None:
        self.level, self.size = whole("level", level, 1, 2), whole("size", size, 3, 1000)
        self.declare({"offset": (2 - self.size, self.size), "bend": (-2, 2)}, ["offset", "bend"][: self.level])
        self.x = 0
        self.in_view = 2 * (self.size + 2)
        self.bottom = 0  # the road is a ring, and this is where its row 0 is
        self.road = np.zeros(1 << self.in_view.bit_length(), np.int64)

    def z(self, row: int) -> int:
        return int(self.road[(self.bottom + row) & (len(self.road) - 1)])

    def lay(self, row: int, moved: int) -> None:
        centre = next_centre(self.z(row - 1), moved, self.rng.integers(-2, 3), self.level, self.size)
        self.road[(self.bottom + row) & (len(self.road) - 1)] = centre

    def reset(self) -> Any:
        self.x, self.bottom = self.rng.integers(self.size), 0
        self.road[0] = self.road[1] = clamp(self.x, 1, self.size)
        for row in range(2, self.in_view):
            self.lay(row, 2 if row == 2 else self.z(row - 1) - self.z(row - 2))
        return self.show(senses(self.x, self.z(2), self.z(3)))

    def step(self, action: int) -> tuple[Any, float, bool]:
        self.x = slide(self.x, action, self.size)
        self.bottom += 1
        self.lay(self.in_view - 1, self.z(self.in_view - 2) - self.z(self.in_view - 3))
        crash = crashed(self.x, self.z(1))
        return self.show(senses(self.x, self.z(2), self.z(3))), 0.0 if crash else 1.0, crash

    def model(self, most_outcomes: float) -> MDP | None:
        """The whole road has too many states to derive. On (x, z[2], z[3]), the optimum is that of seeing two rows."""
        level, size = self.level, self.size

        def starts() -> Iterator[tuple[float, Any]]:
            for x, first, second in itertools.product(range(size), SHIFTS, SHIFTS):
                ahead = next_centre(clamp(x, 1, size), 2, first, level, size)
                yield 1 / (25 * size), (x, ahead, next_centre(ahead, ahead - clamp(x, 1, size), second, level, size))

        def outcomes(state: Any, action: int) -> Iterator[tuple[float, Any, float, bool]]:
            x, ahead, beyond = slide(state[0], action, size), state[1], state[2]
            for shift in SHIFTS:
                after = x, beyond, next_centre(beyond, beyond - ahead, shift, level, size)
                yield 1 / 5, after, 0.0 if crashed(x, ahead) else 1.0, crashed(x, ahead)

        return MDP.from_rules(starts(), outcomes, 3, lambda state: senses(*state)[:level], most_outcomes)
