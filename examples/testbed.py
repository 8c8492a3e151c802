"""Sutton & Barto, figure 2.2: on ten-armed bandits, a little exploration beats none."""

from matplotlib import pyplot

import tabrl

RUNS = 2000  # each meets a bandit of its own

agents = {f"ε = {epsilon}": tabrl.QLearning(alpha=tabrl.VisitCount(), epsilon=epsilon) for epsilon in (0.1, 0.01, 0)}
study = tabrl.compare("bandit", agents, runs=RUNS, episodes=1000)
print(f"The best arm is worth {study.optimum:.2f} on average.")

figure, (above, below) = pyplot.subplots(2, sharex=True, figsize=(8, 7), layout="constrained")
rewards, shares = study.curves.mean(axis=1), 100 * study.metric_curves["optimal"].mean(axis=1)
for name, reward, share in zip(agents, rewards, shares, strict=True):
    print(f"{name} ends at {reward[-100:].mean():.2f} a pull, with {share[-100:].mean():.0f}% on the best arm")
    above.plot(study.curve_steps, reward, linewidth=0.7, label=name)
    below.plot(study.curve_steps, share, linewidth=0.7)
above.axhline(study.optimum, color="black", linestyle="--", linewidth=1, label="the best arm")
above.set(ylabel=f"reward, mean of {RUNS:,} runs")
above.legend()
below.set(xlabel="pulls", ylabel="% of pulls on the best arm", ylim=(0, 100))
figure.savefig("testbed.png")
