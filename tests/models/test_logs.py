import numpy as np
import pandas as pd
import pytest
from support import written

import tabrl
from tabrl.models import estimating, tables
from tabrl.planning.objective import Objective

ROWS = pd.DataFrame(
    [
        ("u", 1, 0, "low", "run", 9),
        ("u", 2, 1, "low", "run", 7),
        ("u", 3, 1, "high", "fix", -5),
        ("u", 4, 0, "low", "run", 9),
        ("v", 1, 1, "low", "run", 7),
        ("v", 2, 1, "high", "fix", -5),
        ("v", 3, 0, "low", "run", 9),
        ("v", 4, 1, "low", "run", 7),
    ],
    columns=["unit", "step", "wear", "load", "choice", "profit"],
)
NAMES = {"state": ["wear", "load"], "action": "choice", "reward": "profit", "episode": "unit"}


def log(frame=ROWS, **options):
    return tabrl.MDP.from_log(frame, **NAMES | options)


def moves(mdp):
    """The chance of each (state, action, next state or None for an ending)."""
    found = {}
    for pair, after, ends, chance in zip(
        np.repeat(np.arange(mdp.allowed.size), np.diff(mdp.first)),
        mdp.after,
        mdp.terminated,
        mdp.probability,
        strict=True,
    ):
        key = (
            mdp.observations[pair // mdp.actions],
            mdp.choices[pair % mdp.actions],
            None if ends else mdp.observations[after],
        )
        found[key] = found.get(key, 0) + chance
    return found


CYCLE = {((0, "low"), "run", (1, "low")): 1, ((1, "low"), "run", (1, "high")): 1, ((1, "high"), "fix", (0, "low")): 1}


def test_the_next_state_is_the_episodes_next_row():
    mdp = log()
    assert moves(mdp) == CYCLE and mdp.start.tolist() == [0.5, 0.5, 0] and mdp.dimensions == ["wear", "load"]
    assert mdp.log.counts.tolist() == [[3, 0], [3, 0], [0, 2]] and mdp.log.followed.sum() == 6
    assert mdp.notes[0] == "Read as a log of 8 rows in 2 episodes, so results are estimates."


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (ROWS.sort_values("step"), {}),
        (ROWS.sample(frac=1, random_state=0), {}),
        (ROWS.iloc[::-1].rename(columns={"step": "when"}), {"order": "when"}),
        (ROWS.iloc[::-1].assign(step=lambda rows: "2024-01-0" + rows.step.astype(str)), {}),
        (ROWS.iloc[::-1].assign(step=lambda rows: pd.to_datetime(rows.step, unit="D")), {}),
        (ROWS.assign(step=[6, 7, 1, 2, 7, 1, 7, 1]).rename(columns={"step": "day"}), {}),
        (ROWS.drop(columns="unit"), {"episode": False}),
        (ROWS.assign(site=1), {"episode": "site,unit", "state": "wear,load"}),
        (ROWS.astype({"load": "category", "wear": "Int64", "unit": "category", "profit": "Float64"}), {}),
        (ROWS.assign(profit=-ROWS.profit), {"reward": None, "cost": "profit"}),
    ],
)
def test_a_log_as_people_keep_it(frame, options):
    mdp = log(frame, **options)
    assert moves(mdp) == CYCLE and sorted(mdp.reward) == [-5, 7, 9] and sorted(mdp.start) == [0, 0.5, 0.5]


def test_a_long_log_is_read_in_parts(monkeypatch):
    monkeypatch.setattr(estimating, "PART", 3)
    monkeypatch.setattr(tables, "PART", 3)
    assert moves(log()) == CYCLE and log().log.followed.sum() == 6 and log().log.rows == 8


def test_a_file_and_plain_data_keep_the_log():
    ROWS.to_csv("log.csv")
    mdp = tabrl.MDP.from_data(tabrl.MDP.from_file("log.csv", state="wear,load", episode="unit").to_data())
    assert moves(mdp) == CYCLE and mdp.log.rows == 8 and mdp.log.episodes == 2


