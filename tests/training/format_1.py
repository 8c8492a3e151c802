"""Writes format-1.zip. Run it with commit cde6a5e's tabrl on the path, and this folder's parent for `support`.

For each case the archive holds the run file that that version saved, and its Q after going on for MORE steps.
"""

import zipfile
from pathlib import Path

import numpy as np
from support import Corridor, Walk, random_mdp

import tabrl

STEPS, MORE = 1237, 400
LEARNERS = (
    *("q-learning", "sarsa", "expected-sarsa", "double-q", "n-step-sarsa", "sarsa-lambda", "q-lambda", "monte-carlo"),
    *("dyna-q", "dyna-q-plus", "prioritized-sweeping", "r-max", "posterior-sampling", "random"),
)
MODEL = "state,action,next_state,reward\nnew,run,worn,3\nworn,run,worn,1\nworn,fix,new,0\nworn,sell,gone,2\n"


class Battery(tabrl.World):
    observation_space, action_space, max_episode_steps = 4, 3, 100

    def __init__(self, drain=0.5):
        self.drain = drain

    def reset(self):
        self.charge = 3
        return self.charge

    def step(self, action):
        self.charge = 3 if action else self.charge - (self.rng.random() < self.drain)
        return self.charge, 1.0 - action, self.charge == 0


def halved(place):
    return place // 2


def cases():
    """The problem, the options of train, and those of load."""
    Path("model.csv").write_text(MODEL)
    found = {name: (random_mdp(0), {"agent": name}, {}) for name in LEARNERS}
    others = {
        "cells": ("minirace", {}, {}),
        "hashed": ("minirace", {"states": tabrl.Growing()}, {}),
        "bins": ("MountainCar-v0", {"states": tabrl.Bins(5)}, {}),
        "named": (Corridor, {"actions": 3}, {"env": Corridor}),
        "features": (Walk, {"states": halved}, {"env": Walk, "states": halved}),
        "python": (Walk, {}, {"env": Walk}),
        "csv": ("model.csv", {}, {}),
        "table": ("FrozenLake-v1", {"is_slippery": False}, {}),
        "world": (Battery, {"drain": 0.05}, {"env": Battery}),
    }
    return found | {name: (case[0], {"agent": "q-learning", **case[1]}, case[2]) for name, case in others.items()}


if __name__ == "__main__":
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip"), "w", zipfile.ZIP_LZMA) as archive:
        for name, (problem, options, _) in cases().items():
            run = tabrl.train(problem, steps=STEPS, seed=2, **options)
            run.save("run.npz")
            np.savez("later.npz", q=run.q, later=run.resume(MORE).q, returns=run.episodes.returns)
            archive.write("run.npz", f"{name}.npz")
            archive.write("later.npz", f"{name}-expected.npz")
