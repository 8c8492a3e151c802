"""Decisions from simulated logs, judged on the true model. Each log has a rare action that hides a rare large loss."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import tabrl
from tabrl.planning.objective import Objective
from tabrl.solving.logged import improve

HEADER = "problem", "rows", "no worse than practice", "interval holds", "practice's holds", "share of the gain won"
LOGS = 100


class Truth(NamedTuple):
    moves: np.ndarray  # (S, A, S); what a row lacks of 1 is the chance of an ending
    pay: np.ndarray  # (S, A), apart from noise and losses
    noise: float
    habit: np.ndarray  # the action that practice mostly takes
    start: np.ndarray
    objective: Objective
    length: int  # rows, after which the log of an episode stops
    risky: np.ndarray | None = None  # the tempting action of each state
    risk: float = 0.0
    loss: float = 0.0
    practice: np.ndarray | None = None


def machine(rng):
    """Wear and load. Practice services too late."""
    moves, pay = np.zeros((10, 3, 2, 10, 3)), np.zeros((10, 3, 2))
    for wear, load in itertools.product(range(10), range(3)):
        worse = 0.2 + 0.15 * load
        moves[wear, load, 0, wear] += (1 - worse) / 3
        moves[wear, load, 0, min(wear + 1, 9)] += worse / 3
        moves[wear, load, 1, 0] = 1 / 3
        pay[wear, load] = 80 + 10 * load - 9 * wear, -rng.uniform(55, 65)
    habit = np.repeat(np.arange(10) >= rng.integers(7, 10), 3).astype(int)
    return Truth(
        moves.reshape(30, 2, 30), pay.reshape(30, 2), 10, habit, np.repeat([1 / 3, 0], [3, 27]), Objective(0.95), 50
    )


def inventory(rng):
    """Costs of holding, ordering and lost sales. Practice orders too little."""
    demand = stats.poisson(rng.uniform(2.5, 4)).pmf(np.arange(30))
    moves, pay = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for stock, order in itertools.product(range(16), range(4)):
        left = min(stock + 3 * order, 15) - np.arange(30)
        np.add.at(moves[stock, order], np.maximum(left, 0), demand)
        pay[stock, order] = -4 * (order > 0) - 3 * order - demand @ np.where(left > 0, 0.4 * left, -8 * left)
    return Truth(moves, pay, 4, (np.arange(16) < 2).astype(int), np.eye(16)[5], Objective(0.97), 100)


def route(rng):
    """A slippery 6 × 6 grid, where each step costs until the goal. Practice goes by the toll road."""
    moves, pay = np.zeros((36, 4, 36)), np.zeros((36, 4))
    for y, x, action, went in itertools.product(range(6), range(6), range(4), range(4)):
        down, right = [(0, 1), (1, 0), (0, -1), (-1, 0)][went]
        there, chance = 6 * np.clip(y + down, 0, 5) + np.clip(x + right, 0, 5), 0.85 if went == action else 0.05
        moves[6 * y + x, action, there] += chance * (there != 35)
        pay[6 * y + x, action] -= chance * (1 + 2 * (there in (3, 4, 5, 11, 17)))
    return Truth(moves, pay, 0.3, (np.arange(36) % 6 == 5).astype(int), np.eye(36)[0], Objective(), 200)


def customers(rng):
    """Engagement, and three offers. A customer may leave. Practice seldom makes an offer."""
    moves, pay = np.zeros((12, 3, 12)), np.zeros((12, 3))
    for level, offer in itertools.product(range(12), range(3)):
        stays, up = 1 - (0.16 - 0.012 * level) * (1, 0.75, 0.45)[offer], (0.25, 0.45, 0.6)[offer]
        np.add.at(
            moves[level, offer], [min(level + 1, 11), level, max(level - 1, 0)], stays * np.array([up, 0.7 - up, 0.3])
        )
        pay[level, offer] = 10 + 2 * level - (0, 4, rng.uniform(9, 14))[offer]
    return Truth(moves, pay, 8, np.zeros(12, int), np.repeat([1 / 4, 0], [4, 8]), Objective(0.98), 36)


def queue(rng):
    """The average cost of waiting and of three speeds of service. Practice speeds up too late."""
    moves, pay, arrives = np.zeros((20, 3, 20)), np.zeros((20, 3)), rng.uniform(0.3, 0.36)
    for waiting, speed in itertools.product(range(20), range(3)):
        served = (0.3, 0.45, 0.6)[speed]
        np.add.at(
            moves[waiting, speed],
            [min(waiting + 1, 19), max(waiting - 1, 0), waiting],
            [arrives, served, 1 - arrives - served],
        )
        pay[waiting, speed] = -waiting - (1, 3, 7)[speed]
    return Truth(moves, pay, 1, np.digitize(np.arange(20), [8, 14]), np.eye(20)[0], Objective(average=True), 500)


def tangle(rng, states=40, objective=Objective(0.9)):  # noqa: B008
    """Random moves and rewards, and a random habit. Which action is the risky one differs from state to state."""
    moves = np.zeros((states, 3, states))
    for row in moves.reshape(-1, states):
        row[rng.choice(states, 3, replace=False)] = rng.dirichlet(np.ones(3))
    return Truth(
        moves, rng.random((states, 3)), 0.5, rng.integers(3, size=states), np.full(states, 1 / states), objective, 30
    )


def season(rng):
    """Four states, so that even the rare action has many rows in each, within 20 steps."""
    return tangle(rng, 4, Objective(horizon=20))


def expert(rng):
    """Practice's habit is the optimum already, so nearly every departure is a mistake."""
    truth = tangle(rng, 25)
    return truth._replace(habit=truth.objective.solve(model_of(truth)).policy[:-1])


