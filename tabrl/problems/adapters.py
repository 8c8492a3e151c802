"""Stepping an environment from Python, whichever of the usual shapes its methods have."""

import contextlib
import inspect
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError


def reset(env: Any, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
    """Returns (observation, info)."""
    if seed is not None and {"seed", "kwargs"} & inspect.signature(env.reset).parameters.keys():
        result = env.reset(seed=seed)
    else:
        if seed is not None and callable(getattr(env, "seed", None)):
            env.seed(seed)
        result = env.reset()
    if type(result) is tuple and len(result) == 2 and isinstance(result[1], dict):
        return result
    if result is None:
        raise TabrlError("reset returned None; it must return the first state")
    return result, {}


def five(result: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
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


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Plain environments draw from the global generators. Seed those for a while, then put them back as they were."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
