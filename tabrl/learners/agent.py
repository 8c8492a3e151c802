"""An agent is the settings that a user gives; a learner is the compiled part that is built from them."""

# ruff: noqa: RUF009 (`option` makes a dataclass field)

import dataclasses
import functools
import itertools
import math
import typing
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

import numpy as np

from tabrl.core.errors import TabrlError, flag, number, unknown, whole
from tabrl.core.fingerprint import is_ours
from tabrl.core.scripts import load_name
from tabrl.learners.exploration import UCB, Softmax, as_exploration
from tabrl.learners.learner import Learner
from tabrl.learners.schedules import Exponential, Schedule, Setting, as_setting

# Wide exploration with large steps, then fine ones: these converge where constants stall.
GENERAL_DEFAULTS = {
    "alpha": Exponential(1.0, 0.0005),
    "gamma": 0.99,
    "epsilon": Exponential(1.0, 0.05),
    "initial_q": 0.0,
}
# An on-policy learner's values include the cost of its exploration, so that must fall further.
ON_POLICY_DEFAULTS = {"epsilon": Exponential(1.0, 0.01)}


# On tiles a step reaches many states, and learning far from the policy that is followed can diverge.
TILE_DEFAULTS = {"alpha": Exponential(0.5, 0.05), "epsilon": Exponential(0.1, 0.01)}

Value = TypeVar("Value")


class Option(Generic[Value]):
    """The type of a setting, for type checkers: it is read as one value, and may be given as text or a list."""

    if typing.TYPE_CHECKING:

        def __get__(self, agent: object, owner: type) -> Value: ...
        def __set__(self, agent: object, value: Value | str | Iterable[Value | str]) -> None: ...


