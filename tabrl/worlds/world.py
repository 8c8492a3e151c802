"""The form of a compiled world, for the built-in ones and users' own alike."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from gymnasium import spaces

from tabrl.core.copying import independent, same
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_library, is_ours
from tabrl.core.part import Part, clone
from tabrl.core.primitives import first_observation, transition
from tabrl.core.streams import OwnGenerator, Stream, derive
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent
from tabrl.states.actions import Actions, actions_of
from tabrl.states.choice import States
from tabrl.worlds.trial import verdict

if TYPE_CHECKING:
    from tabrl.models.mdp import MDP

AnyWorld = TypeVar("AnyWorld", bound="World")

_STREAMLIKE = Stream, np.random.Generator
_new_stream: ContextVar[Callable[[], Stream]] = ContextVar("new_stream", default=lambda: Stream(0))


@dataclass(frozen=True)
class Preset:
    """What a world is trained with wherever the user gives nothing.

    >>> preset = tabrl.Preset(tabrl.Sarsa(gamma=0.9), steps=50_000)  # as an attribute of a world
    """

    agent: Agent = QLearning()  # noqa: RUF009 (agents are immutable)
    steps: int | None = None
    episodes: int | None = None
    states: States = None
    actions: Actions = None


class _Generator:
    """`self.rng`, which is seeded for each run. A world may put a generator of its own there."""

    def __get__(self, world: Any, owner: type) -> Stream:
        if world is None:
            return self  # type: ignore[return-value]
        return world.__dict__.get("rng") or world.__dict__.setdefault("rng", _new_stream.get()())

    def __set__(self, world: Any, generator: Any) -> None:
        if not isinstance(generator, Stream | OwnGenerator):
            seeds = getattr(getattr(generator, "bit_generator", None), "seed_seq", None)
            if isinstance(entropy := getattr(seeds, "entropy", None), int) and entropy >> 64:
                return  # `default_rng()` with no seed, which the run's own stream serves as well
            generator = OwnGenerator(generator)
        vars(world)["rng"] = generator


class World(Part):
    """A problem that runs at compiled speed. Write `reset` and `step` in plain Python, and draw from `self.rng`.

    It is compiled if that gives what Python gives, and otherwise runs from Python. A space is a Gymnasium space, a
    number (Discrete) or a list of numbers (MultiDiscrete).

    >>> class Coin(tabrl.World):
    ...     observation_space, action_space = 1, 2
    ...     def reset(self):
    ...         return 0
    ...     def step(self, action):
    ...         return 0, float(action == self.rng.integers(2)), True
    >>> Coin().step(0)[2]
    True
    """

    checked = falls_back = True

    observation_space: Any = None
    action_space: Any = None
    max_episode_steps: int | None = None
    action_names: Sequence[str] = ()
    metrics: Sequence[str] = ()  # the names of what `measure` returns
    observed: Sequence[str] = ()  # the names of the observation's parts
    costs = False  # True where step returns a cost in place of a reward
    terminates = True  # False where only the step limit ever ends an episode
    preset = Preset()

    rng = _Generator()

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

    @staticmethod
    def from_functions(reset: Callable[..., Any], step: Callable[..., Any], **attributes: Any) -> "World":
        """A world from `reset(rng) -> state` and `step(state, action, rng) -> (state, reward, terminated)`.

        The state is the observation. `attributes` are those of a World, such as `action_space`. `allows` and
        `measure` may take the state first: `allows(state, action)`.

        >>> coin = World.from_functions(lambda rng: 0, lambda state, action, rng: (0, action, True), action_space=2)
        >>> coin.reset(), coin.step(1)
        (0, (0, 1, True, False))
        """
        allows, measure = attributes.get("allows"), attributes.get("measure")

        class Functions(World):
            state: Any

            def reset(self) -> Any:
                self.state = first_observation(reset(self.rng))
                return self.state

            def step(self, action: Any) -> tuple[Any, ...]:
                state, reward, terminated, truncated = transition(step(self.state, action, self.rng))
                self.state = state
                return self.state, reward, terminated, truncated

        if allows and len(inspect.signature(allows).parameters) == 2:
            del attributes["allows"]
            Functions.allows = lambda self, action: allows(self.state, action)  # type: ignore[method-assign, attr-defined]
        if measure and len(inspect.signature(measure).parameters) == 1:
            del attributes["measure"]
            Functions.measure = lambda self: measure(self.state)  # type: ignore[method-assign, attr-defined]
        # As the user's own code, it is checked when compiled, and an edit to any of the functions is noticed.
        for member in Functions, *filter(inspect.isfunction, vars(Functions).values()):
            member.__module__ = "__main__" if is_library(step) else step.__module__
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
    state = derive(seed, "world")
    if is_ours(type(world)):
        copy = clone(world) if "_block" in vars(world) else independent(world)
        copy.rng = Stream(derive(seed, "first reset"))
        _settled(copy).rng.state = state
        return copy
    own, rng = vars(world).get("rng"), Stream(state)
    generator = own.generator if isinstance(own, OwnGenerator) else own
    # A stream has the methods of NumPy's Generator, and so can take its place, wherever else it has been put.
    copy = independent(world, {id(own): rng, id(generator): rng} if isinstance(generator, _STREAMLIKE) else None)
    copy.rng.state = state
    _settled(copy)
    # That reset was ours, and a world that counts its episodes must not count it. So it is undone, if doing it again
    # then leads to the same place; it may not, if the first reset makes something once and for all.
    before = {name: value for name, value in world.__getstate__().items() if name != "rng" and "_space" not in name}
    changed = {name: value for name, value in before.items() if _has_moved(value, getattr(copy, name, None))}
    if changed:
        again = _rewound(independent(copy), changed, state)
        again.reset()
        if same(again, copy):
            _rewound(copy, changed, state)
    return copy


def _has_moved(old: Any, new: Any) -> bool:
    alike = old.__class__ is new.__class__ and getattr(old, "shape", None) == getattr(new, "shape", None)
    return alike and not same(old, new)


def _rewound(world: AnyWorld, attributes: dict[str, Any], state: int) -> AnyWorld:
    for name, value in attributes.items():
        if not isinstance(value, np.ndarray):
            if is_library(type(value)):  # a helper object may be known by other names too
                vars(world)[name] = independent(value)
        elif vars(world)[name].flags.writeable:
            vars(world)[name][...] = value
    world.rng.state = state
    return world


def why_python(world: World) -> str:
    """The line or step that keeps a world from running compiled, or "" if there is none."""
    return "" if is_ours(type(world)) else verdict(lambda: started(world, 0))


def _settled(world: AnyWorld) -> AnyWorld:
    """Settle a world's spaces, and let one reset in Python create the attributes that `__init__` did not."""
    for method in "reset", "step":
        if getattr(getattr(world, method), "__func__", None) is getattr(World, method):
            raise TabrlError(f"{type(world).__name__} needs a {method} method")
    observation = first_observation(world.reset())
    if world.action_space is None:
        raise TabrlError(f"{type(world).__name__} needs an action_space, such as the number of its actions")
    world.action_space, world.observation_space = as_space(world.action_space), as_space(world.observation_space)
    if world.observation_space is None and (kind := _number_kind(observation)):
        dtype: Any = np.float64 if kind == "f" or _turns_fractional(independent(world)) else np.int64
        world.observation_space = spaces.Box(-np.inf, np.inf, (np.size(observation),), dtype)
    return world


