"""From any way of giving a problem to a model, a world or an environment."""

import functools
import inspect
import os
import warnings
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, load_env_creator, parse_env_id

from tabrl.core.errors import TabrlError, flag, unknown, whole
from tabrl.core.files import read_text
from tabrl.core.scripts import CODE, load_name
from tabrl.models.mdp import MDP
from tabrl.models.tables import EXCEL, PARQUET
from tabrl.problems.model_env import ModelEnv
from tabrl.worlds.catalogue import WORLDS
from tabrl.worlds.env import WorldEnv, construct, unknown_option
from tabrl.worlds.world import World

TABLE_FILES = ".csv", ".tsv", *EXCEL, ".xls", *PARQUET


def make(problem: Any, /, max_episode_steps: int | None = None, **options: Any) -> Any:
    """The Gymnasium environment for a short name, a Gymnasium id, a file, an MDP or a World.

    `options` go to whatever builds it, and `max_episode_steps` replaces its step limit. An object that already has
    `reset` and `step` is returned as it is.

    >>> env = tabrl.make("FrozenLake-v1", is_slippery=False)
    >>> env.reset(seed=0)[0], env.step(2)[0]
    (0, 1)
    """
    limit = None if max_episode_steps is None else whole("max_episode_steps", max_episode_steps, 1)
    maker = maker_of(problem, limit)
    registered = getattr(maker, "func", None) is _registered
    shown = {"render_mode": options.pop("render_mode")} if "render_mode" in options and not registered else {}
    built = build(maker, options)
    if not isinstance(built, MDP | World):
        return built
    env = ModelEnv(built, **shown) if isinstance(built, MDP) else WorldEnv(built, **shown)
    limit = limit or env.world.max_episode_steps
    return gymnasium.wrappers.TimeLimit(env, whole("max_episode_steps", limit, 1)) if limit else env


def maker_of(given: Any, limit: int | None = None) -> Any:
    """What a name, a file or a table stands for: something to call with the options, or a finished problem."""
    given = os.fspath(given) if isinstance(given, os.PathLike) else given
    if hasattr(given, "columns") or (isinstance(given, str) and given.lower().endswith(TABLE_FILES)):
        return functools.partial(MDP.from_file, given)
    if not isinstance(given, str):
        return given
    if not is_file(given):
        # A registered id takes its limit when it is made, beneath any wrappers that come with it.
        return functools.partial(_registered, gymnasium_id(given), limit)
    return functools.partial(MDP.from_grid, read_text(given)) if given.lower().endswith(".txt") else load_name(given)


def is_maker(thing: Any) -> bool:
    return isinstance(thing, type) or (callable(thing) and not hasattr(thing, "step"))


def build(maker: Any, options: dict[str, Any]) -> Any:
    """An MDP, a World, or an object with `reset` and `step`."""
    if options and not is_maker(maker):
        raise TabrlError(f"unknown option {next(iter(options))!r}: a problem that is already built takes none")
    built = construct(maker, options) if is_maker(maker) else maker
    if not isinstance(built, MDP) and not (hasattr(built, "reset") and hasattr(built, "step")):
        raise TabrlError(
            f"a {type(built).__name__} is not a problem; give a name (see `tabrl list`), an MDP, "
            "or an object with reset and step"
        )
    return built


def is_file(name: str) -> bool:
    return name.lower().endswith((*TABLE_FILES, ".txt", ".py")) or bool(CODE.fullmatch(name))


def gymnasium_id(name: str) -> str:
    """The registered id for a short name, or for an id in any letter case or without its version."""
    if ":" in name:  # Gymnasium's way to name the module that registers it
        return name
    known = _spellings(tuple(gymnasium.registry))
    if name.lower() in known:
        return known[name.lower()]
    if (stem := name.lower().rpartition("-v")[0]) in known:
        raise TabrlError(f"Gymnasium {gymnasium.__version__} has no {name}; use {known[stem]}")
    if os.path.exists(name):
        raise TabrlError(f"cannot tell what {name} holds; give {', '.join(TABLE_FILES)}, a .txt grid or file.py:Name")
    raise TabrlError(
        f"{unknown('problem', name, [*WORLDS, *gymnasium.registry])} (`tabrl list` shows the built-in ones)"
    )


@functools.lru_cache(1)  # a study may build its problem thousands of times
def _spellings(ids: tuple[str, ...]) -> dict[str, str]:
    known = {short: entry.id for short, entry in WORLDS.items()} | {id.lower(): id for id in ids}
    return known | {id.lower().rpartition("-v")[0]: id for id in ids if id == _latest(id)}


def _latest(id: str) -> str:
    namespace, name, _ = parse_env_id(id)
    return f"{id.rpartition('-v')[0]}-v{find_highest_version(namespace, name)}"


def _registered(id: str, limit: int | None, /, **options: Any) -> Any:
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
