"""Finite problems with exact optima, of many kinds, for judging how few steps a learner needs."""

import dataclasses
import math

import gymnasium
import numpy as np

from tabrl import MDP


def table(states, actions, outcomes, start=0):
    """`outcomes(state, action)` lists (probability, next state, reward, terminated)."""
    return MDP.from_table([[outcomes(state, action) for action in range(actions)] for state in range(states)], start)


def poisson(mean, count):
    chances = np.array([mean**k / math.factorial(k) for k in range(count)])
    return enumerate(chances / chances.sum())


def rescaled(mdp, scale=1.0, offset=0.0):
    return dataclasses.replace(mdp, reward=mdp.reward * scale + offset)


def river(length):
    """RiverSwim (Strehl and Littman, 2008): a small reward downstream, and a large one against the current."""

    def outcomes(state, action):
        if action == 0:
            return [(1.0, max(state - 1, 0), 5.0 * (state == 0), False)]
        if state == 0:
            return [(0.7, 0, 0.0, False), (0.3, 1, 0.0, False)]
        if state == length - 1:
            return [(0.3, state, 1e4, False), (0.7, state - 1, 0.0, False)]
        return [(0.1, state - 1, 0.0, False), (0.6, state, 0.0, False), (0.3, state + 1, 0.0, False)]

    return table(length, 2, outcomes, [0, 0.5, 0.5] + [0] * (length - 3))


def six_arms():
    """SixArms (Strehl and Littman, 2008): the better a room pays, the more seldom its door opens."""
    chances, rewards = [1, 0.15, 0.1, 0.05, 0.03, 0.01], [50, 133, 300, 800, 1660, 6000]

    def outcomes(state, action):
        if state == 0:
            return [(chances[action], action + 1, 0.0, False), (1 - chances[action], 0, 0.0, False)]
        stays = action != 4 if state == 1 else action == state - 1
        return [(1.0, state * stays, rewards[state - 1] * stays, False)]

    return table(7, 6, outcomes)


def chain():
    """Strens (2000): return or go forward, and one time in five the other happens."""

    def outcomes(state, action):
        forward = (0.2, 0.8)[action]
        return [(1 - forward, 0, 2.0, False), (forward, min(state + 1, 4), 10.0 * (state == 4), False)]

    return table(5, 2, outcomes)


def deep_sea(size, windy=False):
    """bsuite's: only going right at every step pays. If windy, that may fail, and the corners pay ±1 besides."""
    cells = [(row, column) for row in range(size) for column in range(row + 1)]
    rng = np.random.default_rng(int(windy))
    rights = [rng.integers(2) for _ in cells]

    def outcomes(state, action):
        (row, column), right, slip = cells[state], action == rights[state], windy / size
        end = row == size - 1
        moves = [(1 - slip, column + 1), (slip, column)] if right else [(1.0, max(column - 1, 0))]
        noises = (-1, 1) if windy and end and column in (0, size - 1) else (0,)
        reward, below = right * ((column == size - 1) - 0.01 / size), (row + 1) * (row + 2) // 2
        return [(p / len(noises), 0 if end else below + to, reward + noise, end) for noise in noises for p, to in moves]

    return table(len(cells), 2, outcomes)


def lock(length=30):
    """One action of four advances, and the others go back to the start."""
    key = np.random.default_rng(0).integers(4, size=length)

    def outcomes(state, action):
        opens = action == key[state] and state == length - 1
        return [(1.0, (state + 1) % length * (action == key[state]), float(opens), opens)]

    return table(length, 4, outcomes)


def scattered(size, share, mark, seed):
    """A random map with a way from one corner to the other."""
    rng = np.random.default_rng(seed)
    while True:
        cells = np.where(rng.random((size, size)) < share, mark, ".")
        cells[0, 0], cells[-1, -1] = "S", "G"
        reached, queue = {(0, 0)}, [(0, 0)]
        for row, column in queue:
            for cell in (row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1):
                if min(cell) >= 0 and max(cell) < size and cells[cell] != mark and cell not in reached:
                    reached.add(cell)
                    queue.append(cell)
        if (size - 1, size - 1) in reached:
            return ["".join(row) for row in cells]


def maze(size, seed=0):
    return MDP.from_grid(scattered(size, 0.3, "#", seed))


def lake(size, seed=0):
    return MDP.from_grid(scattered(size, 0.1, "H", seed), slip=2 / 3)


def lake8():
    rows = "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG"
    return MDP.from_grid(rows.split(), slip=2 / 3)


def rooms():
    upper = "S....#..... .....#..... ........... .....#..... .....#..... #.####....."
    lower = ".....###.## .....#..... .....#..... ........... .....#....G"
    return MDP.from_grid(upper.split() + lower.split(), slip=1 / 3)


