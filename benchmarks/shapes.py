"""Large models of different shapes, for the solvers. Each is (P, pay, end).

P is sparse, with a row for each state × action pair; pay is (states, actions), and minus infinity where an action is
not available; `end` is an absorbing state that pays nothing, or −1.
"""

import numpy as np
import scipy.sparse as sp


def _model(to, chance, pay, end=-1):
    states, actions, width = to.shape
    pairs = np.repeat(np.arange(states * actions), width)
    matrix = sp.csr_matrix((np.broadcast_to(chance, to.shape).ravel(), (pairs, to.ravel())), (states * actions, states))
    matrix.eliminate_zeros()
    return matrix, pay.astype(float), end


def grid(side=300, slip=2 / 3):
    row, column = np.divmod(np.arange(side * side), side)
    moves = [(0, -1), (1, 0), (0, 1), (-1, 0)]
    moved = np.stack([np.clip(row + r, 0, side - 1) * side + np.clip(column + c, 0, side - 1) for r, c in moves], 1)
    to = np.stack([moved[:, [a, (a + 1) % 4, (a + 3) % 4]] for a in range(4)], 1)
    pay, goal = -np.ones((side * side, 4)), side * side - 1
    to[goal], pay[goal] = goal, 0
    return _model(to, [1 - slip, slip / 2, slip / 2], pay, goal)


def random(states=100_000, actions=10, width=5, seed=0):
    rng = np.random.default_rng(seed)
    to = rng.integers(0, states, (states, actions, width))
    return _model(to, rng.dirichlet([1] * width, (states, actions)), rng.random((states, actions)))


def tandem(room=316, arrival=0.25):
    """Two queues in a row, each served slowly, or quickly at a cost."""
    at = np.arange(room * room)
    x, y = np.divmod(at, room)
    arrive, first, second = x < room - 1, (x > 0) & (y < room - 1), y > 0
    to = np.stack([at + room * arrive, at + (1 - room) * first, at - second, at], 1)[:, None].repeat(4, 1)
    rates = [((0.2, 0.35)[a & 1], (0.2, 0.35)[a >> 1]) for a in range(4)]
    pay = -(0.01 * x + 0.02 * y)[:, None] - [0, 0.1, 0.1, 0.2]
    return _model(to, [[arrival, a, b, 1 - arrival - a - b] for a, b in rates], pay)


def forest(states=100_000, fire=0.1):
    to, pay = np.zeros((states, 2, 2), int), np.zeros((states, 2))
    to[:, 0, 0] = np.minimum(np.arange(states) + 1, states - 1)
    pay[1:, 1], pay[-1] = 1, (4, 2)
    return _model(to, [[1 - fire, fire], [1, 0]], pay)


def chain(states=100_000, lean=0.55, seed=0):
    at = np.arange(states)
    to = np.stack([np.maximum(at - 1, 0), np.minimum(at + 1, states - 1)], 1)[:, None].repeat(2, 1)
    return _model(to, [[lean, 1 - lean], [1 - lean, lean]], np.random.default_rng(seed).random((states, 2)))


def acyclic(layers=1000, width=100, seed=0):
    rng, states = np.random.default_rng(seed), layers * width
    layer = np.arange(states + 1) // width
    to = np.minimum((layer[:, None, None] + 1) * width + rng.integers(0, width, (states + 1, 4, 5)), states)
    pay = -rng.random((states + 1, 4))
    pay[states] = 0
    return _model(to, rng.dirichlet([1] * 5, (states + 1, 4)), pay, states)


def shuffled(model, seed=0):
    """The same model with its states numbered at random."""
    matrix, pay, end = model
    old = np.random.default_rng(seed).permutation(len(pay))
    pairs = (old[:, None] * pay.shape[1] + np.arange(pay.shape[1])).ravel()
    return matrix[pairs][:, old].tocsr(), pay[old], end if end < 0 else int(np.argsort(old)[end])


def lost_sales(lead=4, cap=35, penalty=39, demand=5):
    """Zipkin (2008). A state is the stock and the orders on their way; an order may not take their sum past `cap`."""
    from scipy.stats import poisson

    states = np.indices([cap + 1] * lead, np.int8).reshape(lead, -1).T
    states = states[states.sum(axis=1) <= cap].astype(int)
    number = np.zeros([cap + 1] * lead, np.int32)
    number[tuple(states.T)] = np.arange(len(states))
    state, order = np.nonzero(states.sum(axis=1)[:, None] + np.arange(cap + 1) <= cap)
    stock, units = states[state, 0], np.arange(cap + 1)
    pair = np.repeat(np.arange(len(state)), stock + 1)
    sold = np.arange(len(pair)) - (np.cumsum(stock + 1) - stock - 1)[pair]
    chance = np.where(sold < stock[pair], poisson.pmf(units, demand)[sold], poisson.sf(units - 1, demand)[sold])
    coming = np.column_stack([states[state, 1:], order]).astype(np.int8)[pair]
    after = number[(stock[pair] - sold + coming[:, 0], *coming[:, 1:].T)]
    left = np.maximum(units[:, None] - units, 0) @ poisson.pmf(units, demand)
    pay = np.full((len(states), cap + 1), -np.inf)
    pay[state, order] = -(left + penalty * (demand - units + left))[stock]
    return sp.csr_matrix((chance, ((state * (cap + 1) + order)[pair], after)), (pay.size, len(states))), pay, -1


def as_mdp(model):
    import tabrl

    matrix, pay, _ = model
    return tabrl.MDP.from_arrays([matrix[action :: pay.shape[1]] for action in range(pay.shape[1])], pay)
