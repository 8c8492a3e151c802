"""Prints [seconds, method] for the quickest of one library's methods that gets every value right, or null.

Arguments: the library, an .npz file (a model, and its values), γ, the accuracy, and the seconds that a method may take.
Only the solving is timed: not the change of form, nor any compiling. A method is stopped once it cannot be quickest.
"""

import json
import multiprocessing
import os
import sys
import time

import numpy as np
from scipy import sparse

library, model = sys.argv[1], dict(np.load(sys.argv[2]))
gamma, accuracy, limit = map(float, sys.argv[3:])
pay, end = model["pay"], int(model["end"])
state, action = np.nonzero(np.isfinite(pay))
moves = sparse.csr_matrix((model["data"], model["indices"], model["indptr"]), (pay.size, len(pay)))
moves, pay = moves[state * pay.shape[1] + action], pay[state, action]


def quantecon():
    """Each method is a list of ever closer tries."""
    from quantecon.markov import DiscreteDP

    if gamma == 1:
        return
    problem = DiscreteDP(pay, moves, gamma, state, action)
    problem.solve("mpi", max_iter=1)

    def way(method, **options):
        return [lambda: problem.solve(method, epsilon=2 * accuracy, max_iter=10**6, **options).v]

    for steps in 20, 100, 5:
        yield f"modified policy iteration, k {steps}", way("mpi", k=steps)
    yield "policy iteration", way("pi")
    yield "value iteration", way("vi")


def storm():
    """Discounting is a chance of stepping to the goal, and rewards are costs below a ceiling, as Storm needs."""
    import stormpy
    from stormpy import datastructures, environments, models

    states, ceiling = moves.shape[1], max(0.0, pay.max())
    matrix = sparse.block_array([[gamma * moves, np.full((len(pay), 1), 1 - gamma)], [None, [[1.0]]]], format="csr")
    matrix.eliminate_zeros()
    matrix.sort_indices()
    entries, groups = matrix.tocoo(), [*np.searchsorted(state, np.arange(states + 1)).tolist()]
    builder = datastructures.SparseMatrixBuilder(
        rows=matrix.shape[0],
        columns=states + 1,
        entries=matrix.nnz,
        has_custom_row_grouping=True,
        row_groups=states + 1,
    )
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups)
    labels = models.StateLabeling(states + 1)
    for label, members in ("init", [0]), ("goal", [states, end] if end >= 0 and not ceiling else [states]):
        labels.add_label(label)
        for member in members:
            labels.add_label_to_state(label, member)
    costs = models.SparseRewardModel(optional_state_action_reward_vector=[*(ceiling - pay).tolist(), 0.0])
    problem = models.SparseMdp(models.SparseModelComponents(builder.build(), labels, {"": costs}))
    question = stormpy.parse_property('Rmin=? [F "goal"]')

    def solve(method, precision):
        environment = stormpy.Environment()
        settings = environment.solver().min_max()
        settings.method, settings.precision = (
            getattr(environments.MinMaxMethod, method.upper()),
            stormpy.Rational(precision),
        )
        result = stormpy.model_checking(problem, question, environment=environment)
        return (ceiling and ceiling / (1 - gamma)) - np.array(result.get_value_vector()[:states])

    for method in "topological", "value_iteration", "policy_iteration":
        tries = [lambda method=method, digits=digits: solve(method, 10.0**-digits) for digits in range(9, 16)]
        yield method.replace("_", " "), tries


def timed(solve, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Storm prints warnings
    times = []
    while len(times) < 5 and sum(times) < 1:
        began = time.process_time()
        values = solve()
        times.append(time.process_time() - began)
        pipe.send((min(times), bool(abs(values - model["values"]).max() <= accuracy)))


def attempt(solve, seconds):
    """The seconds and whether it was right, or None if it took longer. It runs in a process that can be stopped."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=timed, args=(solve, theirs))
    child.start()
    theirs.close()
    result = None
    try:
        while ours.poll(1.5 * seconds + 0.2) and (result := ours.recv())[1]:
            pass
    except EOFError:
        child.join()
        assert child.exitcode == 0, "the peer failed"
    child.kill()
    child.join()
    return result


best = None
for name, tries in globals()[library]():
    for solve in tries:
        result = attempt(solve, best[0] if best else limit)
        if result and result[1] and (not best or result[0] < best[0]):
            best = result[0], name
        if not result or result[1]:
            break
print(json.dumps(best))
