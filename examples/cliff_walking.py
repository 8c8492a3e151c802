"""Sutton & Barto, example 6.6: Q-learning finds the best path, but SARSA earns more while it still explores."""

import warnings

from matplotlib import pyplot

import tabrl

warnings.simplefilter("ignore", tabrl.TrainingWarning)  # the book's runs stop short of the optimum

RUNS = 200

settings = {"alpha": 0.5, "gamma": 1, "epsilon": 0.1}
agents = {"SARSA": tabrl.Sarsa(**settings), "Q-learning": tabrl.QLearning(**settings)}
study = tabrl.compare("CliffWalking-v1", agents, runs=RUNS, episodes=500)

figure, axes = pyplot.subplot_mosaic([["curves", name] for name in agents], figsize=(11, 4), layout="constrained")
tabrl.plot.curve(study, ax=axes["curves"]).set(ylim=(-100, 0))
for (name, agent), returns in zip(agents.items(), study.curves, strict=True):
    print(f"{name}: {returns[:, 100:].mean():.1f} an episode")
    run = tabrl.train("CliffWalking-v1", agent, episodes=500)
    tabrl.plot.coverage(run, ax=axes[name]).set_title(f"Where {name} walks")
figure.savefig("cliff_walking.png")
