"""Prints [seconds, start value] for each of one library's methods, on a model in an .npz file.

Only the solving is timed: not the change of form, nor any compiling.
"""

import json
import sys
import time

import numpy as np

library, model, accuracy = sys.argv[1], dict(np.load(sys.argv[2])), float(sys.argv[3])
GAMMA, states = 0.99, len(model["start"])
actions = (len(model["first"]) - 1) // states
pairs = np.repeat(np.arange(states * actions), np.diff(model["first"]))


def quantecon():
    from quantecon.markov import DiscreteDP
    from scipy import sparse

    after = np.where(model["terminated"], states, model["after"])  # one more state, in which nothing happens
    places = np.append(pairs, states * actions), np.append(after, states)
    moves = sparse.csr_matrix((np.append(model["probability"], 1), places))
    pay = np.append(np.bincount(pairs, model["probability"] * model["reward"]), 0)
    problem = DiscreteDP(pay, moves, GAMMA, *np.divmod(np.arange(len(pay)), actions))
    for method in "value_iteration", "modified_policy_iteration", "policy_iteration":
        problem.solve(method, max_iter=2)
        # Policy iteration can take turns between equal policies for ever, and each round is slow.
        most = 30 if method == "policy_iteration" else 100_000
        yield method, lambda method=method, most=most: problem.solve(method, epsilon=2 * accuracy, max_iter=most).v


def bettermdptools():
    from bettermdptools.algorithms.planner import Planner

    table = {state: {action: [] for action in range(actions)} for state in range(states)}
    columns = (model[name].tolist() for name in ("probability", "after", "reward", "terminated"))
    for pair, *outcome in zip(pairs.tolist(), *columns, strict=True):
        table[pair // actions][pair % actions].append(tuple(outcome))
    solve = Planner(table).value_iteration_vectorized
    yield "value_iteration_vectorized", lambda: solve(GAMMA, 3000, accuracy * (1 - GAMMA), np.float64)[0]


results = {}
for name, solve in globals()[library]():
    times = []
    while sum(times) < 1:
        began = time.perf_counter()
        values = solve()
        times.append(time.perf_counter() - began)
    results[name] = min(times), values[:states] @ model["start"]
print(json.dumps(results))
