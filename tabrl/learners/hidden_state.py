"""Telling that observations hide something, and judging policies when the model therefore cannot."""

import math

import numpy as np

from tabrl.core.part import Part
from tabrl.core.primitives import folded_product
from tabrl.core.state import PAIRS, array, counter, scalar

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

    means = array(PAIRS, dtype=np.float32)
    residuals = array(CONTEXTS)  # their sum in each context
    previous: int = scalar(-1)
    statistic: float = scalar()
    variance: float = scalar()

    def add(self, pair: int, tries: float, outcome: int) -> None:
        residual = _hashed(outcome) - self.means[pair]
        self.means[pair] += residual / tries
        residual *= math.sqrt(1 - 1 / tries)
        context = _hashed((pair << 29) + self.previous)
        product = residual * self.residuals[context]
        self.statistic += product
        self.variance += product * product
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
        self.policy, self.total, self.weight = int(self.steps[1] < self.steps[0]), 0.0, 1.0

    def add(self, reward: float, gamma: float) -> None:
        self.steps[self.policy] += 1
        self.total += self.weight * reward
        self.weight *= gamma

    def end(self) -> None:
        self.moments[self.policy, 0] += 1
        self.moments[self.policy, 1] += self.total
        self.moments[self.policy, 2] += self.total * self.total

    def winner(self) -> tuple[int, float, float]:
        """The better policy, its mean return, and the standard error of that. Policy 0 stands until both have run."""
        counts, sums, squares = self.moments.T
        if not counts.all():
            return 0, -math.inf, 0.0
        means = sums / counts
        best = int(means[1] >= means[0])
        return best, means[best], math.sqrt(max(squares[best] / counts[best] - means[best] ** 2, 0) / counts[best])
