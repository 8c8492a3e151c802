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
        ("binomial", (10**6, 0.7), stats.binom(10**6, 0.7)),
        ("binomial", (2000, 0.006), stats.binom(2000, 0.006)),
        ("binomial", (10**9, 4e-9), stats.binom(10**9, 4e-9)),
        ("poisson", (1e9,), stats.poisson(1e9)),
        ("geometric", (0.2,), stats.geom(0.2)),
        ("negative_binomial", (2.5, 0.3), stats.nbinom(2.5, 0.3)),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
        ("beta", (0.5, 2), stats.beta(0.5, 2)),
        ("weibull", (1.5,), stats.weibull_min(1.5)),
        ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
    ],
)
def test_draws_follow_their_law(method, arguments, law):
    stream = Stream(1)
    draws = np.array([getattr(stream, method)(*arguments) for _ in range(4000)])
    points = law.ppf([0.1, 0.3, 0.5, 0.7, 0.9])
    assert (draws[:, None] <= points).mean(axis=0) == pytest.approx(law.cdf(points), abs=0.03)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("gamma", (-1,)),
        ("integers", (0,)),
        ("integers", (5, 2)),
        ("poisson", (-1,)),
        ("poisson", (np.nan,)),
        ("binomial", (5, 1.5)),
        ("binomial", (-1, 0.5)),
        ("normal", (0, -1)),
        ("lognormal", (0, -1)),
        ("exponential", (-1,)),
        ("uniform", (1, 0)),
        ("geometric", (0,)),
        ("negative_binomial", (0, 0.5)),
        ("beta", (0, 1)),
        ("weibull", (-1,)),
        ("triangular", (0, 2, 1)),
        ("choice", ([],)),
    ],
)
def test_what_numpy_refuses_is_refused(method, arguments):
    for rng in np.random.default_rng(0), Stream(0):
        with pytest.raises(ValueError):
            getattr(rng, method)(*arguments)


@pytest.mark.parametrize("p", [[0.5, 0.5], [0.5, 0.4, 0], [1.5, -0.5, 0]])
def test_a_choice_needs_true_probabilities(p):
    with pytest.raises(ValueError, match="sum to 1"):
        Stream(0).choice(3, p=p)


def test_a_choice_follows_its_probabilities():
    stream = Stream(0)
    draws = [stream.choice("abc", p=[0.2, 0, 0.8]) for _ in range(4000)]
    assert (draws.count("a") / 4000, draws.count("b")) == (pytest.approx(0.2, abs=0.02), 0)


def test_the_edges_of_each_law_are_allowed():
    stream = Stream(0)
    draws = (
        stream.poisson(0),
        stream.gamma(0),
        stream.geometric(1),
        stream.binomial(10**6, 1),
        stream.binomial(10**6, 0),
    )
    assert draws == (0, 0, 1, 10**6, 0)


def test_large_counts_take_few_draws():
    stream = Stream(0)
    for _ in range(100):
        stream.binomial(10**6, 0.3), stream.binomial(10**9, 1e-9), stream.poisson(1e9)
    assert stream.state * pow(stream.stride, -1, 2**64) % 2**64 < 100 * 8


def test_numpys_other_forms_are_seeded_too():
    def draws(seed):
        rng = Stream(seed)
        return [*rng.normal(size=2), *rng.poisson([5, 500]), *rng.permutation(9), *rng.choice(9, 2, replace=False)]

    assert draws(0) == draws(0) != draws(1)


def test_a_seed_gives_the_draws_that_saved_runs_resume_on():
    rng = Stream(7)
    draws = [rng.integers(-5, 99), rng.poisson(30), rng.binomial(200, 0.3), rng.gamma(0.5), rng.normal(), rng.uniform()]
    assert draws == pytest.approx([86, 36, 61, 0.69227719, 0.12212932, 0.70848036])
