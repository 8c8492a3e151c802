"""With no settings given. benchmarks/quality.py does the same on more seeds."""

import numpy as np
import pytest

import tabrl

SEEDS = range(4)


def test_smartcab_arrives_while_it_learns():
    assert np.mean([tabrl.train("smartcab", seed=seed).episodes.metrics["success"] for seed in range(30)]) >= 0.99


def test_the_city_driver_is_lawful_and_on_time():
    score = tabrl.train("smartcab-city").evaluate(10_000)
    assert score.metrics["violations"] == 0 and score.metrics["success"] >= 0.975
    assert score.grades == {"safety": "A+", "reliability": "A"}


@pytest.mark.parametrize(("name", "level"), [("minirace", 1), ("minipong", 1), ("minipong", 3), ("minipong", 5)])
def test_it_reaches_the_step_limit(name, level):
    assert all(tabrl.train(name, level=level, seed=seed).evaluate(20).truncated == 20 for seed in SEEDS)


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [("minirace", {"level": 2}, 0.96 * 20_000), ("Taxi-v4", {}, 7.93 - 1e-9), ("FrozenLake8x8-v1", {}, 0.85)],
)
def test_the_exact_value(name, options, least):
    assert min(tabrl.train(name, seed=seed, **options).exact.policy for seed in SEEDS) >= least
