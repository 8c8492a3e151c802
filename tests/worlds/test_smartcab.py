"""Figures were measured on the original programs."""

import numpy as np
import pytest
from support import assert_mean, random_episodes

import tabrl
from tabrl.problems.building import as_problem
from tabrl.views.summary import reference_score
from tabrl.worlds.smartcab.city import OFFENCES, City
from tabrl.worlds.smartcab.revised import breach
from tabrl.worlds.smartcab.traffic import FORWARD, LEFT, RIGHT, WAIT, offence


def rule_following(name):
    return reference_score(as_problem(name), 20_000, 0)[1].episodes


def test_classic_random_and_rule_following():
    random, lawful = random_episodes("smartcab", 20_000), rule_following("smartcab")
    assert_mean(random.metrics["success"], 0.204, 0.004)
    assert_mean(random.lengths, 27.8, 0.1)
    assert_mean(lawful.metrics["success"], 0.999, 0.0004)
    assert_mean(lawful.lengths, 12.8, 0.05)
    assert not lawful.metrics["violations"].any()


@pytest.mark.parametrize(
    ("settings", "arrivals", "error"),
    [((0.9, 0.35, 0, 20), 97.3, 0.15), ((1, 0, 0, 1.9), 99.7, 0.1), ((0.1, 0.99, 0, 0), 20, 2)],
)
def test_classic_q_learning(settings, arrivals, error):
    runs = [tabrl.train("smartcab", tabrl.QLearning(*settings), episodes=100, seed=seed) for seed in range(100)]
    assert_mean([run.episodes.metrics["success"].sum() for run in runs], arrivals, error)


def test_revised_random_and_rule_following():
    random, lawful = random_episodes("smartcab-revised", 20_000), rule_following("smartcab-revised")
    for episodes, arrivals, error, reward, reward_error, steps in (
        (random, 0.205, 0.003, 0.29, 0.06, 27.6),
        (lawful, 0.998, 0.0004, 22.24, 0.02, 12.7),
    ):
        assert_mean(episodes.metrics["success"], arrivals, error)
        assert_mean(episodes.returns, reward, reward_error)
        assert_mean(episodes.lengths, steps, 0.05)
    assert not lawful.metrics["violations"].any()


def test_the_revised_preset_arrives_while_it_learns():
    runs = [tabrl.train("smartcab-revised", seed=seed).episodes.metrics["success"] for seed in range(30)]
    assert np.shape(runs) == (30, 100) and np.mean(runs) >= 0.99


@pytest.mark.parametrize("green", [False, True])
@pytest.mark.parametrize("oncoming", [WAIT, FORWARD, LEFT, RIGHT])
def test_what_is_legal_under_the_revised_rules(green, oncoming):
    legal = [WAIT, RIGHT] + [FORWARD] * green + [LEFT] * (green and oncoming in (WAIT, LEFT))
    assert [action for action in range(4) if not breach(action, green, oncoming)] == sorted(legal)


def test_city_random():
    episodes = random_episodes("smartcab-city", 10_000)
    steps = episodes.lengths.sum()
    assert_mean(episodes.metrics["success"], 0.120, 0.006)
    assert_mean(episodes.lengths, 23.0, 0.13)
    assert episodes.returns.sum() / steps == pytest.approx(-5.26, abs=0.15)
    shares = [episodes.metrics[name].sum() / steps for name in OFFENCES]
    assert shares == pytest.approx([0.120, 0.196, 0.042, 0.063], abs=0.005)


def test_city_rule_following():
    episodes = rule_following("smartcab-city")
    assert_mean(episodes.metrics["success"], 0.988, 0.003)
    assert_mean(episodes.lengths, 11.1, 0.13)
    assert episodes.returns.sum() / episodes.lengths.sum() == pytest.approx(1.86, abs=0.02)
    assert not episodes.metrics["violations"].any()


@pytest.mark.parametrize(
    ("action", "green", "oncoming", "left", "right", "expected"),
    [
        (WAIT, True, WAIT, WAIT, WAIT, 1),
        (WAIT, False, FORWARD, FORWARD, FORWARD, 0),
        (FORWARD, False, RIGHT, LEFT, RIGHT, 2),
        (LEFT, True, RIGHT, WAIT, WAIT, 3),
        (LEFT, True, LEFT, FORWARD, FORWARD, 0),
        (RIGHT, False, WAIT, FORWARD, WAIT, 3),
        (RIGHT, False, LEFT, LEFT, FORWARD, 0),
        (FORWARD, False, WAIT, WAIT, FORWARD, 4),
        (LEFT, False, RIGHT, WAIT, WAIT, 4),
    ],
)
def test_classes_of_offence(action, green, oncoming, left, right, expected):
    assert offence(action, green, oncoming, left, right) == expected


@pytest.mark.parametrize(
    ("offences", "success", "grades"),
    [
        ([0, 0, 0, 0], 1, "A+ A+"),
        ([0.4, 0, 0, 0], 0.9, "A A"),
        ([0.5, 0, 0, 0], 0.89, "B B"),
        ([0, 0.1, 0, 0], 0.7, "C C"),
        ([1, 1, 0.1, 0], 0.6, "D D"),
        ([0, 0, 0, 0.1], 0.59, "F F"),
    ],
)
def test_grades(offences, success, grades):
    assert " ".join(City().grades(dict(zip(OFFENCES, offences, strict=True), success=success)).values()) == grades


@pytest.mark.parametrize(("name", "grace"), [("smartcab", 1), ("smartcab-city", 0)])
@pytest.mark.parametrize("observed", [False, True])
def test_the_deadline_truncates_unless_it_is_observed(name, grace, observed):
    env = tabrl.make(name, features=["light", "deadline"] if observed else ["light"])
    env.reset(seed=0)
    endings = [env.step(WAIT)[2:4] for _ in range(env.unwrapped.world.deadline + grace)]
    assert not np.any(endings[:-1])
    assert endings[-1] == (observed, not observed)


def test_with_no_deadline_a_parked_cab_stops_at_the_cap():
    run = tabrl.train("smartcab", steps=1, enforce_deadline=False)
    run.q[:] = np.eye(4)[WAIT]
    assert run.evaluate(2).episodes.lengths.tolist() == [100_000] * 2
