"""The certainty-equivalent policy: the best there would be if the frequencies seen so far were the true ones."""

import contextlib
import dataclasses
import math

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.state import per_pair
from tabrl.learners.experience import AFTER, ENDS, PAIR, REWARD, WEIGHT, Experience, ModelLearner
from tabrl.models.mdp import MDP
from tabrl.planning.objective import Objective, UnboundedError
from tabrl.planning.optimum import Optimum

LONGEST = 10_000  # the effective horizon that stands in for an endless one
# A stationary policy cannot see the clock, so the best for a horizon may be that of a discount with another one.
HORIZON_MULTIPLES = 1, 1 / 2, 1 / 4, 1 / 16, 2, 8


class LearnedModel:
    """Experience as an `mdp`, whose states are the table's `rows` that have been acted in, with the actions tried.

    `pairs` has the `mdp`'s pair for each of its outcomes.
    """

    def __init__(self, experience: Experience, actions: int, starts: Floats | None = None) -> None:
        order = 1 + np.argsort(experience.links[1 : experience.outcomes + 1, PAIR], kind="stable")
        links, tallies = experience.links[order], experience.tallies[order]
        self.rows, states = np.unique(links[:, PAIR] // actions, return_inverse=True)
        self.pairs = states * actions + links[:, PAIR] % actions
        numbers = np.zeros(len(experience.first_into), np.int64)
        numbers[self.rows] = 1 + np.arange(len(self.rows))
        after, ends, reward = numbers[links[:, AFTER]] - 1, links[:, ENDS] > 0, tallies[:, REWARD].copy()

        # A state that has only been seen as an episode was cut off has no value yet, so the move there is taken to
        # change nothing. Where no episode has gone on from a pair, it is the last step that the limit allows, and so an
        # ending, if that has happened repeatedly; if not, it must not look attractive.
        unknown = after < 0
        last = unknown & (np.bincount(self.pairs, ~unknown & ~ends)[self.pairs] == 0)
        repeated = experience.weights[links[:, PAIR]] > 1
        reward[last & ~repeated] = reward.min()
        start = np.ones(len(self.rows)) if starts is None else starts[self.rows]
        self.mdp = MDP(
            actions,
            np.append(0, np.cumsum(np.bincount(self.pairs, minlength=len(self.rows) * actions))).astype(np.uint32),
            np.where(unknown, states, after).astype(np.uint32),
            reward,
            tallies[:, WEIGHT] / experience.weights[links[:, PAIR]],
            ends | (last & repeated),
            start / start.sum(),
        )

    def most_work(self, sweeps: int) -> float:
        """A limit for the solver that keeps planning in proportion to the experience."""
        return sweeps * (len(self.pairs) + 50_000)

    def mean(self, of_outcomes: Floats) -> Floats:
        """For each state and action."""
        means = np.bincount(self.pairs, self.mdp.probability * of_outcomes, self.mdp.allowed.size)
        return np.asarray(means, float).reshape(self.mdp.allowed.shape)

    def solve(self, objective: Objective, penalties: Floats | None = None) -> Optimum:
        mdp = self.mdp
        if penalties is not None:
            mdp = dataclasses.replace(mdp, reward=mdp.reward - penalties.flat[self.pairs])
        return objective.solve(mdp, most_work=self.most_work(3000))

    def best(self, objective: Objective) -> tuple[Objective, Optimum]:
        """An objective with no clock whose solution does best by the given one, and that solution."""
        if objective.horizon:
            return self._best_within(objective, objective.horizon)
        if not objective.average:  # one state that the model wrongly takes for a dead end could decide every gain
            with contextlib.suppress(UnboundedError):
                optimum = self.solve(objective)
                if objective.gamma < 1 or (optimum.converged and np.isfinite(optimum.q[self.mdp.allowed]).all()):
                    return objective, optimum
        patient = Objective(1 - 1 / LONGEST)
        return patient, self.solve(patient)

    def _best_within(self, objective: Objective, horizon: int) -> tuple[Objective, Optimum]:
        best, record = None, -math.inf
        for steps in dict.fromkeys(min(max(multiple * horizon, 1), LONGEST) for multiple in HORIZON_MULTIPLES):
            discounted = Objective(objective.gamma * (1 - 1 / steps))
            optimum = self.solve(discounted)
            value = self.value(objective, choices(optimum))
            if value is None:
                return best or (discounted, optimum)
            if value - 1e-9 * abs(value) > record:
                best, record = (discounted, optimum), value
        return best or (discounted, optimum)

    def value(self, objective: Objective, policy: Integers) -> float | None:
        """From the start. None if it would take too long."""
        values = objective.value(self.mdp, policy, self.most_work(1000))
        return None if values is None else self.mdp.from_start(values)

    def recommending(self, q: Floats, policy: Integers | None = None) -> Floats:
        """`q` with each untried action below all the tried ones, and with the policy's action alone at the top."""
        tried = self.mdp.allowed
        margin = (abs(q[tried]).max() or 1) / 100
        q = np.where(tried, q, q.min(axis=1, where=tried, initial=np.inf, keepdims=True) - margin)
        if policy is None:
            return q
        chosen = np.arange(len(q)), policy
        lowered = np.minimum(q, np.nextafter(q[chosen], -np.inf)[:, None])
        lowered[chosen] = q[chosen]
        return lowered

    def venturing(self, q: Floats, policy: Integers) -> Floats:
        """`q` with the untried actions on top wherever the policy's has only ever led to a worse ending than usual."""
        mdp, chosen = self.mdp, (np.arange(len(q)), policy)
        ends, pay = self.mean(mdp.terminated.astype(float)), self.mean(mdp.reward * mdp.terminated)
        usual = pay.sum() / (ends.sum() or 1)
        doomed = (ends[chosen] > 1 - 1e-9) & (pay[chosen] < usual - 1e-9 * abs(usual))
        return np.where(doomed[:, None] & ~mdp.allowed, usual, q)


def choices(optimum: Optimum) -> Integers:
    """The policy, with an action that is available even in the states where nothing is left to decide."""
    return np.where(optimum.model.live, optimum.policy, optimum.model.allowed.argmax(axis=1))


class CertaintyEquivalent(ModelLearner):
    """A learner whose table serves only to explore. What it recommends is the solution of its model."""

    answer = per_pair()

    def learned_model(self) -> LearnedModel:
        return LearnedModel(self.model, self.table.width())

    def solution(self, learned: LearnedModel) -> Floats:
        _, best = learned.best(Objective(self.gamma))
        return learned.recommending(best.q, choices(best))

    def conclude(self) -> None:
        if self.model.pairs:
            learned = self.learned_model()
            self.answer[learned.rows] = self.solution(learned)

    def values(self) -> Floats:
        values: Floats = self.answer
        return values
