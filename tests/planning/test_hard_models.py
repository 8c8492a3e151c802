"""Models that mislead a solver or slow it: huge penalties, very long episodes, and large ones of every shape."""

import math

import numpy as np
import pytest
from scipy import sparse
from support import table_of

import tabrl
from tabrl.planning.objective import Objective, endless_share, uniform_shares


@pytest.mark.parametrize("method", [None, "value-iteration", "policy-iteration"])
def test_a_forbidden_action_blurs_nothing(method):
    table = [
        [[(1, 0, 1, True)], [(1, 1, 0, False)], [(1, 0, -1e12, True)]],
        [[(1, 2, 0, False)], [(1, 1, 0.5, True)]],
        [[(1, 2, 9, True)]],
    ]
    found = Objective(0.9).solve(tabrl.MDP.from_table(table), method)
    assert found.converged and found.error_bound < 1e-9
    assert (found.start_value, found.tied[0].tolist()) == (pytest.approx(7.29), [False, True, False])


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_walled_off_hole_changes_nothing(gamma):
    def solved(hole):
        rows = ["S....#.", ".....#" + hole, ".....##", "......G"]
        return Objective(gamma).solve(tabrl.MDP.from_grid(rows, 0.4, hole_reward=-1e9, step_reward=-0.01))

    holed, plain = solved("H"), solved("G")
    assert holed.converged and holed.start_value == pytest.approx(plain.start_value, abs=1e-9)
    assert holed.tied[:5].tolist() == plain.tied[:5].tolist()


@pytest.mark.parametrize("may_quit", [False, True])
def test_episodes_of_a_quintillion_steps(may_quit):
    def onward(state):
        last = state % 60 == 0
        return [(0.5, 0, 0, False), (0.5, 0 if last else state + 1, state == 60, last)]

    table = [[[(0.7, 1, 0, False), (0.3, 61, 0, False)]], *([onward(state)] for state in range(1, 121))]
    table = [actions + [[(1, 0, 0.1, True)]] * may_quit for actions in table]
    found = Objective().solve(tabrl.MDP.from_table(table))
    assert found.converged and abs(found.start_value - 0.7) <= found.error_bound < 1e-9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("slip", "hole"), [(0.2, 0), (2 / 3, -1)])
