"""Planning in order of urgency: the pairs whose values are most out of date are updated first."""

import numpy as np

from tabrl.core.arrays import extended, indexes
from tabrl.core.part import Part
from tabrl.learners.agent import Setup
from tabrl.learners.experience import FELLOW, PAIR, WEIGHT, ModelLearner


class Queue(Part):
    """A binary max-heap, from position 1, that knows where each pair is. So no pair is in it twice."""

    def __init__(self, pairs: int) -> None:
        self.count = 0
        self.heap = np.zeros(pairs + 1, np.uint32)
        self.position = np.zeros(pairs, np.uint32)
        self.priority = np.zeros(pairs)

    def saved(self) -> tuple[str, ...]:
        return "count", "heap", "position", "priority"

    def fits(self, pairs: int) -> bool:
        return (
            len(self.heap) - 1 == len(self.position) == len(self.priority) == pairs
            and indexes(self.heap, pairs)
            and self.count == np.count_nonzero(self.position)
            and np.array_equal(self.position[self.heap[1 : self.count + 1]], np.arange(1, self.count + 1))
        )

    def resize(self, pairs: int) -> None:
        self.heap = extended(self.heap, pairs + 1)
        self.position, self.priority = extended(self.position, pairs), extended(self.priority, pairs)

    def place(self, pair: int, at: int) -> None:
        self.heap[at], self.position[pair] = pair, at

    def raise_by(self, pair: int, amount: float, threshold: float) -> None:
        """Small amounts add up, so that many slight changes are not lost."""
        self.priority[pair] += amount
        if self.priority[pair] <= threshold:
            return
        if not self.position[pair]:
            self.count += 1
            self.position[pair] = self.count
        at = int(self.position[pair])
        while at > 1 and self.priority[self.heap[at >> 1]] < self.priority[pair]:
            self.place(self.heap[at >> 1], at)
            at >>= 1
        self.place(pair, at)

    def pop(self) -> int:
        top, last, at = self.heap[1], self.heap[self.count], 1
        self.count -= 1
        while 2 * at <= self.count:
            child = 2 * at
            child += child < self.count and self.priority[self.heap[child + 1]] > self.priority[self.heap[child]]
            if self.priority[self.heap[child]] <= self.priority[last]:
                break
            self.place(self.heap[child], at)
            at = child
        self.place(last, at)
        self.position[top], self.priority[top] = 0, 0.0
        return int(top)


class SweepingLearner(ModelLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.queue = Queue(self.table.q.size)
        self.threshold: float = setup.agent.threshold

    def sound(self) -> bool:
        return super().sound() and self.queue.fits(self.table.q.size)

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.queue.resize(self.table.q.size)

    def backup(self, pair: int) -> float:
        return self.model.expected(pair, self.table, self.gamma)

    def review(self, pair: int) -> None:
        """Queue a pair by how far its value is from the model's."""
        row, action = self.split(pair)
        self.queue.raise_by(pair, abs(self.backup(pair) - self.table.q[row, action]), self.threshold)

    def notify(self, row: int, change: float) -> None:
        """Queue the pairs that lead into a state whose value has changed."""
        model, at = self.model, self.model.first_into[row]
        while at and change:
            pair = model.links[at, PAIR]
            self.queue.raise_by(pair, abs(change) * model.tallies[at, WEIGHT] / model.weights[pair], self.threshold)
            at = model.links[at, FELLOW]

    def sweep(self) -> None:
        for _ in range(self.planning_steps):
            if not self.queue.count:
                break
            pair = self.queue.pop()
            row, action = self.split(pair)
            before = self.table.best[row]
            self.table.set(row, action, self.backup(pair))
            self.notify(row, self.table.best[row] - before)