@pytest.mark.parametrize("kind", [tuple, list, np.array])
def test_a_state_may_be_logged_as_a_sequence(kind):
    frame = pd.DataFrame({"obs": [kind([0, 1]), kind([2, 3]), kind([0, 1])], "action": 0, "reward": 1})
    assert moves(tabrl.MDP.from_log(frame)) == {((0, 1), 0, (2, 3)): 1, ((2, 3), 0, (0, 1)): 1}


def test_a_missing_step_is_not_jumped_over():
    frame = pd.DataFrame({"step": range(40), "state": [0, 1] * 20, "action": "go", "reward": 1}).drop(index=7)
    assert moves(tabrl.MDP.from_log(frame)) == {(0, "go", 1): 1, (1, "go", 0): 1}


def test_a_last_row_keeps_its_reward_and_is_no_exit():
    frame = pd.DataFrame({"episode": [1, 1, 1, 2, 2], "state": "a", "action": "go", "cost": [1, 1, 1, 1, 96]})
    assert Objective(0.9).solve(tabrl.MDP.from_log(frame)).start_value == pytest.approx(-200)


def test_endings_and_closing_rows():
    text = "episode,state,action,reward,done\n1,a,go,1,\n1,b,go,2,\n1,c,,,1\n2,a,go,1,\n2,b,go,2,1\n3,a,go,1,\n3,a,,,"
    mdp = tabrl.MDP.from_log(written("log.csv", text))
    assert moves(mdp) == pytest.approx({("a", "go", "b"): 2 / 3, ("a", "go", "a"): 1 / 3, ("b", "go", None): 1})
    assert mdp.log.rows == 5


@pytest.mark.parametrize(("reward", "options", "ends"), [(1, {}, True), (-1, {}, False), (-1, {"terminal": "z"}, True)])
def test_where_a_log_always_stops_is_an_ending_only_if_that_is_no_gain(reward, options, ends):
    frame = pd.DataFrame({"episode": range(20), "state": "a", "action": "go", "next_state": "z", "reward": reward})
    mdp = tabrl.MDP.from_log(frame, **options)
    assert (mdp.terminated.tolist(), mdp.log.unknown.tolist()) == ([ends], [not ends])


def test_pooling_noisy_rewards_keeps_their_mean_spread_and_worst():
    rewards = np.append(np.random.default_rng(0).normal(1000, 5, 20_000), 900)
    mdp = tabrl.MDP.from_log(pd.DataFrame({"state": 0, "action": 0, "reward": rewards}))
    assert len(mdp.reward) < 100 and mdp.reward.min() == 900
    assert mdp.probability @ mdp.reward == pytest.approx(rewards.mean(), rel=1e-12)
    assert mdp.probability @ (mdp.reward - rewards.mean()) ** 2 == pytest.approx(rewards.var(), rel=0.005)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (ROWS, {"episode": None}, "give episode= or next_state= .perhaps 'unit'"),
        (ROWS, {"state": ["wear", "lod"]}, "unknown column 'lod'; did you mean 'load'"),
        (ROWS, {"action": ["choice", "load"]}, "action= takes one column"),
        (ROWS, {"order": "wear"}, "has the same wear as another row"),
        (ROWS.assign(step="01/02/2024"), {"order": "step"}, "row 0 has a step that is neither a number nor a date"),
        (ROWS.assign(profit=[1, 2, None, 4, 5, 6, 7, 8]), {}, "row 2 has no profit"),
        (ROWS.assign(unit=["u", None] * 4), {}, "row 1 has no unit"),
        (ROWS.iloc[:0], {}, "no rows"),
        (pd.concat([ROWS] * 200).assign(wear=np.linspace(0, 1, 1600)), {}, "round or bin"),
        ([1, 2], {}, "must be a pandas DataFrame"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(frame, options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        log(frame, **options)
