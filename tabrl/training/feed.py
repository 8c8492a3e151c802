"""The step, fed from Python with one compiled call each time."""

import math
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import compiled, explained
from tabrl.core.errors import TabrlError
from tabrl.core.part import Part
from tabrl.problems.adapters import checked_mask
from tabrl.states.base import StateMap
from tabrl.training.step import BAD_REWARD, BAD_STATE, OVER, Step, Stores


class _Inlet(Part):
    """Stands in for a world: Python leaves the mask and the metrics here."""

    def __init__(self, states: StateMap, step: Step) -> None:
        self.states, self.step = states, step
        self.masked = False
        self.mask = np.ones(step.width(), np.bool_)
        self.metrics = np.zeros(step.recorder.latest.shape[1] - 2)

    def allows(self, action: int) -> bool:
        return not self.masked or self.mask[action]

    def measure(self) -> Floats:
        return self.metrics

    def enter(self, number: int, masked: bool) -> int:
        row, self.masked = self.states.staged(number), masked
        return BAD_STATE if row < 0 else self.step.enter(self.states, row, self)

    def begin(self, number: int, masked: bool) -> int:
        row = self.enter(number, masked)
        if row < 0:
            return row
        self.step.begin(row)
        return self.step.chosen()

    def advance(self, number: int, reward: float, terminated: bool, truncated: bool, masked: bool) -> int:
        if not abs(reward) < math.inf:
            return BAD_REWARD
        row = self.step.learner.row if terminated else self.enter(number, masked)
        if row < 0:
            return row
        return self.step.chosen() if self.step.advance(row, reward, terminated, truncated, self) else OVER

    def abandon(self) -> None:
        """Cut off the episode under way."""
        if self.step.running and self.step.recorder.steps > self.step.recorder.began:
            self.step.end(False, self)
        self.step.running = False


class Feed:
    """Each method returns the column of the action to take, or OVER. The caller keeps room in `stores`."""

    def __init__(self, stores: Stores) -> None:
        self.stores, self.inlet = stores, _Inlet(stores.states, stores.step)
        self._put = stores.states.put
        self._begin = compiled(self.inlet.begin, int, bool)
        self._advance = compiled(self.inlet.advance, int, float, bool, bool, bool)

    def start(self, observation: Any, mask: Any) -> int:
        column = self._begin(self._put(observation), mask is not None and self._take(mask))
        if column < OVER:
            raise self.stores.error(column)
        return column

    def step(self, observation: Any, reward: Any, terminated: Any, truncated: Any, mask: Any) -> int:
        number = 0 if terminated else self._put(observation)
        masked = mask is not None and self._take(mask)
        try:
            column = self._advance(number, reward, terminated, truncated, masked)
        except Exception as error:
            if isinstance(reward, float | np.number) or (type(reward) is int and reward.bit_length() < 1000):
                raise TabrlError(explained(error)) from error  # the fault is in a user's learner
            if not (isinstance(reward, np.ndarray) and reward.ndim and reward.size == 1):
                raise self.stores.error(BAD_REWARD, str(reward)) from None
            return self.step(observation, reward.item(), terminated, truncated, mask)
        if column < OVER:
            raise self.stores.error(column, "NaN" if reward != reward else reward)
        return column

    def abandon(self) -> None:
        if self.stores.step.running:
            self.stores.make_room(1, 1)
            compiled(self.inlet.abandon)()

    def _take(self, mask: Any) -> bool:
        self.inlet.mask[:] = checked_mask(mask, len(self.inlet.mask))
        return True
