"""Sutton & Barto, example 6.2: TD(0) learns the values of a random walk sooner than Monte Carlo."""

from matplotlib import pyplot

import tabrl

RUNS = 100

# With one action there is nothing to choose, so a learner only predicts, and SARSA is TD(0).
steps = [[[(0.5, max(at - 1, 0), 0, at == 0), (0.5, min(at + 1, 4), at == 4, at == 4)]] for at in range(5)]
walk = tabrl.MDP.from_table(steps, start=2)
true = tabrl.solve(walk, gamma=1).values
print("True values:", true.round(4))

figure, (values, errors) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
for episodes in 1, 10, 100:
    run = tabrl.train(walk, tabrl.Sarsa(alpha=0.1, gamma=1, initial_q=0.5), episodes=episodes)
    values.plot([*"ABCDE"], run.values, ".-", label=f"after episode {episodes}")
values.plot(true, ".-", color="black", label="true")
values.set(xlabel="state", ylabel="value")
values.legend()

agents = {
    "TD": tabrl.Sarsa(alpha=[0.05, 0.1, 0.15], gamma=1, initial_q=0.5),
    "MC": tabrl.MonteCarlo(alpha=[0.01, 0.02, 0.03, 0.04], gamma=1, initial_q=0.5, first_visit=False),
}
study = tabrl.compare(walk, agents, runs=RUNS, episodes=100, checkpoints=100)
for name, error in zip(study.names, study.checkpoints.q_error.mean(axis=1), strict=True):
    print(f"{name}: an error of {error[-1]:.3f} in the end")
    errors.plot(study.checkpoints.episodes, error, "-" if "TD" in name else "--", label=name)
errors.set(xlabel="episodes", ylabel=f"RMS error, mean of {RUNS} runs", ylim=(0, 0.25))
errors.legend()
figure.savefig("random_walk.png")
