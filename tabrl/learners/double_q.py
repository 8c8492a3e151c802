import math

import numpy as np

from tabrl.core.arrays import extended
from tabrl.learners.agent import Agent, Learner, Setup


class Rule(Learner):
    """The two estimates are Q + gap and Q − gap, so the table holds their mean, which is what acts."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.gap = np.zeros(self.table.q.shape)

    def saved(self) -> tuple[str, ...]:
        return *super().saved(), "gap"

    def sound(self) -> bool:
        return super().sound() and len(self.gap) == len(self.table.q)

    def resize(self, rows: int) -> None:
        super().resize(rows)
        self.gap = extended(self.gap, rows)

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        table, row, action = self.table, self.row, self.action
        sign = 2.0 * (self.explorer.rng.halves()[0] & 1) - 1.0  # which estimate learns
        best, later = -math.inf, 0.0
        for candidate in range(table.width()):
            value, gap = table.value(after, candidate), sign * self.gap[after, candidate]
            later = value - gap if value + gap > best else later
            best = value + gap if value + gap > best else best
        error = self.target(reward, later, terminated) - (table.q[row, action] + sign * self.gap[row, action])
        half = self.step_size(row, action) * error / 2
        self.gap[row, action] += sign * half
        table.set(row, action, table.q[row, action] + half)
        return self.choose(after)


class DoubleQ(Agent):
    """Double Q-learning: one estimate picks the best action and the other values it, which removes maximisation bias.

        Q₁(s, a) += α [r + γ Q₂(s', argmax Q₁(s', ·)) − Q₁(s, a)], or the reverse, by a coin toss

    `run.q` is the mean of the two. Van Hasselt (2010); Sutton & Barto, section 6.7.
    """

    name = "double-q"
    learner = Rule
