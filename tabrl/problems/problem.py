"""All that the rest of tabrl needs to know about a problem, however it was given."""

import contextlib
import copy
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from tabrl.core.errors import TabrlError, flag, whole
from tabrl.core.part import clone
from tabrl.core.streams import Stream, derive
from tabrl.models.mdp import MDP
from tabrl.problems import adapters
from tabrl.problems.making import gymnasium_id, is_file, make
from tabrl.problems.recognising import NeedsPythonError, gymnasium_class, inner_limit, recognise, unwrap
from tabrl.states.actions import ActionMap, Actions, choose_actions
from tabrl.states.base import StateMap
from tabrl.states.choice import States, choose_map
from tabrl.worlds.env import WorldEnv, picture_of
from tabrl.worlds.world import Preset, World, as_space

DEFAULT_CAP = 10_000  # on the steps of an episode, for a problem with no limit of its own
SAMPLED_STEPS = 10_000


class Problem:
    """`env` can always be stepped from Python. `world` is the same problem compiled, where that is possible."""

    def __init__(
        self, given: Any, /, masks: bool | None = None, max_episode_steps: int | None = None, **options: Any
    ) -> None:
        given = os.fspath(given) if isinstance(given, os.PathLike) else given
        self.given, self.options = given, options
        self.asked = options | {
            name: value
            for name, value in zip(_OWN_OPTIONS, (masks, max_episode_steps), strict=True)
            if value is not None
        }
        # A registered id takes its limit when it is made, beneath any wrappers that come with it.
        made = make(given, max_episode_steps if isinstance(given, str) else None, **options)
        self.spec = getattr(made, "spec", None)
        self.env, outer = unwrap(made)
        own = min(filter(None, [outer, inner_limit(self.env)]), default=None)
        self.limit = self.checked_limit(max_episode_steps) or own
        # Every action of Taxi is legal, so its mask is only advice.
        advice = gymnasium_class(getattr(self.env, "unwrapped", None)) == "TaxiEnv"
        self.masks = not advice if masks is None else flag("masks", masks)
        self.world: World | None = None
        self.why_python = ""
        try:
            self.world = clone(recognise(self.env, self.masks))
        except NeedsPythonError as reason:
            self.why_python = str(reason)
        self._model: MDP | None = None
        self._model_tried = -1.0

    @property
    def name(self) -> str:
        if isinstance(self.given, str):
            return self.given
        if isinstance(self.spec, gymnasium.envs.registration.EnvSpec):
            return self.spec.id
        inner = getattr(self.env, "unwrapped", self.env)
        name = type(inner.world if isinstance(inner, WorldEnv) else inner).__name__
        return "model" if name == "TableWorld" else name

    @property
    def rules(self) -> World | None:
        """The world whose names and metrics apply, even if it is stepped from Python."""
        return self.world or getattr(getattr(self.env, "unwrapped", None), "world", None)

    @property
    def metrics(self) -> tuple[str, ...]:
        names = getattr(self.rules or getattr(self.env, "unwrapped", self.env), "metrics", ())
        return tuple(names) if isinstance(names, tuple | list) and all(isinstance(name, str) for name in names) else ()

    @property
    def spaces(self) -> tuple[Any, Any]:
        """The observation space and the action space, or None for one that is not declared."""
        return _declared(self.env, "observation_space"), _declared(self.env, "action_space")

    @property
    def mdp(self) -> MDP | None:
        """The model that is played, if the problem is one. `model` also derives one from a world's rules."""
        return getattr(self.world, "mdp", None)

    @property
    def preset(self) -> Preset:
        return self.world.preset if self.world else Preset()

    def checked_limit(self, steps: Any) -> int | None:
        """A step limit that the user asks for, if it can be had."""
        if steps is None:
            return None
        fixed = inner_limit(self.env)
        if fixed and fixed < whole("max_episode_steps", steps):
            raise TabrlError(f"a step limit of {fixed} is set inside a wrapper; raise it where the environment is made")
        return whole("max_episode_steps", steps, 1, 10**15)

    @property
    def cap(self) -> int:
        """The step at which an episode is cut off."""
        mdp = self.mdp
        if self.limit or mdp is None:
            return self.limit or DEFAULT_CAP
        # Where nothing ever ends, starting again is the only way back to states that were left behind.
        return max(DEFAULT_CAP if self.world and self.world.terminates else 100, 10 * int(mdp.states))

    def model(self, most_outcomes: float = math.inf) -> MDP | None:
        """The exact model, unless there is none or deriving it would take more outcomes than this."""
        if self._model is None and self.world and most_outcomes > self._model_tried:
            self._model, self._model_tried = self.world.model(most_outcomes), most_outcomes
        return self._model

    def describe(self, observation: Sequence[int]) -> str | None:
        return self.rules.describe(observation) if self.rules else None

    def action_map(self, wish: Actions) -> ActionMap:
        return choose_actions(self.spaces[1], self.preset.actions if wish is None else wish)

    def state_map(self, wish: States, actions: ActionMap) -> StateMap:
        space, names = self.spaces[0], getattr(self.world, "observed", ())
        return choose_map(space, wish or self.preset.states, lambda: self._random_play(actions), names)

    def _random_play(self, actions: ActionMap) -> list[Any]:
        """Always from the same seed, so that every run on a problem has the same bins."""
        seed = derive(0, "sampling")
        rng, observations, age = Stream(seed), [], 0
        with adapters.seeded_globals(seed):
            observation, info = adapters.reset(self.env, seed)
            for _ in range(SAMPLED_STEPS):
                observations.append(copy.deepcopy(observation))
                mask = info.get("action_mask")
                columns = [at for at in range(len(actions.choices)) if mask is None or mask[at]] or [0]
                result = self.env.step(actions.action(columns[rng.integers(len(columns))]))
                observation, _, terminated, truncated, info = adapters.five(result)
                age += 1
                if terminated or truncated or age >= self.cap:
                    (observation, info), age = adapters.reset(self.env), 0
        return observations

    def draws(self) -> bool:
        inner = getattr(self.env, "unwrapped", self.env)
        if isinstance(inner, WorldEnv):
            return picture_of(inner.world) is not None
        if isinstance(inner, gymnasium.Env):
            return "rgb_array" in inner.metadata.get("render_modes", ())
        return hasattr(inner, "render") or hasattr(inner, "to_pix")

    @contextlib.contextmanager
    def rendering(self) -> Iterator[None]:
        """Have `env` draw into arrays for a while. It is the object that was trained on, with the same random map."""
        inner = getattr(self.env, "unwrapped", None)
        if not isinstance(inner, gymnasium.Env):
            yield
            return
        before, inner.render_mode = inner.render_mode, "rgb_array"
        try:
            yield
        finally:
            inner.render_mode = before


def as_problem(given: Any, /, **options: Any) -> Problem:
    options = {name: value for name, value in options.items() if value is not None or name not in _OWN_OPTIONS}
    if isinstance(given, Problem) and not options:
        return given
    if isinstance(given, str) and not options and not is_file(given) and ":" not in given:
        spec = gymnasium.registry[given if given in gymnasium.registry else gymnasium_id(given)]
        known = _by_name.get(given)
        if known is None or known[0] is not spec:
            known = spec, Problem(given)
        if known[1].world:
            _by_name[given] = known
        return known[1]
    return Problem(given, **options)


_OWN_OPTIONS = "masks", "max_episode_steps"
# Reading Taxi's table takes as long as two million steps on it. Runs use clones, so compiled problems can be shared.
_by_name: dict[str, tuple[Any, Problem]] = {}


def _declared(env: Any, name: str) -> Any:
    space: Any = getattr(env, name, None)
    if hasattr(space, "n") and not isinstance(space, spaces.Space):  # the old Gym's Discrete, or a stand-in for it
        space = space.n
    return as_space(space) if isinstance(space, spaces.Space | int) else None
