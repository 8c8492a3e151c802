"""Stepping an environment from Python, whichever of the usual shapes its methods have."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError

MASK = "action_mask"

MaskReader = Callable[[Any, dict[str, Any]], Any]


def reset(env: Any, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
    """Returns (observation, info)."""
    if seed is not None and _takes_seed(env):
        result = env.reset(seed=seed)
    else:
        if seed is not None:
            _seed_otherwise(env, seed)
        result = env.reset()
    if type(result) is tuple and len(result) == 2 and isinstance(result[1], dict):
        return result
    if result is None:
        raise TabrlError("reset returned None; it must return the first state")
    return result, {}


def _takes_seed(env: Any) -> bool:
    """A reset that takes any keyword passes it on, so what it wraps must take a seed too."""
    parameters = inspect.signature(env.reset).parameters
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return "seed" in parameters or (passes_on and all(map(_takes_seed, _wrapped(env))))


def _seed_otherwise(env: Any, seed: int) -> None:
    if callable(getattr(env, "seed", None)):
        env.seed(seed)
    elif hasattr(env, "np_random") and not _wrapped(env):
        env.np_random = np.random.default_rng(seed)
    else:
        for inner in _wrapped(env):
            reset(inner, seed)


def _wrapped(env: Any) -> list[Any]:
    inside = getattr(env, "__dict__", {}).values()
    return [inner for inner in inside if _is_env(inner) and not any(value is env for value in vars(inner).values())]


def _is_env(thing: Any) -> bool:
    return hasattr(type(thing), "reset") and hasattr(type(thing), "step") and hasattr(thing, "__dict__")


def unpacked(result: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
    """What `step` returned, as (observation, reward, terminated, truncated, info)."""
    size = len(result) if isinstance(result, (tuple, list)) else 0
    if size == 5:
        return result if result[4] else (result[0], result[1], result[2], result[3], {})
    if size == 3:
        return result[0], result[1], result[2], False, {}
    if size != 4:
        raise TabrlError(f"step must return (state, reward, done), or Gym's 4 or Gymnasium's 5 values, not {result!r}")
    observation, reward, done, last = result
    if not isinstance(last, dict):
        return observation, reward, done, bool(last), {}
    truncated = bool(last.get("TimeLimit.truncated"))
    return observation, reward, done and not truncated, truncated, last


def mask_reader(env: Any) -> MaskReader:
    """A function of (observation, info) that finds the mask, or None, wherever this environment gives it."""
    holder = env
    while not hasattr(holder, "action_masks") and hasattr(holder, "env"):
        holder = holder.env
    if callable(method := getattr(holder, "action_masks", None)):
        return lambda observation, info: method()
    return lambda observation, info: (
        info.get(MASK) if type(observation) is int else info.get(MASK, mask_in(observation))
    )


def mask_in(observation: Any) -> Any:
    return observation.get(MASK) if isinstance(observation, Mapping) else None


def checked_mask(mask: Any, actions: int) -> Any:
    mask = np.asarray(mask)
    if mask.shape != (actions,) or mask.dtype.kind not in "biuf":
        raise TabrlError(
            f"an action mask needs one true or false for each of the {actions} actions, not {mask.tolist()}"
        )
    return mask
