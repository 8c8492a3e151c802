import numpy as np

from tabrl.core.arrays import capacity_for, extended
from tabrl.learners.agent import Agent, Learner, Setup
from tabrl.learners.backlog import Backlog
from tabrl.learners.schedules import Exponential, VisitCount


class Rule(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.first_visit: bool = setup.agent.first_visit
        self.backlog = Backlog(0)
        self.returns_seen = np.zeros(self.table.q.shape, np.int64)
        self.met = np.zeros(self.table.q.shape, np.bool_)  # all False between episodes

    def saved(self) -> tuple[str, ...]:
        return *super().saved(), "returns_seen"

    def sound(self) -> bool:
        return super().sound() and self.backlog.fits(self.table) and len(self.returns_seen) == len(self.table.q)

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.returns_seen, self.met = extended(self.returns_seen, rows), extended(self.met, rows)

    def reserve(self, steps: int) -> int:
        self.backlog.grow(capacity_for(self.backlog.count, len(self.backlog.rewards)))
        return min(steps, len(self.backlog.rewards) - self.backlog.count)

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.backlog.add(self.row, self.action, reward)
        return self.choose(after)

    def finish(self, terminated: bool) -> None:
        table, pairs, returns = self.table, self.backlog.pairs, self.backlog.rewards
        later = 0.0 if terminated else table.q[self.row, self.action]
        for at in range(self.backlog.count - 1, -1, -1):
            later = returns[at] = returns[at] + self.gamma * later
        for at in range(self.backlog.count):
            row, action = pairs[at, 0], pairs[at, 1]
            if not self.met[row, action]:
                self.met[row, action] = self.first_visit
                self.returns_seen[row, action] += 1
                old = table.q[row, action]
                table.set(row, action, old + self.alpha.at(self.returns_seen[row, action]) * (returns[at] - old))
        for at in range(self.backlog.count):
            self.met[pairs[at, 0], pairs[at, 1]] = False
        self.backlog.count = 0


class MonteCarlo(Agent):
    """On-policy Monte Carlo control: learns from whole returns, and bootstraps only where an episode is cut off.

        Q(s, a) += α [G − Q(s, a)], for the first visit in each episode or for every visit

    By default α is 1/n^0.6, so that the returns of early policies fade; `VisitCount()` gives their plain average.
    Sutton & Barto, section 5.4.
    """

    first_visit: bool = True

    name = "monte-carlo"
    learner = Rule
    defaults = {"alpha": VisitCount(1.0, 0.0, 0.6), "epsilon": Exponential(0.5, 0.05)}
