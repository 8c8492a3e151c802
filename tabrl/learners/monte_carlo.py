import numpy as np

from tabrl.core.state import per_pair
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.backlog import Backlog
from tabrl.learners.learner import Learner, Setup
from tabrl.learners.schedules import Exponential, VisitCount


class MonteCarloLearner(Learner):
    first_visit: bool
    returns_seen = per_pair(dtype=np.int64)
    met = per_pair(dtype=bool, saved=False)  # all False between episodes

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backlog = Backlog()

    def learn(self, reward: float, after: int, terminated: bool) -> None:
        self.backlog.add(self.row, self.action, reward)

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
    ε starts at 1: where steps cost, a policy that is greedy too soon learns to end its episodes in the nearest hole,
    and that spoils the return of every step towards the goal. Sutton & Barto, section 5.4.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.MonteCarlo(epsilon=0.2), steps=1000)
    """

    first_visit: Option[bool] = option(True)

    name = "monte-carlo"
    learner = MonteCarloLearner
    defaults = {"alpha": VisitCount(1.0, 0.0, 0.6), "epsilon": Exponential(1.0, 0.05, 0.7)}
