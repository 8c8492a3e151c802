"""From any way of giving a problem to an environment."""

import functools
import inspect
import os
import re
import sys
import types
import warnings
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, load_env_creator, parse_env_id

from tabrl.core.errors import TabrlError, flag, unknown, whole
from tabrl.core.files import read_text
from tabrl.core.streams import derive
from tabrl.models.mdp import MDP
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.env import WorldEnv, construct, unknown_option
from tabrl.worlds.table_world import TableWorld
from tabrl.worlds.world import World

CODE = re.compile(r"(.+\.py):(\w+)")


def make(problem: Any, /, max_episode_steps: int | None = None, **options: Any) -> Any:
    """The Gymnasium environment for a short name, a Gymnasium id, a file, an MDP or a World.

    `options` go to whatever builds it, and `max_episode_steps` replaces its step limit. An object that already has
    `reset` and `step` is returned as it is.
    """
    limit = None if max_episode_steps is None else whole("max_episode_steps", max_episode_steps, 1)
    problem = os.fspath(problem) if isinstance(problem, os.PathLike) else problem
    if isinstance(problem, str) and not is_file(problem):
        return _registered(gymnasium_id(problem), limit, options)
    shown = {"render_mode": options.pop("render_mode")} if "render_mode" in options else {}
    if isinstance(problem, str):
        problem = _from_file(problem)
    if isinstance(problem, type) or (callable(problem) and not hasattr(problem, "step")):
        problem = construct(problem, options)
    elif options:
        raise TabrlError(f"unknown option {next(iter(options))!r}: a problem that is already built takes none")
    if isinstance(problem, MDP | World):
        env = WorldEnv(TableWorld(problem) if isinstance(problem, MDP) else problem, **shown)
        limit = limit or env.world.max_episode_steps
        return gymnasium.wrappers.TimeLimit(env, whole("max_episode_steps", limit, 1)) if limit else env
    if not (hasattr(problem, "reset") and hasattr(problem, "step")):
        raise TabrlError(
            f"a {type(problem).__name__} is not a problem; give a name (see `tabrl list`), an MDP, "
            "or an object with reset and step"
        )
    return problem


def is_file(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", ".txt", ".py")) or bool(CODE.fullmatch(name))


def gymnasium_id(name: str) -> str:
    """The registered id for a short name, or for an id in any letter case or without its version."""
    if ":" in name:  # Gymnasium's way to name the module that registers it
        return name
    known = {short: entry.id for short, entry in WORLDS.items()}
    known |= {id.lower(): id for id in gymnasium.registry}
    known |= {id.lower().rpartition("-v")[0]: id for id in gymnasium.registry if id == _latest(id)}
    if name.lower() in known:
        return known[name.lower()]
    if (stem := name.lower().rpartition("-v")[0]) in known:
        raise TabrlError(f"Gymnasium {gymnasium.__version__} has no {name}; use {known[stem]}")
    if os.path.exists(name):
        raise TabrlError(f"cannot tell what {name} holds; a problem file is a .csv model, a .txt grid or file.py:Name")
    raise TabrlError(
        f"{unknown('problem', name, [*WORLDS, *gymnasium.registry])} (`tabrl list` shows the built-in ones)"
    )


def _latest(id: str) -> str:
    namespace, name, _ = parse_env_id(id)
    return f"{id.rpartition('-v')[0]}-v{find_highest_version(namespace, name)}"


def _registered(id: str, limit: int | None, options: dict[str, Any]) -> Any:
    try:
        if options and id in gymnasium.registry:
            _check_options(gymnasium.registry[id].entry_point, options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return gymnasium.make(id, max_episode_steps=limit, **options)
    except TabrlError:
        raise
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, LookupError, AssertionError) as error:
        given = f" with {options}" if options else ""
        raise TabrlError(f"cannot make {id}{given}: {type(error).__name__}: {error}") from error


def _check_options(entry_point: Any, options: dict[str, Any]) -> None:
    parameters = inspect.signature(
        load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    ).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, value in options.items():
        if name in parameters and isinstance(parameters[name].default, bool):
            flag(name, value)
        elif name not in parameters and not takes_any and name != "disable_env_checker":
            raise unknown_option(name, parameters)


def _from_file(name: str) -> Any:
    """What a file defines: something to call with the options, or a finished problem."""
    if name.lower().endswith((".csv", ".tsv")):
        return functools.partial(MDP.from_csv, name)
    if name.lower().endswith(".txt"):
        return functools.partial(MDP.from_grid, read_text(name))
    if not (parts := CODE.fullmatch(name)):
        raise TabrlError(f"say what to use from the file, as in {name}:MyWorld")
    path = Path(parts[1]).absolute()
    # Run from source each time: Python's own bytecode cache misses an edit made within the same second.
    module = types.ModuleType(f"{path.stem}_{derive(0, path):x}")
    module.__file__ = str(path)
    source = read_text(parts[1])
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    if not hasattr(module, parts[2]):
        raise unknown(f"name in {parts[1]}:", parts[2], [name for name in vars(module) if not name.startswith("_")])
    return getattr(module, parts[2])
