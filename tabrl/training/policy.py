"""The greedy policy of a table: acting on it, and playing it without learning."""

import dataclasses
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.core.part import clone
from tabrl.core.streams import Stream, derive
from tabrl.learners import QLearning, RandomAgent
from tabrl.learners.table import Table
from tabrl.models.mdp import MDP
from tabrl.solving.yardstick import Yardstick
from tabrl.states.base import UNSEEN, StateMap
from tabrl.states.direct import Direct
from tabrl.training.feed import checked_mask
from tabrl.training.plan import Plan
from tabrl.training.step import Step


class Policy:
    """Of tied actions it takes the first, so it is the same wherever it is used. A RandomAgent's stays random."""

    def __init__(self, plan: Plan, states: StateMap, table: Table, seed: int) -> None:
        self.plan, self.states, self.table = plan, states, table
        self.rng = Stream(derive(seed, "acting")) if isinstance(plan.agent, RandomAgent) else None

    def allowed(self, rows: Any) -> Flags:
        """By the mask last seen in each row."""
        blocked = self.table.blocked[rows]
        return ~blocked if blocked.shape[-1] else np.ones(self.table.q[rows].shape, np.bool_)

    def column(self, observation: Any, mask: Any = None) -> int:
        row, width = self.states.find(observation), self.table.width()
        if mask is not None:
            choices = np.flatnonzero(checked_mask(mask, width))
        else:
            choices = np.arange(width) if row == UNSEEN else np.flatnonzero(self.allowed(row))
        if not len(choices):
            raise TabrlError("the action mask allows no action")
        if self.rng:
            return int(choices[self.rng.integers(len(choices))])
        return int(choices[0 if row == UNSEEN else self.table.q[row, choices].argmax()])

    def on_model(self, mdp: MDP) -> Integers:
        """The column taken in each of the model's states."""
        q: Floats = self.table.q
        if mdp.observations is not None or not isinstance(self.states, Direct):
            seen, which = mdp.distinct_observations
            rows = np.array([self.states.find(observation) for observation in seen])[which]
            q = np.where((rows == UNSEEN)[:, None], 0.0, q[np.maximum(rows, 0)])
        return np.where(mdp.allowed, np.fmax(q, -1e308), -np.inf).argmax(axis=1)

    def exact_value(self, yardstick: Yardstick) -> float | None:
        if not yardstick.affordable():
            return None
        return yardstick.random() if self.rng else yardstick.of_policy(self.on_model(yardstick.mdp))

    def rehearsal(self, seed: int, keep: int, **changes: Any) -> tuple[Plan, StateMap, Step]:
        """What a driver needs to play this policy on copies of its table and state map. `changes` alter the plan.

        Playing is Q-learning with a step size of 0, so there is no second loop to compile.
        """
        agent = QLearning(0.0, 0.0, 1.0 if self.rng else 0.0, self.plan.agent.initial_q)
        plan, states = dataclasses.replace(self.plan, agent=agent, **changes), clone(self.states)
        step = plan.new_step(states, seed, np.fmin(np.fmax(self.table.q, -1e307), 1e307), keep)
        if not self.rng:
            step.learner.explorer.rng.silence()  # so that ties go to the first action
        return plan, states, step
