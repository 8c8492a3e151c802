import gymnasium
import pytest
from support import play, table_of

import tabrl

METHODS = None, "value-iteration", "policy-iteration"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [
        ("FrozenLake-v1", 0.99, 0.542026),
        ("FrozenLake-v1", 1, 0.823529),
        ("FrozenLake8x8-v1", 0.99, 0.414640),
        ("FrozenLake8x8-v1", 1, 1),
        ("CliffWalking-v1", 0.99, -12.247898),
        ("CliffWalking-v1", 1, -13),
        ("CliffWalkingSlippery-v1", 0.99, -46.352672),
        ("CliffWalkingSlippery-v1", 1, -64.709176),
        ("Taxi-v4", 0.99, 6.327464),
        ("Taxi-v4", 1, 7.93),
        ("Blackjack-v1", 1, -0.043113),
    ],
)
def test_the_optimum_and_a_policy_that_earns_it(name, gamma, value, method):
    solution = tabrl.solve(name, gamma, method=method)
    assert solution.converged and solution.error_bound < 1e-6
    assert solution.start_value == pytest.approx(value, abs=1e-6)
    assert tabrl.policy_value(name, solution.policy, gamma).start_value == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "limit", "best", "of_discounted_policy"),
    [
        ("FrozenLake-v1", 100, 0.744190, 0.740165),
        ("FrozenLake8x8-v1", 200, 0.913220, 0.862955),
        ("Taxi-v4", 200, 7.93, 7.93),
    ],
)
def test_within_the_step_limit(name, limit, best, of_discounted_policy):
    assert tabrl.solve(name, horizon=limit).start_value == pytest.approx(best, abs=1e-6)
    value = tabrl.policy_value(name, tabrl.solve(name, 0.99), horizon=limit).start_value
    assert value == pytest.approx(of_discounted_policy, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_tie_with_bumping_a_wall_is_broken_toward_the_goal(method):
    solution = tabrl.solve("FrozenLake-v1", 1, method=method, is_slippery=False)
    assert solution.best_actions(0) == [0, 1, 2, 3]
    assert play(gymnasium.make("FrozenLake-v1", is_slippery=False), solution.act, 1).tolist() == [[1], [6]]


def test_the_best_action_changes_as_time_runs_out():
    mdp = tabrl.MDP.from_table(table_of(1, 2, lambda _, action: (0, 5, True) if action else (0, 1, False)))
    solution = tabrl.solve(mdp, horizon=10**6)
    assert (solution.start_value, solution.act(0), solution.act(0, steps_left=1)) == (10**6 + 4, 0, 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("move", "why"),
    [
        (lambda state, action: (1 - state, 1e-3 * state, action == 1), "collected for ever"),
        (lambda state, action: (1 - state, -1, False), "no policy is sure to end"),
    ],
)
def test_unbounded_values_are_called_that(move, why, method):
    with pytest.raises(tabrl.TabrlError, match=f"unbounded.*{why}"):
        tabrl.solve(tabrl.MDP.from_table(table_of(2, 2, move)), 1, method=method)


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_solver_that_has_not_converged_says_so(method):
    with pytest.warns(RuntimeWarning, match="did not converge"):
        solution = tabrl.solve("FrozenLake8x8-v1", method=method, max_iterations=2)
    assert not solution.converged and "DID NOT CONVERGE" in repr(solution)
    assert abs(solution.start_value - 0.414640) <= solution.error_bound


def test_a_reward_too_distant_to_exceed_the_tolerance_is_still_found():
    rows = ["S....", "####.", ".....", ".####", *[".....", "####.", ".....", ".####"] * 9, "....G"]
    mdp = tabrl.MDP.from_grid(rows)
    solution = tabrl.solve(mdp, 0.5)
    assert solution.start_value == pytest.approx(0.5**123, rel=1e-6, abs=0)
    assert tabrl.train(mdp, tabrl.QLearning(1, 0.5, 1), steps=2_000_000).exact.gap_closed == pytest.approx(1)
