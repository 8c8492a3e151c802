"""CPU seconds on one thread to solve a model that is already built, with every value within 10⁻⁶.

tabrl is given no method. Each peer shows its quickest method that got every value right; Storm is stopped once it is
well behind QuantEcon. The last row is the geometric mean. SOLVERS_SCALE multiplies the numbers of states, and
SOLVERS_GAMMA replaces every γ. The peers need Python 3.12: name one in PEER_PYTHON the first time."""

import dataclasses
import os
import statistics
import time

import numpy as np

import tabrl
from benchmarks import shapes
from benchmarks.measuring import ROOT, peer

HEADER = "model", "states", "γ", "tabrl", "QuantEcon", "Storm", "the quicker's method", "quicker peer ÷ tabrl"
ACCURACY, LIMIT = 1e-6, 10
SCALE = float(os.environ.get("SOLVERS_SCALE", 1))
GAMMA = os.environ.get("SOLVERS_GAMMA")
SIDE, STATES = SCALE**0.5, round(100_000 * SCALE)
MODELS = {
    "grid": (lambda: shapes.grid(round(300 * SIDE)), 0.99, 0.9999, 1),
    "random": (lambda: shapes.random(STATES), 0.99),
    "lost sales": (lambda: shapes.lost_sales(4, round(37.5 * SCALE**0.25 - 2.5)), 0.999),
    "tandem": (lambda: shapes.tandem(round(316 * SIDE)), 0.999),
    "forest": (lambda: shapes.forest(STATES), 0.999),
    "chain": (lambda: shapes.chain(STATES), 0.999, 0.9999),
    "acyclic": (lambda: shapes.acyclic(STATES // 100), 1, 0.999),
}


def our_seconds(mdp, gamma):
    times = []
    while len(times) < 5 and sum(times[1:]) < 1:
        fresh = dataclasses.replace(mdp)  # so that nothing is remembered from the last time
        began = time.process_time()
        tabrl.solve(fresh, gamma, tolerance=ACCURACY)
        times.append(time.process_time() - began)
    return min(times)


def row(name, model, gamma):
    (matrix, pay, end), mdp = model, shapes.as_mdp(model)
    truth = tabrl.solve(mdp, gamma, tolerance=ACCURACY / 100).values
    assert abs(tabrl.solve(mdp, gamma, tolerance=ACCURACY).values - truth).max() <= ACCURACY
    ours = our_seconds(mdp, gamma)
    np.savez(
        "model.npz", data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, pay=pay, end=end, values=truth
    )
    best, cells = (LIMIT * max(1, SCALE), "neither finished"), []
    for library in "quantecon", "storm":
        result = peer("solvers", ROOT / "benchmarks/peers/solving.py", library, "model.npz", gamma, ACCURACY, best[0])
        cells.append(result[0] if result else "" if gamma == 1 and library == "quantecon" else f"over {best[0]:.2g}")
        best = min(best, tuple(result or best))
    return name, mdp.states, str(gamma), ours, *cells, best[1], best[0] / ours


def rows():
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    ratios = []
    for name, (build, *gammas) in MODELS.items():
        model = build()
        for label, numbered in (name, model), (f"{name}, shuffled", shapes.shuffled(model)):
            for gamma in [float(GAMMA)] if GAMMA else gammas:
                yield (cells := row(label, numbered, gamma))
                ratios.append(cells[-1])
    yield "all", *[""] * 6, statistics.geometric_mean(ratios)
