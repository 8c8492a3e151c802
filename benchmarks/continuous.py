"""The default on Gymnasium's continuous tasks, wrapped so that no twin or preset applies. LunarLander needs Box2D."""

import importlib.util

import gymnasium
import numpy as np

import tabrl

HEADER = "task", "mark", "steps", "seeds at the mark", "median", "lowest", "longest training, s"
TASKS = {
    "CartPole-v1": (475, 250_000),
    "MountainCar-v0": (-110, 250_000),
    "Acrobot-v1": (-100, 250_000),
    "Pendulum-v1": (-200, 250_000),
    "MountainCarContinuous-v0": (90, 250_000),
    "LunarLander-v3": (200, 1_000_000),
}


class Opaque(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(action)


def row(name, seeds=10):
    mark, steps = TASKS[name]
    runs = (tabrl.train(Opaque(gymnasium.make(name)), steps=steps, seed=seed) for seed in range(seeds))
    scores, times = np.transpose([(run.evaluate(100).mean, run.seconds) for run in runs])
    return name, mark, steps, f"{np.sum(scores >= mark)} of {seeds}", np.median(scores), scores.min(), times.max()


def rows():
    for name in TASKS:
        if name != "LunarLander-v3" or importlib.util.find_spec("Box2D"):
            yield row(name)
