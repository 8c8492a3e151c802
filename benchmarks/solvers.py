"""Milliseconds to solve a model that is already built, at γ 0.99, with every value within 10⁻⁶.

Each peer shows its quickest method that got the start value right."""

import numpy as np

import tabrl
from benchmarks.measuring import ROOT, peer, seconds
from benchmarks.problems import open_grid, random_mdp

HEADER = "model", "tabrl", "QuantEcon", "its method", "bettermdptools", "quicker peer ÷ tabrl"
ACCURACY = 1e-6


def row(name, mdp):
    value = tabrl.solve(mdp, tolerance=ACCURACY).start_value
    ours = seconds(lambda: tabrl.solve(mdp, tolerance=ACCURACY), 50 if mdp.states < 1000 else 3)
    np.savez("model.npz", **mdp.arrays())
    best = []
    for environment, library in ("current", "quantecon"), ("bettermdptools", "bettermdptools"):
        results = peer(environment, ROOT / "benchmarks/peers/solving.py", library, "model.npz", ACCURACY)
        best.append(min((time, method) for method, (time, got) in results.items() if abs(got - value) < 2 * ACCURACY))
    return name, 1000 * ours, 1000 * best[0][0], best[0][1].replace("_", " "), 1000 * best[1][0], min(best)[0] / ours


def rows():
    yield row("Taxi-v4", tabrl.solve("Taxi-v4").model)
    yield row("slippery 300 × 300 grid", tabrl.MDP.from_grid(open_grid(300), slip=0.2, step_reward=-0.01))
    yield row("random, 2,000 states × 10 actions", random_mdp(2000, 10))
