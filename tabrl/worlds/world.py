"""The form of a compiled world, for the built-in ones and users' own alike."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from gymnasium import spaces

from tabrl.core.compiling import compiled
from tabrl.core.copying import independent
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import Numbers, Part, block_of, clone
from tabrl.core.primitives import first_observation
from tabrl.core.streams import Stream, derive
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent
from tabrl.states.actions import Actions
from tabrl.states.choice import States

if TYPE_CHECKING:
    from tabrl.models.mdp import MDP

AnyWorld = TypeVar("AnyWorld", bound="World")

_new_stream: ContextVar[Callable[[], Stream]] = ContextVar("new_stream", default=lambda: Stream(0))


@dataclass(frozen=True)
class Preset:
    """What a world is trained with wherever the user gives nothing."""

    agent: Agent = QLearning()  # noqa: RUF009 (agents are immutable)
    steps: int | None = None
    episodes: int | None = None
    states: States = None
    actions: Actions = None


class World(Part):
    """A problem that runs at compiled speed. Write `reset` and `step` in plain Python, and draw from `self.rng`.

    Attributes that they use must be numbers, tuples of numbers or NumPy arrays. A space is a Gymnasium space, a number
    (Discrete) or a list of numbers (MultiDiscrete).
    """

    checked = True

    observation_space: Any = None
    action_space: Any = None
    max_episode_steps: int | None = None
    action_names: Sequence[str] = ()
    metrics: Sequence[str] = ()  # the names of what `measure` returns
    observed: Sequence[str] = ()  # the names of the observation's parts
    costs = False  # True where step returns a cost in place of a reward
    terminates = True  # False where only the step limit ever ends an episode
    preset = Preset()

    @functools.cached_property
    def rng(self) -> Stream:
        """Seeded for each run."""
        return _new_stream.get()()

    def reset(self) -> Any:
        """Start an episode. Returns the observation: a number, a tuple of numbers or an array."""
        raise NotImplementedError

    def step(self, action: Any) -> tuple[Any, ...]:
        """Returns (observation, reward, terminated), and may add truncated."""
        raise NotImplementedError

    def allows(self, action: int) -> bool:
        """Whether the action with this index may be taken now."""
        return True

    def measure(self) -> tuple[float, ...]:
        """The metrics of the episode that has just ended."""
        return ()

    # The rest is optional, and runs as Python only.

    def masked(self) -> bool:
        return getattr(self.allows, "__func__", None) is not World.allows

    def describe(self, observation: Sequence[int]) -> str | None:
        """An observation in the problem's own words."""
        return None

    def model(self, most_outcomes: float) -> "MDP | None":
        """The exact model, if there is one no larger than this."""
        return None

    def reference(self) -> "tuple[str, World, Callable[[Sequence[int]], int]] | None":
        """Where there is no model, a known good policy to compare with: its name, the world it needs, and itself."""
        return None

    def grades(self, metrics: Mapping[str, float]) -> dict[str, str]:
        """Marks for the mean metrics of some episodes."""
        return {}

    def saved(self) -> tuple[str, ...]:
        kinds = block_of(self).layout.kinds
        return tuple(name for name in kinds if isinstance(kinds[name], Numbers) or _is_writable(getattr(self, name)))

    @staticmethod
    def from_functions(reset: Callable[..., Any], step: Callable[..., Any], **attributes: Any) -> "World":
        """A world from `reset(rng) -> state` and `step(state, action, rng) -> (state, reward, terminated)`.

        The state is the observation. `attributes` are those of a World, such as `action_space`.
        """

        class Functions(World):
            state: Any

            def reset(self) -> Any:
                self.state = reset(self.rng)
                return self.state

            def step(self, action: Any) -> tuple[Any, ...]:
                result = step(self.state, action, self.rng)
                self.state = result[0]
                return result

        # As the user's own code, it is checked when compiled, and an edit to either function is noticed.
        Functions.__module__ = Functions.reset.__module__ = Functions.step.__module__ = step.__module__
        world = Functions()
        vars(world).update(attributes)
        return world


@contextlib.contextmanager
def building(seed: int) -> Iterator[Callable[[], bool]]:
    """Seed the `rng` of worlds that are built meanwhile. It gives a function that says whether any has drawn."""
    streams: dict[int, Stream] = {}

    def new_stream() -> Stream:
        state = derive(seed, "building", len(streams))
        return streams.setdefault(state, Stream(state))

    token = _new_stream.set(new_stream)
    try:
        yield lambda: any(stream.state != state for state, stream in streams.items())
    finally:
        _new_stream.reset(token)


def started(world: AnyWorld, seed: int) -> AnyWorld:
    """An independent copy to play, with its spaces settled and every draw from here on taken from `seed`."""
    if is_ours(type(world)):
        copy = clone(world) if "_block" in vars(world) else independent(world)
        prepared(copy).rng.state = derive(seed, "world")
        return copy
    rng = Stream(derive(seed, "world"))
    copy = independent(world, {id(vars(world)["rng"]): rng} if "rng" in vars(world) else None)
    return prepared(copy, rng)


def why_python(world: World) -> str:
    """The line or step that keeps a world from running compiled, or "" if there is none."""
    if is_ours(type(world)):
        return ""
    copy = started(world, 0)
    try:
        compiled(copy.reset)
        if isinstance(copy.action_space, spaces.Discrete):
            compiled(copy.step, int)
    except TabrlError as error:
        return str(error)
    return ""


def prepared(world: AnyWorld, rng: Stream | None = None) -> AnyWorld:
    """Settle a world's spaces, and let one reset in Python create the attributes that `__init__` did not."""
    for method in "reset", "step":
        if getattr(getattr(world, method), "__func__", None) is getattr(World, method):
            raise TabrlError(f"{type(world).__name__} needs a {method} method")
    world.rng = rng or Stream(0)
    observation = first_observation(world.reset())
    if world.action_space is None:
        raise TabrlError(f"{type(world).__name__} needs an action_space, such as the number of its actions")
    if world.observation_space is None:
        world.observation_space = _space_for(observation)
    world.observation_space, world.action_space = as_space(world.observation_space), as_space(world.action_space)
    return world


def _space_for(observation: Any) -> Any:
    """None for an observation that is not made of numbers, such as text."""
    try:
        kind = np.asarray(observation).dtype.kind
    except ValueError:
        return None
    dtype: Any = np.float64 if kind == "f" else np.int64
    return spaces.Box(-np.inf, np.inf, (np.size(observation),), dtype) if kind in "biuf" else None


def as_space(space: Any) -> Any:
    if space is None or isinstance(space, spaces.Space):
        return space
    sizes = np.asarray(space)
    if sizes.dtype.kind not in "iu" or sizes.size == 0 or (sizes < 1).any():
        raise TabrlError(f"a space must be a Gymnasium space, a positive whole number or a list of them, not {space!r}")
    return spaces.MultiDiscrete(sizes) if sizes.ndim else spaces.Discrete(int(sizes))


def _is_writable(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.flags.writeable
