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
from tabrl.learners.agent import Agent
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World, prepared


class WorldEnv(gymnasium.Env[Any, Any]):
    """`info` holds the `action_mask` and the episode's `metrics` so far, where the world has them."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 8}

    def __init__(self, world: World, render_mode: str | None = None) -> None:
        self.world = prepared(world)
        self.observation_space, self.action_space = world.observation_space, world.action_space
        self.render_mode = render_mode
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self._window: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        self.world.rng.state = int(self.np_random.bit_generator.random_raw())
        return self._seen(compiled(self.world.reset)())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        world, space = self.world, self.action_space
        if isinstance(space, spaces.Discrete):
            if not space.contains(action) or not world.allows(int(action - space.start)):
                raise TabrlError(f"{action!r} is not an available action; the action space is {space}")
            observation, reward, terminated, *rest = compiled(world.step, int)(int(action))
        else:
            observation, reward, terminated, *rest = world.step(np.ravel(action))
        observation, info = self._seen(observation)
        if world.metrics:
            info["metrics"] = dict(zip(world.metrics, np.ravel(compiled(world.measure)()).tolist(), strict=True))
        return observation, float(reward), bool(terminated), any(rest), info

    def _seen(self, observation: Any) -> tuple[Any, dict[str, Any]]:
        world, space, info = self.world, self.observation_space, {}
        if world.masked():
            info["action_mask"] = np.array([world.allows(at) for at in range(world.action_space.n)], np.int8)
        if self.render_mode == "human":
            self.render()
        if isinstance(space, spaces.Discrete | spaces.Tuple):
            return observation, info
        return np.array(observation, space.dtype).reshape(space.shape or ()), info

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
