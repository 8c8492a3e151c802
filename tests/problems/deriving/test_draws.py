"""Each way of drawing, against hand arithmetic and SciPy."""

import bisect
import math
import random

import numpy as np
import pytest
from scipy import stats

import tabrl
from tabrl.problems.deriving import NoModelError, derive_model, model
from tabrl.problems.deriving.compiled_listing import CompiledListing

CHANCES = 0.2, 0.5, 0.3
CUMULATIVE = np.cumsum(CHANCES)
THREE = dict(enumerate(CHANCES))


class Shows(tabrl.World):
    """Shows what a function draws, at each step."""

    action_space = 1

    def __init__(self, function):
        self.function = function

    def reset(self):
        return -1000

    def step(self, action):
        return self.function(self.rng), 0.0, False


def first_step(mdp, column=0):
    outcomes = slice(*mdp.first[column : column + 2])
    return dict(zip(mdp.observations[mdp.after[outcomes], 0].tolist(), mdp.probability[outcomes], strict=True))


def assert_draws(found, expected):
    assert max(abs(found.get(value, 0) - expected.get(value, 0)) for value in {*found, *expected}) < 1e-10


def pmf(law):
    return {count: law.pmf(count) for count in range(200)}


def thresholds(rng):
    u = rng.random()
    return 0 if u < 0.2 else 1 if u <= 0.7 else 2


def running_sum(rng):
    u, total = rng.random(), 0.0
    for index in range(10):
        total += 0.1  # it ends just short of 1
        if total > u:
            return index
    raise AssertionError


def subtracting(rng):
    u, index = rng.random(), -1
    while u >= 0:
        index += 1
        u -= CHANCES[index]
    return index


def rejecting(rng):
    while True:
        x, y = rng.integers(5), rng.integers(5)
        if x == y > 2:
            return x


def redrawing(rng):
    cell = rng.integers(0, 4, size=2)
    while cell.sum() < 5:
        cell = rng.integers(0, 4, size=2)
    return cell[0]


def streak(rng):
    count = 0
    while rng.random() < 0.5:
        count += 1
    return count


def servers(rng):
    free = 0
    for _ in range(20):
        free += rng.random() < 0.4
    return free


def random_count(rng):
    """The loop's length is not among its locals."""
    total = 0
    for _ in range(rng.integers(1, 4)):
        total += rng.integers(2)
    return total


def uncounted(rng):
    """Nor is how far this one has got."""
    total = 0
    for chance in 0.5, 0.5, 0.5:
        total += rng.random() < chance
    return total


def two_loops(rng):
    return rejecting(rng) + 10 * rejecting(rng)


def shuffled(rng):
    while True:
        cards = [0, 1, 2]
        rng.shuffle(cards)
        if cards[0] != 0:
            return cards[1]


WAYS = {
    "below": (lambda rng: int(rng.random() < 0.3), {1: 0.3, 0: 0.7}),
    "thresholds": (thresholds, THREE),
    "running sum": (running_sum, dict.fromkeys(range(10), 0.1)),
    "subtracting": (subtracting, THREE),
    "scaled": (lambda rng: int(rng.random() * 2.5), {0: 0.4, 1: 0.4, 2: 0.2}),
    "towards zero": (lambda rng: int(rng.uniform(-2, 2)), {-1: 0.25, 0: 0.5, 1: 0.25}),
    "rounded": (lambda rng: round(2 * rng.random()), {0: 0.25, 1: 0.5, 2: 0.25}),
    "uniform": (lambda rng: int(1 - rng.uniform(2, 6) > -2), {1: 0.25, 0: 0.75}),
    "searchsorted": (lambda rng: np.searchsorted(CUMULATIVE, rng.random()), THREE),
    "bisect": (lambda rng: bisect.bisect(CUMULATIVE.tolist(), rng.random()), THREE),
    "argmax": (lambda rng: np.argmax(rng.random() < CUMULATIVE), THREE),
    "choice": (lambda rng: rng.choice([5, 7, 9], p=CHANCES), {5: 0.2, 7: 0.5, 9: 0.3}),
    "dice": (lambda rng: rng.integers(1, 2, size=2, endpoint=True).sum(), {2: 0.25, 3: 0.5, 4: 0.25}),
    "batch": (lambda rng: (rng.random(4) < 0.3).sum(), pmf(stats.binom(4, 0.3))),
    "poisson": (lambda rng: min(rng.poisson(0.7), 199), pmf(stats.poisson(0.7))),
    "binomial": (lambda rng: rng.binomial(7, 0.9), pmf(stats.binom(7, 0.9))),
    "geometric": (lambda rng: rng.geometric(0.6), pmf(stats.geom(0.6))),
    "negative binomial": (lambda rng: rng.negative_binomial(2.5, 0.6), pmf(stats.nbinom(2.5, 0.6))),
    "multinomial": (lambda rng: rng.multinomial(3, CHANCES)[1], pmf(stats.binom(3, 0.5))),
    "hypergeometric": (lambda rng: rng.hypergeometric(2, 5, 3), pmf(stats.hypergeom(7, 2, 3))),
    "no replacing": (lambda rng: rng.choice(3, 2, replace=False).sum(), dict.fromkeys([1, 2, 3], 1 / 3)),
    "permutation": (lambda rng: rng.permutation(3)[2], dict.fromkeys(range(3), 1 / 3)),
    "normal": (lambda rng: max(0, min(round(rng.normal(0.5, 2)), 1)), {0: 0.5, 1: 0.5}),
    "exponential": (lambda rng: int(rng.exponential(2) > 2), {1: 1 / math.e, 0: 1 - 1 / math.e}),
    "rejecting": (rejecting, {3: 0.5, 4: 0.5}),
    "redrawing": (redrawing, {2: 1 / 3, 3: 2 / 3}),
    "streak": (streak, pmf(stats.geom(0.5, loc=-1))),
    "servers": (servers, pmf(stats.binom(20, 0.4))),
    "random count": (random_count, {0: 7 / 24, 1: 11 / 24, 2: 5 / 24, 3: 1 / 24}),
    "uncounted": (uncounted, pmf(stats.binom(3, 0.5))),
    "two loops": (two_loops, dict.fromkeys([33, 34, 43, 44], 0.25)),
    "shuffled": (shuffled, {0: 0.5, 1: 0.25, 2: 0.25}),
}


