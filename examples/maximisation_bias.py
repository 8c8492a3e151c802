"""Sutton & Barto, figure 6.5: Q-learning is lured left by the best of ten noisy losses, and Double Q is not."""

from matplotlib import pyplot

import tabrl

RUNS = 1000
A, B = range(2)
LEFT, RIGHT = range(2)


class Lure(tabrl.World):
    observation_space, action_space = 2, 10
    metrics = ("left",)

    def reset(self):
        self.state = A
        return A

    def allows(self, action):
        return self.state == B or action <= RIGHT

    def step(self, action):
        if self.state == B:
            return B, self.rng.normal(-0.1, 1.0), True
        self.state = B if action == LEFT else A
        return self.state, 0.0, action == RIGHT

    def measure(self):
        return (self.state == B,)


settings = {"alpha": 0.1, "gamma": 1, "epsilon": 0.1}
agents = {"Q-learning": tabrl.QLearning(**settings), "Double Q": tabrl.DoubleQ(**settings)}
study = tabrl.compare(Lure, agents, runs=RUNS, episodes=300)

figure, ax = pyplot.subplots(layout="constrained")
for name, left in zip(agents, 100 * study.metric_curves["left"].mean(axis=1), strict=True):
    print(f"{name}: left at most {left.max():.0f}% of the time, and {left[-20:].mean():.0f}% at the end")
    ax.plot(left, label=name)
ax.axhline(5, color="black", linestyle="--", linewidth=1, label="optimal")
ax.set(xlabel="episode", ylabel=f"% of {RUNS:,} runs that go left", ylim=(0, 100))
ax.legend()
figure.savefig("maximisation_bias.png")
