import enum
import json
from typing import NamedTuple

import numpy as np
import pytest

import tabrl
from tabrl.models import rules
from tabrl.planning.objective import Objective


def sell(stock, price):
    return [(1 / price, stock - 1, price**2), (1 - 1 / price, stock, 0)]


def stay(state, action):
    return [(1, state, 0, False)]


def test_the_users_states_and_actions_are_kept():
    mdp = tabrl.MDP.from_rules(2, sell, lambda stock: [[], [1, 2], [5, 2]][stock])
    assert (mdp.observations, mdp.choices) == ([2, 1, 0], [1, 2, 5])
    assert mdp.allowed.tolist() == [[False, True, True], [True, True, False], [False] * 3]
    assert Objective().solve(mdp).values == pytest.approx([25 + 4, 4, 0])


@pytest.mark.parametrize(
    ("starts", "states", "chances"),
    [
        ("idle", ["idle"], [1]),
        ((1, 5), [(1, 5)], [1]),
        (((0, 2), (1, 5)), [((0, 2), (1, 5))], [1]),
        (((0.25, "a"), (0.75, "b")), ["a", "b"], [0.25, 0.75]),
        ([(0.25, "a"), (0.5, "b"), (0.25, "a")], ["a", "b"], [0.5, 0.5]),
        (iter([(1, 7)]), [7], [1]),
        ({"a": 0.25, "b": 0.75}, ["a", "b"], [0.25, 0.75]),
    ],
)
def test_each_way_to_give_the_start(starts, states, chances):
    mdp = tabrl.MDP.from_rules(starts, stay, 2)
    assert (mdp.observations, mdp.start.tolist(), mdp.choices) == (states, chances, ())


def test_what_is_observed_and_a_limit_on_outcomes():
    def count(state, action):
        yield 1, (state + 1) % 6, 1, False

    assert tabrl.MDP.from_rules([(1, 0)], count, 1, lambda n: [n % 2]).observations.tolist() == [[0], [1]] * 3
    assert tabrl.MDP.from_rules([(1, 0)], count, 1, lambda n: [n % 2], 5) is None


def test_an_ending_or_an_impossible_outcome_leads_nowhere():
    mdp = tabrl.MDP.from_rules(0, lambda *_: [(1, None, 3, True), (0, -1, 0)], 1, costs=True)
    assert (mdp.observations, mdp.reward.tolist(), mdp.costs) == ([0], [-3], True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a", lambda *_: [(0.5, "a", 0)], ["go"]), "the probabilities of action 'go' in state 'a' sum to 0.5"),
        (("a", lambda *_: [(1, ["a"], 0)], 1), "hashable"),
        (("a", lambda *_: (1, "a", 0), 1), "must give a list of"),
        (([1, 2], stay, 1), "the start must be one hashable state"),
        (("a", stay, "go"), "the actions must be a number, or a list"),
        (("a", stay, []), "no transitions"),
        ((0, lambda n, _: [(1, n + 1, 0)], 1), "had got to 50; cap whatever grows"),
    ],
)
def test_bad_rules_are_named(arguments, message, monkeypatch):
    monkeypatch.setattr(rules, "MOST_STATES", 50)
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.MDP.from_rules(*arguments)


class Shop(NamedTuple):
    stock: int
    staff: frozenset


def through_json(data):
    return {
        name: value if isinstance(value, np.ndarray) else json.loads(json.dumps(value)) for name, value in data.items()
    }


def test_a_model_comes_back_from_plain_data():
    mdp = tabrl.MDP.from_rules(Shop(np.int64(3), frozenset("ab")), stay, enum.IntEnum("Move", "UP DOWN"), costs=True)
    again = tabrl.MDP.from_data(through_json(mdp.to_data()))
    assert (again.observations, again.choices, again.costs) == ([(3, ("a", "b"))], [1, 2], True)
    assert again.dimensions == ["stock", "staff"] and (again.first == mdp.first).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"after": np.array([5], np.uint32)},
        {"after": [0]},
        {"actions": 0},
        {"observations": []},
        {"observations": [{}]},
        {"observations": np.zeros(1)},
        {"choices": [1, 2]},
        {"log_episodes": 1},
    ],
)
def test_damaged_data_is_refused(damage):
    with pytest.raises(tabrl.TabrlError):
        tabrl.MDP.from_data(tabrl.MDP.from_rules("a", stay, 1).to_data() | damage)
