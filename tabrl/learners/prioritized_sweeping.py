import math

from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.sweeping import SweepingLearner


class PrioritizedSweepingLearner(SweepingLearner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        before = self.table.best[self.row]
        self.learn_directly(reward, after, terminated)
        self.notify(self.row, self.table.best[self.row] - before)
        self.review(self.pair())
        self.sweep()
        return self.choose(after)


class PrioritizedSweeping(Agent):
    """Prioritized sweeping: Q-learning, then up to `planning_steps` expected updates working back from what changed.

        Q(s, a) = Σ p̂(s'|s, a) [r̂ + γ max Q(s', ·)], for the pairs most out of date, if by more than `threshold`

    Moore and Atkeson (1993); Sutton & Barto, section 8.4.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.PrioritizedSweeping(planning_steps=5), steps=1000)
    """

    planning_steps: Option[int] = option(10, 0, 100_000)
    threshold: Option[float] = option(1e-6, 0, math.inf)

    name = "prioritized-sweeping"
    learner = PrioritizedSweepingLearner
    step_cost = 10