def near_goal(size=60):
    """An open floor whose goal is 10 moves from the start: most states do not matter."""
    cells = np.full((size, size), ".")
    cells[size // 2, size // 2], cells[size // 2 + 5, size // 2 + 5] = "S", "G"
    return MDP.from_grid(["".join(row) for row in cells], slip=0.1, step_reward=-1.0, goal_reward=0.0)


def rainy_taxi():
    taxi = gymnasium.make("Taxi-v4", is_rainy=True).unwrapped
    return MDP.from_table(taxi.P, taxi.initial_state_distrib)


def inventory():
    def outcomes(stock, order):
        held, cost = min(stock + order, 20), 2 * order + 5 * (order > 0)
        days = [(p, max(held - wanted, 0), max(wanted - held, 0)) for wanted, p in poisson(4, 13)]
        return [(p, left, 4 * (held - left) - cost - 0.2 * left - lost, False) for p, left, lost in days]

    return table(21, 11, outcomes)


def garnet():
    """Three random successors, and a random mean reward in [0, 1], plus or minus 1."""
    rng = np.random.default_rng(1)

    def outcomes(state, action):
        mean, moves = rng.random(), zip(rng.dirichlet([1] * 3), rng.choice(100, 3, replace=False), strict=True)
        return [(p / 2, int(after), mean + noise, False) for p, after in moves for noise in (-1, 1)]

    return table(100, 5, outcomes)


def machine():
    """Run a machine as it wears, at some risk of a breakdown, or replace it."""

    def outcomes(wear, replace):
        running = [(0.7, wear, 10 - wear, False), (0.28, min(wear + 1, 11), 10 - wear, False), (0.02, 11, -50, False)]
        return [(1.0, 0, -30, False)] if replace else running

    return table(12, 2, outcomes)


def fishery():
    """It never ends, and a stock that is fished out never comes back."""

    def outcomes(stock, quota):
        left = max(stock - quota, 0)
        growth, chance = divmod(left * (1 - left / 32) / 4, 1)
        seasons = (1 - chance, growth), (chance, growth + 1)
        return [(p, min(left + int(more), 30), stock - left, False) for p, more in seasons]

    return table(31, 6, outcomes, 8)


def bandit():
    chances = 0.2 + 0.6 * (np.arange(20) * 7 % 20) / 19
    return table(1, 20, lambda _, arm: [(chances[arm], 0, 1.0, True), (1 - chances[arm], 0, 0.0, True)])


def secretary(candidates=15):
    """Stop at the best of all, knowing only whether each is the best so far."""

    def outcomes(state, stop):
        passed, leads = divmod(state, 2)
        if stop or passed == candidates - 1:
            wins = leads * (passed + 1) / candidates
            return [(wins, 0, 1.0, True), (1 - wins, 0, 0.0, True)]
        return [(1 / (passed + 2), 2 * passed + 3, 0.0, False), (1 - 1 / (passed + 2), 2 * passed + 2, 0.0, False)]

    return table(2 * candidates, 2, outcomes, 1)


def hanoi(discs=6):
    moves = [(source, target) for source in range(3) for target in range(3) if source != target]

    def outcomes(state, action):
        pegs, (source, target) = [state // 3**disc % 3 for disc in range(discs)], moves[action]
        moved, under = (pegs.index(peg) if peg in pegs else discs for peg in (source, target))
        after = state + (target - source) * 3**moved * (moved < under)
        return [(1.0, after, -1.0, after == 3**discs - 1)]

    return table(3**discs, 6, outcomes)


def admission():
    """Let a customer of one of three classes join a queue, or turn them away."""

    def outcomes(state, admit):
        waiting, kind = divmod(state, 3)
        joins = admit and waiting < 12
        reward, services = (1, 3, 8)[kind] * joins - waiting / 4, ((0.55, 0), (0.45, 1))
        return [
            (p / 3, 3 * max(waiting + joins - out, 0) + new, reward, False) for p, out in services for new in range(3)
        ]

    return table(39, 2, outcomes)


def pig():
    """Throw a die for more points, and lose them all on a one, or hold."""

    def outcomes(points, hold):
        if hold or points >= 40:
            return [(1.0, 0, points, True)]
        return [(1 / 6, 0, 0.0, True)] + [(1 / 6, points + face, 0.0, False) for face in range(2, 7)]

    return table(47, 2, outcomes)


def pricing():
    """Sell ten seats over twelve days."""

    def outcomes(state, action):
        day, seats = divmod(state, 11)
        sales = [(p, min(wanted, seats)) for wanted, p in poisson(3 * math.exp(-0.35 * action), 9)]
        return [(p, (day + 1) % 12 * 11 + seats - sold, (action + 1) * sold, day == 11) for p, sold in sales]

    return table(132, 8, outcomes, 10)


def gambler(goal=20):
    """Bets are a little unfair, so that the best play is hardly better than any other."""

    def outcomes(purse, action):
        bet = min(action + 1, max(purse, 1), goal - purse)
        won = purse + bet >= goal
        return [(0.4, min(purse + bet, goal - 1), float(won), won), (0.6, max(purse - bet, 0), 0.0, purse <= bet)]

    return table(goal, 10, outcomes, 7)


# The default learner was developed on these, each with the steps in which it should close 95% of the gap.
TUNED_ON = {
    "river6": (lambda: river(6), 2**10),
    "river30": (lambda: river(30), 2**14),
    "sixarms": (six_arms, 2**15),
    "chain": (chain, 2**7),
    "deepsea20": (lambda: deep_sea(20), 2**11),
    "deepsea50": (lambda: deep_sea(50), 2**14),
    "deepsea20, rewards + 100": (lambda: rescaled(deep_sea(20), offset=100), 2**11),
    "windy deepsea20": (lambda: deep_sea(20, windy=True), 2**12),
    "lock30": (lock, 2**12),
    "maze50": (lambda: maze(50), 2**14),
    "near goal": (near_goal, 2**14),
    "rooms": (rooms, 2**12),
    "rooms, rewards × 10⁻⁴": (lambda: rescaled(rooms(), 1e-4), 2**12),
    "rainy taxi": (rainy_taxi, 2**14),
    "lake8": (lake8, 2**16),
    "lake8, rewards × 10⁴": (lambda: rescaled(lake8(), 1e4), 2**16),
    "lake12": (lambda: lake(12, 3), 2**16),
    "lake20": (lambda: lake(20), 2**19),
    "inventory": (inventory, 2**12),
    "garnet": (garnet, 2**16),
}
# These had no part in shaping how it learns.
HELD_OUT = {
    make.__name__: make for make in (machine, fishery, bandit, secretary, hanoi, admission, pig, pricing, gambler)
}
HELD_OUT["maze21"] = lambda: maze(21, 1)
