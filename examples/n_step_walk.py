"""Sutton & Barto, figure 7.2: on a walk of 19 states, n-step TD does best with neither a small n nor a large one."""

import numpy as np
from matplotlib import pyplot

import tabrl

RUNS = 100
NS = [2**power for power in range(10)]
ALPHAS = [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]


def wander(state, action):
    """Leaving on the left pays -1, and on the right 1. With one action, n-step SARSA is n-step TD."""
    return [(0.5, after, int(after / 10), abs(after) == 10) for after in (state - 1, state + 1)]


walk = tabrl.MDP.from_rules(0, wander, actions=1)
exact = tabrl.solve(walk, gamma=1)
print("True values:", *(f"{exact.values[exact.row(state)]:.4f}" for state in (-9, 1, 9)))

figure, ax = pyplot.subplots(layout="constrained")
for n in NS:
    study = tabrl.compare(walk, tabrl.NStepSarsa(alpha=ALPHAS, gamma=1, n=n), runs=RUNS, episodes=10, checkpoints=10)
    errors = study.checkpoints.q_error.mean(axis=(1, 2))
    print(f"n = {n}: {errors.min():.3f} at α = {ALPHAS[np.argmin(errors)]}")
    ax.plot(ALPHAS, errors, label=f"n = {n}")
ax.set(xlabel="α", ylabel=f"RMS error over the first 10 episodes, mean of {RUNS} runs", ylim=(0.25, 0.55))
figure.legend(loc="outside right")
figure.savefig("n_step_walk.png")
