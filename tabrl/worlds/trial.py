"""The last word on whether a user's world runs compiled: it is played beside its Python self, from one seed."""

import contextlib
import copy
import hashlib
import operator
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tabrl.core import cache
from tabrl.core.compiling import CompileError, compiled, explained
from tabrl.core.fingerprint import fingerprint
from tabrl.core.kinds import Array
from tabrl.core.part import Part, block_of, is_value, walk
from tabrl.core.primitives import first_observation, transition, vector
from tabrl.core.streams import Stream
from tabrl.core.widening import may_need, need_of, widen
from tabrl.states.actions import actions_of

STEPS, EPISODE_STEPS = 300, 60
SECONDS = 1.0  # for a world whose Python is very slow
RESET = -1


class Trial(Part):
    """Plays a world as training would, and writes all that it says into `said`."""

    def __init__(self, world: Any) -> None:
        self.world, self.actions = world, actions_of(world)
        self.allowed = np.ones(len(self.actions.choices) if world.masked() else 0, np.bool_)
        self.said, self.count, self.measured = np.zeros(1000), 0, bool(world.metrics)

    def play(self, column: int) -> bool:
        """Returns whether the episode goes on."""
        world, self.count = self.world, 0
        if column == RESET:
            self.note(vector(first_observation(world.reset())))
        else:
            observation, reward, terminated, truncated = transition(world.step(self.actions.decode(column)))
            self.note(vector((1.0 * reward, terminated, truncated)))
            if not terminated:
                self.note(vector(observation))
            if terminated or truncated:
                if self.measured:
                    self.note(vector(world.measure()))
                return False
        for action in range(len(self.allowed)):
            self.allowed[action] = bool(world.allows(action))
        return True

    def note(self, values: Any) -> None:
        for value in values:
            self.said[self.count % len(self.said)] = value
            self.count += 1


def verdict(start: Callable[[], Any]) -> str:
    """Why the world that `start` makes must run from Python, or "". It is kept for the same code and values."""
    world = start()
    if world.observation_space is None:
        return "its observation is not made of numbers"
    trial = Trial(world)
    if isinstance(trial.actions.choices[0], tuple):
        return "its actions are tuples"
    layout = block_of(trial).layout
    code = layout.key + "".join(fingerprint(inner.cls, located=True) for inner in layout.tree())
    if refusal := cache.noted(code):
        return refusal
    values = code + _digest(trial)
    if (known := cache.noted(values)) is not None:
        return known
    if _widened_by_play(trial.world, Trial(start())):
        return verdict(start)
    try:
        play = compiled(trial.play, int)
    except CompileError as error:
        cause: Any = error.__cause__
        if hasattr(cause, "needs") and widen(cause.layout, cause.needs):
            return verdict(start)
        cache.note(code, str(error))
        return str(error)
    with np.errstate(all="ignore"):
        difference = _difference(Trial(start()), trial, play)
    cache.note(values, difference)
    return difference


def _played(python: Trial) -> Iterator[int]:
    """Play at random. Each column is given once it has been played."""
    rng, column, age, deadline = Stream(0), RESET, 0, time.monotonic() + SECONDS
    for _ in range(STEPS):
        goes_on = python.play(column)
        yield column
        columns = np.flatnonzero(python.allowed) if len(python.allowed) else range(len(python.actions.choices))
        goes_on &= len(columns) > 0 and age < min(python.world.max_episode_steps or EPISODE_STEPS, EPISODE_STEPS)
        column, age = (int(rng.choice(columns)), age + 1) if goes_on else (RESET, 0)
        if time.monotonic() > deadline:
            break


def _difference(python: Trial, trial: Trial, play: Callable[[int], bool]) -> str:
    try:
        for step, column in enumerate(_played(python)):
            play(column)
            if names := [name for name, a, b in _pairs(python, trial, "") if not _agree(a, b)]:
                what = "what it returns" if not names[0].startswith("world.") else names[0].replace("world", "self", 1)
                return f"{what} differs between its compiled and Python forms, at step {step} of a trial"
    except Exception as error:
        return explained(error)
    return ""


def _widened_by_play(world: Part, python: Trial) -> bool:
    """Whether Python's play shows an attribute that needs another layout, such as a list that grows."""
    layouts = {path: block_of(part).layout for path, part in walk(world) if part.falls_back}
    seen: dict[str, list[Any]] = {
        path + name: [] for path in layouts for name, kind in layouts[path].kinds.items() if may_need(kind)
    }
    with contextlib.suppress(Exception), np.errstate(all="ignore"):  # the trial itself will tell of it
        for _ in _played(python):
            for name, values in seen.items():
                values.append(copy.copy(operator.attrgetter(name)(python.world)))
    for path, layout in layouts.items():
        needs = [need_of(name, kind, seen[path + name]) for name, kind in layout.kinds.items() if path + name in seen]
        if widen(layout, [need for need in needs if need]):
            return True
    return False


def _pairs(python: Any, part: Part, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Each attribute that compiled code may change, in both forms."""
    for name, kind in block_of(part).layout.kinds.items():
        if isinstance(getattr(part, name), Part):
            yield from _pairs(getattr(python, name, None), getattr(part, name), f"{path}{name}.")
        elif is_value(kind) or (isinstance(kind, Array) and kind.writable):
            yield path + name, getattr(python, name, None), getattr(part, name)


def _agree(a: Any, b: Any) -> bool:
    """Sums may be taken in another order, so fractions may differ in their last digits."""
    if isinstance(b, tuple | list | deque):
        return isinstance(a, tuple if isinstance(b, tuple) else type(b)) and len(a) == len(b) and all(map(_agree, a, b))
    if isinstance(b, np.ndarray):
        return np.shape(a) == b.shape and bool((a == b).all() or np.allclose(a, b, 1e-9, 1e-12, equal_nan=True))
    if isinstance(b, float) and isinstance(a, float):
        return a == b or bool(np.isclose(a, b, 1e-9, 1e-12, equal_nan=True))
    return not isinstance(a, np.ndarray) and bool(a == b)


def _digest(part: Part) -> str:
    """Of all the data that compiled code can read."""
    block, digest = block_of(part), hashlib.sha256()
    for name, kind in block.layout.kinds.items():
        value = block.held.get(name, getattr(part, name))
        if isinstance(value, np.ndarray):
            digest.update(repr(value.shape).encode() + value.tobytes())
        elif isinstance(value, Part) or is_value(kind):
            digest.update((_digest(value) if isinstance(value, Part) else repr(value)).encode() + b";")
    return digest.hexdigest()
