"""The city, as a driver sees it."""

import functools
import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from smartcab.rules import RULES, choose_rules, listeners
from smartcab.street import MOVES
from smartcab.street import Agent as Agent
from smartcab.street import DummyAgent as DummyAgent
from smartcab.street import Move as Move
from smartcab.street import Place as Place
from smartcab.street import TrafficLight as TrafficLight
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream, derive
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.env import world_class
from tabrl.worlds.smartcab.cab import OVERTIME, Smartcab
from tabrl.worlds.smartcab.traffic import AHEAD, SPOT

SAFETY_CAP = WORLDS["smartcab"].limit

Driver = TypeVar("Driver", bound=Agent)


class Environment:
    """Smartcab's streets, with one cab for a driver to drive.

    num_dummies: the number of other cars; 3, or 100 under the city rules.
    grid_size: (columns, rows) of intersections. Each is (x, y), with y growing southward, within `bounds`.
    rules: "classic", "revised" or "city". Unless told, a driver of 2017 gets the city and any other classic.
    seed: without one, it is drawn from the `random` module, so `random.seed` makes a script repeatable.
    verbose: print each step.

    By position they are (num_dummies, grid_size, seed) or, as in 2017, (verbose, num_dummies, grid_size).

    >>> Environment(grid_size=(5, 4)).bounds
    (1, 1, 5, 4)
    """

    valid_actions = list(MOVES)
    valid_inputs = {"light": TrafficLight.valid_states} | dict.fromkeys(["oncoming", "left", "right"], valid_actions)
    valid_headings = [(1, 0), (0, -1), (-1, 0), (0, 1)]
    hard_time_limit = -OVERTIME
    block_size = 100

    places: list[Place]  # the intersections, in the world's order
    _begun: bool  # whether the world has had a trial

    def __init__(
        self,
        *ordered: Any,
        num_dummies: int | None = None,
        grid_size: Place = (8, 6),
        rules: str | None = None,
        seed: int | None = None,
        verbose: bool = False,
    ) -> None:
        if ordered and isinstance(ordered[0], bool):
            verbose, ordered = ordered[0], ordered[1:]
        self._cars, self.grid_size, self._seed = ordered + (num_dummies, grid_size, seed)[len(ordered) :]
        self._asked, self.verbose = rules, verbose
        self.primary_agent: Agent | None = None
        self.enforce_deadline = self.done = False
        self.t = 0
        self.success: bool | None = None  # whether the last trial to end arrived
        self.step_data: dict[str, Any] = {}
        self.status_text = ""
        self.trial_data = _trial_data(None, False, 0)
        self._build(2016, choose_rules(rules, 2016))

    @functools.cached_property
    def seed(self) -> int:
        """Drawn only when first needed, as many drivers call `random.seed` in their own `__init__`."""
        return random.getrandbits(62) if self._seed is None else self._seed

    def create_agent(self, agent_class: Callable[..., Driver], *arguments: Any, **options: Any) -> Driver:
        """Make a driver, passing it this environment and the other arguments. `DummyAgent` adds one to the traffic."""
        if agent_class is DummyAgent:
            self._cars = self.num_dummies + 1
            self._build(self.edition, self.rules)
            return self._dummies[-1]  # type: ignore[return-value]
        if isinstance(agent_class, type) and self.primary_agent is None:
            self._suit(agent_class)
        return agent_class(self, *arguments, **options)

    def set_primary_agent(self, agent: Agent, enforce_deadline: bool = False) -> None:
        """Put a driver in the cab. With `enforce_deadline`, a trial ends when its time is up."""
        if isinstance(agent, DummyAgent):
            raise TabrlError(
                "a DummyAgent is part of the traffic, and cannot drive the cab; derive a driver from Agent"
            )
        self._suit(type(agent))
        self.primary_agent, self.enforce_deadline, agent.primary_agent = agent, enforce_deadline, True
        for listener in listeners:
            listener(self.rules)

    def reset(self, testing: bool = False) -> None:
        """Start a trial."""
        driver, world = self.driver(), self.world
        if not self._begun:
            world.rng.state, self._begun = derive(self.seed, "world"), True
        world.enforce_deadline = bool(self.enforce_deadline)
        compiled(world.begin)()
        self.done, self.t, self.step_data = False, 0, {}
        self._cab = self._where(world.spot(), self.places[world.destination >> 2], world.deadline)
        driver.reset(destination=self._cab["destination"], **({"testing": testing} if self.edition == 2017 else {}))
        self.trial_data = _trial_data(driver, testing, world.deadline)  # the driver's reset may read the last trial's

    def step(self) -> None:
        """One tick: the driver's turn, then the lights and the other cars for the next."""
        if self.done or not self._begun:
            raise TabrlError("no trial is under way; call reset")
        self.driver().update(*(() if self.edition == 2017 else (self.t,)))
        late = compiled(self.world.finish)()
        compiled(self.world.others)()
        self.t += 1
        self._cab["deadline"] = self.trial_data["final_deadline"] = self.trial_data["initial_deadline"] - self.t
        if not self.done and (late or self.t >= SAFETY_CAP):
            self.done, self.success = True, False

    def sense(self, agent: Agent) -> dict[str, Move]:
        """The light, and the intention of any car that is oncoming, to the left or to the right."""
        if isinstance(agent, DummyAgent):
            spot = self.world.traffic.cars[agent.car, SPOT]
            green, (oncoming, left, right) = int(self.world.traffic.green(spot)), self.world.traffic.sense(spot)
        else:
            green, _, oncoming, left, right, _ = compiled(self.world.sense)()
        light = "green" if green else "red"
        return {"light": light, "oncoming": MOVES[oncoming], "left": MOVES[left], "right": MOVES[right]}

    def get_deadline(self, agent: Agent) -> int | None:
        """The steps left. None before the first trial, and for any agent but the primary one."""
        return self._cab["deadline"] if agent is self.primary_agent else None

    def act(self, agent: Agent, action: Move) -> float:
        """Make a move, and return its reward. `done` is true from the moment that the cab arrives."""
        if agent is not self.driver():
            raise TabrlError("only the primary agent drives; pass the agent that set_primary_agent was given")
        if action not in MOVES:
            raise TabrlError(f"{action!r} is not an action; choose from {list(MOVES)}")
        if not self._begun:
            raise TabrlError("no trial is under way; call reset")
        world, cab, trial, inputs = self.world, self._cab, self.trial_data, self.sense(agent)
        waypoint = agent.get_next_waypoint()  # the course pays for following the driver's own planner
        if waypoint not in MOVES[1:]:
            waypoint = self.waypoint(cab["destination"])
        violation = compiled(world.judge, int)(MOVES.index(action))
        reward = compiled(world.act, int, int)(MOVES.index(action), MOVES.index(waypoint))
        cab.update(self._where(world.spot(), cab["destination"], cab["deadline"]))
        if world.arrived:
            self.done = self.success = True
            trial["success"] = int(world.on_time(self.t + 1))
        trial["final_deadline"] = cab["deadline"] - 1
        trial["net_reward"] += reward
        trial["actions"][violation] += 1
        self.step_data = {
            "t": self.t,
            "state": agent.state,
            "deadline": cab["deadline"],
            "waypoint": waypoint,
            "inputs": inputs,
            "light": inputs["light"],
            "action": action,
            "reward": reward,
            "violation": violation,
        }
        self.status_text = f"state: {agent.state}\naction: {action}\nreward: {reward}"
        if self.verbose:
            print(", ".join(f"{name} {value}" for name, value in self.step_data.items()))
        return reward

    def waypoint(self, destination: Place) -> Move:
        """The cab's next move toward an intersection, or None if it is there."""
        light = self.intersections.get(tuple(destination))  # type: ignore[arg-type]
        if light is None:
            raise TabrlError(f"the destination {destination} is not an intersection within the bounds {self.bounds}")
        return MOVES[compiled(self.world.waypoint, int)(4 * light.intersection)]

    def compute_dist(self, a: Place, b: Place) -> int:
        """Blocks between two intersections; under the city rules, the shorter way round."""
        return sum(abs(self.world.gap(to - at, size)) for at, to, size in zip(a, b, self.grid_size, strict=True))

    def driver(self) -> Agent:
        if self.primary_agent is None:
            raise TabrlError("there is no driver; call set_primary_agent first")
        return self.primary_agent

    @property
    def agent_states(self) -> Mapping[Agent, dict[str, Any]]:
        """The location, heading, destination and deadline of each other car and of the cab, for reading."""
        return _States(self)

    @property
    def roads(self) -> list[tuple[Place, Place]]:
        """Each pair of neighbouring intersections, both ways."""
        pairs = (((x, y), (x + east, y + south)) for x, y in self.intersections for east, south in sorted(AHEAD))
        return [pair for pair in pairs if pair[1] in self.intersections]

    def _suit(self, driver: type[Any]) -> None:
        """Take on the edition that a class of driver was written for."""
        edition = 2016 if len(inspect.signature(driver.update).parameters) > 1 else 2017
        rules = choose_rules(self._asked, edition)
        if (edition, rules) != (self.edition, self.rules):
            self._build(edition, rules)

    def _build(self, edition: int, rules: str) -> None:
        options = {} if self._cars is None else {"cars": self._cars}
        self.world: Smartcab = world_class(WORLDS[RULES[rules]].world)(self.grid_size, **options)
        self.world.rng = Stream(0)
        self.edition, self.rules, self._begun = edition, rules, False
        traffic, top = self.world.traffic, 2 if edition == 2017 else 1
        self.bounds = 1, top, traffic.width, top + traffic.height - 1
        self.places = [(x + 1, y + top) for x, y in map(traffic.position, range(0, len(traffic.ahead), 4))]
        self.intersections = dict(sorted((place, TrafficLight(self, at)) for at, place in enumerate(self.places)))
        self.num_dummies = len(traffic.cars) - 1
        self._dummies = [DummyAgent(self, car) for car in range(self.num_dummies)]
        self._cab = self._where(self.world.spot())

    def _where(self, spot: int, destination: Place | None = None, deadline: int | None = None) -> dict[str, Any]:
        location, heading = self.places[spot >> 2], AHEAD[spot & 3]
        return {"location": location, "heading": heading, "destination": destination, "deadline": deadline}


class _States(Mapping[Agent, dict[str, Any]]):
    """Other cars are looked up only when asked for. The cab's entry is one dict, which changes as it moves."""

    def __init__(self, env: Environment) -> None:
        self.env = env

    def __getitem__(self, agent: Agent) -> dict[str, Any]:
        env = self.env
        if isinstance(agent, DummyAgent):
            return env._where(int(env.world.traffic.cars[agent.car, SPOT]))
        if isinstance(agent, Agent):
            return env._cab
        raise KeyError(agent)

    def __iter__(self) -> Iterator[Agent]:
        yield from self.env._dummies
        if self.env.primary_agent is not None:
            yield self.env.primary_agent

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))


def _trial_data(driver: Agent | None, testing: bool, deadline: int) -> dict[str, Any]:
    # NumPy's own numbers would not print as Python literals.
    epsilon, alpha = (np.asarray(getattr(driver, name, None)).tolist() for name in ("epsilon", "alpha"))
    return {
        "testing": testing,
        "parameters": {"e": epsilon, "a": alpha},
        "initial_deadline": deadline,
        "final_deadline": deadline,
        "net_reward": 0.0,
        "actions": dict.fromkeys(range(5), 0),
        "success": 0,
    }
