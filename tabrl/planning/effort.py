"""What a solver has spent, what it may spend, and the record of its iterations."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tabrl.planning.optimum import History


class Effort:
    """Work is counted in visits to outcomes, each about a nanosecond."""

    def __init__(
        self,
        max_iterations: float = math.inf,
        most_work: float = math.inf,
        report: Callable[[float], object] | None = None,
    ) -> None:
        self.max_iterations, self.work_left, self.report = max_iterations, most_work, report
        self.method = "backward induction"  # that of the last iteration; this one records none
        self._records: list[tuple[float, int, float]] = []
        self._recording, self._clock, self._share = True, time.perf_counter(), 0.0

    @property
    def iterations(self) -> int:
        return len(self._records)

    @property
    def exhausted(self) -> bool:
        return self.work_left <= 0 or (self._recording and self.iterations >= self.max_iterations)

    def spend(self, work: float) -> None:
        self.work_left -= work

    def record(self, method: str, residual: float, changed: Any, goal: float) -> None:
        """Note an iteration. The share done is that of the digits between the first residual and `goal`."""
        if self._recording:
            self.method, began, self._clock = method, self._clock, time.perf_counter()
            self._records.append((residual, changed, self._clock - began))
        first = self._records[0][0] if self._records else 0
        self.progress(math.log(first / residual) / math.log(first / goal) if 0 < goal < residual < first else 0)

    def progress(self, share: float) -> None:
        self._share = max(self._share, share)
        if self.report:
            self.report(self._share)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """For solving a side problem, whose work counts but whose iterations are no part of the history."""
        recording, self._recording = self._recording, False
        try:
            yield
        finally:
            self._recording = recording

    @contextlib.contextmanager
    def at_most(self, work: float) -> Iterator[None]:
        """For an attempt that is given up after so much work."""
        left = self.work_left
        self.work_left = given = min(left, work)
        try:
            yield
        finally:
            self.work_left = left - (given - self.work_left)

    def history(self) -> History:
        residual, changed, seconds = np.array(self._records, float).reshape(-1, 3).T
        return History(residual, changed.astype(np.int64), seconds)
