"""Sutton & Barto, figure 10.2: SARSA on tiles drives up the mountain, with no exploration but its optimism."""

from matplotlib import pyplot

import tabrl

RUNS = 100

# alpha is the step of the sum of the tiles, each of which takes an eighth of it.
agents = {f"α = {alpha}/8": tabrl.Sarsa(alpha=alpha, gamma=1, epsilon=0, initial_q=0) for alpha in (0.1, 0.2, 0.5)}
tiles = tabrl.Tiles(8, tilings=8)
study = tabrl.compare("MountainCar-v0", agents, states=tiles, runs=RUNS, episodes=500, max_episode_steps=10_000)

figure, ax = pyplot.subplots(layout="constrained")
for name, steps in zip(agents, -study.curves.mean(axis=1), strict=True):  # each step pays -1
    print(f"{name}: {steps[:100].mean():.0f} steps an episode at first, and {steps[-100:].mean():.0f} in the end")
    ax.plot(study.curve_steps, steps, linewidth=1, label=name)
ax.set(xlabel="episode", ylabel=f"steps, mean of {RUNS} runs", yscale="log", ylim=(100, 1000))
ax.set_yticks([100, 200, 400, 1000], [100, 200, 400, 1000])
ax.minorticks_off()
ax.legend()
figure.savefig("mountain_car.png")
