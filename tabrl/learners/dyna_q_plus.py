import math

import numpy as np

from tabrl.core.state import PAIRS, array, counter
from tabrl.core.streams import below
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.experience import ModelLearner, split
from tabrl.learners.learner import Setup, effective_horizon


class DynaQPlusLearner(ModelLearner):
    kappa: float
    memory: float
    now: int = counter()
    last_tried = array(PAIRS, dtype=np.int64)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.agent.kappa is None:
            self.kappa = 1 / (50 * effective_horizon(self.gamma))

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        model, table = self.model, self.table
        self.now += 1
        model.fade(self.pair(), math.exp((self.last_tried[self.pair()] - self.now) / self.memory))
        self.last_tried[self.pair()] = self.now
        self.learn_directly(reward, after, terminated)
        for _ in range(self.planning_steps):
            pick, draw = self.explorer.rng.halves()
            row = split(model.tried[below(model.pairs, pick)], table)[0]
            action = table.any_allowed(row, draw)
            pair = row * table.width() + action
            if model.first_from[pair]:
                target = model.target(model.sample(pair, self.random()), table, self.gamma)
            else:  # an untried action is taken to change nothing
                target = self.gamma * table.best[row]
            self.update(row, action, target + self.kappa * math.sqrt(self.now - self.last_tried[pair]))
        return self.choose(after)


class DynaQPlus(Agent):
    """Dyna-Q+: Dyna-Q for a world that changes. It plans with a bonus for whatever has not been tried for τ steps.

        Q(s, a) += α [r + κ √τ + γ max Q(s', ·) − Q(s, a)]

    The bonus adds up over 1 / (1 − γ) steps, so κ is (1 − γ) / 50 unless given. Old outcomes fade from its model by
    exp(−τ / memory). Sutton (1990); Sutton & Barto, section 8.3.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.DynaQPlus(planning_steps=20), steps=1000)
    """

    planning_steps: Option[int] = option(10, 0, 100_000)
    kappa: Option[float | None] = option(None, 0, math.inf)
    memory: Option[float] = option(20_000.0, 1e-9, math.inf)

    name = "dyna-q-plus"
    learner = DynaQPlusLearner
    step_cost = 5
