import math

import numpy as np

from tabrl.core.arrays import extended
from tabrl.learners.agent import Agent, Setup, option, shortfall
from tabrl.learners.experience import SIBLING, WEIGHT, ModelLearner
from tabrl.learners.table import Table


class Rule(ModelLearner):
    """It acts on `imagined`, the solution of a sampled model. The main table solves the mean model."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.imagined = Table(self.table.q.copy(), masked=bool(self.table.blocked.shape[1]))
        self.chances = np.zeros(0)  # of each outcome, in the sampled model
        self.offsets = np.zeros((self.table.q.size, 2))  # of each pair: reward noise, chance of something new
        self.lowest = self.highest = 0.0  # rewards seen
        self.wait = 0

    def saved(self) -> tuple[str, ...]:
        return *super().saved(), "lowest", "highest", "wait"

    def sound(self) -> bool:
        return super().sound() and len(self.imagined.q) == len(self.table.q)

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.imagined.resize(rows, self.initial_q)
        self.offsets = extended(self.offsets, self.table.q.size)

    def reserve(self, steps: int) -> int:
        steps = self.model.reserve(steps)
        self.chances = extended(self.chances, len(self.model.links))
        return steps

    def choose(self, row: int) -> int:
        for action in range(self.table.width()):
            if self.table.blocked.shape[1]:
                self.imagined.blocked[row, action] = self.table.blocked[row, action]
            if not self.model.first_from[row * self.table.width() + action]:
                self.imagined.q[row, action] = self.unexplored()
        self.imagined.refresh(row)
        return self.explorer.choose(self.imagined, row)

    def unexplored(self) -> float:
        """The worth of what has never been seen: as good as anything could be."""
        return (self.highest or self.scale()) / shortfall(self.gamma)

    def scale(self) -> float:
        return self.highest - self.lowest or 1.0

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
        self.model.add(self.pair(), reward, after, terminated)
        self.table.set(self.row, self.action, self.model.expected(self.pair(), self.table, self.gamma))
        self.imagined.visits[self.row, self.action] += 1
        self.wait -= 1
        if self.wait <= 0:
            self.wait = max(20, self.model.outcomes // 4)  # so planning costs the same per step at any size
            self.sample_model()
            for _ in range(self.planning_steps):
                self.sweep()
        return self.choose(after)

    def sample_model(self) -> None:
        model, rng = self.model, self.explorer.rng
        for pair in model.tried[: model.pairs]:
            tries, at = model.weights[pair], model.first_from[pair]
            total = novel = rng.exponential() / tries**2
            while at:
                self.chances[at] = rng.gamma(model.tallies[at, WEIGHT])
                total += self.chances[at]
                at = model.links[at, SIBLING]
            at = model.first_from[pair]
            while at:
                self.chances[at] /= total
                at = model.links[at, SIBLING]
            self.offsets[pair, 0] = rng.normal(0.0, self.scale() / (4 * math.sqrt(tries)))
            self.offsets[pair, 1] = novel / total

    def sweep(self) -> None:
        model = self.model
        for index in range(model.pairs - 1, -1, -1):  # later pairs tend to lie nearer the end
            pair = model.tried[index]
            row, action = self.split(pair)
            value, at = self.offsets[pair, 0] + self.offsets[pair, 1] * self.unexplored(), model.first_from[pair]
            while at:
                value += self.chances[at] * model.target(at, self.imagined, self.gamma)
                at = model.links[at, SIBLING]
            self.imagined.set(row, action, value)
            self.table.set(row, action, model.expected(pair, self.table, self.gamma))


class PosteriorSampling(Agent):
    """Posterior sampling (PSRL): draws a plausible model, solves it, follows that policy for a while, and draws again.

        p(·|s, a) ~ Dirichlet(counts),  r(s, a) ~ Normal(r̂, (range / 4)² / n)

    A share of chance that shrinks with n goes to an outcome never seen, valued optimistically. Each draw gets
    `planning_steps` sweeps of value iteration. `run.q` solves the mean model; alpha has no effect.
    Strens (2000); Osband, Russo and Van Roy (2013).
    """

    planning_steps: int = option(10, 1, 10_000)

    name = "posterior-sampling"
    learner = Rule
    thrift = 20
    defaults = {"epsilon": 0.0}
