"""What `tabrl.train` reaches with no settings given, from seed 0 up. Twins are scored on Gymnasium's own tasks."""

import gymnasium
import numpy as np

import tabrl
from benchmarks.measuring import ROOT
from benchmarks.problems import random_mdp
from tabrl.learners.agent import AGENTS

HEADER = "problem", "measure", "seeds", "mean", "lowest", "highest", "longest training, s"


def arrivals(run):
    return run.episodes.metrics["success"].sum()


def survival(run):
    return run.evaluate(200, seed=run.seed).truncated / 2


def exact(run):
    return run.exact.policy


def on_the_original(run):
    return run.evaluate(100, seed=run.seed, env=gymnasium.Wrapper(gymnasium.make(run.name))).mean


def metric(name, scale):
    return lambda run: scale * run.evaluate(10_000, seed=run.seed).metrics[name]


def gap_closed(run):
    return 100 * run.exact.gap_closed


def summed_up(name, label, measure, runs):
    values, times = np.transpose([(measure(run), run.seconds) for run in runs])
    return name, label, len(values), *(f"{pick(values):.4g}" for pick in (np.mean, np.min, np.max)), times.max()


def row(problem, label, measure, seeds=10, **options):
    name = problem.rpartition(":")[2] + "".join(f" {key} {value}" for key, value in options.items())
    return summed_up(name, label, measure, (tabrl.train(problem, seed=seed, **options) for seed in range(seeds)))


def rows():
    yield row("smartcab", "arrivals in the first 100 trials", arrivals, 30)
    yield row("smartcab-revised", "arrivals in the first 100 trials", arrivals, 30)
    yield row("smartcab-city", "violations in 10,000 trials", metric("violations", 10_000))
    yield row("smartcab-city", "% on time", metric("success", 100))
    for problem, levels in ("minirace", [1, 2]), ("minipong", [1, 2, 3, 4, 5]):
        for level in levels:
            yield row(problem, "% of episodes that reach the step limit", survival, level=level)
    for problem in "Taxi-v4", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1":
        yield row(problem, "exact return", exact)
    yield row("Blackjack-v1", "exact return", exact)
    yield row(f"{ROOT}/examples/inventory.py:Inventory", "exact return", exact)
    for problem in "CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1":
        yield row(problem, "return over 100 episodes", on_the_original)
    models = [random_mdp(5 + seed % 30, 2 + seed % 3, seed=seed) for seed in range(20)]
    for name, agent in AGENTS.items():
        if agent is not tabrl.RandomAgent:
            runs = (tabrl.train(model, agent, seed=seed) for seed, model in enumerate(models))
            yield summed_up("random models of 5 to 34 states", f"% of the gap closed by {name}", gap_closed, runs)
