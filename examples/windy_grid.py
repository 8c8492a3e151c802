"""Sutton & Barto, example 6.5: SARSA crosses a grid in which the wind blows it upward."""

import numpy as np
from matplotlib import pyplot

import tabrl

WIND, START, GOAL = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), 30, 37
STRAIGHT = [(-1, 0), (1, 0), (0, -1), (0, 1)]
DIAGONAL = [(-1, -1), (-1, 1), (1, -1), (1, 1)]


def moved(state, down, right):
    row, column = divmod(state, 10)
    return 10 * np.clip(row + down - WIND[column], 0, 6) + np.clip(column + right, 0, 9)


figure, (progress, paths) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
for name, moves in {"four moves": STRAIGHT, "with diagonals": STRAIGHT + DIAGONAL}.items():
    table = [[[(1, moved(at, *move), -1, moved(at, *move) == GOAL)] for move in moves] for at in range(70)]
    grid = tabrl.MDP.from_table(table, start=START)
    lengths = tabrl.train(grid, tabrl.Sarsa(alpha=0.5, gamma=1, epsilon=0.1), steps=8000).episodes.lengths
    progress.plot(lengths.cumsum(), range(1, len(lengths) + 1), label=name)
    best, path = tabrl.solve(grid, gamma=1), [START]
    while path[-1] != GOAL:
        path.append(moved(path[-1], *moves[best.act(path[-1])]))
    print(f"{name}: the shortest path has {len(path) - 1} steps")
    paths.plot(*np.divmod(path, 10)[::-1], "o-")
progress.set(xlabel="steps", ylabel="episodes finished")
progress.legend()
paths.imshow([WIND] * 7, cmap="Greys", vmax=8)
for name, state in {"start": START, "goal": GOAL}.items():
    paths.text(state % 10, state // 10 - 0.3, name, ha="center")
paths.set(title="Shortest paths", xlabel="wind", xticks=range(10), xticklabels=WIND, yticks=[])
figure.savefig("windy_grid.png")
