"""Every objective against exact rational arithmetic, on small models with loops, ties, traps and huge penalties."""

import contextlib
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabrl
from tabrl.planning import plateaus
from tabrl.planning.objective import Objective, UnboundedError, endless_share

NEARLY_1 = 1 - Fraction(1, 10**80)  # values at this γ are gain / (1 − γ) + bias, to far more than 16 digits
REWARDS = [0, 0, 1], [0, 0, 0, -1, 1], [-1, -3], [-1, -2, 0, 5], [0, 1, -1e9, -0.25], [1e-3, -1e-3, 0, -1e12]
CHANCES = [1], [1], [0.5, 0.5], [0.25, 0.25, 0.5], [1 - 2**-20, 2**-20]


def random_table(seed):
    rng = np.random.default_rng(seed)
    states, rewards, ending = rng.integers(1, 6), REWARDS[rng.integers(len(REWARDS))], rng.choice([0, 0.1, 0.4])

    def outcomes(state):
        onward = state * (rng.random() < 0.5)  # moves that never go back make states that differ in gain
        chances = CHANCES[rng.integers(len(CHANCES))]
        return [(p, rng.integers(onward, states), rng.choice(rewards).item(), rng.random() < ending) for p in chances]

    return [[outcomes(state) for _ in range(rng.integers(1, 3))] for state in range(states)]


def exact_values(table, policy, gamma, pay=lambda mean, ending: mean):
    rows = [[Fraction(state == other) for other in range(len(table))] for state in range(len(table))]
    for row, actions, action in zip(rows, table, policy, strict=True):
        mean = sum(Fraction(p) * Fraction(reward) for p, _, reward, _ in actions[action])
        row.append(pay(mean, sum(Fraction(p) for p, _, _, ended in actions[action] if ended)))
        for p, after, _, ended in actions[action]:
            row[after] -= 0 if ended else Fraction(gamma) * Fraction(p)
    for pivot, chosen in enumerate(rows):
        chosen[:] = [entry / chosen[pivot] for entry in chosen]
        for row in rows:
            row[:] = row if row is chosen else [a - row[pivot] * b for a, b in zip(row, chosen, strict=True)]
    return np.array([row[-1] for row in rows])


def exact_gains(table, policy, **options):
    return np.array([round(v * (1 - NEARLY_1), 55) for v in exact_values(table, policy, NEARLY_1, **options)])


def exact_totals(table, policy):
    """Play that is paid for ever has no total, and counts as minus infinity unless it gains."""
    paid = exact_gains(table, policy, pay=lambda mean, _: abs(mean)) > 0
    totals = np.array([round(value, 40) for value in exact_values(table, policy, NEARLY_1)])
    return np.where(paid, np.where(exact_gains(table, policy) > 0, math.inf, -math.inf), totals)


def best_of(table, value):
    return np.max([value(table, policy) for policy in itertools.product(*(range(len(row)) for row in table))], axis=0)


def assert_within(found, truth, bound):
    assert all(a == b or abs(Fraction(a) - b) <= bound + 1e-35 for a, b in zip(found, truth, strict=True))
    # A huge value elsewhere must not blur a small one.
    assert found == pytest.approx(truth.astype(float), rel=1e-6, abs=1e-6)


tables = st.builds(random_table, st.integers(0, 10**9))
many = settings(max_examples=100)


@many
@given(tables, st.sampled_from([0, 0.9, 0.999, 1 - 1e-9]))
def test_discounted(table, gamma):
    found = Objective(gamma).solve(tabrl.MDP.from_table(table))
    truth = best_of(table, lambda *given: exact_values(*given, gamma))
    assert found.converged
    assert_within(found.values, truth, found.error_bound)
    assert exact_values(table, found.policy, gamma).astype(float) == pytest.approx(found.values, rel=1e-6, abs=1e-6)


