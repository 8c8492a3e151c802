"""Values from Sutton & Barto, second edition."""

import math

import numpy as np
import pytest
from support import table_of

import tabrl
from tabrl.planning.objective import Objective

MOVES = (-1, 0), (1, 0), (0, -1), (0, 1)


def test_figures_3_2_and_3_5():
    def move(state, action):
        row, column = np.add(divmod(state, 5), MOVES[action])
        usual = (5 * row + column, 0) if 0 <= row < 5 and 0 <= column < 5 else (state, -1)
        return *{1: (21, 10), 3: (13, 5)}.get(state, usual), False

    mdp = tabrl.MDP.from_table(table_of(25, 4, move))
    assert tabrl.policy_value(mdp, "random", 0.9).values[:5] == pytest.approx([3.31, 8.79, 4.43, 5.32, 1.49], abs=0.005)
    assert tabrl.solve(mdp, 0.9).values[:5] == pytest.approx([21.98, 24.42, 21.98, 19.42, 17.48], abs=0.005)


def test_figure_4_1():
    mdp = tabrl.MDP.from_grid("GS..\n....\n....\n...G", goal_reward=-1, step_reward=-1)
    assert tabrl.policy_value(mdp, "random", 1).values[:4] == pytest.approx([0, -14, -20, -22])


@pytest.mark.parametrize("method", [None, "value-iteration", "policy-iteration"])
def test_the_gambler(method):
    def bet(capital, stake):
        return [(0.4, capital + stake, capital + stake == 100, False), (0.6, capital - stake, 0, False)]

    table = [
        {stake: bet(capital, stake) for stake in range(1, min(capital, 100 - capital) + 1)} for capital in range(101)
    ]
    solution = tabrl.solve(tabrl.MDP.from_table(table, start=50), 1, method=method)
    assert solution.values[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64])
    assert (solution.best_actions(51), solution.best_actions(64)) == ([1, 49], [11, 14, 36])


def test_the_first_episode_in_the_dyna_maze():
    maze = ".......#G\n..#....#.\nS.#....#.\n..#......\n.....#...\n........."
    mdp = tabrl.MDP.from_grid(maze, goal_reward=-1, step_reward=-1)
    assert tabrl.solve(mdp, 1).start_value == pytest.approx(-14)
    assert tabrl.policy_value(mdp, "random", 1).start_value == pytest.approx(-868.7, abs=0.05)


def test_value_iteration_sweep_for_sweep():
    solution = tabrl.solve("CliffWalking-v1", 0.99, method="value-iteration")
    assert solution.iterations == 15 == len(solution.history.seconds)
    assert solution.history.residual == pytest.approx([*0.99 ** np.arange(14), 0])
    early = Objective(0.99).solve(solution.model, "value-iteration", max_iterations=3)
    assert not early.converged and early.start_value == pytest.approx(-(1 + 0.99 + 0.99**2))


def test_policy_iteration_turns_one_cell_of_a_corridor_a_round():
    found = Objective(0.9).solve(tabrl.MDP.from_grid("S...G"), "policy-iteration")
    assert found.history.changed.tolist() == [1, 1, 1, 1, 0]
    assert found.history.residual == pytest.approx([1, 0.9, 0.81, 0.729, 0])


def access_control(free, priority, accepts):
    free -= accepts
    freed = (math.comb(10 - free, more) * 0.06**more * 0.94 ** (10 - free - more) for more in range(11 - free))
    return [
        (chance / 4, 4 * (free + more) + after, accepts * 2**priority, False)
        for more, chance in enumerate(freed)
        for after in range(4)
    ]


@pytest.mark.parametrize("method", [None, "value-iteration", "policy-iteration"])
@pytest.mark.parametrize(
    ("table", "gains"),
    [
        ([[access_control(*divmod(at, 4), a) for a in range(1 + (at > 3))] for at in range(44)], [2.7476] * 44),
        (table_of(2, 1, lambda state, _: (1 - state, state, False)), [0.5, 0.5]),
        (table_of(3, 2, lambda state, action: (state or 1 + action, state, False)), [2, 1, 2]),
    ],
    ids=["example 10.2", "periodic", "two loops"],
)
def test_average_reward(table, gains, method):
    found = Objective(average=True).solve(tabrl.MDP.from_table(table), method)
    assert found.converged and found.gains == pytest.approx(gains, abs=5e-5)
    assert found.q.max(axis=1) == pytest.approx(found.values, abs=1e-8)


def test_the_bias_has_a_mean_of_zero_and_is_the_total_where_episodes_end():
    swap = tabrl.MDP.from_table(table_of(2, 1, lambda state, _: (1 - state, state, False)))
    assert Objective(average=True).solve(swap).values == pytest.approx([-0.25, 0.25])
    found = Objective(average=True).solve(tabrl.MDP.from_grid("S.G"))
    assert (found.start_value, found.values[0], found.policy[0]) == (0, 1, 2)