def test_a_lake_on_which_play_can_linger_almost_for_ever(slip, hole, seed):
    cells = np.where(np.random.default_rng(seed).random((60, 60)) < 0.1, "H", ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    lake = tabrl.MDP.from_grid(["".join(row) for row in cells], slip, hole_reward=hole)
    found = Objective().solve(lake)
    assert found.converged and found.error_bound <= 1e-10 and found.values.max() <= 1 + found.error_bound
    assert endless_share(lake, found.policy) == 0
    assert Objective(1 - 1e-13).solve(lake).values == pytest.approx(found.values, abs=1e-7)


@pytest.mark.parametrize("states", [2999, 3001, 30_001])
def test_a_fair_walk(states):
    def moves(state):
        return [(0.5, after % states, after == states, after in (-1, states)) for after in (state - 1, state + 1)]

    found = Objective().solve(tabrl.MDP.from_table([[moves(state)] for state in range(states)]))
    assert found.converged
    assert abs(found.values - np.arange(1, states + 1) / (states + 1)).max() <= found.error_bound < 1e-9


def test_costs_until_the_end_are_totalled_unless_no_end_can_be_reached():
    depot = tabrl.MDP.from_table([[[(1, 0, -1, False)], [(1, 0, -150, True)]]])
    assert str(Objective.chosen(depot)) == "total return" and Objective().solve(depot).start_value == -150
    stuck = tabrl.MDP.from_table(table_of(2, 1, lambda state, _: (state, -1, state == 1)))
    assert str(Objective.chosen(stuck)) == "return discounted at 0.99"


def test_a_policy_that_never_ends():
    corridor = tabrl.MDP.from_grid("HS" + "." * 600 + "G", step_reward=-1, hole_reward=-1e8)
    right = np.full(corridor.states, 2)
    pacing = np.where(np.arange(corridor.states) == 500, 0, right)
    assert (endless_share(corridor, right), endless_share(corridor, pacing)) == (0, 1)
    assert Objective().value(corridor, pacing)[[1, 501]].tolist() == [-math.inf, -99]
    assert Objective().visits(corridor, pacing)[[1, 500, 501]].tolist() == [1, math.inf, 0]


def test_a_loop_whose_rewards_cancel_is_not_unbounded():
    mdp = tabrl.MDP.from_table(
        table_of(2, 2, lambda at, action: (1 - at, 5 * at if action else 3 - 6 * at, action == 1))
    )
    found = Objective().solve(mdp)
    assert found.converged and (found.values.tolist(), found.policy.tolist()) == ([8, 5], [0, 1])


def test_a_policy_that_drifts_from_the_goal_for_10_to_the_30_steps():
    field = tabrl.MDP.from_grid(["S" + "." * 59, *["." * 60] * 58, "." * 59 + "G"], goal_reward=-1, step_reward=-1)
    shares = np.tile([0.4, 0.2, 0.1, 0.3], (field.states, 1))
    steps = Objective().visits(field, shares).sum()
    assert steps > 1e30 and Objective().value(field, shares)[0] == pytest.approx(-steps)
    assert Objective(average=True).visits(tabrl.MDP.from_grid("S.G"), np.full(3, 2)).sum() < 1e-9


def shaped_model(shape, states=6400):
    """Three actions of three outcomes each, with the states numbered at random. The last state ends some shapes."""
    rng, at, side = np.random.default_rng(0), np.arange(states)[:, None, None], math.isqrt(states)
    anywhere = rng.integers(states, size=(states, 3, 3))
    to = {
        "random": anywhere,
        "periodic": (at + 1) % 8 + anywhere // 8 * 8,
        "line": at + np.array([[-1, -1, 1], [-1, 0, 1], [-1, 1, 1]]),
        "plane": at + np.array([[1, side, -side], [side, 1, -1], [-1, -side, side]]),
        "acyclic": at + 1 + anywhere % 50,
        "renewal": (at + np.array([0, 1, 2])) * np.array([[1], [1], [0]]),
    }[shape].clip(0, states - 1)
    pay, number = -rng.random((states, 3)), rng.permutation(states)
    if shape in ("plane", "acyclic"):
        to[-1], pay[-1] = states - 1, 0
    places = ((number.repeat(3), number[to[:, action]].ravel()) for action in range(3))
    return [sparse.csr_array((np.full(3 * states, 1 / 3), at), (states, states)) for at in places], pay[
        np.argsort(number)
    ]


@pytest.mark.parametrize("shape", ["random", "periodic", "line", "plane", "acyclic", "renewal"])
def test_no_shape_needs_more_than_a_few_thousand_sweeps(shape):
    moves, pay = shaped_model(shape)
    mdp = tabrl.MDP.from_arrays(moves, pay)
    for objective in Objective(0.9), Objective(0.99999), Objective(average=not mdp.terminated.any()):
        found = objective.solve(mdp, most_work=3000 * len(mdp.after))
        backup = (pay + objective.gamma * np.transpose([matrix @ found.values for matrix in moves])).max(axis=1)
        gains = found.gains if objective.average else 0
        assert found.converged and backup - gains == pytest.approx(found.values, 1e-10, 1e-9)
    shares, objective = uniform_shares(mdp), Objective(0.999)
    earned = objective.visits(mdp, shares) @ (shares * pay).sum(axis=1)
    assert earned == pytest.approx(mdp.from_start(objective.value(mdp, shares)))


def test_a_large_model_that_mixes_fast_takes_few_sweeps():
    moves, pay = shaped_model("random", 30_000)
    found = Objective(0.9999).solve(mdp := tabrl.MDP.from_arrays(moves, pay), most_work=150 * len(mdp.after))
    backup = (pay + 0.9999 * np.transpose([matrix @ found.values for matrix in moves])).max(axis=1)
    assert found.converged and backup == pytest.approx(found.values, 1e-13)


def test_work_is_limited_and_reported():
    mdp, shares = tabrl.MDP.from_arrays(*shaped_model("plane")), []
    best = Objective(0.999).solve(mdp, report=shares.append)
    assert shares == sorted(shares) and 0 <= shares[0] < shares[-1] <= 1
    assert len(best.history.residual) == best.iterations and best.history.residual[-1] < 1e-9
    for limit in {"most_work": 10**6}, {"max_iterations": 4}:
        early = Objective(0.999).solve(mdp, **limit)
        assert not early.converged and abs(early.values - best.values).max() <= early.error_bound
    assert Objective(0.999).value(mdp, best.policy, most_work=10**5) is None
