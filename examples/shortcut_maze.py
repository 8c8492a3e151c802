"""Sutton & Barto, figure 8.5: a shortcut opens after 3,000 steps, and only Dyna-Q+ finds it."""

import numpy as np
from matplotlib import pyplot

import tabrl

START, GOAL = (5, 3), (0, 8)
MOVES = (0, -1), (1, 0), (0, 1), (-1, 0)


def arrivals(agent, seed):
    """The maze changes as the run goes on, so this loop is our own."""
    stepper = tabrl.Stepper(agent, observations=54, actions=4, seed=seed)
    (row, column), action, times = START, None, []
    for time in range(6000):
        action = stepper.start(9 * row + column) if action is None else action
        y, x = row + MOVES[action][0], column + MOVES[action][1]
        if 0 <= y < 6 and 0 <= x < 9 and (y != 3 or x == 0 or (x == 8 and time >= 3000)):
            row, column = y, x
        arrived = (row, column) == GOAL
        action = stepper.step(9 * row + column, float(arrived), arrived)
        if arrived:
            row, column = START
            times.append(time)
    return times


figure, ax = pyplot.subplots(layout="constrained")
for name, learner in {"Dyna-Q+": tabrl.DynaQPlus, "Dyna-Q": tabrl.DynaQ}.items():
    runs = [arrivals(learner(alpha=1, gamma=0.95, epsilon=0.1, planning_steps=50), seed) for seed in range(15)]
    print(f"{name}: typically {np.median([np.diff(times)[-30:].min() for times in runs]):.0f} steps at best in the end")
    ax.plot(np.bincount(np.concatenate(runs)).cumsum() / len(runs), label=name)
ax.axvline(3000, color="black", linestyle="--", linewidth=1, label="the shortcut opens")
ax.set(xlabel="steps", ylabel="total reward, mean of 15 runs")
ax.legend()
figure.savefig("shortcut_maze.png")
