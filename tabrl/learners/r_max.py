import math

from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.learner import Setup
from tabrl.learners.optimism import OptimisticLearner


class RMaxLearner(OptimisticLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        share = max(setup.budget) // (20 * self.table.q.size)
        self.known: int = setup.agent.known or min(max(share, 2), 1000)

    def backup(self, pair: int) -> float:
        known = self.model.weights[pair] >= self.known
        return self.model.expected(pair, self.table, self.gamma) if known else self.initial_q


class RMax(Agent):
    """R-max: explores as if every pair tried fewer than `known` times paid the highest reward for ever.

        Q(s, a) = r_max / (1 − γ) until the pair is known, then Σ p̂(s'|s, a) [r̂ + γ max Q(s', ·)]

    `r_max` starts at 1 unless given, and rises if a reward exceeds it. `known` follows from the budget unless given.
    It plans by prioritized sweeping, down to `threshold` times the range of the rewards, and has no use for alpha or
    initial_q. `run.q` solves its model with no optimism. Brafman and Tennenholtz (2002).

    >>> run = tabrl.train("FrozenLake-v1", tabrl.RMax(known=10), steps=1000)
    """

    known: Option[int | None] = option(None, 1, 10**9)
    r_max: Option[float | None] = option(None, -1e100, 1e100)
    planning_steps: Option[int] = option(50, 1, 100_000)
    threshold: Option[float] = option(1e-4, 0, math.inf)

    name = "r-max"
    learner = RMaxLearner
    step_cost = 10
    defaults = {"epsilon": 0.0}
