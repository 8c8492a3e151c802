"""The solvers against each other and against plain linear algebra, on random models."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import random_arrays

import tabrl
from tabrl.planning.objective import Objective

arrays = st.builds(random_arrays, st.integers(0, 10**6), st.integers(1, 30), st.sampled_from([1, 3, 11]), st.booleans())
gammas = st.sampled_from([0, 0.5, 0.9, 0.99, 0.9999])
methods = st.sampled_from([None, "value-iteration", "policy-iteration"])


def linear_solve(transitions, rewards, shares, gamma):
    moves = np.einsum("sa,ast->st", shares, transitions)
    return np.linalg.solve(np.eye(len(moves)) - gamma * moves, (shares * rewards).sum(axis=1))


@given(arrays, gammas, methods)
def test_a_solution_is_optimal_to_within_its_bound(arrays, gamma, method):
    assume(method != "value-iteration" or gamma < 0.999)  # the textbook's would take some 200,000 sweeps
    transitions, rewards = arrays
    solution = tabrl.solve(tabrl.MDP.from_arrays(*arrays), gamma, method=method)
    values = linear_solve(*arrays, np.eye(len(transitions))[solution.policy], gamma)
    assert solution.converged
    assert abs(solution.values - values).max() <= solution.error_bound + 1e-11 * abs(values).max()
    assert (rewards + gamma * (transitions @ values).T).max(axis=1) == pytest.approx(values)


@given(arrays, gammas)
def test_the_value_of_any_policy(arrays, gamma):
    shares = np.random.default_rng(0).dirichlet(np.ones(len(arrays[0])), len(arrays[1]))
    values = tabrl.policy_value(tabrl.MDP.from_arrays(*arrays), shares, gamma).values
    assert values == pytest.approx(linear_solve(*arrays, shares, gamma))


@given(arrays, st.sampled_from([0.9, 1]), st.sampled_from([1, 2, 7, 1500]))
def test_a_horizon(arrays, gamma, horizon):
    (transitions, rewards), values = arrays, np.zeros(len(arrays[1]))
    for _ in range(horizon):
        values = (rewards + gamma * (transitions @ values).T).max(axis=1)
    assert tabrl.solve(tabrl.MDP.from_arrays(*arrays), gamma, horizon=horizon).values == pytest.approx(values)


@given(arrays, methods)
def test_a_chance_of_ending_is_a_discount(arrays, method):
    transitions, rewards = arrays
    ending = np.pad(0.95 * transitions, [(0, 0), (0, 1), (0, 1)])
    ending[:, :, -1] = 1 - ending.sum(axis=2)
    total = tabrl.solve(tabrl.MDP.from_arrays(ending, np.pad(rewards, [(0, 1), (0, 0)])), 1, method=method)
    assert total.values[:-1] == pytest.approx(tabrl.solve(tabrl.MDP.from_arrays(*arrays), 0.95).values)


@given(arrays, st.sampled_from([Objective(0.9), Objective(0.9, 7), Objective(horizon=300), Objective(average=True)]))
def test_visits_weigh_the_rewards_to_the_value(arrays, objective):
    mdp, shares = (
        tabrl.MDP.from_arrays(*arrays),
        np.random.default_rng(0).dirichlet([1] * len(arrays[0]), len(arrays[1])),
    )
    earned = objective.visits(mdp, shares) @ (shares * arrays[1]).sum(axis=1)
    assert earned == pytest.approx(objective.value(mdp, shares)[0])


@given(arrays, st.sampled_from([Objective(0.9), Objective(average=True)]))
def test_a_policy_s_q_averages_to_its_values(arrays, objective):
    shares = np.random.default_rng(0).dirichlet([1] * len(arrays[0]), len(arrays[1]))
    found = objective.evaluate(tabrl.MDP.from_arrays(*arrays), shares)
    assert (shares * found.q).sum(axis=1) == pytest.approx(found.values, abs=1e-8)


def test_q_with_steps_left_is_that_of_the_shorter_horizon():
    mdp = tabrl.MDP.from_arrays(*random_arrays(0))
    for steps in 600, 599, 257, 256, 1, 600:
        assert Objective(horizon=600).q_with(mdp, steps) == pytest.approx(Objective(horizon=steps).solve(mdp).q)
