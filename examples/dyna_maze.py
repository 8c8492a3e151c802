"""Sutton & Barto, figure 8.2: the more Dyna-Q plans, the fewer episodes it needs."""

import warnings

import numpy as np
from matplotlib import pyplot

import tabrl

warnings.simplefilter("ignore", tabrl.TrainingWarning)  # the book's runs stop short of the optimum

MAZE = tabrl.MDP.from_grid("""
    .......#G
    ..#....#.
    S.#....#.
    ..#......
    .....#...
    .........
""")

figure, (curves, arrows) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
for planning_steps in 0, 5, 50:
    agent = tabrl.DynaQ(alpha=0.1, gamma=0.95, epsilon=0.1, planning_steps=planning_steps)
    runs = [tabrl.train(MAZE, agent, episodes=50, seed=seed) for seed in range(100)]
    lengths = np.mean([run.episodes.lengths for run in runs], axis=0)
    print(f"{planning_steps} planning steps: under 30 steps from episode {np.argmax(lengths < 30) + 1}")
    curves.plot(range(2, 51), lengths[1:], label=f"{planning_steps} planning steps")
curves.axhline(14, color="black", linestyle="--", linewidth=1, label="shortest path")
curves.set(xlabel="episode", ylabel="steps, mean of 100 runs")
curves.legend()
tabrl.plot.policy(runs[0], ax=arrows)
figure.savefig("dyna_maze.png")