@pytest.mark.parametrize("name", WAYS)
def test_a_draw_has_its_exact_distribution(name, monkeypatch):
    monkeypatch.setattr(model, "WORTH_COMPILING", math.inf)
    function, expected = WAYS[name]
    assert_draws(first_step(derive_model(Shows(function))), expected)


class EveryWay(tabrl.World):
    """Action i draws in the way that is named `ways[i]`."""

    ways = "thresholds", "running sum", "subtracting", "towards zero", "searchsorted", "choice", "binomial", "streak"
    action_space = len(ways)

    def reset(self):
        return -1000

    def step(self, action):
        rng = self.rng
        if action < 3:
            value = thresholds(rng) if action == 0 else running_sum(rng) if action == 1 else subtracting(rng)
        elif action < 5:
            value = int(rng.uniform(-2, 2)) if action == 3 else np.searchsorted(CUMULATIVE, rng.random())
        else:
            value = (
                rng.choice((5, 7, 9), p=CHANCES)
                if action == 5
                else rng.binomial(7, 0.9)
                if action == 6
                else streak(rng)
            )
        return value, 0.0, False


def test_compiled_draws_have_the_same_distributions(monkeypatch):
    listings, finish = [], model._model
    monkeypatch.setattr(model, "WORTH_COMPILING", 0)
    monkeypatch.setattr(model, "_model", lambda *given: listings.append(given[1]) or finish(*given))
    mdp = derive_model(EveryWay())
    assert isinstance(listings[0], CompiledListing)
    for column, name in enumerate(EveryWay.ways):
        assert_draws(first_step(mdp, column), WAYS[name][1])


class Pays(Shows):
    def step(self, action):
        return 0, float(self.function(self.rng)), True


@pytest.mark.parametrize(
    ("function", "mean"),
    [
        (lambda rng: 1 + 2 * rng.normal(3, 5) - rng.exponential(4), 3),
        (lambda rng: max(rng.uniform(-1, 1), 0), 0.25),
        (lambda rng: rng.integers(4) * rng.random(), 0.75),
    ],
)
def test_noise_in_the_reward_counts_by_its_mean(function, mean):
    assert derive_model(Pays(function)).reward == pytest.approx([mean])


@pytest.mark.parametrize(
    "world",
    [
        Shows(lambda rng: rng.random()),
        Shows(lambda rng: int(rng.random() < rng.random())),
        Shows(lambda rng: int(np.log(rng.random()))),
        Shows(lambda rng: int(rng.gamma(2.0))),
        Pays(lambda rng: float(rng.normal()) ** 2),
        Pays(lambda rng: rng.normal() ** 2),
        Pays(lambda rng: max(rng.normal(), 0)),
    ],
)
def test_a_continuous_draw_is_named_with_its_line(world):
    with pytest.raises(NoModelError, match=r"test_draws.py, line \d+ \(`.*rng\..*`\) is continuous"):
        derive_model(world)


OTHER = np.random.default_rng(0)


@pytest.mark.parametrize(
    "function",
    [lambda _: int(random.random() < 1e-6), lambda _: np.random.binomial(1, 1e-6), lambda _: OTHER.binomial(1, 1e-6)],
)
def test_another_generator_is_not_taken_for_certainty(function):
    with pytest.raises(NoModelError, match=r"only the draws of self\.rng"):
        derive_model(Shows(function))


def test_a_step_with_too_many_paths_is_refused():
    with pytest.raises(NoModelError, match="too many ways"):
        derive_model(Shows(lambda rng: rng.integers(6, size=30).sum()))
