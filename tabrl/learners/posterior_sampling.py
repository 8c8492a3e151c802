import math

from tabrl.core.state import PAIRS, array, scalar, store
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.certainty_equivalence import CertaintyEquivalent
from tabrl.learners.experience import NEXT_FROM, WEIGHT, split
from tabrl.learners.learner import Setup, effective_horizon
from tabrl.learners.reward_range import RewardRange

HOPE = 10  # how many times the range of the rewards seen an unseen one may be above them


class PosteriorSamplingLearner(CertaintyEquivalent):
    """Its table solves a sampled model."""

    chances = store("model.outcomes")  # of each outcome, in the sampled model
    offsets = array(PAIRS, 2)  # of each pair: reward noise, chance of something new
    wait: int = scalar(0)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.horizon, self.rewards = effective_horizon(self.gamma), RewardRange()

    def choose(self, row: int) -> int:
        for action in range(self.table.width()):
            if not self.model.first_from[row * self.table.width() + action]:
                self.table.q[row, action] = self.unexplored()
        self.table.refresh(row)
        return self.explorer.choose(self.table, row)

    def unexplored(self) -> float:
        """The worth of what has never been seen. Were it only the best that has, any reward would end the search."""
        if self.rewards.prize_at_end():
            return 2 * self.rewards.highest
        return (max(self.rewards.highest, 0.0) + HOPE * self.scale()) * self.horizon

    def scale(self) -> float:
        return max(self.rewards.highest, 0.0) - min(self.rewards.lowest, 0.0) or 1.0

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.rewards.add(reward, terminated)
        self.model.add(self.pair(), reward, after, terminated)
        if self.model.weights[self.pair()] == 1:
            self.table.set(self.row, self.action, self.model.expected(self.pair(), self.table, self.gamma))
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
                at = model.links[at, NEXT_FROM]
            at = model.first_from[pair]
            while at:
                self.chances[at] /= total
                at = model.links[at, NEXT_FROM]
            may_pay = model.may_end(pair) or not self.rewards.prize_at_end()
            self.offsets[pair, 0] = rng.normal(0.0, may_pay * self.scale() / (4 * math.sqrt(tries)))
            self.offsets[pair, 1] = novel / total

    def sweep(self) -> None:
        model = self.model
        for index in range(model.pairs - 1, -1, -1):  # later pairs tend to lie nearer the end
            pair = model.tried[index]
            row, action = split(pair, self.table)
            value, at = self.offsets[pair, 0] + self.offsets[pair, 1] * self.unexplored(), model.first_from[pair]
            while at:
                value += self.chances[at] * model.target(at, self.table, self.gamma)
                at = model.links[at, NEXT_FROM]
            self.table.set(row, action, value)


class PosteriorSampling(Agent):
    """Posterior sampling (PSRL): draws a plausible model, solves it, follows that policy for a while, and draws again.

        p(·|s, a) ~ Dirichlet(counts),  r(s, a) ~ Normal(r̂, (range / 4)² / n)

    A share of chance that shrinks with n goes to an outcome never seen, valued optimistically. Each draw gets
    `planning_steps` sweeps of value iteration. `run.q` solves the mean model; alpha has no effect.
    Strens (2000); Osband, Russo and Van Roy (2013).

    >>> run = tabrl.train("FrozenLake-v1", tabrl.PosteriorSampling(gamma=0.95), steps=1000)
    """

    planning_steps: Option[int] = option(10, 1, 10_000)

    name = "posterior-sampling"
    learner = PosteriorSamplingLearner
    step_cost = 20
    defaults = {"epsilon": 0.0}
