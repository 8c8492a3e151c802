"""Minipong: keep a ball in play with a paddle."""

from typing import Any

from tabrl.core.errors import whole
from tabrl.learners.agent import Agent
from tabrl.worlds.sensing import SensingWorld, clamp, slide
from tabrl.worlds.world import Preset

State = tuple[int, int, int, int, int, int]  # x, y, dx, dy, the paddle, and the ball's last move in x

LEVELS = {
    1: ["dz"],
    2: ["y", "dz"],
    3: ["y", "dx", "dz"],
    4: ["x", "y", "dx", "dy"],
    5: ["x", "y", "dx", "dy", "dz"],
}


def about_to_bounce(x: int, y: int, dy: int, paddle: int) -> bool:
    return y == 2 and dy < 0 and 3 * paddle <= x <= 3 * paddle + 2


def advance(state: State, action: int, kick: int, size: int) -> tuple[State, float, bool]:
    """One step, given the `kick`, from −2 to 2, that the ball gets if it bounces."""
    x, y, dx, dy, paddle, _ = state
    far = 3 * size - 2
    paddle = slide(paddle, action, size)
    dx = dx if 1 <= x + dx <= far else -dx
    dy = dy if y + dy <= far else -dy
    after = x + dx
    if about_to_bounce(x, y, dy, paddle):
        after, dy = clamp(x + kick, 1, far), 1
    y += dy
    return (after, y, dx, dy, paddle, after - x), float(far * about_to_bounce(after, y, dy, paddle)), y == 1


def serve(x: int, paddle: int, size: int) -> State:
    return advance((x, 2, 1, 1, paddle, 0), 0, 0, size)[0]


def senses(state: State) -> tuple[int, int, int, int, int]:
    x, y, _, dy, paddle, moved = state
    return x, y, moved, dy, x - (3 * paddle + 1)


class Minipong(SensingWorld):
    """A ball bounces round a board of 3 × size pixels, above a paddle 3 pixels wide.

    Actions: 0 stay, 1 left, 2 right.
    Observation: see LEVELS. dx and dy are the ball's last move, and dz its distance from the middle of the paddle.
    Reward: 3 × size − 2 when the ball comes down over the paddle, else 0.
    Endings: a miss terminates; the step limit is 20,000.
    """

    action_space = 3
    action_names = "stay", "left", "right"
    preset = Preset(Agent(gamma=0.97), steps=5_000_000)  # for a learner that the user names

    def __init__(self, level: int = 3, size: int = 5) -> None:
        self.level, self.size = whole("level", level, 1, 5), whole("size", size, 3, 1000)
        far = 3 * self.size - 2
        ranges = {"x": (1, far), "y": (1, far), "dx": (-2, 2), "dy": (-1, 1), "dz": (1 - far, far - 1)}
        self.declare(ranges, LEVELS[self.level])
        self.state: State = serve(1, 0, self.size)

    def reset(self) -> Any:
        self.state = serve(self.rng.integers(1, 3 * self.size - 1), self.rng.integers(self.size), self.size)
        return self.show(senses(self.state))

    def step(self, action: int) -> tuple[Any, float, bool]:
        self.state, reward, missed = advance(self.state, action, self.rng.integers(-2, 3), self.size)
        return self.show(senses(self.state)), reward, missed
