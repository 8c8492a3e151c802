"""Finding the model or the world that behaves exactly as an environment does."""

import dataclasses
import functools
import importlib.util
import sys
from types import FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from tabrl.core.arrays import AnyArray
from tabrl.models.mdp import MDP
from tabrl.problems.model_env import ModelEnv
from tabrl.worlds.catalogue import TABLES, TWINS
from tabrl.worlds.env import WorldEnv, world_class
from tabrl.worlds.world import World

# Wrappers that change nothing but must still see every step, by their package and name.
RECORDERS = {
    *(("gymnasium", name) for name in ("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering")),
    ("stable_baselines3", "Monitor"),
}


class NeedsPythonError(Exception):
    """There is no such model or world. The message says why, for the run's summary."""


def unwrap(env: Any) -> tuple[Any, int | None]:
    """Peel off the wrappers that `gymnasium.make` adds. Returns what is inside, and the step limit that they set."""
    limits = []
    while _is_plain(env):
        if type(env) is TimeLimit:
            limits.append(env._max_episode_steps)
        env = env.env
    return env, min(limits, default=None)


def beneath_recorders(env: Any) -> Any:
    while _is_plain(env) or (type(env).__module__.partition(".")[0], type(env).__name__) in RECORDERS:
        env = env.env
    return env


def inner_limit(env: Any) -> int | None:
    """The step limit set beneath a user's own wrappers, which stays in force."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=None)


def gymnasium_class(env: Any) -> str | None:
    """The name of the class, if it is one of Gymnasium's own and not a subclass."""
    return type(env).__name__ if type(env).__module__.startswith("gymnasium.envs.") else None


def recognise(env: Any, masks: bool) -> MDP | World:
    """What an unwrapped environment plays."""
    if isinstance(env, gymnasium.Wrapper):
        raise NeedsPythonError(f"the wrapper {type(env).__name__} may change it")
    name = gymnasium_class(env)
    if type(env) not in (WorldEnv, ModelEnv) and name not in (*TABLES, *TWINS):
        raise NeedsPythonError("it is written in Python")
    if replaced := replaced_in(env):
        raise NeedsPythonError(f"its {replaced} was replaced")
    if isinstance(env, WorldEnv):
        return env.mdp if isinstance(env, ModelEnv) else env.given
    if name in TABLES:
        return _model(env, masks)
    twin: Any = world_class(TWINS[name or ""])()
    original = type(env)()
    for attribute, value in (twin.assumes | {"action_space": original.action_space}).items():
        if not np.all(getattr(env, attribute) == value):
            raise NeedsPythonError(f"its {attribute.strip('_')} is not the original's")
    twin.observation_space, twin.action_space = env.observation_space, env.action_space
    return twin


def replaced_in(env: Any) -> str | None:
    """The name of a method, or of a function or constant in its module, that is no longer as its source has it."""
    cls = type(env)
    own = next((name for name in vars(env) if callable(getattr(cls, name, None))), None)
    if own or not cls.__module__.startswith("gymnasium."):
        return own
    now, pristine = vars(sys.modules[cls.__module__]), vars(_pristine(cls.__module__))
    names = [(now, pristine), (vars(cls), vars(pristine[cls.__name__]))]
    return next(
        (name for present, source in names for name in source if not _same(name, present.get(name), source[name])), None
    )


@functools.cache
def _pristine(name: str) -> ModuleType:
    spec: Any = sys.modules[name].__spec__
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _same(name: str, present: Any, source: Any) -> bool:
    if present is source or name.startswith("__") or name == "metadata":
        return True
    if isinstance(source, FunctionType):
        return getattr(present, "__code__", None) == source.__code__
    data = isinstance(source, int | float | str | list | tuple | dict | np.ndarray)
    return bool(np.all(present == source)) if data else True


def _is_plain(env: Any) -> bool:
    return type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) and not replaced_in(env)


def _model(env: Any, masks: bool) -> MDP:
    if getattr(env, "fickle_passenger", False):
        raise NeedsPythonError("its table leaves out the fickle passenger")
    table = env.P
    if masks and hasattr(env, "action_mask"):
        table = [{action: table[state][action] for action in np.flatnonzero(env.action_mask(state))} for state in table]
    return dataclasses.replace(MDP.from_table(table, env.initial_state_distrib), **_labels(env))


def _labels(env: Any) -> dict[str, Any]:
    if gymnasium_class(env) == "FrozenLakeEnv":
        return {"action_names": ("left", "down", "right", "up"), "grid": [row.tobytes().decode() for row in env.desc]}
    if gymnasium_class(env) == "CliffWalkingEnv":
        return {"action_names": ("up", "right", "down", "left"), "grid": ["." * 12] * 3 + ["S" + "H" * 10 + "G"]}
    parts = zip(*coordinates(env).values(), strict=True)
    names = ["taxi at {},{}, passenger {}, bound for {}".format(*state) for state in parts]
    return {"action_names": ("south", "north", "east", "west", "pick up", "drop off"), "state_names": names}


def coordinates(env: Any) -> dict[str, AnyArray]:
    """What Taxi packs into the number of each state."""
    if gymnasium_class(env) != "TaxiEnv":
        return {}
    places = np.array(["red", "green", "yellow", "blue", "aboard"])
    row, column, passenger, destination = np.unravel_index(np.arange(500), (5, 5, 5, 4))
    return {"row": row, "column": column, "passenger": places[passenger], "destination": places[destination]}
