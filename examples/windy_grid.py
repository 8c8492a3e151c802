"""Sutton & Barto, example 6.5: SARSA crosses a grid in which the wind blows it upward."""

import warnings

from matplotlib import pyplot

import tabrl

warnings.simplefilter("ignore", tabrl.TrainingWarning)  # the book's runs stop short of the optimum

WIND, START, GOAL = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), (0, 3), (7, 3)
STRAIGHT = [(0, 1), (0, -1), (-1, 0), (1, 0)]
DIAGONAL = [(-1, 1), (1, 1), (-1, -1), (1, -1)]


def moved(at, move):
    return min(max(at[0] + move[0], 0), 9), min(max(at[1] + move[1] + WIND[at[0]], 0), 6)


figure, (progress, paths) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
for name, moves in {"four moves": STRAIGHT, "with diagonals": STRAIGHT + DIAGONAL}.items():
    grid = tabrl.MDP.from_rules(START, lambda at, move: [(1, moved(at, move), -1, moved(at, move) == GOAL)], moves)
    lengths = tabrl.train(grid, tabrl.Sarsa(alpha=0.5, gamma=1, epsilon=0.1), steps=8000).episodes.lengths
    progress.plot(lengths.cumsum(), range(1, len(lengths) + 1), label=name)
    best, path = tabrl.solve(grid, gamma=1), [START]
    while path[-1] != GOAL:
        path.append(moved(path[-1], best.act(path[-1])))
    print(f"{name}: the shortest path has {len(path) - 1} steps")
    paths.plot(*zip(*path, strict=True), "o-")
progress.set(xlabel="steps", ylabel="episodes finished")
progress.legend()
paths.imshow([WIND] * 7, cmap="Greys", vmax=8, origin="lower")
for name, (x, y) in {"start": START, "goal": GOAL}.items():
    paths.text(x, y + 0.3, name, ha="center")
paths.set(title="Shortest paths", xlabel="wind", xticks=range(10), xticklabels=WIND, yticks=[])
figure.savefig("windy_grid.png")
