import math

from tabrl.learners.agent import Agent, Setup, option, shortfall
from tabrl.learners.sweeping import SweepingLearner


class Rule(SweepingLearner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        share = max(setup.budget) // (20 * self.table.q.size)
        self.known: int = setup.agent.known or min(max(share, 2), 1000)
        self.horizon = 1 / shortfall(self.gamma)
        self.r_max: float = 1.0 if setup.agent.r_max is None else setup.agent.r_max
        self.initial_q = self.r_max * self.horizon
        self.table.q[:] = self.initial_q

    def saved(self) -> tuple[str, ...]:
        return *super().saved(), "r_max", "initial_q"

    def backup(self, pair: int) -> float:
        known = self.model.weights[pair] >= self.known
        return self.model.expected(pair, self.table, self.gamma) if known else self.initial_q

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        if reward > self.r_max:
            self.raise_bound(reward + abs(reward))  # overshooting keeps this rare
        self.model.add(self.pair(), reward, after, terminated)
        self.review(self.pair())
        self.sweep()
        return self.choose(after)

    def raise_bound(self, r_max: float) -> None:
        self.r_max, self.initial_q = r_max, r_max * self.horizon
        for row in range(len(self.table.q)):
            before = self.table.best[row]
            for action in range(self.table.width()):
                if self.model.weights[row * self.table.width() + action] < self.known:
                    self.table.set(row, action, self.initial_q)
            self.notify(row, self.table.best[row] - before)


class RMax(Agent):
    """R-max: plans as if every pair tried fewer than `known` times paid the highest reward for ever.

        Q(s, a) = r_max / (1 − γ) until the pair is known, then Σ p̂(s'|s, a) [r̂ + γ max Q(s', ·)]

    `r_max` starts at 1 unless given, and rises if a reward exceeds it. `known` follows from the budget unless given.
    It plans by prioritized sweeping, and has no use for alpha or initial_q. Brafman and Tennenholtz (2002).
    """

    known: int | None = option(None, 1, 10**9)
    r_max: float | None = option(None, -1e100, 1e100)
    planning_steps: int = option(50, 1, 100_000)
    threshold: float = option(1e-4, 0, math.inf)

    name = "r-max"
    learner = Rule
    thrift = 10
    defaults = {"epsilon": 0.0}