def option(default: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A setting of an agent, with its bounds. A default of None means that the value is worked out later.

    >>> bonus: float = tabrl.option(0.5, low=0)  # as an attribute of an agent
    """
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

    A subclass names its `Learner`, and adds settings as annotated attributes. One of type `tabrl.Setting` takes a
    schedule as well as a number.

    >>> import tabrl
    >>> class Cautious(tabrl.Agent):
    ...     caution: float = 0.5
    ...     class learner(tabrl.Learner):
    ...         def learn(self, reward, after, terminated):
    ...             later = self.caution * self.table.mean(after) + (1 - self.caution) * self.table.max(after)
    ...             self.update(self.row, self.action, self.target(reward, later, terminated))
    >>> Cautious(gamma=0.9)
    Cautious(gamma=0.9, caution=0.5)
    """

    alpha: Option[Setting | None] = option(None, 0, 1)
    gamma: Option[float | None] = option(None, 0, 1)
    epsilon: Option[Setting | None] = option(None, 0, 1)
    initial_q: Option[float | None] = option(None, -1e300, 1e300)
    _: KW_ONLY
    exploration: Option[Softmax | UCB | None] = option(None)

    name: ClassVar[str]
    learner: ClassVar[type[Learner]]
    step_cost: ClassVar[int] = 1  # a learner that does more with each step has a default budget this many times smaller
    defaults: ClassVar[dict[str, Any]] = {}  # where this learner needs other values than the rest
    tile_defaults: ClassVar[dict[str, Any] | None] = None  # the same on tiles, or None if it cannot learn on them
    average: ClassVar[bool] = False  # whether it seeks the average reward, which its learner then holds as `gain`

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False)(cls)
        if "learner" in vars(cls) and "name" not in vars(cls):
            cls.name = cls.__name__
        if "name" in vars(cls):
            if cls.name in AGENTS and is_ours(AGENTS[cls.name]) and not is_ours(cls):
                raise TabrlError(f"{cls.name!r} is the name of one of tabrl's learners; give {cls.__name__} another")
            AGENTS[cls.name] = cls

    def __post_init__(self) -> None:
        if self.exploration is not None and self.epsilon is not None:
            raise TabrlError("give epsilon or exploration, not both: the second replaces ε-greedy")
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, self._kinds()[field.name], value))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(f'{name} {value}' for name, value in self.settings().items())}"

    def settings(self) -> dict[str, Any]:
        """The settings that are not left open."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def own_settings(self) -> dict[str, Any]:
        """Those of them that this learner adds to the shared ones."""
        return {name: value for name, value in self.settings().items() if name not in Agent.__dataclass_fields__}

    @classmethod
    def schedules(cls) -> list[str]:
        """The settings that take a schedule."""
        return [name for name, kind in cls._kinds().items() if kind is Schedule]

    @classmethod
    @functools.cache
    def _kinds(cls) -> dict[str, Any]:
        """What each setting takes, by its annotation and its default: Schedule, bool, int, float or str."""

        def members(hint: Any) -> list[Any]:
            return [member for inner in typing.get_args(hint) for member in members(inner)] or [hint]

        hints, kinds = typing.get_type_hints(cls), {}
        for field in dataclasses.fields(cls):
            named = members(hints[field.name])
            if Exponential in named or isinstance(field.default, Schedule):
                named = [Schedule]
            kinds[field.name] = next((kind for kind in (Schedule, float, int, bool, str) if kind in named), float)
        return kinds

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

    def completed(self, preset: "Agent", tiled: bool = False) -> Self:
        """This agent with its open settings filled in."""
        for name in self.swept():
            raise TabrlError(f"{name} has several values; a sweep is for compare, and one run takes one value")
        from_preset = {name: value for name, value in preset.settings().items() if name in vars(self)}
        if self.gamma not in (None, preset.gamma):
            from_preset.pop("initial_q", None)  # a start value is chosen for its discount
        if preset.epsilon == 1 and self.defaults.get("epsilon"):
            del from_preset["epsilon"]  # an on-policy learner would learn the values of random play
        on_tiles = self.tile_defaults if tiled else None
        settings = GENERAL_DEFAULTS | self.defaults | (on_tiles or {}) | from_preset | self.settings()
        if self.epsilon is not None:
            settings.pop("exploration", None)
        elif "exploration" in settings:
            del settings["epsilon"]
        return self.replace(**settings)

    def to_data(self) -> dict[str, Any]:
        """The name and settings as JSON values, which `saved_agent` takes back."""
        plain = {
            name: value if isinstance(value, int | float) else str(value) for name, value in self.settings().items()
        }
        return {"name": self.name, **plain}


def make_agent(name: str, **settings: Any) -> Agent:
    """The agent with this name, in any letter case and with or without hyphens, or the class in file.py:Name."""
    if ".py:" in str(name):
        found = load_name(name)
        if not (isinstance(found, type) and issubclass(found, Agent) and hasattr(found, "learner")):
            raise TabrlError(f"{name} must be a subclass of tabrl.Agent that names its learner")
        return found().replace(**settings)
    if isinstance(name, str) and name in AGENTS:
        return AGENTS[name]().replace(**settings)
    for known, cls in AGENTS.items():
        if str(name).lower().replace("-", "").replace("_", "") in (known.replace("-", ""), cls.__name__.lower()):
            return cls().replace(**settings)
    raise unknown("agent", name, AGENTS)


def saved_agent(name: str, **settings: Any) -> Agent:
    """The agent that a file names. Only classes that are already defined are looked up, so no code is run."""
    if name not in AGENTS:
        raise UnknownAgentError(f"the run was trained by {name!r}, which is not one of tabrl's; import its class first")
    return AGENTS[name]().replace(**settings)


class UnknownAgentError(TabrlError):
    """A file names a user's learner whose class has not been defined."""


def _checked(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    if isinstance(value, list | tuple | range | np.ndarray):
        if not np.size(value) or np.ndim(value) != 1:
            raise TabrlError(f"{field.name} must be one value or a plain list of them, not {value!r}")
        return tuple(dict.fromkeys(_checked(field, kind, item) for item in value))
    low, high = field.metadata.get("bounds", (-math.inf, math.inf))
    if field.name == "exploration":
        return as_exploration(value)
    if kind is Schedule:
        return as_setting(field.name, value, high)
    if kind in (bool, str):
        return flag(field.name, value) if kind is bool else str(value)
    return (whole if kind is int else number)(field.name, value, low, high)
