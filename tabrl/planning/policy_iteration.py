"""Policy iteration, and the value of a fixed policy."""

from collections.abc import Callable

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import Dynamics, condense, shares_of
from tabrl.planning.value_iteration import Iterated, value_iteration

DIRECT_STATES = 3000  # beyond this, the factors of a sparse matrix can fill memory
EVALUATION_SWEEPS = 100_000


def chain_values(chain: Dynamics, gamma: float, tolerance: float, guess: Floats | None = None) -> Iterated:
    """The values of single-action dynamics. At γ = 1 every state must be sure to end."""
    states = len(chain.pay)
    if states > DIRECT_STATES:
        return value_iteration(chain, gamma, tolerance, EVALUATION_SWEEPS, np.zeros(states) if guess is None else guess)
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    moves = sparse.csr_array((chain.weight, chain.to.astype(int), chain.first.astype(int)), (states, states))
    system = sparse.eye_array(states, format="csr") - gamma * moves
    return Iterated(np.atleast_1d(spsolve(system, chain.best(chain.pay))), 1, True)


def policy_iteration(
    mdp: MDP,
    dynamics: Dynamics,
    gamma: float,
    tolerance: float,
    most_rounds: int,
    policy: Integers,
    inspect: Callable[[Floats, Integers], None] | None = None,
) -> Iterated:
    """Improve `policy`, in which −1 is to stop, until nothing is better. `inspect` sees each improved policy."""
    values = None
    for rounds in range(1, most_rounds + 1):
        values, _, exact = chain_values(condense(mdp, shares_of(policy, mdp.actions)), gamma, tolerance / 100, values)
        q = dynamics.q(gamma, values)
        best = dynamics.best(q)
        # Only a clear gain changes an action, so equally good policies never take turns.
        better = best > values + tolerance * max(1 - gamma, 1e-3) / 2 + 1e-13 * abs(values)
        if not better.any() or not exact:
            return Iterated(values, rounds, exact)
        policy = np.where(better, np.where(best > dynamics.floor, q.argmax(axis=1), -1), policy)
        if inspect:
            inspect(values, policy)
    assert values is not None
    return Iterated(values, most_rounds, False)
