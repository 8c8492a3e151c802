"""Traffic keeps to the right, and each car waits just short of its intersection."""

import collections
import functools
from collections.abc import Callable

from tabrl.core.arrays import AnyArray
from tabrl.display.canvas import ACCENT, BAD, GOOD, INK, MUTED, PAPER, Canvas, Point
from tabrl.worlds.smartcab.cab import Smartcab
from tabrl.worlds.smartcab.traffic import AHEAD, FORWARD, LEFT, WAIT

PANEL = 64
NARROWEST = 640
ROAD, BLOCK, GOAL = "#4a5361", "#cfe0bf", "#d63384"
CAR_COLOURS = "#8fc1f2", "#c9d3de", "#9fdcd4", "#c7b8ee"
LANE = 0.085  # from the middle of a road to the middle of a lane, in blocks


@functools.lru_cache(maxsize=2)
def _streets(width: int, height: int) -> tuple[Canvas, int]:
    unit = max(6, min(96, 1000 // width, 640 // height))
    canvas = Canvas(max(width * unit, NARROWEST), height * unit + PANEL, INK)
    canvas.box(0, PANEL, width * unit, height * unit, ROAD)
    for x in range(width + 1):
        for y in range(height + 1):
            left, top, side = x * unit, PANEL + y * unit, (1 - 4 * LANE) * unit
            canvas.box(left - side / 2, top - side / 2, side, side, BLOCK, unit / 14)
            canvas.line([(left + unit / 2, top - side / 2), (left + unit / 2, top + side / 2)], "#77808d", unit / 80)
            canvas.line([(left - side / 2, top + unit / 2), (left + side / 2, top + unit / 2)], "#77808d", unit / 80)
    canvas.box(width * unit, 0, canvas.width, canvas.height, INK)
    return canvas, unit


def draw(world: Smartcab, state: str | None = None) -> AnyArray:
    """`state` is what the driver says that it sees, if that is not the world's observation."""
    traffic = world.traffic
    streets, unit = _streets(traffic.width, traffic.height)
    canvas = streets.copy()

    def frame(spot: int) -> Callable[[float, float], Point]:
        """From (ahead, to the right) of a spot's intersection, in blocks, to pixels."""
        (x, y), (east, south) = traffic.position(spot), AHEAD[spot & 3]
        return lambda ahead, right: (
            (x + 0.5 + ahead * east - right * south) * unit,
            (y + 0.5 + ahead * south + right * east) * unit + PANEL,
        )

    for spot in range(len(traffic.ahead)):
        at = frame(spot)
        canvas.line([at(-0.17, 0.01), at(-0.17, 2 * LANE)], GOOD if traffic.green(spot) else BAD, unit / 22)
    x, y = frame(world.destination)(0, 0)
    for radius, colour in (0.145, GOAL), (0.095, PAPER), (0.05, GOAL):
        canvas.disc(x, y, radius * unit, colour)

    queued = collections.Counter([world.spot()])
    places = []
    for car, (spot, intention) in enumerate(traffic.cars[:-1].tolist()):
        places.append((frame(spot), queued[spot], CAR_COLOURS[car % len(CAR_COLOURS)], intention))
        queued[spot] += 1
    for at, place, colour, intention in sorted(places, key=lambda car: -car[1]):
        _car(canvas, at, -0.33 - 0.25 * min(place, 1) - 0.04 * max(place - 1, 0), colour, intention, unit)
    at, waypoint = frame(world.spot()), world.waypoint(world.destination)
    canvas.disc(*at(-0.33, LANE), 0.185 * unit, INK)
    _car(canvas, at, -0.33, ACCENT, WAIT, unit)
    canvas.disc(*at(-0.33, LANE), 0.035 * unit, INK)
    if waypoint != WAIT:
        turn = [at(LANE, LANE), at(LANE, -0.12)] if waypoint == LEFT else [at(-LANE, LANE), at(-LANE, 0.22)]
        canvas.arrow([at(-0.14, LANE), *([at(0.14, LANE)] if waypoint == FORWARD else turn)], ACCENT, unit / 20)
    _panel(canvas, world, world.describe(world.observation.tolist()) if state is None else state)
    return canvas.pixels()


def _car(
    canvas: Canvas, at: Callable[[float, float], Point], ahead: float, colour: str, intention: int, unit: int
) -> None:
    outline = (-0.115, -0.065), (0.08, -0.065), (0.12, -0.035), (0.12, 0.035), (0.08, 0.065), (-0.115, 0.065)
    canvas.shape([at(ahead + along, LANE + across) for along, across in outline], colour)
    if intention == FORWARD:
        canvas.arrow([at(ahead - 0.075, LANE), at(ahead + 0.03, LANE)], INK, unit / 44)
    elif intention != WAIT:
        side = -1 if intention == LEFT else 1
        bend = [(-0.075, -0.035), (0.035, -0.035), (0.035, 0.005)]
        canvas.arrow([at(ahead + along, LANE + side * across) for along, across in bend], INK, unit / 44)


def _panel(canvas: Canvas, world: Smartcab, state: str) -> None:
    right, left_over = canvas.width - 12, world.time_left()
    canvas.box(0, 0, canvas.width, PANEL, INK)
    canvas.text(12, 19, "state", MUTED, 14)
    canvas.text(96, 19, state if len(state) <= 66 else state[:65] + "…", PAPER, 14)
    canvas.text(12, 45, "last action", MUTED, 14)
    if world.offences.any():
        canvas.text(96, 45, world.action_names[world.last_action], PAPER, 14, bold=True)
        canvas.text(172, 45, "reward", MUTED, 14)
        canvas.text(228, 45, f"{world.last_reward:+.2f}", GOOD if world.last_reward > 0 else BAD, 14, bold=True)
    if world.arrived:
        canvas.text(298, 45, "arrived", GOOD, 14, bold=True)
    canvas.text(right - 150, 45, f"deadline {left_over}", PAPER if left_over > 0 else BAD, 14, "rm")
    canvas.box(right - 140, 40, 140, 10, ROAD, 5)
    if left_over > 0:
        canvas.box(
            right - 140, 40, 140 * left_over / world.deadline, 10, ACCENT if 4 * left_over > world.deadline else BAD, 5
        )
