"""The city, as a driver sees it."""

import random
from collections.abc import Callable
from typing import Any, TypeVar

from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.streams import derive
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.smartcab.classic import Classic
from tabrl.worlds.world import prepared

SAFETY_CAP = WORLDS["smartcab"].limit

Move = str | None
Place = tuple[int, int]
Driver = TypeVar("Driver", bound="Agent")


class Agent:
    """The base of a driver. Override `reset` and `update`."""

    def __init__(self, env: "Environment") -> None:
        self.env = env
        self.state: Any = None
        self.next_waypoint: Move = None
        self.color = "yellow"

    def reset(self, destination: Place | None = None) -> None:
        """A trial is about to start."""

    def update(self, t: int) -> None:
        """The driver's turn at tick `t`: sense, and call `self.env.act` once."""

    def get_state(self) -> Any:
        return self.state

    def get_next_waypoint(self) -> Move:
        return self.next_waypoint


class Environment:
    """Smartcab under the classic rules. Intersections are (x, y), from (1, 1) at the top left.

    Without a `seed`, one is drawn from the `random` module, so `random.seed` makes a script repeatable.
    """

    valid_actions: list[Move] = [None, "forward", "left", "right"]
    valid_inputs = {"light": ["green", "red"], "oncoming": valid_actions, "left": valid_actions, "right": valid_actions}
    valid_headings = [(0, -1), (1, 0), (0, 1), (-1, 0)]

    def __init__(self, num_dummies: int = 3, grid_size: Place = (8, 6), seed: int | None = None) -> None:
        self.world = world = Classic(grid_size, num_dummies)
        prepared(world)
        self.grid_size, self.num_dummies = grid_size, num_dummies
        self.seed = random.getrandbits(62) if seed is None else seed
        world.rng.state = derive(self.seed, "world")
        self.primary_agent: Agent | None = None
        self.enforce_deadline = world.enforce_deadline = False
        self.done, self.t, self.net_reward = True, 0, 0.0
        self._acted = False
        self._sense, self._act = compiled(world.sense), compiled(world.act, int)

    def create_agent(self, agent_class: Callable[..., Driver], *arguments: Any, **options: Any) -> Driver:
        return agent_class(self, *arguments, **options)

    def set_primary_agent(self, agent: Agent, enforce_deadline: bool = False) -> None:
        self.primary_agent = agent
        self.enforce_deadline = self.world.enforce_deadline = bool(enforce_deadline)

    def reset(self) -> None:
        """Start a trial."""
        agent = self._driver()
        compiled(self.world.begin)()
        self.done, self.t, self.net_reward = False, 0, 0.0
        agent.reset(destination=self.place(self.world.destination))

    def step(self) -> None:
        """One tick: the driver's turn, then the lights and the other cars for the next."""
        if self.done:
            raise TabrlError("no trial is under way; call reset")
        self._acted = False
        self._driver().update(self.t)
        late = compiled(self.world.finish)()
        compiled(self.world.others)()
        self.t += 1
        self.done = self.done or late or self.t >= SAFETY_CAP

    def sense(self, agent: Agent) -> dict[str, Move]:
        self._check(agent)
        green, _, oncoming, left, right, _ = self._sense()
        moves = self.valid_actions
        return {
            "light": "green" if green else "red",
            "oncoming": moves[oncoming],
            "left": moves[left],
            "right": moves[right],
        }

    def get_deadline(self, agent: Agent) -> int:
        self._check(agent)
        return self.world.deadline - self.t

    def act(self, agent: Agent, action: Move) -> float:
        """Returns the reward. `done` is true from the moment that the cab arrives."""
        self._check(agent)
        if action not in self.valid_actions:
            raise TabrlError(f"{action!r} is not an action; choose from {self.valid_actions}")
        if self._acted:
            raise TabrlError("a driver acts once in each update")
        reward = self._act(self.valid_actions.index(action))
        self._acted, self.done = True, self.world.arrived
        self.net_reward += reward
        return reward

    @property
    def agent_states(self) -> dict[Agent, dict[str, Any]]:
        """Where the cab is. This is a copy, for reading."""
        spot, agent = self.world.spot(), self._driver()
        where = {"location": self.place(spot), "heading": self.valid_headings[spot & 3]}
        return {
            agent: where | {"destination": self.place(self.world.destination), "deadline": self.get_deadline(agent)}
        }

    def compute_dist(self, a: Place, b: Place) -> int:
        return abs(a[0] - b[0]) + abs(a[1] - b[1])

    def place(self, spot: int) -> Place:
        x, y = self.world.traffic.position(spot)
        return x + 1, y + 1

    def _driver(self) -> Agent:
        if self.primary_agent is None:
            raise TabrlError("there is no driver; call set_primary_agent first")
        return self.primary_agent

    def _check(self, agent: Agent) -> None:
        if agent is not self._driver():
            raise TabrlError("only the primary agent drives; pass the agent that set_primary_agent was given")
