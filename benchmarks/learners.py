"""Nanoseconds a step for each learner with its defaults, and that as a multiple of Q-learning's.

Dyna's multiple is per update: it makes 11 a step. The large problem is a random model with 4 actions."""

import tabrl
from benchmarks.measuring import seconds
from benchmarks.problems import random_mdp
from tabrl.learners.agent import AGENTS

HEADER = "learner", "Taxi-v4, ns", "×", "100,000 states, ns", "×"


def rows():
    problems = {"Taxi-v4": 5_000_000, random_mdp(100_000): 10_000_000}

    def nanoseconds(agent):
        for problem, budget in problems.items():
            steps = budget // agent.step_cost
            tabrl.train(problem, agent, steps=1)
            yield 1e9 / steps * seconds(lambda: tabrl.train(problem, agent, steps=steps), 2)  # noqa: B023

    plain = list(nanoseconds(tabrl.QLearning))
    for name, agent in sorted(AGENTS.items(), key=lambda item: item[1].step_cost):
        updates = 1 + agent().planning_steps if name.startswith("dyna") else 1
        times = plain if agent is tabrl.QLearning else nanoseconds(agent)
        yield name, *(cell for time, unit in zip(times, plain, strict=True) for cell in (time, time / updates / unit))
