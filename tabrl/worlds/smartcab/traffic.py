"""Streets, lights and cars: what all the rule sets share."""

import numpy as np

from tabrl.core.part import Part
from tabrl.core.streams import Stream

WAIT, FORWARD, LEFT, RIGHT = range(4)  # actions and intentions; as a sense, WAIT means that no car is there
NORTH, EAST, SOUTH, WEST = range(4)
AHEAD = (0, -1), (1, 0), (0, 1), (-1, 0)  # a block on each heading, as (x, y)
LAWFUL, MINOR_VIOLATION, MAJOR_VIOLATION, MINOR_ACCIDENT, MAJOR_ACCIDENT = range(5)
SPOT, INTENTION = range(2)  # columns of `Traffic.cars`


def offence(action: int, green: bool, oncoming: int, left: int, right: int) -> int:
    """The gravest class of the city rules that an action falls in."""
    if action == WAIT:
        return MINOR_VIOLATION if green else LAWFUL
    if action == RIGHT:
        return MINOR_ACCIDENT if not green and left == FORWARD else LAWFUL
    if green:
        return MINOR_ACCIDENT if action == LEFT and (oncoming == FORWARD or oncoming == RIGHT) else LAWFUL
    crossed = left == FORWARD or right == FORWARD or (action == LEFT and oncoming == RIGHT)
    return MAJOR_ACCIDENT if crossed else MAJOR_VIOLATION


def turned(heading: int, action: int) -> int:
    return (heading + (action == RIGHT) - (action == LEFT)) & 3


def facing(spot: int, quarter_turns: int) -> int:
    """The spot at the same intersection, so many quarter turns clockwise. A car at 1 comes from the left."""
    return spot & ~3 | (spot + quarter_turns) & 3


class Traffic(Part):
    """A spot is 4 × intersection + heading, and an intersection is y × width + x. The last car is the cab."""

    checked = True

    def __init__(self, width: int, height: int, others: int) -> None:
        self.width, self.height = width, height
        self.cars = np.zeros((others + 1, 2), np.int64)
        self.periods = np.ones(width * height, np.int64)
        self.countdowns = np.ones(width * height, np.int64)  # ticks until each light flips
        self.open_axis = np.zeros(width * height, np.int64)  # 0 north–south, 1 east–west
        self.waiting = np.zeros((4 * width * height, 4), np.int32)  # other cars at each spot, by intention
        y, x, heading = np.indices((height, width, 4)).reshape(3, -1)
        x, y = x + (heading == EAST) - (heading == WEST), y + (heading == SOUTH) - (heading == NORTH)
        self.ahead = 4 * (y % height * width + x % width) + heading
        self.ahead.flags.writeable = False

    def position(self, spot: int) -> tuple[int, int]:
        return (spot >> 2) % self.width, (spot >> 2) // self.width

    def green(self, spot: int) -> bool:
        return bool(self.open_axis[spot >> 2] == spot & 1)

    def moved(self, spot: int, action: int) -> int:
        return int(self.ahead[spot & ~3 | turned(spot & 3, action)])

    def draw_lights(self, rng: Stream, shortest: int) -> None:
        for light in range(len(self.periods)):
            self.open_axis[light] = rng.integers(2)
            self.periods[light] = rng.integers(shortest, 6)
            self.countdowns[light] = self.periods[light] + 1  # the first tick changes nothing

    def tick_lights(self) -> None:
        for light in range(len(self.periods)):
            flips = self.countdowns[light] == 1
            self.open_axis[light] ^= flips
            self.countdowns[light] += flips * self.periods[light] - 1

    def scatter(self, rng: Stream, distinct: bool) -> None:
        """Place the other cars."""
        waiting = self.waiting
        waiting[:] = 0
        for car in range(len(self.cars) - 1):
            spot = rng.integers(len(waiting))
            while distinct and waiting[spot, FORWARD] + waiting[spot, LEFT] + waiting[spot, RIGHT]:
                spot = rng.integers(len(waiting))
            self.arrive(car, spot, rng)

    def arrive(self, car: int, spot: int, rng: Stream) -> None:
        intention = rng.integers(FORWARD, RIGHT + 1)
        self.cars[car, SPOT], self.cars[car, INTENTION] = spot, intention
        self.waiting[spot, intention] += 1

    def reported(self, spot: int, first: int, second: int) -> int:
        """The intention sensed at a spot: that of the last car there, but `first` or `second` is never overwritten."""
        seen = WAIT
        if self.waiting[spot, FORWARD] + self.waiting[spot, LEFT] + self.waiting[spot, RIGHT]:
            for car in range(len(self.cars) - 1):
                if self.cars[car, SPOT] == spot and seen != first and seen != second:
                    seen = self.cars[car, INTENTION]
        return seen

    def sense(self, spot: int) -> tuple[int, int, int]:
        """The intentions of the cars that are oncoming, to the left and to the right."""
        oncoming = self.reported(facing(spot, 2), LEFT, LEFT)
        return oncoming, self.reported(facing(spot, 1), FORWARD, FORWARD), self.reported(facing(spot, 3), FORWARD, LEFT)

    def drive_others(self, rng: Stream, see_cab: bool) -> None:
        """Each car carries out its intention if that is lawful.

        The only senses that make a move unlawful or not are those never overwritten, so counts can stand in for
        `sense`, and a tick costs in proportion to the cars and not to their square.
        """
        cars, waiting, cab = self.cars, self.waiting, len(self.cars) - 1
        waiting[cars[cab, SPOT], cars[cab, INTENTION]] += see_cab
        for car in range(cab):
            spot, intention = cars[car, SPOT], cars[car, INTENTION]
            opposite = facing(spot, 2)
            blocks = (waiting[opposite, LEFT] == 0) & (waiting[opposite, FORWARD] + waiting[opposite, RIGHT] > 0)
            oncoming, left = FORWARD * blocks, FORWARD * (waiting[facing(spot, 1), FORWARD] > 0)
            if offence(intention, self.green(spot), oncoming, left, WAIT) == LAWFUL:
                waiting[spot, intention] -= 1
                self.arrive(car, self.moved(spot, intention), rng)
        waiting[cars[cab, SPOT], cars[cab, INTENTION]] -= see_cab
