"""What `tabrl.train` reaches with no settings given, from seed 0 up. Twins are scored on Gymnasium's own tasks."""

import gymnasium
import numpy as np

import tabrl

HEADER = "problem", "measure", "seeds", "mean", "lowest", "highest", "longest training, s"


def arrivals(run):
    return run.episodes.metrics["success"].sum()


def survival(run):
    return run.evaluate(200).truncated / 2


def exact(run):
    return run.exact.policy


def on_the_original(run):
    return run.evaluate(100, seed=run.seed, env=gymnasium.Wrapper(gymnasium.make(run.name))).mean


def metric(name, scale):
    return lambda run: scale * run.evaluate(10_000, seed=run.seed).metrics[name]


def row(problem, label, measure, seeds=30, **options):
    runs = (tabrl.train(problem, seed=seed, **options) for seed in range(seeds))
    values, times = np.transpose([(measure(run), run.seconds) for run in runs])
    name = problem + "".join(f" {key} {value}" for key, value in options.items())
    return name, label, seeds, *(f"{pick(values):.4g}" for pick in (np.mean, np.min, np.max)), times.max()


def rows():
    yield row("smartcab", "arrivals in the first 100 trials", arrivals)
    yield row("smartcab-city", "violations in 10,000 trials", metric("violations", 10_000))
    yield row("smartcab-city", "% on time", metric("success", 100))
    for problem, levels in ("minirace", [1, 2]), ("minipong", [1, 2, 3, 4, 5]):
        for level in levels:
            yield row(problem, "% of episodes that reach the step limit", survival, level=level)
    for problem in "Taxi-v4", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1":
        yield row(problem, "exact return", exact)
    yield row("Blackjack-v1", "exact return", exact, 10)
    for problem in "CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1":
        yield row(problem, "return over 100 episodes", on_the_original, 10)
