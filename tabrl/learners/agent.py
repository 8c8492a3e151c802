"""An agent is the settings that a user gives; a learner is the compiled part that is built from them."""

import dataclasses
import itertools
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np

from tabrl.core.arrays import indexes
from tabrl.core.errors import TabrlError, flag, number, unknown, whole
from tabrl.core.part import Index, Part
from tabrl.core.streams import derive
from tabrl.learners.exploration import UCB, EpsilonGreedy, Softmax, as_exploration
from tabrl.learners.schedules import Budget, Exponential, Rate, Setting, as_setting
from tabrl.learners.table import Table

# Wide exploration with large steps, then fine ones: these converge where constants stall.
GENERAL_DEFAULTS = {
    "alpha": Exponential(1.0, 0.0005),
    "gamma": 0.99,
    "epsilon": Exponential(1.0, 0.05),
    "initial_q": 0.0,
}
# An on-policy learner's values include the cost of its exploration, so that must fall further.
ON_POLICY_DEFAULTS = {"epsilon": Exponential(1.0, 0.01)}


class Setup(NamedTuple):
    """What a learner is built from. `agent` has no setting left open."""

    agent: Any
    table: Table
    budget: Budget
    seed: int


class Learner(Part):
    """A table, an update rule and a way to explore. A rule overrides `learn`."""

    row: Index
    action: Index
    gamma: float
    initial_q: float

    def __init__(self, setup: Setup) -> None:
        agent, self.table, budget, seed = setup
        self.alpha = Rate(agent.alpha, budget)
        self.gamma, self.initial_q = agent.gamma, agent.initial_q
        if agent.exploration is None:
            self.explorer = EpsilonGreedy(agent.epsilon, budget)
        else:
            self.explorer = agent.exploration.explorer(budget)
        self.reseed(seed)
        self.row = self.action = 0  # the state that it is in, and the action that it chose there

    def saved(self) -> tuple[str, ...]:
        return "row", "action"

    def sound(self) -> bool:
        return indexes(self.row, len(self.table.q)) and indexes(self.action, self.table.width())

    def reseed(self, seed: int) -> None:
        self.explorer.rng.state = derive(seed, "learner")

    def resize(self, rows: int) -> None:
        """Make room for more states."""
        self.table.resize(rows, self.initial_q)

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        """Learn that `self.action` in `self.row` paid `reward` and led to the row `after`. Returns the next action."""
        raise NotImplementedError

    def finish(self, terminated: bool) -> None:
        """The episode is over; `self.row` and `self.action` are where it would have gone on from."""

    def choose(self, row: int) -> int:
        return self.explorer.choose(self.table, row)

    def target(self, reward: float, later: float, terminated: bool) -> float:
        return reward if terminated else reward + self.gamma * later

    def step_size(self, row: int, action: int) -> float:
        return self.alpha.at(self.table.visits[row, action])

    def update(self, row: int, action: int, target: float) -> None:
        old = self.table.q[row, action]
        self.table.set(row, action, old + self.step_size(row, action) * (target - old))


def shortfall(gamma: float) -> float:
    """1 − γ, by which a reward is divided to get its worth for ever. The floor keeps that finite at γ = 1."""
    return max(1 - gamma, 0.001)


def option(default: Any, low: float, high: float) -> Any:
    """A numeric setting of an agent. A default of None means that the learner works the value out."""
    return dataclasses.field(default=default, metadata={"bounds": (low, high)})


AGENTS: dict[str, type["Agent"]] = {}


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, repr=False)
class Agent:
    """Settings that all learners share. Any left as None come from the problem's preset or the general defaults.

    alpha: the step size, a number or a schedule.
    gamma: the discount.
    epsilon: the chance of a random action, a number or a schedule.
    initial_q: the value that the table starts with. A high one drives exploration.
    exploration: `Softmax` or `UCB` in place of ε-greedy.

    For `compare`, any setting may be a list of values to sweep.
    """

    alpha: Setting | None = None
    gamma: float | None = option(None, 0, 1)
    epsilon: Setting | None = None
    initial_q: float | None = option(None, -1e300, 1e300)
    _: KW_ONLY
    exploration: Softmax | UCB | None = None

    name: ClassVar[str]
    learner: ClassVar[type[Learner]]
    thrift: ClassVar[int] = 1  # a learner that gets more from each step has a default budget this many times smaller
    defaults: ClassVar[dict[str, Any]] = {}  # where this learner needs other values than the rest

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False)(cls)
        if "name" in vars(cls):
            AGENTS[cls.name] = cls

    def __post_init__(self) -> None:
        if self.exploration is not None and self.epsilon is not None:
            raise TabrlError("give epsilon or exploration, not both: the second replaces ε-greedy")
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(f'{name} {value}' for name, value in self.settings().items())}"

    def settings(self) -> dict[str, Any]:
        """The settings that are not left open."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def replace(self, **settings: Any) -> Self:
        for name in settings.keys() - vars(self).keys():
            raise unknown(f"{self.name} setting", name, vars(self))
        return dataclasses.replace(self, **settings)

    def with_only(self, settings: dict[str, Any]) -> Self:
        """This learner, with the shared settings open but for those given."""
        return self.replace(**dict.fromkeys(vars(Agent())) | settings)

    def swept(self) -> list[str]:
        """The settings that were given a list of values."""
        return [name for name, value in vars(self).items() if isinstance(value, tuple)]

    def variants(self) -> list[Self]:
        """An agent for each combination of the swept settings."""
        grid = itertools.product(*(getattr(self, name) for name in self.swept()))
        return [self.replace(**dict(zip(self.swept(), values, strict=True))) for values in grid]

    def completed(self, preset: "Agent") -> Self:
        """This agent with its open settings filled in."""
        for name in self.swept():
            raise TabrlError(f"{name} has several values; a sweep is for compare, and one run takes one value")
        from_preset = {name: value for name, value in preset.settings().items() if name in vars(self)}
        if self.gamma not in (None, preset.gamma):
            from_preset.pop("initial_q", None)  # a start value is chosen for its discount
        settings = GENERAL_DEFAULTS | self.defaults | from_preset | self.settings()
        if self.exploration is not None:
            del settings["epsilon"]
        return self.replace(**settings)

    def to_data(self) -> dict[str, Any]:
        """The name and settings as JSON values, which `make_agent` takes back."""
        plain = {
            name: value if isinstance(value, int | float) else str(value) for name, value in self.settings().items()
        }
        return {"name": self.name, **plain}


def make_agent(name: str, **settings: Any) -> Agent:
    """The agent with this name, in any letter case and with or without hyphens."""
    for known, cls in AGENTS.items():
        if str(name).lower().replace("-", "").replace("_", "") in (known.replace("-", ""), cls.__name__.lower()):
            return cls().replace(**settings)
    raise unknown("agent", name, AGENTS)


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    if isinstance(value, list | tuple | range | np.ndarray):
        if not np.size(value) or np.ndim(value) != 1:
            raise TabrlError(f"{field.name} must be one value or a plain list of them, not {value!r}")
        return tuple(dict.fromkeys(_checked(field, item) for item in value))
    if field.name == "exploration":
        return as_exploration(value)
    if field.type is bool:
        return flag(field.name, value)
    if "bounds" not in field.metadata:
        return as_setting(field.name, value)
    check = whole if field.type in (int, int | None) else number
    return check(field.name, value, *field.metadata["bounds"])
