"""Telling that observations hide something, and judging policies when the model therefore cannot."""

import math

import numpy as np

from tabrl.core.part import Part
from tabrl.core.primitives import folded_product
from tabrl.core.state import PAIRS, array, counter, scalar

MODEL, TABLE = range(2)  # whose policy is on trial
CONTEXTS = 4096
SIGNIFICANT = 4  # standard deviations


def _hashed(number: int) -> int:
    return folded_product(number + 0x1E3779B97F4A7C15, 0x67037ED1A0B428DB) >> 20 & (CONTEXTS - 1)


class MarkovTest(Part):
    """Tests whether the step before tells anything more about where a state and action lead.

    Each next state is hashed to a number, and its residual is the difference from its pair's mean so far. With the
    Markov property, residuals are uncorrelated; without it, those that share a context (this pair and the one before)
    have the same sign more often than not. The statistic is the sum of their products.
    """

    moments = array(PAIRS, 2)  # the mean of the hashed next states, and the sum of the squared residuals
    residuals = array(CONTEXTS)  # their sum in each context
    previous: int = scalar(-1)
    statistic: float = scalar()
    variance: float = scalar()

    def add(self, pair: int, tries: float, outcome: int) -> None:
        residual = _hashed(outcome) - self.moments[pair, 0]
        self.moments[pair, 0] += residual / tries
        residual *= math.sqrt(1 - 1 / tries)
        context = _hashed((pair << 29) + self.previous)
        self.moments[pair, 1] += residual * residual
        self.statistic += residual * self.residuals[context]
        # Between rare outcomes every residual is small and of one sign, so the pair's usual size counts as well.
        self.variance += (residual * residual + self.moments[pair, 1] / tries) / 2 * self.residuals[context] ** 2
        self.residuals[context] += residual
        self.previous = pair

    def rejects(self) -> bool:
        return self.statistic > SIGNIFICANT * math.sqrt(self.variance)


class Trials(Part):
    """The discounted returns of two policies, each followed faithfully for some episodes."""

    steps = array(2)
    moments = array(2, 3)  # of the returns: their number, sum and sum of squares
    policy: int = counter(below=2)  # the one being followed
    total: float = scalar()
    weight: float = scalar()

    def begin(self) -> None:
        self.policy, self.total, self.weight = TABLE if self.steps[TABLE] < self.steps[MODEL] else MODEL, 0.0, 1.0

    def add(self, reward: float, gamma: float) -> None:
        self.steps[self.policy] += 1
        self.total += self.weight * reward
        self.weight *= gamma

    def end(self) -> None:
        self.moments[self.policy, 0] += 1
        self.moments[self.policy, 1] += self.total
        self.moments[self.policy, 2] += self.total * self.total

    def winner(self) -> tuple[int, float, float]:
        """The better policy, its mean return, and the standard error of that.

        The model's stands until both have run. After that it must win clearly, since the model is known to be wrong.
        """
        counts, sums, squares = self.moments.T
        if not counts.all():
            return MODEL, -math.inf, 0.0
        means = sums / counts
        errors = np.sqrt((squares / counts - means**2).clip(0) / counts)
        best = MODEL if means[MODEL] - means[TABLE] > math.hypot(*errors) else TABLE
        return best, means[best], errors[best]
