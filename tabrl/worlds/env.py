"""Any world as a Gymnasium environment."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError, unknown
from tabrl.core.fingerprint import is_ours
from tabrl.core.primitives import first_observation, transition
from tabrl.learners.agent import Agent
from tabrl.states.actions import flat
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World, started


class WorldEnv(gymnasium.Env[Any, Any]):
    """It plays its own copy of a world. `info` holds any `action_mask` and the episode's `metrics` so far."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 8}

    def __init__(self, world: World, render_mode: str | None = None) -> None:
        self.given, self.world = world, started(world, 0)
        self.observation_space, self.action_space = self.world.observation_space, self.world.action_space
        self.render_mode = render_mode
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self._window: Any = None
        space = self.action_space
        self._actions = range(space.start, space.start + space.n) if isinstance(space, spaces.Discrete) else None
        self._masked = self.world.masked()
        self._compiles = is_ours(type(world))  # a user's may have to raise where Python goes on
        self._as_given = isinstance(self.observation_space, spaces.Discrete | spaces.Tuple | spaces.Dict | None)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        if seed is not None and not is_ours(type(self.world)):
            self.world = started(self.given, seed)  # so that the seed reaches what only a first reset draws
        world = self.world
        world.rng.state = int(self.np_random.bit_generator.random_raw())
        return self._seen(first_observation(compiled(world.reset)() if self._compiles else world.reset()))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        world, actions = self.world, self._actions
        if actions is None:
            result = world.step(action if isinstance(self.action_space, spaces.Tuple) else flat(action))
        else:
            known = action in actions if type(action) is int else self.action_space.contains(action)
            if not known or (self._masked and not world.allows(int(action) - actions.start)):
                raise TabrlError(f"{action!r} is not an available action; the action space is {self.action_space}")
            result = (compiled(world.step, int) if self._compiles else world.step)(int(action))
        observation, reward, terminated, truncated = transition(result)
        observation, info = self._seen(observation)
        if world.metrics:
            values = compiled(world.measure)() if self._compiles else world.measure()
            values = values if type(values) is tuple else np.ravel(values).tolist()
            info["metrics"] = dict(zip(world.metrics, values, strict=True))
        return observation, -float(reward) if world.costs else float(reward), terminated, truncated, info

    def _seen(self, observation: Any) -> tuple[Any, dict[str, Any]]:
        world, space, info = self.world, self.observation_space, {}
        if self._masked:
            info["action_mask"] = np.array([world.allows(at) for at in range(world.action_space.n)], np.int8)
        if self.render_mode == "human":
            self.render()
        if self._as_given:
            return observation, info
        fitted = np.array(observation, space.dtype)
        if not self._compiles and fitted.dtype.kind != "f" and (fitted != observation).any():
            raise TabrlError(
                f"the observation {observation!r} is not in {space}; declare an observation_space that holds it"
            )
        return fitted.reshape(space.shape or ()), info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        draw = picture_of(self.world)
        if draw is None:
            raise TabrlError(
                f"{type(self.world).__name__} has no picture; give it a render method that returns an RGB array"
            )
        if self.render_mode == "rgb_array":
            return draw()
        from tabrl.display.window import Window

        self._window = self._window or Window(type(self.world).__name__, self.metadata["render_fps"])
        if not self._window.show(draw()):
            self.render_mode = None  # the user closed it
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None


def picture_of(world: World) -> Callable[[], Any] | None:
    """A function that draws the world as it then is."""
    if hasattr(world, "render"):
        return world.render
    pictures = [entry.picture for entry in WORLDS.values() if isinstance(world, world_class(entry.world))]
    for picture in ["grid"] if isinstance(world, TableWorld) and world.mdp.grid else pictures:
        return functools.partial(importlib.import_module(f"tabrl.worlds.pictures.{picture}").draw, world)
    return None


@functools.cache
def world_class(path: str) -> Any:
    return pkgutil.resolve_name(f"tabrl.worlds.{path}")


def construct(maker: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Call a class or function with a user's options, naming any that it does not take or that it lacks."""
    signature = inspect.signature(maker)
    try:
        signature.bind(**options)
    except TypeError as error:
        for name in sorted(options.keys() - signature.parameters.keys()):
            raise unknown_option(name, signature.parameters) from None
        raise TabrlError(f"cannot make the problem: {error}") from None
    return maker(**options)


def unknown_option(name: str, known: Iterable[str]) -> TabrlError:
    if name in vars(Agent()):
        return TabrlError(f"{name} is a setting of the agent; give it as in tabrl.QLearning({name}=...)")
    return unknown("option", name, known)


def built_in(name: str, render_mode: str | None = None, **options: Any) -> WorldEnv:
    """The entry point that Gymnasium calls."""
    return WorldEnv(construct(world_class(WORLDS[name].world), options), render_mode)


built_in.metadata = WorldEnv.metadata  # type: ignore[attr-defined]