@many
@given(tables)
def test_total(table):
    mdp, truth = tabrl.MDP.from_table(table), best_of(table, exact_totals)
    if truth[0] == -math.inf or (truth == math.inf).any():
        with pytest.raises(UnboundedError):
            Objective().solve(mdp)
        return
    found = Objective().solve(mdp)
    assert found.converged
    assert_within(found.values, truth, found.error_bound)
    assert exact_totals(table, found.policy).astype(float) == pytest.approx(found.values, rel=1e-6, abs=1e-6)


@many
@given(tables)
def test_the_bound_holds_by_way_of_plateaus(monkeypatch, table):
    for name, work in (("PLAIN_SWEEPS", 0), ("LEAST_WORK", 0), ("PROOF_SWEEPS", 10**6)):
        monkeypatch.setattr(plateaus, name, work)
    with contextlib.suppress(UnboundedError):
        found = Objective().solve(tabrl.MDP.from_table(table))
        assert_within(found.values, best_of(table, exact_totals), found.error_bound)


def test_a_small_endless_reward_is_not_lost_beside_huge_penalties():
    with pytest.raises(UnboundedError, match="collected for ever"):
        Objective().solve(tabrl.MDP.from_table(random_table(3937)))


@pytest.mark.parametrize("seed", [7434, 8582, 8807])
def test_accuracy_is_judged_on_the_whole_value_where_a_loop_s_rewards_cancel(seed):
    found = Objective().solve(tabrl.MDP.from_table(table := random_table(seed)))
    assert found.converged
    assert_within(found.values, best_of(table, exact_totals), found.error_bound)


def test_a_loop_that_loses_less_than_rounding_does_not_hold_the_solver_for_ever():
    found = Objective(average=True).solve(tabrl.MDP.from_table(table := random_table(4182)))
    assert found.converged
    assert_within(found.gains, best_of(table, exact_gains), found.error_bound)


@many
@given(tables)
def test_average(table):
    found = Objective(average=True).solve(tabrl.MDP.from_table(table))
    assert found.converged
    assert_within(found.gains, best_of(table, exact_gains), found.error_bound)
    gains = exact_gains(table, found.policy)
    assert gains.astype(float) == pytest.approx(found.gains, rel=1e-6, abs=1e-6)
    near = 1 - Fraction(1, 10**35)
    bias = (exact_values(table, found.policy, near) - gains / (1 - near)).astype(float)
    assert found.values == pytest.approx(bias, abs=1e-3 * (1 + abs(bias).max()))


@many
@given(tables)
def test_a_policy_that_may_never_end(table):
    mdp, policy = tabrl.MDP.from_table(table), np.zeros(len(table), int)
    found, truth = Objective().value(mdp, policy), exact_totals(table, policy).astype(float)
    assert np.where(np.isinf(truth), abs(found), found) == pytest.approx(
        np.where(np.isinf(truth), math.inf, truth), 1e-6, 1e-9
    )
    ended = exact_values(table, policy, NEARLY_1, pay=lambda _, ending: ending)[0]
    assert endless_share(mdp, policy) == pytest.approx(1 - float(ended), abs=1e-9)


@given(tables, st.sampled_from([Objective(0.9), Objective(), Objective(average=True)]))
def test_policy_iteration_agrees(table, objective):
    mdp = tabrl.MDP.from_table(table)
    with contextlib.suppress(UnboundedError):
        found, best = objective.solve(mdp, "policy-iteration"), objective.solve(mdp)
        assert found.converged and found.start_value == pytest.approx(best.start_value, 1e-6, 1e-6)


@given(tables, st.sampled_from([0.5, 1]), st.sampled_from([1, 3, 120]))
def test_a_horizon(table, gamma, horizon):
    def q(outcomes):
        return sum(
            Fraction(p) * (Fraction(r) + int(not end) * Fraction(gamma) * values[s]) for p, s, r, end in outcomes
        )

    values = [Fraction(0)] * len(table)
    for _ in range(horizon):
        values = [max(map(q, actions)) for actions in table]
    found = Objective(gamma, horizon).solve(tabrl.MDP.from_table(table))
    assert all(abs(Fraction(a) - b) <= found.error_bound for a, b in zip(found.values, values, strict=True))
