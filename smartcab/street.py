"""What a driver finds on the streets: cars and lights. Import them from `smartcab.environment`."""

from typing import TYPE_CHECKING, Any

from tabrl.worlds.smartcab.traffic import INTENTION

if TYPE_CHECKING:
    from smartcab.environment import Environment

Move = str | None
Place = tuple[int, int]

MOVES: tuple[Move, ...] = None, "forward", "left", "right"  # in the order of the world's actions


class Agent:
    """The base of a driver. Override `reset` and `update`; with `update(self)`, it is a driver of 2017."""

    state: Any = None  # shown in the window
    next_waypoint: Move = None  # the move that earns most; if None, the standard route's
    color = "yellow"
    primary_agent = False

    def __init__(self, env: "Environment") -> None:
        self.env = env

    def reset(self, destination: Place | None = None, testing: bool = False) -> None:
        """A trial is about to start."""

    def update(self, t: int = 0) -> None:
        """The driver's turn at tick `t`: sense, and call `self.env.act`."""

    def get_state(self) -> Any:
        return self.state

    def get_next_waypoint(self) -> Move:
        return self.next_waypoint


class DummyAgent(Agent):
    """One of the other cars, for reading. The world drives it."""

    color = "cyan"

    def __init__(self, env: "Environment", car: int) -> None:
        super().__init__(env)
        self.car = car

    @property
    def next_waypoint(self) -> Move:  # type: ignore[override]
        return MOVES[self.env.world.traffic.cars[self.car, INTENTION]]


class TrafficLight:
    """The light at an intersection, for reading. The world switches it."""

    valid_states = [True, False]

    def __init__(self, env: "Environment", intersection: int) -> None:
        self.env, self.intersection = env, intersection

    @property
    def state(self) -> bool:
        """True while north–south is open."""
        return not self.env.world.traffic.open_axis[self.intersection]

    @property
    def period(self) -> int:
        return int(self.env.world.traffic.periods[self.intersection])