def _number_kind(observation: Any) -> str:
    """NumPy's letter for it, or "" for an observation that is not made of numbers, such as text."""
    try:
        kind = np.asarray(observation).dtype.kind
    except ValueError:
        return ""
    return kind if kind in "biuf" else ""


def _turns_fractional(world: World) -> bool:
    """Whether a little play shows fractions in an observation that starts whole, as `(0, 0)` often does."""
    rng = world.rng = Stream(0)
    with contextlib.suppress(Exception):  # training will meet it too, and say more
        actions = actions_of(world)
        for _ in range(20):
            column = rng.choice([at for at in range(min(len(actions.choices), 100)) if world.allows(at)])
            observation, _, terminated, truncated = transition(world.step(actions.for_world(column)))
            if terminated or truncated:
                world.reset()
            elif (np.asarray(observation) % 1).any():
                return True
    return False


def as_space(space: Any) -> Any:
    if space is None or isinstance(space, spaces.Space):
        return space
    sizes = np.asarray(space)
    if sizes.dtype.kind not in "iu" or sizes.size == 0 or (sizes < 1).any():
        raise TabrlError(f"a space must be a Gymnasium space, a positive whole number or a list of them, not {space!r}")
    return spaces.MultiDiscrete(sizes) if sizes.ndim else spaces.Discrete(int(sizes))
