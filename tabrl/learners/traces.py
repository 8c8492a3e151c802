"""Replacing eligibility traces, kept as a list so that a step costs in proportion to those that are active."""

import math

import numpy as np

from tabrl.core.arrays import extended, indexes
from tabrl.core.part import Index
from tabrl.learners.agent import Learner, Setup

FAINT = 1e-4  # a trace below this is dropped


class TraceLearner(Learner):
    count: Index

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.decay: float = self.gamma * setup.agent.lam
        self.count = 0
        self.pairs = np.zeros(0, np.uint32)
        self.traces = np.zeros((0, 2))  # the trace, and its pair's step size
        self.resize(len(self.table.q))

    def saved(self) -> tuple[str, ...]:
        return *super().saved(), "count", "pairs", "traces"

    def sound(self) -> bool:
        sized = self.count <= len(self.pairs) == len(self.traces) == self.most_traces()
        return super().sound() and sized and indexes(self.pairs, self.table.q.size)

    def most_traces(self) -> int:
        lifetime = math.log(FAINT) / math.log(max(self.decay, FAINT)) if self.decay < 1 else math.inf
        return int(min(lifetime, self.table.q.size)) + 2

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.pairs, self.traces = extended(self.pairs, self.most_traces()), extended(self.traces, self.most_traces())

    def choose(self, row: int) -> int:
        self.table.refresh(row)  # `spread` leaves rows stale: most are changed many times before they are next used
        return self.explorer.choose(self.table, row)

    def spread(self, target: float) -> None:
        """Share the error of the latest pair among all that are eligible."""
        table, pairs, traces = self.table, self.pairs, self.traces
        latest, step_size = self.row * table.width() + self.action, self.step_size(self.row, self.action)
        error, kept = target - table.q[self.row, self.action], np.uint64(0)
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
