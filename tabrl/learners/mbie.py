import math

from tabrl.core.state import scalar
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.experience import split
from tabrl.learners.optimism import OptimisticLearner

# Imagined tries that led somewhere better than any real one has.
TO_BEST_KNOWN = 0.15  # of each pair
TO_UNSEEN = 5.0  # shared among all pairs, so that the search for new states costs the same however many there are


class MBIELearner(OptimisticLearner):
    beta: float
    best_known: float = scalar()  # the highest value of a tried pair
    unseen: bool = scalar(True)  # whether the table has states that have not been met
    wait: int = scalar(0)

    def highest_value(self) -> float:
        return self.r_max if self.r_max < 0 or self.rewards.prize_at_end() else self.r_max * self.horizon

    def prepare(self) -> None:
        """Now and then, find the best that an outcome never seen could lead to."""
        model, table = self.model, self.table
        self.wait -= 1
        if self.wait > 0:
            return
        self.wait, best = 16 + model.pairs // 2, -math.inf
        for index in range(model.pairs):
            best = max(best, table.q[split(model.tried[index], table)])
        row = 0
        while row < len(table.q) and self.has_met(row):
            row += 1
        self.queue_all(abs(best - self.best_known) / self.horizon)
        self.best_known, self.unseen = best, row < len(table.q)

    def has_met(self, row: int) -> bool:
        self.table.refresh(row)
        return self.model.first_into[row] != 0 or self.table.best[row] < self.initial_q

    def backup(self, pair: int) -> float:
        model, rewards = self.model, self.rewards
        tries, value = model.weights[pair], model.expected(pair, self.table, self.gamma)
        bonus = TO_BEST_KNOWN / (tries + TO_BEST_KNOWN) * max(self.best_known - value, 0.0)
        if self.unseen:
            bonus += TO_UNSEEN / (tries * model.pairs + TO_UNSEEN) * (self.initial_q - value)
        if model.may_end(pair) or not rewards.prize_at_end():
            bonus += self.beta * (self.r_max - rewards.lowest) / math.sqrt(tries)
        return min(value + bonus, self.initial_q)


class MBIE(Agent):
    """Model-based interval estimation: for when the reward earned while learning matters. Give it `r_max` if you can.

        Q(s, a) = Σ p̂(s'|s, a) [r̂ + γ max Q(s', ·)] + β (r_max − r_min) / √n + (c / n) [best value − Q(s, a)]

    The first bonus is MBIE-EB's. The second allows for an outcome that n tries have not shown, which may lead to the
    best state known or, while there are any, to one never met. `r_max` is the largest reward; it starts at 1 unless
    given, and rises if a reward exceeds it. It plans as `RMax` does, and `run.q` solves its model with no bonus.
    Strehl and Littman (2008).

    >>> import tabrl
    >>> tabrl.MBIE(r_max=100).beta
    0.12
    """

    r_max: Option[float | None] = option(None, -1e100, 1e100)
    beta: Option[float] = option(0.12, 0, math.inf)
    planning_steps: Option[int] = option(50, 1, 100_000)
    threshold: Option[float] = option(1e-4, 0, math.inf)

    name = "mbie"
    learner = MBIELearner
    step_cost = 10
    defaults = {"epsilon": 0.0}
