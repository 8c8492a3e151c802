"""Optimism in the face of uncertainty: planning as if whatever is not known were as good as it could be."""

from tabrl.core.state import scalar
from tabrl.learners.certainty_equivalence import CertaintyEquivalent
from tabrl.learners.learner import Setup, effective_horizon
from tabrl.learners.reward_range import RewardRange
from tabrl.learners.sweeping import SweepingLearner


class OptimisticLearner(SweepingLearner, CertaintyEquivalent):
    """A rule overrides `backup`. `initial_q` is the highest value that there can be."""

    r_max: float = scalar(1.0)
    initial_q: float = scalar()

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.horizon, self.rewards = effective_horizon(self.gamma), RewardRange()
        self.table.q[:] = self.initial_q = self.highest_value()

    def highest_value(self) -> float:
        """Where every reward is negative, the best that can happen is to end at once."""
        return max(self.r_max, self.r_max * self.horizon)

    def negligible(self) -> float:
        return self.threshold * (self.rewards.spread() or abs(self.r_max))

    def prepare(self) -> None:
        """Called before each step's planning."""

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.model.add(self.pair(), reward, after, terminated)
        self.rewards.add(reward, terminated)
        if reward > self.r_max:
            self.r_max = reward + abs(reward)  # overshooting keeps this rare
        if self.highest_value() != self.initial_q:
            self.move_bound()
        self.prepare()
        self.review(self.pair())
        self.sweep()
        return self.choose(after)

    def move_bound(self) -> None:
        """Raise every value with the highest, or cut it down to that. Either keeps them optimistic."""
        change, self.initial_q = self.highest_value() - self.initial_q, self.highest_value()
        table = self.table
        for row in range(len(table.q)):
            for action in range(table.width()):
                table.q[row, action] = min(table.q[row, action] + max(change, 0.0), self.initial_q)
            table.refresh(row)
        self.queue_all(abs(change))

    def queue_all(self, priority: float) -> None:
        for index in range(self.model.pairs):
            self.queue.raise_by(self.model.tried[index], priority, self.negligible())
