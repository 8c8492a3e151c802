"""Sutton & Barto, example 6.6: Q-learning finds the best path, but SARSA earns more while it still explores."""

import numpy as np
from matplotlib import pyplot

import tabrl

figure, axes = pyplot.subplot_mosaic(
    [["curves", "SARSA"], ["curves", "Q-learning"]], figsize=(11, 4), layout="constrained"
)
for name, learner in {"SARSA": tabrl.Sarsa, "Q-learning": tabrl.QLearning}.items():
    agent = learner(alpha=0.5, gamma=1, epsilon=0.1)
    runs = [tabrl.train("CliffWalking-v1", agent, episodes=500, seed=seed) for seed in range(200)]
    returns = np.mean([run.episodes.returns for run in runs], axis=0)
    print(f"{name}: {returns[100:].mean():.1f} an episode")
    axes["curves"].plot(returns, label=name)
    tabrl.plot.coverage(runs[0], ax=axes[name]).set_title(f"Where {name} walks")
axes["curves"].set(xlabel="episode", ylabel="return, mean of 200 runs", ylim=(-100, 0))
axes["curves"].legend()
figure.savefig("cliff_walking.png")
