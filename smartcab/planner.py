from smartcab.environment import Agent, Environment, Move, Place
from tabrl.core.compiling import compiled
from tabrl.core.errors import whole


class RoutePlanner:
    """Gives the next turn toward a destination: first east or west, then north or south."""

    def __init__(self, env: Environment, agent: Agent) -> None:
        self.env, self.agent = env, agent
        self.destination: Place | None = None
        self._spot: int | None = None
        self._waypoint = compiled(env.world.waypoint, int)

    def route_to(self, destination: Place | None = None) -> None:
        """Without a destination, it heads for that of the trial."""
        self.destination, self._spot = destination, None
        if destination is not None:
            x, y = (
                whole("the destination", at, 1, size) - 1
                for at, size in zip(destination, self.env.grid_size, strict=True)
            )
            self._spot = 4 * (y * self.env.grid_size[0] + x)

    def next_waypoint(self) -> Move:
        """None at the destination."""
        return self.env.valid_actions[self._waypoint(self.env.world.destination if self._spot is None else self._spot)]
