import numpy as np
import pytest
from scipy import stats

from tabrl.core.compiling import compiled
from tabrl.core.streams import Stream, derive


def test_python_and_compiled_code_draw_the_same_numbers():
    first, second = Stream(7), Stream(7)
    assert [first.random() for _ in range(100)] == [compiled(second.random)() for _ in range(100)]


def test_each_purpose_has_its_own_seed():
    assert len({derive(seed, purpose) for seed in range(100) for purpose in ("world", "learner")}) == 200


@pytest.mark.parametrize(
    ("method", "arguments", "law"),
    [
        ("uniform", (-1, 3), stats.uniform(-1, 4)),
        ("normal", (2, 3), stats.norm(2, 3)),
        ("exponential", (2,), stats.expon(scale=2)),
        ("gamma", (0.4, 2), stats.gamma(0.4, scale=2)),
        ("gamma", (5, 1), stats.gamma(5)),
        ("integers", (-2, 3), stats.randint(-2, 3)),
        ("poisson", (4,), stats.poisson(4)),
        ("poisson", (800,), stats.poisson(800)),
        ("binomial", (10, 0.3), stats.binom(10, 0.3)),
    ],
)
def test_draws_follow_their_law(method, arguments, law):
    stream = Stream(1)
    draws = np.array([getattr(stream, method)(*arguments) for _ in range(4000)])
    points = law.ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    assert (draws[:, None] <= points).mean(axis=0) == pytest.approx(law.cdf(points), abs=0.03)
