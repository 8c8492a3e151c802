import math

from tabrl.learners.agent import TILE_DEFAULTS, Agent
from tabrl.learners.learner import Learner, per_weight


class DoubleQLearner(Learner):
    """The two estimates are Q + gap and Q − gap, so the table holds their mean, which is what acts."""

    gap = per_weight()

    def learn(self, reward: float, after: int, terminated: bool) -> None:
        table, row, action = self.table, self.row, self.action
        sign = 2.0 * (self.explorer.rng.halves()[0] & 1) - 1.0  # which estimate learns
        best, later = -math.inf, 0.0
        for candidate in range(table.width()):
            value, gap = table.value(after, candidate), sign * table.read(self.gap, after, candidate)
            later = value - gap if value + gap > best else later
            best = value + gap if value + gap > best else best
        old = table.current(row, action)
        error = self.target(reward, later, terminated) - (old + sign * table.read(self.gap, row, action))
        half = self.step_size(row, action) * error / 2
        table.spread(self.gap, row, action, sign * half)
        table.set(row, action, old + half)


class DoubleQ(Agent):
    """Double Q-learning: one estimate picks the best action and the other values it, which removes maximisation bias.

        Q₁(s, a) += α [r + γ Q₂(s', argmax Q₁(s', ·)) − Q₁(s, a)], or the reverse, by a coin toss

    `run.q` is the mean of the two. Van Hasselt (2010); Sutton & Barto, section 6.7.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.DoubleQ(alpha=0.1), steps=1000)
    """

    name = "double-q"
    learner = DoubleQLearner
    tile_defaults = TILE_DEFAULTS
