"""The share of the gap from random play to the optimum, discounted at 0.99, that `train` closes with no agent given.

Each problem is a plain Python object, so nothing of its model shows. Q-learning gets as many steps as the default took.
"""

import numpy as np

import tabrl
from benchmarks.finite import HELD_OUT, TUNED_ON
from tabrl.planning.objective import Objective, uniform_shares

HEADER = (
    "problem",
    "steps given",
    "median of 5 seeds",
    "with no budget: seeds of 10 that close 95%",
    "median steps",
    "µs a step",
    "Q-learning's median",
)


class Simulator:
    """Plays a model."""

    def __init__(self, mdp, seed):
        self.actions, self.random = mdp.actions, np.random.default_rng(seed).random
        self.starts, self.first, self.chances = mdp.start.cumsum(), mdp.first.tolist(), mdp.probability.tolist()
        self.outcomes = list(zip(mdp.after.tolist(), mdp.reward.tolist(), mdp.terminated.tolist(), strict=True))

    def reset(self):
        self.state = int(self.starts.searchsorted(self.random() * self.starts[-1], side="right"))
        return self.state

    def step(self, action):
        pair, left = self.state * self.actions + action, self.random()
        at = self.first[pair]
        while at + 1 < self.first[pair + 1] and left >= self.chances[at]:
            left, at = left - self.chances[at], at + 1
        self.state = self.outcomes[at][0]
        return self.outcomes[at]


class Judge:
    def __init__(self, mdp):
        self.mdp, self.objective = mdp, Objective(0.99)
        self.random, self.best = self.value(uniform_shares(mdp)), self.objective.solve(mdp).start_value

    def value(self, policy):
        return self.mdp.from_start(self.objective.value(self.mdp, policy))

    def train(self, seed, agent=None, **budget):
        return tabrl.train(Simulator(self.mdp, seed), agent, actions=self.mdp.actions, seed=seed, **budget)

    def gap_closed(self, run):
        policy = np.array([run.act(state) for state in range(self.mdp.states)])
        return (self.value(policy) - self.random) / (self.best - self.random)

    def median(self, steps, agent=None):
        return np.median([self.gap_closed(self.train(seed, agent, steps=steps)) for seed in range(5)])


def row(name, make, budget=None, seeds=10):
    judge = Judge(make())
    runs = (judge.train(seed) for seed in range(seeds))
    closed, steps, pace = np.transpose([(judge.gap_closed(run), run.steps, run.seconds / run.steps) for run in runs])
    given = (budget, judge.median(budget)) if budget else ("", "")
    usual = int(np.median(steps))
    return name, *given, int((closed >= 0.95).sum()), usual, 1e6 * np.median(pace), judge.median(usual, "q-learning")


def rows():
    for name, (make, budget) in TUNED_ON.items():
        yield row(name, make, budget)
    for name, make in HELD_OUT.items():
        yield row(f"{name} (held out)", make)
