"""What a learned model says about its own best policy: what it rests on, and how much is at stake."""

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.learners.certainty_equivalence import LearnedModel, choices
from tabrl.planning.objective import Objective

FEW_TRIES = 5
RAREST = 0.03  # twelve tries for each time that this would come up also find one of 0.01, 98 times in 100


class Review:
    """Every array has the learned model's states. `tries` and `deviations` (squared, of rewards) are for each pair."""

    def __init__(self, learned: LearnedModel, gamma: float, tries: Integers, deviations: Floats) -> None:
        mdp, self.learned, self.objective, self.tries = learned.mdp, learned, Objective(gamma), tries
        self.spread = float(np.ptp(mdp.reward))
        tolerance = 1e-6 * (self.spread or abs(mdp.reward[0]) or 1)
        optimum = self.objective.solve(mdp, tolerance=tolerance, most_work=learned.most_work(200))
        self.policy, self.start_value, self.tried = choices(optimum), mdp.from_start(optimum.values), mdp.allowed
        self.q = learned.recommending(optimum.q)
        self.gaps = self.q.max(axis=1, keepdims=True) - self.q
        self.variance = self._variance(mdp.reward + gamma * optimum.values[mdp.after] * ~mdp.terminated, deviations)
        shares = self._plausible_policy()
        self.occupancy = self.objective.visits(mdp, shares).clip(0)[:, None] * shares

    def _mean(self, of_outcomes: Floats) -> Floats:
        learned = self.learned
        means = np.bincount(learned.pairs, learned.mdp.probability * of_outcomes, self.q.size)
        return np.asarray(means, float).reshape(self.q.shape)

    def _variance(self, targets: Floats, deviations: Floats) -> Floats:
        """Of each pair's r + γ V(s'). Few tries may show none, so the state's and the whole model's count as one."""
        means, tries = self._mean(targets), self.tries
        squares = tries * self._mean((targets - means.flat[self.learned.pairs]) ** 2) + deviations
        squares[squares <= 1e-20 * tries * means**2] = 0  # rounding
        of_state = (squares / tries.clip(1)).sum(axis=1, keepdims=True) / self.tried.sum(axis=1, keepdims=True)
        of_all = squares.sum() / max((tries - self.tried).sum(), 1)
        variance: Floats = (squares + of_state + of_all) / (tries + 1)
        return variance

    def _plausible_policy(self) -> Floats:
        """Each action by roughly its chance of being the best, with the heavy tails that few tries call for."""
        error = self.variance / self.tries.clip(1)
        error += np.take_along_axis(error, self.policy[:, None], axis=1)
        shares = np.divide(error, error + self.gaps**2, out=np.ones_like(error), where=error + self.gaps**2 > 0) ** 1.5
        shares *= self.tried
        return shares / shares.sum(axis=1, keepdims=True)

    def relevance(self) -> Floats:
        """How much each pair's sampling error adds to the error of the policy's value. The tried pairs' mean is 1."""
        relevance = self.occupancy * np.sqrt(self.variance)
        return relevance * (self.tried.sum() / (relevance.sum() or 1))

    def hardly_tried(self) -> float:
        """The share of the policy's steps that rest on a few tries, where chance plays a part."""
        return float(self.occupancy[(self.tries < FEW_TRIES) & (self.variance > 0)].sum() / self.occupancy.sum())

    def may_hide_outcomes(self) -> bool:
        """Whether an action that has always done the same could still have an outcome as rare as others have."""
        mdp = self.learned.mdp
        rarest = max(mdp.probability.min(), RAREST)
        certain = np.diff(mdp.first).reshape(self.tries.shape) == 1
        return bool(rarest < 1 and (self.tries[certain] < 12 / rarest).any())

    def shortfall(self, policy: Integers) -> float:
        """What another policy loses, as a share of the best one's lead on random play, or of its rewards if smaller."""
        policy = np.where(self.tried[np.arange(len(policy)), policy], policy, self.policy)
        value = self.start_value if np.array_equal(policy, self.policy) else self.learned.value(self.objective, policy)
        if value is None:
            return np.inf
        lead = self.occupancy.sum(axis=1) @ self.gaps.mean(axis=1, where=self.tried)
        stake = min(lead, (self.occupancy * self._mean(abs(self.learned.mdp.reward))).sum())
        return float((self.start_value - value) / max(stake, 1e-4 * (self.spread or np.inf)))
