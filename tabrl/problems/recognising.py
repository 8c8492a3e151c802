"""Finding the compiled world that behaves exactly as an environment does."""

import inspect
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from tabrl.models.arrays import read_table
from tabrl.models.mdp import MDP
from tabrl.worlds.catalogue import TABLES, TWINS
from tabrl.worlds.env import WorldEnv, world_class
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World, prepared


class NeedsPythonError(Exception):
    """There is no such world. The message says why, for the run's summary."""


def unwrap(env: Any) -> tuple[Any, int | None]:
    """Peel off the wrappers that `gymnasium.make` adds. Returns what is inside, and the step limit that they set."""
    limits = []
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) and not _is_patched(env):
        if type(env) is TimeLimit:
            limits.append(env._max_episode_steps)
        env = env.env
    return env, min(limits, default=None)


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


def recognise(env: Any, masks: bool) -> World:
    """The world for an unwrapped environment."""
    if isinstance(env, gymnasium.Wrapper):
        raise NeedsPythonError(f"the wrapper {type(env).__name__} may change it")
    name = gymnasium_class(env)
    if type(env) is not WorldEnv and name not in (*TABLES, *TWINS):
        raise NeedsPythonError("it is written in Python")
    if _is_patched(env):
        raise NeedsPythonError("one of its methods was replaced")
    if isinstance(env, WorldEnv):
        return env.world
    if name in TABLES:
        return prepared(TableWorld(_model(env, masks)))
    twin: Any = world_class(TWINS[name or ""])()
    original = type(env)()
    for attribute, value in (twin.assumes | {"action_space": original.action_space}).items():
        if not np.all(getattr(env, attribute) == value):
            raise NeedsPythonError(f"its {attribute.strip('_')} is not the original's")
    twin.observation_space, twin.action_space = env.observation_space, env.action_space
    return prepared(twin)


def _is_patched(env: Any) -> bool:
    cls = type(env)
    codes = (getattr(vars(cls)[name], "__code__", None) for name in ("step", "reset") if name in vars(cls))
    homes = {code and code.co_filename for code in codes}
    return homes != {inspect.getfile(cls)} or any(callable(getattr(cls, name, None)) for name in vars(env))


def _model(env: Any, masks: bool) -> MDP:
    if getattr(env, "fickle_passenger", False):
        raise NeedsPythonError("its table leaves out the fickle passenger")
    table = env.P
    if masks and hasattr(env, "action_mask"):
        table = [{action: table[state][action] for action in np.flatnonzero(env.action_mask(state))} for state in table]
    return MDP.of(read_table(table, env.initial_state_distrib), **_labels(env))


def _labels(env: Any) -> dict[str, Any]:
    if gymnasium_class(env) == "FrozenLakeEnv":
        return {"action_names": ("left", "down", "right", "up"), "grid": [row.tobytes().decode() for row in env.desc]}
    if gymnasium_class(env) == "CliffWalkingEnv":
        return {"action_names": ("up", "right", "down", "left"), "grid": ["." * 12] * 3 + ["S" + "H" * 10 + "G"]}
    places = "red", "green", "yellow", "blue", "aboard"
    names = [
        f"taxi at {row},{column}, passenger {places[passenger]}, bound for {places[destination]}"
        for row, column, passenger, destination in map(env.decode, range(500))
    ]
    return {"action_names": ("south", "north", "east", "west", "pick up", "drop off"), "state_names": names}
