import numpy as np
import pytest
from scipy import stats

from tabrl.core.statistics import estimate, estimates, student


@pytest.mark.parametrize(("law", "mean"), [("normal", 0), ("exponential", 1)])
def test_intervals_cover_the_true_mean(law, mean):
    studies = getattr(np.random.default_rng(0), law)(size=(100, 3000))
    _, low, high, _ = estimates(studies)
    assert 0.92 <= ((low <= mean) & (mean <= high)).mean() <= 0.97


def test_failed_runs_are_left_out():
    result = estimate(np.array([1.0, np.nan, 3.0]))
    assert (result.mean, result.spread) == (2, pytest.approx(2**0.5))


@pytest.mark.parametrize("freedom", [1, 2, 4, 5, 10, 99, 10**6])
def test_student(freedom):
    assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=2e-3)
