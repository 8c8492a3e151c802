"""Replacing eligibility traces, kept as a list so that a step costs in proportion to those that are active."""

import math

import numpy as np

from tabrl.core.part import Index
from tabrl.core.state import PAIRS, array, counter
from tabrl.learners.learner import Learner, Setup

FAINT = 1e-4  # a trace below this is dropped


def _most_traces(learner: "TraceLearner", rows: int, actions: int) -> int:
    decay = learner.gamma * learner.lam
    lifetime = math.log(FAINT) / math.log(max(decay, FAINT)) if decay < 1 else math.inf
    return int(min(lifetime, rows * actions)) + 2


class TraceLearner(Learner):
    lam: float
    count: Index = counter(below=lambda learner, *_: len(learner.pairs) + 1, name="traces/count")
    pairs = array(_most_traces, dtype=np.uint32, below=PAIRS, name="traces/pairs")
    traces = array(_most_traces, 2, name="traces/values")  # the trace, and its pair's step size

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.decay = self.gamma * self.lam

    def choose(self, row: int) -> int:
        self.table.refresh(row)  # `spread` leaves rows stale: most are changed many times before they are next used
        return self.explorer.choose(self.table, row)

    def spread(self, target: float) -> None:
        """Share the error of the latest pair among all that are eligible."""
        table, pairs, traces = self.table, self.pairs, self.traces
        latest, step_size = self.row * table.width() + self.action, self.step_size(self.row, self.action)
        error, kept = target - table.current(self.row, self.action), np.uint64(0)
        for at in range(self.count):
            pair, trace, size = pairs[at], traces[at, 0] * self.decay, traces[at, 1]
            if trace >= FAINT and pair != latest:
                table.add(pair, size * trace * error)
                pairs[kept], traces[kept, 0], traces[kept, 1] = pair, trace, size
                kept += np.uint64(1)
        table.add(latest, step_size * error)
        self.count = min(int(kept) + 1, len(pairs))
        pairs[self.count - 1], traces[self.count - 1, 0], traces[self.count - 1, 1] = latest, 1.0, step_size

    def finish(self, terminated: bool) -> None:
        self.count = 0
