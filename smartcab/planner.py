from smartcab.environment import Agent, Environment, Move, Place


class RoutePlanner:
    """Gives the cab's next turn toward a destination: first east or west, then north or south."""

    def __init__(self, env: Environment, agent: Agent) -> None:
        self.env, self.agent = env, agent
        self._chosen: Place | None = None

    @property
    def destination(self) -> Place:
        """The one that was chosen, or else that of the trial."""
        return self.env.places[self.env.world.destination >> 2] if self._chosen is None else self._chosen

    @destination.setter
    def destination(self, place: Place | None) -> None:
        self._chosen = place

    def route_to(self, destination: Place | None = None) -> None:
        self._chosen = destination

    def next_waypoint(self) -> Move:
        """None at the destination."""
        return self.env.waypoint(self.destination)
