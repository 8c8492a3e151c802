"""Any problem, stepped from Python in one way: in the user's own terms, and with costs turned into rewards."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np

from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.primitives import first_observation, transition
from tabrl.models.mdp import MDP
from tabrl.problems import adapters
from tabrl.problems.model_env import observation_of
from tabrl.problems.seeding import Generators
from tabrl.states.actions import ActionMap, flat
from tabrl.worlds.env import picture_of
from tabrl.worlds.world import World

Outcome = tuple[Any, Any, Any, Any, Any]  # observation, reward, terminated, truncated, mask


class Simulator:
    """Use it inside `generators.seeded`. A mask is None where every action is allowed."""

    generators: Generators

    def reset(self, seed: int | None = None) -> tuple[Any, Any]:
        """Returns the observation and the mask."""
        raise NotImplementedError

    def step(self, action: Any) -> Outcome:
        raise NotImplementedError

    def measure(self) -> Sequence[float]:
        """The episode's metrics so far."""
        raise NotImplementedError

    def picture(self) -> Any:
        raise NotImplementedError

    @contextlib.contextmanager
    def rendering(self) -> Iterator[None]:
        """Have it draw into arrays for a while."""
        yield

    def randomness(self) -> Any:
        """The state of its own generator, as JSON values, or None if it has none."""
        return None

    def set_randomness(self, state: Any) -> None:
        raise NotImplementedError


class EnvSimulator(Simulator):
    def __init__(self, env: Any, masks: bool, costs: bool, metrics: Sequence[str]) -> None:
        self.env, self.costs, self.metrics, self.generators = env, costs, metrics, Generators(env)
        self._step, self._info = env.step, dict[str, Any]()
        self._mask = adapters.mask_reader(env) if masks else lambda observation, info: None
        inner = getattr(env, "unwrapped", None)
        self._gym = inner if isinstance(inner, gymnasium.Env) else None

    def reset(self, seed: int | None = None) -> tuple[Any, Any]:
        observation, info = adapters.reset(self.env, None if seed is None else seed % 2**32)
        return observation, self._mask(observation, info)

    def step(self, action: Any) -> Outcome:
        observation, reward, terminated, truncated, self._info = adapters.unpacked(self._step(action))
        mask = None if terminated else self._mask(observation, self._info)
        return observation, -reward if self.costs else reward, terminated, truncated, mask

    def measure(self) -> Sequence[float]:
        return [self._info.get("metrics", self._info).get(name, np.nan) for name in self.metrics]

    def picture(self) -> Any:
        """From `render`, or from the `to_pix` of the course's own Minirace and Minipong."""
        env = self.env
        if not (hasattr(env, "to_pix") and hasattr(env, "s1")):
            return env.render()
        parameters = inspect.signature(env.to_pix).parameters.values()
        needed = sum(parameter.default is parameter.empty for parameter in parameters)
        return env.to_pix(env.s1[0], env.s1[1]) if needed == 2 else env.to_pix(env.s1)

    @contextlib.contextmanager
    def rendering(self) -> Iterator[None]:
        with contextlib.ExitStack() as afterwards:
            if self._gym:
                afterwards.callback(setattr, self._gym, "render_mode", self._gym.render_mode)
                self._gym.render_mode = "rgb_array"
            yield

    def randomness(self) -> Any:
        return self._gym and self._gym.np_random.bit_generator.state

    def set_randomness(self, state: Any) -> None:
        self._gym.np_random.bit_generator.state = state  # type: ignore[union-attr]


class WorldSimulator(Simulator):
    """It draws just what the compiled loop would, so the two paths give the same episodes."""

    def __init__(self, world: World, masked: bool) -> None:
        self.world, self.generators = world, Generators() if is_ours(type(world)) else Generators(world)
        self._sign, self._columns = -1 if world.costs else 1, range(world.action_space.n if masked else 0)
        discrete = isinstance(world.action_space, gymnasium.spaces.Discrete)
        self._flat = not discrete and not isinstance(world.action_space, gymnasium.spaces.Tuple)
        self._reset, self._step = world.reset, world.step
        if is_ours(type(world)) and discrete:  # a user's own code runs as Python, so that its errors show their line
            self._reset, self._step = compiled(world.reset), compiled(world.step, int)

    def reset(self, seed: int | None = None) -> tuple[Any, Any]:
        if seed is not None:
            self.world.rng.state = seed
        return _own(first_observation(self._reset())), self._mask()

    def step(self, action: Any) -> Outcome:
        observation, reward, terminated, truncated = transition(self._step(flat(action) if self._flat else action))
        return _own(observation), self._sign * reward, terminated, truncated, None if terminated else self._mask()

    def _mask(self) -> Any:
        return np.array([bool(self.world.allows(column)) for column in self._columns]) if self._columns else None

    def measure(self) -> Sequence[float]:
        return np.ravel(self.world.measure()).tolist()

    def picture(self) -> Any:
        if (draw := picture_of(self.world)) is None:
            raise TabrlError(f"{type(self.world).__name__} has no render method")
        return draw()

    def randomness(self) -> Any:
        return self.world.rng.state

    def set_randomness(self, state: Any) -> None:
        self.world.rng.state = state


class ModelSimulator(WorldSimulator):
    def __init__(self, world: World, masked: bool, mdp: MDP, actions: ActionMap) -> None:
        super().__init__(world, masked)
        self._mdp, self._column, self._sign = mdp, actions.column, 1

    def reset(self, seed: int | None = None) -> tuple[Any, Any]:
        state, mask = super().reset(seed)
        return observation_of(self._mdp, state), mask

    def step(self, action: Any) -> Outcome:
        state, reward, terminated, truncated, mask = super().step(self._column(action))
        return observation_of(self._mdp, state), reward, terminated, truncated, mask


def _own(observation: Any) -> Any:
    """A world may fill the same array again at its next step."""
    return observation.copy() if isinstance(observation, np.ndarray) else observation
