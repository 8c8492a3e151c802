"""All that the rest of tabrl needs to know about a problem, however it was given."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces

from tabrl.core.compiling import explained
from tabrl.core.errors import TabrlError, whole
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import clone
from tabrl.core.primitives import first_observation
from tabrl.core.streams import derive
from tabrl.models.mdp import MDP
from tabrl.problems.deriving import NoModelError, dimension_names, own_step_limit
from tabrl.problems.model_env import Observed
from tabrl.problems.modelling import model_of
from tabrl.problems.recognising import (
    coordinates,
    gymnasium_class,
    inner_limit,
)
from tabrl.problems.seeding import Generators
from tabrl.problems.simulators import EnvSimulator, ModelSimulator, Simulator, WorldSimulator
from tabrl.states.actions import ActionMap, Actions, choose_actions
from tabrl.states.base import StateMap
from tabrl.states.terms import Terms
from tabrl.worlds.env import WorldEnv, picture_of
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import Preset, World, as_space, started, why_python

DEFAULT_CAP = 10_000  # on the steps of an episode, for a problem with no limit of its own

Result = TypeVar("Result")


class CompiledWorldError(Exception):
    """A user's compiled world raised. Python will give the true result, or else the true traceback."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Built by `as_problem`. At least one of `source` and `env` is set."""

    given: Any
    options: dict[str, Any]  # as the user gave them
    seed: int
    source: MDP | World | None  # what is played compiled, as it was built
    env: Any  # the user's environment, less the wrappers that `gymnasium.make` adds
    spec: Any  # how Gymnasium made it, if it did
    limit: int | None
    masks: bool
    refusal: str  # why it may not run compiled, as far as that is known without compiling
    rebuild: Callable[[int], "Problem"] | None  # from another seed, if building it drew random numbers
    memo: dict[Any, Any] = field(default_factory=dict)  # what is costly to find out, and the same for every seed

    def __getstate__(self) -> dict[str, Any]:
        """An environment that has drawn a picture may hold a window, and one that is played compiled is not needed."""
        state = {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}
        return state | {"memo": {}} | ({} if self._steps_env else {"env": None, "spec": None})

    def for_seed(self, seed: int) -> "Problem":
        """The problem that a run with this seed faces."""
        if self.rebuild and seed != self.seed:
            return self.rebuild(seed)
        return self if self.is_fixed or seed == self.seed else dataclasses.replace(self, seed=seed)

    @property
    def drawn(self) -> bool:
        """Whether another seed builds another problem."""
        return self.rebuild is not None

    @property
    def is_fixed(self) -> bool:
        """Whether it is the same for every seed. A user's world may draw something for good at its first reset."""
        return not self.drawn and (not isinstance(self.source, World) or is_ours(type(self.source)))

    def falling_back(self, work: Callable[["Problem"], Result]) -> Result:
        """Do some work on it, and again from Python if its compiled form meets something that only Python can do."""
        try:
            return work(self)
        except CompiledWorldError as error:
            self.memo["why python"] = explained(error.__cause__ or error)
        return work(self)

    # How it is played.

    @functools.cached_property
    def world(self) -> World | None:
        """Started from the seed. Play only copies of it."""
        if self.source is None:
            return None
        world = TableWorld(self.source) if isinstance(self.source, MDP) else self.source
        if is_ours(type(world)):
            return started(world, self.seed)
        with Generators(world).seeded(derive(self.seed, "starting")):
            return started(world, self.seed)

    @property
    def why_python(self) -> str:
        """Empty if it runs compiled."""
        if "why python" not in self.memo:
            self.memo["why python"] = self.refusal or (
                why_python(self.source) if isinstance(self.source, World) else ""
            )
        return self.memo["why python"]

    @property
    def _steps_env(self) -> bool:
        return bool(self.refusal)

    @property
    def masked(self) -> bool:
        """Whether a mask may come. From an environment, one may at any step."""
        world = self.world
        return self.masks if self._steps_env or world is None else world.masked() and (self.masks or bool(self.mdp))

    def new_world(self, seed: int, fresh: bool = False) -> World:
        """A copy to play, which draws from `seed`.

        Whatever a user's world draws for good at its first reset comes from the problem's own seed. Only a `fresh` one,
        for a run with that seed, may have this still to do.
        """
        assert self.world is not None
        if is_ours(type(self.world)):
            world = clone(self.world)
        else:
            self.why_python  # noqa: B018 (it also settles the types that its attributes are compiled with)
            world = clone(self.world)
            if fresh and seed == self.seed:
                return world
            world.reset()
        world.rng.state = derive(seed, "world")
        return world

    def simulator(self, seed: int, original: bool = False, fresh: bool = False) -> Simulator:
        """`original` asks for Gymnasium's own task, even where a table or a twin could stand in for it."""
        if self._steps_env or (original and gymnasium_class(self.env)):
            return EnvSimulator(self.env, self.masks, self.costs and not self._wraps_world, self.metrics)
        if self.mdp:
            return ModelSimulator(self.new_world(seed), self.masked, self.mdp, self.observed.terms.actions)
        return WorldSimulator(self.new_world(seed, fresh), self.masked)

    def checked_limit(self, steps: Any) -> int | None:
        """A step limit that the user asks for, if it can be had."""
        if steps is None:
            return None
        fixed = inner_limit(self.env)
        if fixed and fixed < whole("max_episode_steps", steps):
            raise TabrlError(f"a step limit of {fixed} is set inside a wrapper; raise it where the environment is made")
        return whole("max_episode_steps", steps, 1, 10**15)

    def limited(self, steps: Any) -> "Problem":
        return dataclasses.replace(self, limit=self.checked_limit(steps)) if steps not in (None, self.limit) else self

    @property
    def cap(self) -> int:
        """The step at which an episode is cut off."""
        if self.limit or self.mdp is None:
            return self.limit or DEFAULT_CAP
        # Where nothing ever ends, starting again is the only way back to states that were left behind.
        return max(DEFAULT_CAP if self.terminates else 100, 10 * self.mdp.states)

    @property
    def horizon(self) -> int | None:
        """Its step limit, which a user's world may also keep by a counter of its own."""
        if "own limit" not in self.memo:
            users = isinstance(self.source, World) and not is_ours(type(self.source))
            self.memo["own limit"] = own_step_limit(self.source) if users else None  # type: ignore[arg-type]
        return min(filter(None, [self.limit, self.memo["own limit"]]), default=None)

    # Its model.

    @property
    def mdp(self) -> MDP | None:
        """The model that is played, if the problem is one. `model` also derives one from a world."""
        return self.source if isinstance(self.source, MDP) else None

    def model(self, most_work: float = math.inf, report: Callable[[float], object] | None = None) -> MDP:
        """The exact model. Raises NoModelError if there is none, or if deriving it would take more work than this."""
        if self.source is None:
            hint = "; it has a table P, which tabrl.MDP.from_table(env.P) reads" if hasattr(self._inner, "P") else ""
            raise NoModelError(f"{self.refusal}{hint or '; a subclass of tabrl.World would have one'}")
        if self.mdp:
            return self.mdp
        tried, found = self.memo.get("model", (-1.0, None))
        if not isinstance(found, MDP) and most_work > tried:
            self.memo["model"] = tried, found = model_of(self, most_work, report)
        if isinstance(found, str):
            raise NoModelError(found)
        return found

    @property
    def observed(self) -> Observed:
        """Only once `model` has answered."""
        if "observed" not in self.memo:
            self.memo["observed"] = Observed(self.model(), None if self.mdp else self.action_map(None))
        return self.memo["observed"]

    # Its own words.

    @property
    def name(self) -> str:
        if isinstance(self.given, str):
            return self.given
        if isinstance(self.spec, gymnasium.envs.registration.EnvSpec):
            return self.spec.id
        if self.mdp:
            return "log" if self.mdp.log else "model"
        return type(self._inner if self.source is None else self.source).__name__

    @property
    def _inner(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def _wraps_world(self) -> bool:
        return isinstance(self._inner, WorldEnv)

    def declared(self, name: str, default: Any = None) -> Any:
        """What the problem says of itself, such as its `metrics`, whether it is a world or any other object."""
        holder = self.world or (self._inner.world if self._wraps_world else self._inner)
        return getattr(holder, name, default)

    def _names(self, attribute: str) -> tuple[str, ...]:
        names = self.declared(attribute)
        return tuple(names) if isinstance(names, tuple | list) and all(isinstance(name, str) for name in names) else ()

    @property
    def metrics(self) -> tuple[str, ...]:
        return () if self.mdp else self._names("metrics")

    @property
    def costs(self) -> bool:
        return self.mdp.costs if self.mdp else self.declared("costs") is True

    @property
    def terminates(self) -> bool:
        """False for a problem that is known to go on for ever."""
        model = self.mdp or self.memo.get("model", (0, None))[1]
        return bool(model.terminated.any()) if isinstance(model, MDP) else self.declared("terminates") is not False

    @property
    def preset(self) -> Preset | None:
        preset = self.source.preset if isinstance(self.source, World) else None
        return None if preset is World.preset else preset

    @functools.cached_property
    def dimensions(self) -> tuple[str, ...]:
        if "dimensions" in self.options or self.mdp:
            return tuple(self.options.get("dimensions") or (self.mdp.dimensions if self.mdp else ()))
        ours = self.world is None or is_ours(type(self.world))
        return self._names("observed") or (() if ours else dimension_names(self.world))  # type: ignore[arg-type]

    @property
    def spaces(self) -> tuple[Any, Any]:
        """The observation space and the action space, or None for one that is not declared."""
        holder = self.env if self._steps_env else self.world
        return _space(holder, "observation_space"), _space(holder, "action_space")

    def action_map(self, wish: Actions | ActionMap) -> ActionMap:
        if isinstance(wish, ActionMap):
            return wish
        if self.mdp and self.mdp.choices:
            choose_actions(spaces.Discrete(self.mdp.actions), wish)
            return self.observed.terms.actions
        return choose_actions(self.spaces[1], self.preset.actions if wish is None and self.preset else wish)

    def has_actions(self, actions: ActionMap) -> bool:
        """Whether these are the very actions that it has by default, and so those of its model."""
        return actions.to_data() == self.action_map(None).to_data()

    def terms(self, states: StateMap, actions: ActionMap) -> Terms:
        """For a table over these maps."""
        if self.mdp and self.observed.owns(states):
            own = self.observed.terms
            places = own.coordinates or coordinates(self.env)
            return dataclasses.replace(own, states=states, dimensions=self.dimensions, coordinates=places)
        names = self._names("action_names")
        describe = self.declared("describe") if self.world or self._wraps_world else None
        names, levels = names * (len(names) == len(actions.choices)), self.declared("level_names", {})
        return Terms(states, actions, self.dimensions, names, self.costs, describe, level_names=levels)

    def shown(self, values: Sequence[Any]) -> Any:
        """A derived model's observation in the form that the world itself gives: a number, a tuple or an array."""
        if "example" not in self.memo:
            self.memo["example"] = first_observation(self.new_world(0).reset())
        example = self.memo["example"]
        if isinstance(example, np.ndarray):
            return np.reshape(np.array(values, example.dtype), example.shape)
        return example._make(values) if hasattr(example, "_make") else values

    def draws(self) -> bool:
        inner = self._inner
        if isinstance(inner, gymnasium.Env) and not self._wraps_world:
            return "rgb_array" in inner.metadata.get("render_modes", ())
        if self.world or self._wraps_world:
            return picture_of(self.world or inner.world) is not None
        return hasattr(inner, "render") or hasattr(inner, "to_pix")


def _space(holder: Any, name: str) -> Any:
    space: Any = getattr(holder, name, None)
    if hasattr(space, "n") and not isinstance(space, spaces.Space):  # the old Gym's Discrete, or a stand-in for it
        space = space.n
    return as_space(space) if isinstance(space, spaces.Space | int) else None
