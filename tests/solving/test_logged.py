import runpy

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import tabrl
from tabrl.planning.objective import Objective
from tabrl.solving.logged import improve

SIMULATED = runpy.run_path(str(ROOT / "benchmarks/logs.py"))


def log(*rows, **options):
    """Each row is (state, action, next state or None for an ending, reward, count)."""
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "reward", "count"])
    return tabrl.MDP.from_log(frame.assign(terminated=frame.next_state.isna()), **options)


def advice(mdp, objective=Objective(0.9)):  # noqa: B008
    return mdp.choices[improve(mdp, objective).policy[mdp.start.argmax()]]


@pytest.mark.parametrize(
    ("objective", "steps"), [(Objective(0.9), 10), (Objective(horizon=7), 7), (Objective(average=True), 1)]
)
def test_ample_data_gives_the_values_of_hand_arithmetic(objective, steps):
    found = improve(log(("a", "slow", "a", 1, 7500), ("a", "fast", "a", 3, 2500)), objective)
    assert (found.policy.tolist(), found.counts.tolist()) == ([1], [2500])
    assert (found.start.value, found.practice.value) == pytest.approx((3 * steps, 1.5 * steps), rel=1e-3)
    assert 2.9 * steps < found.start.low < 3 * steps < found.start.high < 3.1 * steps and found.advantage.low > 0


def test_the_interval_of_a_plain_mean_is_a_little_over_the_textbooks():
    found = improve(log(("a", "go", None, -1, 5000), ("a", "go", None, 1, 5000)), Objective())
    assert found.start.value == 0 and found.start.high == pytest.approx(2.25 / 100, rel=0.01)


@pytest.mark.parametrize(("count", "expected"), [(3, "usual"), (20, "usual"), (400, "tempting")])
def test_a_departure_needs_rows(count, expected):
    assert advice(log(("a", "usual", "a", 1, 2000), ("a", "tempting", "a", 100, count))) == expected


def test_a_loss_in_one_state_warns_of_the_action_in_another():
    usual = (
        ("a", "run", "b", 10, 2000),
        ("b", "run", "a", 10, 2000),
        ("a", "rush", "b", 15, 150),
        ("b", "rush", "a", 15, 150),
    )
    assert advice(log(*usual)) == "rush"
    assert advice(log(*usual, ("b", "rush", "a", -1500, 3))) == "run"


def test_a_departure_that_leads_to_thin_evidence_is_doubted():
    usual = ("a", "stay", None, 10, 1800), ("a", "leave", "b", 0, 300)
    assert advice(log(*usual, ("b", "bet", None, 75, 2), ("b", "bet", None, -100, 1)), Objective()) == "stay"
    assert advice(log(*usual, ("b", "bet", None, 75, 2000), ("b", "bet", None, -100, 1000)), Objective()) == "leave"


def test_a_habit_that_is_only_good_in_a_mix_is_not_made_the_rule():
    assert advice(log(("a", "wait", "a", -1, 2), ("a", "go", "b", -1, 1), ("b", "go", None, 10, 1))) == "go"


def test_where_the_log_stops_is_no_way_out_of_costs():
    mdp = log(("a", "stay", "a", -1, 100), ("a", "leave", "unseen", -2, 100))
    assert advice(mdp) == "stay" and improve(mdp, Objective(0.9)).start.value == pytest.approx(-10)


@pytest.mark.parametrize("objective", [Objective(), Objective(average=True)], ids=str)
def test_a_lucky_loop_is_not_taken_to_pay_for_ever(objective):
    rows = [("a", "go", "a", -1, 900), ("a", "go", "z", -1, 1), ("z", "go", "z", 5, 2)]
    found = improve(log(*rows, *[("a", "go", None, -1, 99)] * (not objective.average)), objective)
    assert found.start.value == pytest.approx(-1 if objective.average else -10, rel=0.05)


def test_on_average_the_better_of_two_loops_is_chosen():
    rows = ("a", "left", "x", 0, 200), ("a", "right", "y", 0, 200), ("x", "on", "x", 1, 900), ("y", "on", "y", 2, 900)
    found = improve(log(*rows), Objective(average=True))
    assert (found.start.value, found.practice.value) == pytest.approx((2, 1.5))


def test_within_a_horizon_the_reward_is_not_put_off_for_ever():
    assert advice(log(("a", "wait", "a", 0, 900), ("a", "sell", None, 5, 300)), Objective(horizon=10)) == "sell"


@pytest.mark.parametrize(
    ("after", "objective", "message"), [("a", Objective(), "no total"), (None, Objective(average=True), "no average")]
)
def test_an_objective_that_does_not_fit_the_log_is_refused(after, objective, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        improve(log(("a", "go", after, 1, 10)), objective)


@pytest.mark.parametrize(("rows", "least_gain"), [(2000, 0.25), (30_000, 0.5)])
def test_simulated_logs_are_improved_on_safely_and_honestly(rows, least_gain):
    safe, held, _, gain = np.mean([SIMULATED["scores"](kind, rows, range(4)) for kind in SIMULATED["KINDS"]], axis=0)
    assert safe >= 0.95 and held >= 0.9 and gain >= least_gain
