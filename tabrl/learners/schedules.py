"""Settings that change as a run goes on."""

import dataclasses
import functools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.part import Part, walk
from tabrl.core.primitives import rarely
from tabrl.core.state import counter, scalar

STAIRS = 1024  # a long ramp moves in about this many stairs, which keeps its arithmetic out of the inner loop
NEVER = 2**62


class Budget(NamedTuple):
    """How long to train: one of the two is 0."""

    steps: int = 0
    episodes: int = 0

    @property
    def rough_steps(self) -> int:
        """For sizing other work beside a run that has not begun."""
        return self.steps or 100 * self.episodes


@dataclass(frozen=True)
class _Ramp:
    start: float
    end: float
    share: float = 1.0
    _: KW_ONLY
    steps: int | None = None
    episodes: int | None = None

    word: ClassVar[str]

    def __post_init__(self) -> None:
        for name in "start", "end", "share":
            object.__setattr__(self, name, number(f"a schedule's {name}", getattr(self, name), 0))
        for name in "steps", "episodes":
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole(f"a schedule's {name}", getattr(self, name), 1))
        if bool(self.steps) + bool(self.episodes) + (self.share != 1) > 1:
            raise TabrlError("give a schedule one of share, steps and episodes")

    def __str__(self) -> str:
        length = f"{self.steps}steps" if self.steps else f"{self.episodes}episodes" if self.episodes else self.share
        return f"{self.word}:{self.start}:{self.end}:{length}"

    def horizon(self, budget: Budget) -> Budget:
        if self.steps or self.episodes:
            return Budget(self.steps or 0, self.episodes or 0)
        if not any(budget):
            raise TabrlError(f"the schedule {self} spans a share of the run, so give steps= or episodes=")
        return Budget(*(size and max(1, min(round(size * self.share), NEVER)) for size in budget))


class Linear(_Ramp):
    """From `start` to `end` in a straight line, over a `share` of the budget or a number of `steps` or `episodes`.

    >>> agent = tabrl.QLearning(epsilon=tabrl.Linear(1, 0.05, episodes=500))
    """

    word = "linear"


class Exponential(_Ramp):
    """From `start` to `end` by a constant factor, over a `share` of the budget or a number of `steps` or `episodes`.

    >>> agent = tabrl.QLearning(epsilon=tabrl.Exponential(1, 0.01, 0.8))
    """

    word = "exponential"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.start and self.end):
            raise TabrlError("an exponential schedule never reaches 0; give a start and an end above it")


@dataclass(frozen=True)
class VisitCount:
    """max(end, start / n^power) at the nth visit: to the state and action for alpha, to the state otherwise.

    >>> agent = tabrl.QLearning(alpha=tabrl.VisitCount(power=0.7))
    """

    start: float = 1.0
    end: float = 0.0
    power: float = 1.0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, number(f"a schedule's {field.name}", getattr(self, field.name), 0))

    def __str__(self) -> str:
        return f"visits:{self.start}:{self.end}:{self.power}"


Schedule = Linear | Exponential | VisitCount
Setting = float | Schedule


def as_setting(name: str, value: object, high: float = 1.0) -> Setting:
    """Check a number or schedule. Text is read in the form that schedules print, such as linear:1:0.05:0.5."""
    if isinstance(value, str):
        value = _parse(name, value)
    if isinstance(value, Schedule):
        number(name, max(value.start, value.end), 0, high)
        return value
    return number(name, value, 0, high)


def _parse(name: str, text: str) -> Setting:
    word, *fields = text.strip().lower().split(":")
    try:
        if not fields:
            return float(word)
        if word == "visits":
            return VisitCount(*map(float, fields))
        ramp = {"linear": Linear, "exponential": Exponential}[word]
        for unit in "steps", "episodes":
            if fields[-1].endswith(unit):
                start, end, length = fields
                return ramp(float(start), float(end), **{unit: float(length.removesuffix(unit))})  # type: ignore
        return ramp(*map(float, fields))  # type: ignore
    except TabrlError:
        raise
    except (ValueError, KeyError, TypeError):
        raise TabrlError(
            f"{name} must be a number or a schedule (linear:START:END, exponential:START:END or visits:START:END), "
            f"not {text!r}"
        ) from None


class Rate(Part):
    """A setting's current value. One form serves every schedule, so changing one never recompiles."""

    value: float = scalar()

    def __init__(self, setting: Setting, budget: Budget) -> None:
        self.start, self.end = (setting.start, setting.end) if isinstance(setting, Schedule) else (setting, setting)
        self.value = self.start
        self.by_visits = isinstance(setting, VisitCount)
        self.power = setting.power if isinstance(setting, VisitCount) else 0.0
        self.growth = math.log(self.end) - math.log(self.start) if isinstance(setting, Exponential) else 0.0
        self.steps, self.episodes = setting.horizon(budget) if isinstance(setting, _Ramp) else Budget()
        self.stair = max(1, self.steps // STAIRS)

    def at(self, visit: int) -> float:
        """The value now. Only `VisitCount` has a use for `visit`, which counts from 1."""
        if rarely(self.by_visits):
            return max(self.end, self.start / (visit if self.power == 1 else visit**self.power))
        return self.value

    def follow_steps(self, steps: int) -> int:
        """Take the value for this step of the run. Returns the step at which it next changes."""
        if self.steps:
            self._move(steps / self.steps)
        return min(steps - steps % self.stair + self.stair, self.steps) if steps < self.steps else NEVER

    def follow_episodes(self, episodes: int) -> None:
        if rarely(episodes <= self.episodes):
            self._move(episodes / self.episodes)

    def _move(self, share: float) -> None:
        if share >= 1:
            self.value = self.end
        elif self.growth:
            self.value = self.start * math.exp(self.growth * share)
        else:
            self.value = self.start + (self.end - self.start) * share


class Clock(Part):
    """Moves every schedule that a learner holds, however deep inside it."""

    next_stair: int = counter(below=NEVER + 1)  # the step at which one next moves

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.paths, self.next_stair = " ".join(paths), 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _clock, (tuple(self.paths.split()),), self.__getstate__()

    def follow_steps(self, learner: Any, steps: int) -> int:
        """Returns the step at which one next moves."""
        raise NotImplementedError

    def follow_episodes(self, learner: Any, episodes: int) -> object:
        raise NotImplementedError


def clock_for(learner: Part) -> Clock:
    return _clock(tuple(path for path, part in walk(learner) if isinstance(part, Rate)))


def _clock(paths: tuple[str, ...]) -> Clock:
    return _clock_class(paths)(paths)


@functools.cache
def _clock_class(paths: tuple[str, ...]) -> type[Clock]:
    """Compiled code cannot loop over attributes, so the calls are spelt out."""
    methods = {"__module__": __name__}
    for method, gather in ("follow_steps", "min"), ("follow_episodes", ""):
        calls = "".join(f"learner.{path}{method}(now), " for path in paths)
        methods[method] = eval(f"lambda self, learner, now: {gather}({calls})", {"__name__": __name__})
        methods[method].__qualname__ = method  # type: ignore[attr-defined]
    return type("Clock_" + "".join(paths).replace(".", "_"), (Clock,), methods)