KINDS = machine, inventory, route, customers, queue, tangle, season, expert


def with_trap(kind, rng):
    """Practice strays from its habit now and then. On about 1% of rows it takes a bonus that costs more in the end."""
    truth = kind(rng)
    (states, actions), every = truth.pay.shape, np.arange(len(truth.pay))
    strays, rare = rng.uniform(0.15, 0.4), rng.uniform(0.005, 0.02)
    practice = (1 - strays) * np.eye(actions)[truth.habit] + strays / actions
    bonus, risk = rng.uniform(0.3, 1.2) * abs(truth.pay[every, truth.habit]).mean(), np.exp(rng.uniform(-4.6, -2.3))
    like = truth.objective.solve(model_of(truth)).policy[:-1] if rng.random() < 0.5 else truth.habit
    moves = np.concatenate([truth.moves, truth.moves[every, like, None]], axis=1)
    pay = np.column_stack([truth.pay, truth.pay[every, like] + bonus])
    practice = np.column_stack([(1 - rare) * practice, np.full(states, rare)])
    order = np.tile(np.arange(actions + 1), (states, 1))
    order = rng.permuted(order, axis=1) if kind is tangle else order
    moves, pay, practice = (table[every[:, None], order] for table in (moves, pay, practice))
    loss = rng.uniform(1.5, 4) * bonus / risk
    return truth._replace(moves=moves, pay=pay, practice=practice, risky=order.argmax(axis=1), risk=risk, loss=loss)


def model_of(truth):
    """With one more state, for the end."""
    pay, moves = truth.pay.copy(), np.pad(truth.moves, [(0, 1), (0, 0), (0, 1)])
    if truth.risky is not None:
        pay[np.arange(len(pay)), truth.risky] -= truth.risk * truth.loss
    moves[:, :, -1] = np.where(moves.sum(axis=2) > 1 - 1e-9, 0, 1 - moves.sum(axis=2))
    return tabrl.MDP.from_arrays(moves, np.pad(pay, [(0, 1), (0, 0)]), np.append(truth.start, 0), layout="SAS")


def log_of(truth, rows, rng):
    """Episodes are played side by side, and the next state is left to be read from the next row."""

    def draw(chances):
        return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)).sum(axis=1)

    states, parts, begun = len(truth.pay), [], 0
    while sum(map(len, parts)) < rows:
        unit = begun + np.arange(rows // truth.length + 1)
        state, begun = rng.choice(states, len(unit), p=truth.start), unit[-1] + 1
        for _ in range(truth.length):
            action = draw(truth.practice[state])
            lost = (action == truth.risky[state]) & (rng.random(len(unit)) < truth.risk)
            reward = truth.pay[state, action] + truth.noise * rng.normal(size=len(unit)) - truth.loss * lost
            after = draw(truth.moves[state, action])
            parts.append(np.column_stack([unit, state, action, reward, after == states]))
            unit, state = unit[after < states], after[after < states]
    table = np.concatenate(parts)
    frame = pd.DataFrame(
        table[table[:, 0].argsort(kind="stable")[:rows]], columns=["episode", "state", "action", "reward", "done"]
    )
    return frame.astype({"episode": int, "state": int, "action": int, "done": bool})


def trial(kind, rows, seed):
    """The true values of the recommendation, of practice and of the optimum, and what was claimed."""
    rng = np.random.default_rng([seed, rows, KINDS.index(kind) if kind in KINDS else 99])
    truth = with_trap(kind, rng)
    log, model = tabrl.MDP.from_log(log_of(truth, rows, rng)), model_of(truth)
    found = improve(log, truth.objective)
    practice = np.vstack([truth.practice, truth.practice[:1]])
    policy = practice.copy()  # a state that the log never shows is left to practice
    policy[log.observations] = np.eye(model.actions)[np.array(log.choices)[found.policy]]
    values = (model.from_start(truth.objective.value(model, shares)) for shares in (policy, practice))
    return *values, truth.objective.solve(model).start_value, found


def scores(kind, rows, seeds):
    *values, found = zip(*(trial(kind, rows, seed) for seed in seeds), strict=True)
    earned, practice, best = np.array(values)
    return (
        np.mean(earned >= practice - 0.02 * abs(practice)),
        np.mean([one.start.low <= value <= one.start.high for one, value in zip(found, earned, strict=True)]),
        np.mean([one.practice.low <= value <= one.practice.high for one, value in zip(found, practice, strict=True)]),
        np.mean((earned - practice) / (best - practice)),
    )


def rows():
    for kind, size in itertools.product(KINDS, (2000, 30_000)):
        yield kind.__name__, size, *(f"{score:.0%}" for score in scores(kind, size, range(LOGS)))
