"""Sutton & Barto, figure 10.5: whom to serve when servers are scarce. Here the learner is differential Q-learning."""

from matplotlib import pyplot

import tabrl

PAYS, FREE = (1, 2, 4, 8), range(11)


class Queue(tabrl.World):
    action_space, action_names, observed = 2, ("reject", "accept"), ("priority", "free servers")

    def reset(self):
        self.pay, self.free = self.rng.choice(PAYS), 10
        return self.pay, self.free

    def allows(self, accept):
        return self.free >= accept

    def step(self, accept):
        reward, busy = accept * self.pay, 10 - self.free + accept
        self.pay, self.free = self.rng.choice(PAYS), 10 - busy + self.rng.binomial(busy, 0.06)
        return (self.pay, self.free), reward, False


run = tabrl.train(Queue, tabrl.DifferentialQ(epsilon=0.1), steps=20_000_000)
best = tabrl.solve(Queue, average=True)
print(f"It expects {run.gain:.2f} a step and earns {run.exact.policy:.4f}. The optimum is {best.gain:.4f}.")

figure, axes = pyplot.subplot_mosaic("AC;BC", figsize=(12, 5), layout="constrained")
tabrl.plot.policy(run, axes["A"]).set_title("Learned policy")
tabrl.plot.policy(best, axes["B"]).set_title("Optimal policy")
for result, style in (run, "-"), (best, ":"):
    for colour, pay in enumerate(PAYS):
        values = [result.values[result.row((pay, free))] - result.values[result.row((1, 5))] for free in FREE]
        axes["C"].plot(values, f"C{colour}{style}", label=f"priority {pay}" if result is run else None)
axes["C"].set(xlabel="free servers", ylabel="relative value", title="Learned values, and exact ones dotted")
axes["C"].legend()
figure.savefig("access_control.png")
