"""The Python path: a simulator stepped from Python."""

import contextlib
import functools
from collections.abc import Callable

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.state import Snapshot
from tabrl.core.streams import derive
from tabrl.problems.place import RNG, put_back
from tabrl.problems.simulators import Simulator, WorldSimulator
from tabrl.states.actions import ActionMap
from tabrl.states.base import StateMap
from tabrl.training.driver import Driver
from tabrl.training.feed import Feed
from tabrl.training.step import OVER, Step


class PythonDriver(Driver):
    """`watcher`, if set, is called before each step with the return so far.

    `target`, if set, gives for an observation the probabilities of the policy that is being predicted.
    """

    def __init__(self, simulator: Simulator, states: StateMap, actions: ActionMap, step: Step, seed: int) -> None:
        super().__init__(states, step)
        self.simulator, self.actions, self.feed = simulator, actions, Feed(self.stores)
        # For the next reset. A world comes already seeded.
        self.seed = None if isinstance(simulator, WorldSimulator) else derive(seed, "world", step.recorder.steps)
        self.watcher: Callable[[float], object] | None = None
        self.target: Callable[[object], Floats] | None = None
        self.column = OVER
        # An environment's state cannot be saved, but how the episode began and the actions since then can.
        self.opening: Snapshot = {}
        self.trail: list[int] = []

    def run(self, steps: int, episodes: int) -> None:
        step, learn, action = self.simulator.step, self.feed.step, self.actions.action
        extras, column, trail = len(self.feed.inlet.metrics) or self.target, self.column, self.trail
        for _ in range(steps):
            if column == OVER:
                observation, mask = self._reset()
                self._aim(observation)
                column = self.feed.start(observation, mask)
            if self.watcher:
                self.watcher(self.step.recorder.total)
            observation, reward, terminated, truncated, mask = step(action(column))
            trail.append(column)
            if extras:
                self._note(observation, terminated)
            column = learn(observation, reward, terminated, truncated, mask)
            if column == OVER:
                episodes -= 1
                if not episodes:
                    break
        self.column = column

    def reseed(self, seed: int) -> None:
        self.column, self.seed = OVER, derive(seed, "world")
        self.step.learner.reseed(seed)

    def _note(self, observation: object, terminated: bool) -> None:
        if len(self.feed.inlet.metrics):
            self.feed.inlet.metrics[:] = self.simulator.measure()
        if not terminated:
            self._aim(observation)

    def _aim(self, observation: object) -> None:
        if self.target:
            self.step.target[0] = self.target(observation)  # type: ignore[attr-defined]

    def _reset(self) -> tuple[object, object]:
        self.opening, seed, self.seed = self._next_opening(), self.seed, None
        self.trail.clear()
        return self.simulator.reset(seed)

    def _next_opening(self) -> Snapshot:
        return {"randomness": self.simulator.randomness()} if self.seed is None else {"seed": self.seed}

    def place(self) -> Callable[[], Snapshot]:
        under_way = self.opening | {"trail": np.array(self.trail, np.uint16)}
        return functools.partial(dict, under_way if self.step.running else self._next_opening())

    def go_to(self, place: Snapshot) -> None:
        """Exact for a problem that draws from its own seeded generator. Any other starts a new episode."""
        simulator, fresh_seed = self.simulator, self.seed
        if RNG in place and isinstance(simulator, WorldSimulator):  # it stopped on the compiled path
            put_back(simulator.world, place)
            self.column = self.step.chosen() if self.step.running else OVER
            return
        with contextlib.suppress(TypeError, ValueError, LookupError, OverflowError):  # the place may come from a file
            rewound, trail = simulator.randomness() is not None and self._rewind(place), place.get("trail", ())
            if rewound and (not self.step.running or self._replay(np.ravel(trail).tolist())):
                return
        self.seed = fresh_seed
        self.feed.abandon()

    def _rewind(self, place: Snapshot) -> bool:
        self.seed = None if place.get("seed") is None else int(place["seed"])
        if self.seed is None and place.get("randomness") is not None:
            self.simulator.set_randomness(place["randomness"])
            return True
        return self.seed is not None

    def _replay(self, trail: list[int]) -> bool:
        """Whether the same actions led to the same state and the same return."""
        observation, total, recorder = self._reset()[0], 0.0, self.step.recorder
        for column in trail:
            observation, reward, terminated, truncated, _ = self.simulator.step(self.actions.action(column))
            total += float(reward)
            if terminated or truncated:
                return False
        same = (len(trail), total) == (recorder.steps - recorder.began, recorder.total)
        if not (same and self.stores.stands_at(observation)):
            return False
        self.trail[:], self.column = trail, self.step.chosen()
        return True
