"""95% confidence intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.numbers import figure

RESAMPLES = 2000
MOST_RESAMPLED = 2000  # runs; with more, the mean is so near to normal that the bootstrap adds only time


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the standard deviation of the samples."""

    mean: float
    low: float
    high: float
    spread: float

    def __str__(self) -> str:
        error = (self.high - self.low) / 2
        if not error > 1e-12 * abs(self.mean):
            return "" if math.isnan(self.mean) else figure(self.mean)
        return f"{figure(self.mean, error)} [{figure(self.low, error)}, {figure(self.high, error)}]"


def estimate(samples: Floats) -> Estimate:
    mean, low, high, spread = (float(column[0]) for column in estimates(samples[:, None]))
    return Estimate(mean, mean, mean, 0.0) if spread <= 1e-14 * abs(mean) else Estimate(mean, low, high, spread)


def estimates(samples: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The fields of an Estimate for each column. NaN marks a missing sample.

    The interval is the expanded percentile bootstrap (Hesterberg, 2015), which does not run narrow on few samples.
    """
    runs, present = len(samples), ~np.isnan(samples)
    counts = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(samples, axis=0, dtype=float) / counts
        errors = np.where(present, samples - mean, 0)
        spread = np.sqrt((errors**2).sum(axis=0) / np.where(counts > 1, counts - 1, np.nan))
        if runs < 2 or runs > MOST_RESAMPLED:
            margin = student(max(runs - 1, 1)) * spread / np.sqrt(counts)
            return mean, mean - margin, mean + margin, spread
        weights = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), RESAMPLES).astype(float)
        means = np.nan_to_num(weights @ errors / (weights @ present))
    tail = NormalDist().cdf(-student(runs - 1) * math.sqrt(runs / (runs - 1)))
    low, high = np.quantile(means, [tail, 1 - tail], axis=0) + 0 * spread
    return mean, mean + low, mean + high, spread


def student(freedom: int) -> float:
    """The 97.5% point of Student's t, by the series of Abramowitz and Stegun 26.7.5. SciPy would add to start-up."""
    if freedom < 5:
        return (12.706, 4.303, 3.182, 2.776)[freedom - 1]
    return 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3 + 1.589534 / freedom**4
