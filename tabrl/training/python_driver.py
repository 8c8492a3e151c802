"""The Python path: an environment stepped from Python."""

import contextlib
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from tabrl.core.snapshots import Snapshot
from tabrl.core.streams import derive
from tabrl.problems.adapters import five, reset
from tabrl.problems.problem import Problem
from tabrl.states.base import StateMap
from tabrl.training.driver import Driver
from tabrl.training.feed import Feed
from tabrl.training.plan import Plan
from tabrl.training.step import OVER, Step


class PythonDriver(Driver):
    """`watcher`, if set, is called with None after each reset and with the reward after each step."""

    def __init__(self, problem: Problem, plan: Plan, states: StateMap, step: Step, seed: int | None) -> None:
        super().__init__(states, step)
        self.env, self.plan, self.feed = problem.env, plan, Feed(self.stores)
        self.mask_key = "action_mask" if problem.masks else ""
        self.seed = None if seed is None else derive(seed, "world", step.recorder.steps) % 2**32  # for the next reset
        self.watcher: Callable[[float | None], object] | None = None
        self.column = OVER
        # An environment's state cannot be saved, but how the episode began and the actions since then can.
        inner = getattr(self.env, "unwrapped", None)
        self.gym = inner if isinstance(inner, gymnasium.Env) else None
        self.opening: Any = None
        self.trail: list[int] = []

    def run(self, steps: int, episodes: int) -> None:
        step, learn, action, mask_key = self.env.step, self.feed.step, self.plan.actions.action, self.mask_key
        extras, column, trail = self.plan.metrics or self.watcher, self.column, self.trail
        for _ in range(steps):
            if column == OVER:
                observation, info = self._reset()
                column = self.feed.start(observation, info.get(mask_key))
                if self.watcher:
                    self.watcher(None)
            observation, reward, terminated, truncated, info = five(step(action(column)))
            trail.append(column)
            if extras:
                self._note(reward, info)
            column = learn(observation, reward, terminated, truncated, info.get(mask_key))
            if column == OVER:
                episodes -= 1
                if not episodes:
                    break
        self.column = column

    def _note(self, reward: float, info: dict[str, Any]) -> None:
        if self.plan.metrics:
            self.feed.inlet.metrics[:] = [info.get("metrics", info).get(name, np.nan) for name in self.plan.metrics]
        if self.watcher:
            self.watcher(reward)

    def _reset(self) -> tuple[Any, dict[str, Any]]:
        seed, self.seed = self.seed, None
        self.opening = self._randomness() if seed is None else seed
        self.trail.clear()
        return reset(self.env, seed)

    def _randomness(self) -> Any:
        return self.gym and self.gym.np_random.bit_generator.state

    def place(self) -> Snapshot:
        if self.step.running:
            return {"opening": self.opening, "trail": np.array(self.trail, np.uint16)}
        return {"opening": self._randomness() if self.seed is None else self.seed}

    def go_to(self, place: Snapshot) -> None:
        """Exact for an environment that draws from its seeded generator. Any other starts a new episode."""
        opening, trail, fresh_seed = place.get("opening"), np.ravel(place.get("trail", ())).tolist(), self.seed
        with contextlib.suppress(TypeError, ValueError, LookupError, OverflowError):  # the place may come from a file
            if self.gym and opening is not None:
                if not isinstance(opening, int):
                    self.gym.np_random.bit_generator.state = opening
                self.seed = opening if isinstance(opening, int) else None
                if not self.step.running or self._replay(trail):
                    return
        self.seed = fresh_seed
        self.feed.abandon()

    def _replay(self, trail: list[int]) -> bool:
        """Whether the same actions led to the same state and the same return."""
        observation, total, recorder = self._reset()[0], 0.0, self.step.recorder
        for column in trail:
            observation, reward, terminated, truncated, _ = five(self.env.step(self.plan.actions.action(column)))
            total += float(reward)
            if terminated or truncated:
                return False
        reached = len(trail), total, self.stores.states.find(observation)
        if reached != (recorder.steps - recorder.began, recorder.total, self.step.learner.row):
            return False
        self.trail[:], self.column = trail, self.step.learner.action
        return True
