"""Problems of any size."""

import numpy as np
from scipy import sparse

import tabrl


def random_mdp(states, actions=4, outcomes=3, seed=0):
    rng, rows = np.random.default_rng(seed), np.repeat(np.arange(states), outcomes)

    def matrix():
        chances = rng.dirichlet(np.ones(outcomes), states).ravel()
        return sparse.coo_array((chances, (rows, rng.integers(states, size=len(rows)))), (states, states))

    return tabrl.MDP.from_arrays([matrix() for _ in range(actions)], rng.normal(size=(states, actions)))


def open_grid(side):
    return ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]


def maze(side, seed):
    """Corridors one cell wide, with one way from corner to corner. `side` is odd."""
    rng, cells, path = np.random.default_rng(seed), np.full((side, side), "#"), [(0, 0)]
    cells[0, 0] = "S"
    while path:
        y, x = path[-1]
        near = (y - 2, x), (y + 2, x), (y, x - 2), (y, x + 2)
        if ways := [way for way in near if 0 <= min(way) <= max(way) < side and cells[way] == "#"]:
            path.append(ways[rng.integers(len(ways))])
            cells[path[-1]] = cells[(y + path[-1][0]) // 2, (x + path[-1][1]) // 2] = "."
        else:
            path.pop()
    cells[-1, -1] = "G"
    return ["".join(row) for row in cells]


def chain(length, slip):
    """Going on pays 1 at the far end, and slips back a state by chance. Giving up pays a little at once."""
    table = [
        [
            [(1.0, 0, 0.01, False)],
            [(1 - slip, min(at + 1, length - 1), at == length - 1, False), (slip, max(at - 1, 0), 0, False)],
        ]
        for at in range(length)
    ]
    return tabrl.MDP.from_table(table)
