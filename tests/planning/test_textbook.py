"""Values from Sutton & Barto, second edition."""

import numpy as np
import pytest
from support import table_of

import tabrl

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


@pytest.mark.parametrize("method", ["value-iteration", "policy-iteration"])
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
