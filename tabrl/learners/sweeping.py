"""Planning in order of urgency: the pairs whose values are most out of date are updated first."""

from tabrl.learners.experience import NEXT_INTO, PAIR, WEIGHT, ModelLearner, split
from tabrl.learners.learner import Setup
from tabrl.learners.priority_queue import PriorityQueue


class SweepingLearner(ModelLearner):
    threshold: float

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.queue = PriorityQueue(of_pairs=True)

    def negligible(self) -> float:
        """The largest change that is not worth an update."""
        return self.threshold

    def backup(self, pair: int) -> float:
        return self.model.expected(pair, self.table, self.gamma)

    def review(self, pair: int) -> None:
        """Queue a pair by how far its value is from the model's."""
        row, action = split(pair, self.table)
        self.queue.raise_by(pair, abs(self.backup(pair) - self.table.q[row, action]), self.negligible())

    def notify(self, row: int, change: float) -> None:
        """Queue the pairs that lead into a state whose value has changed."""
        model, at = self.model, self.model.first_into[row]
        while at and change:
            pair = model.links[at, PAIR]
            self.queue.raise_by(pair, abs(change) * model.tallies[at, WEIGHT] / model.weights[pair], self.negligible())
            at = model.links[at, NEXT_INTO]

    def sweep(self) -> None:
        for _ in range(self.planning_steps):
            if not self.queue.count:
                break
            pair = self.queue.pop()
            row, action = split(pair, self.table)
            before = self.table.best[row]
            self.table.set(row, action, self.backup(pair))
            self.notify(row, self.table.best[row] - before)
