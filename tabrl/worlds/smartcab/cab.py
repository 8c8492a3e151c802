"""A trial: the cab, its destination and its deadline. The rule sets fill in the rest."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from tabrl.core.errors import TabrlError, flag, unknown, whole
from tabrl.worlds.sensing import SensingWorld
from tabrl.worlds.smartcab.traffic import (
    EAST,
    FORWARD,
    INTENTION,
    LAWFUL,
    LEFT,
    NORTH,
    RIGHT,
    SOUTH,
    SPOT,
    WAIT,
    WEST,
    Traffic,
    turned,
)
from tabrl.worlds.world import World

SENSES = "light", "waypoint", "oncoming", "left", "right", "deadline"
SHORTEST_TRIP = 4
TIME_PER_BLOCK = 5
OVERTIME = 100  # steps past a deadline that is not enforced, under rules that abandon a trial
MOST_CARS = 160_000


class Smartcab(SensingWorld):
    """A cab drives to a destination on a wrapping grid of intersections.

    Actions: 0 wait, 1 forward, 2 left, 3 right. An illegal move goes nowhere.
    Observation: the `features` chosen from light (1 is green), waypoint, oncoming, left, right (each an action, with
        0 for none) and deadline.
    Endings: arrival terminates. An enforced deadline truncates, or terminates if it is observed. The step limit is
        100,000.
    """

    action_space = 4
    action_names = "wait", "forward", "left", "right"
    level_names = {"light": ("red", "green")} | dict.fromkeys(
        ("waypoint", "oncoming", "left", "right"), ("none", *action_names[1:])
    )
    metrics: Sequence[str] = "success", "violations", "deadline_used"

    wraps: ClassVar[bool]  # whether distances and routes go round the edges
    grace: ClassVar[int]  # actions allowed beyond the deadline
    abandons: ClassVar[bool]  # whether a trial with no enforced deadline ends after OVERTIME
    lawful_features: ClassVar[Sequence[str]]  # all that a lawful driver must see

    def __init__(self, grid: Sequence[int], cars: int, features: Sequence[str] | str, enforce_deadline: bool) -> None:
        if np.shape(grid) != (2,):
            raise TabrlError(f"grid must be two numbers, such as (8, 6), not {grid!r}")
        width, height = (whole("a side of the grid", side, 1, 200) for side in grid)
        longest = width // 2 + height // 2 if self.wraps else width + height - 2
        if longest < SHORTEST_TRIP:
            raise TabrlError(f"a {width} × {height} grid has no trip of {SHORTEST_TRIP} blocks; make it larger")
        features = [name.strip() for name in features.split(",")] if isinstance(features, str) else features
        if not isinstance(features, Sequence) or not features:
            raise TabrlError(f"features must list at least one of {', '.join(SENSES)}")
        for name in features:
            if name not in SENSES:
                raise unknown("feature", name, SENSES)
        ranges = dict.fromkeys(SENSES, (0, 3)) | {"light": (0, 1), "deadline": (0, TIME_PER_BLOCK * longest)}
        self.declare(ranges, list(dict.fromkeys(features)))
        self.sees_deadline = "deadline" in features
        self.enforce_deadline = flag("enforce_deadline", enforce_deadline)
        self.traffic = Traffic(width, height, whole("cars", cars, 0, self.room(width * height)))
        self.destination = 0  # a spot, whose heading does not matter
        self.deadline, self.time = 1, 0
        self.arrived = False
        self.offences = np.zeros(5, np.int64)  # steps in each class
        self.last_action, self.last_reward = WAIT, 0.0

    def room(self, intersections: int) -> int:
        """The most other cars that there may be."""
        return MOST_CARS

    def spot(self) -> int:
        return int(self.traffic.cars[-1, SPOT])

    def gaps(self, destination: int) -> tuple[int, int]:
        """How far east and how far south the destination is."""
        traffic = self.traffic
        (x, y), (to_x, to_y) = traffic.position(self.spot()), traffic.position(destination)
        return self.gap(to_x - x, traffic.width), self.gap(to_y - y, traffic.height)

    def gap(self, direct: int, size: int) -> int:
        if self.wraps and 2 * abs(direct) >= size:
            return direct - size if direct > 0 else direct + size
        return direct

    def waypoint(self, destination: int) -> int:
        east, south = self.gaps(destination)
        heading, vertical = self.spot() & 3, SOUTH if south > 0 else NORTH
        wanted = vertical if east == 0 else EAST if east > 0 else WEST
        if east == 0 and south == 0:
            return WAIT
        if wanted == heading:
            return FORWARD
        if wanted == turned(heading, LEFT):
            return LEFT
        also_closer = self.wraps and south != 0 and turned(heading, LEFT) == vertical
        return LEFT if also_closer and wanted != turned(heading, RIGHT) else RIGHT

    def sense(self) -> tuple[int, int, int, int, int, int]:
        """All of SENSES."""
        oncoming, left, right = self.traffic.sense(self.spot())
        return (
            int(self.traffic.green(self.spot())),
            self.waypoint(self.destination),
            oncoming,
            left,
            right,
            max(self.time_left(), 0),
        )

    def time_left(self) -> int:
        return self.deadline - self.time

    def begin(self) -> None:
        """Draw a trial."""
        distance = 0
        while distance < SHORTEST_TRIP:
            self.traffic.cars[-1, SPOT] = self.rng.integers(len(self.traffic.ahead))
            self.destination = self.rng.integers(len(self.traffic.ahead))
            east, south = self.gaps(self.destination)
            distance = abs(east) + abs(south)
        self.traffic.cars[-1, INTENTION] = WAIT
        self.deadline, self.time, self.arrived = TIME_PER_BLOCK * distance, 0, False
        self.last_action, self.last_reward = WAIT, 0.0
        self.offences[:] = 0
        self.set_up_traffic()

    def act(self, action: int, waypoint: int) -> float:
        """The cab's turn, when its route says `waypoint`. Returns its reward."""
        offence, green = self.judge(action), self.traffic.green(self.spot())
        self.offences[offence] += 1
        self.traffic.cars[-1, INTENTION] = waypoint
        if offence == LAWFUL and action != WAIT:
            self.traffic.cars[-1, SPOT] = self.traffic.moved(self.spot(), action)
            self.arrived = self.spot() >> 2 == self.destination >> 2
        self.last_action, self.last_reward = action, self.reward(action, waypoint, offence, green)
        return self.last_reward

    def finish(self) -> bool:
        """End the tick. Returns whether the deadline ends the trial."""
        self.time += 1
        overtime = self.time - self.deadline - self.grace
        return overtime >= 0 if self.enforce_deadline else self.abandons and overtime >= OVERTIME

    def reset(self) -> Any:
        self.begin()
        return self.show(self.sense())

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        reward = self.act(action, self.waypoint(self.destination))
        late = self.finish() and not self.arrived
        foreseen = self.sees_deadline and self.enforce_deadline  # overtime is not observed
        self.others()
        return self.show(self.sense()), reward, self.arrived or (late and foreseen), late and not foreseen

    def on_time(self, steps: int) -> bool:
        return self.arrived and steps <= self.deadline + self.grace

    def trial_metrics(self) -> tuple[float, float, float]:
        success, counts = self.on_time(self.time), self.offences
        return 1.0 * success, 1.0 * (counts[1] + counts[2] + counts[3] + counts[4]), self.time / self.deadline

    def describe(self, observation: Sequence[int]) -> str:
        words = []
        for name, value in zip(self.observed, observation, strict=True):
            if name == "light":
                words.append("green" if value else "red")
            elif name == "deadline":
                words.append(f"deadline {value}")
            elif value or name == "waypoint":
                who = f"{name} car" if name in ("left", "right") else name
                words.append(f"{who} {self.action_names[value] if value else 'none'}")
        return ", ".join(words) or "clear"

    def model(self, most_outcomes: float) -> None:
        """Each light has a period and a phase of its own, so there are far too many states to try deriving one."""
        return None

    def reference(self) -> tuple[str, World, Callable[[Sequence[int]], int]]:
        traffic = self.traffic
        world = type(self)(
            (traffic.width, traffic.height), len(traffic.cars) - 1, self.lawful_features, self.enforce_deadline
        )
        return "rule-following driver", world, self.lawful

    # What a rule set supplies.

    def set_up_traffic(self) -> None:
        raise NotImplementedError

    def others(self) -> None:
        """The lights and the other cars, between two turns of the cab."""
        raise NotImplementedError

    def judge(self, action: int) -> int:
        raise NotImplementedError

    def reward(self, action: int, waypoint: int, offence: int, green: bool) -> float:
        raise NotImplementedError

    def lawful(self, observation: Sequence[int]) -> int:
        """What the rule-following driver does, given `lawful_features`."""
        raise NotImplementedError
