"""What a learned model says about its own best policy: what it rests on, and how much is at stake.

Every array has the learned model's states. `tries` and `deviations` (squared, of rewards) are for each pair.
"""

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.learners.certainty_equivalence import LearnedModel, choices
from tabrl.planning.objective import Objective

CAUTION = 0.5  # in standard errors
FEW_TRIES = 5
RAREST = 0.03  # twelve tries for each time that this would come up also find one of 0.01, 98 times in 100


def _squares(learned: LearnedModel, later: Floats, tries: Integers, deviations: Floats) -> Floats:
    """The squared deviations of each pair's r + γ V(s') from its mean, summed over its tries. `later` is γ V."""
    targets = learned.mdp.reward + later[learned.mdp.after] * ~learned.mdp.terminated
    means = learned.mean(targets)
    squares = tries * learned.mean((targets - means.flat[learned.pairs]) ** 2) + deviations
    return np.where(squares > 1e-20 * tries * means**2, squares, 0)  # less is rounding


def _variance(squares: Floats, tries: Integers, peers: Flags) -> Floats:
    """Few tries may show none, so that of its `peers`, in the state and in the whole model, counts as one try more."""
    of_state = (squares / tries.clip(1)).mean(axis=1, where=peers, keepdims=True)
    of_all = squares[peers].sum() / max((tries[peers] - 1).sum(), 1)
    variance: Floats = (squares + of_state + of_all) / (tries + 1)
    return variance


def recommended(learned: LearnedModel, aim: Objective, tries: Integers, deviations: Floats) -> tuple[Floats, Integers]:
    """The model's values, and its best policy with close calls going to the actions that are better known.

    The best of many estimates is often a lucky one, so each is charged for its error above the least in its state.
    """
    objective, optimum = learned.best(aim)
    squares = _squares(learned, objective.gamma * optimum.values, tries, deviations)
    chosen = choices(optimum)[:, None] == np.arange(tries.shape[1])  # a ruinous action's spread is no guide to others'
    errors = np.sqrt(_variance(squares, tries, chosen) / tries.clip(1))
    errors -= errors.min(axis=1, where=learned.mdp.allowed, initial=np.inf, keepdims=True)
    q = optimum.q - optimum.start_value if aim.average else optimum.q  # a bias has no level
    return q, choices(learned.solve(objective, CAUTION * errors) if errors.any() else optimum)


class Review:
    def __init__(self, learned: LearnedModel, gamma: float, tries: Integers, deviations: Floats) -> None:
        mdp, self.learned, self.objective, self.tries = learned.mdp, learned, Objective(gamma), tries
        differences = np.diff(np.quantile(mdp.reward, [0, 0.01, 0.25, 0.5, 0.75, 0.99, 1], method="lower"))
        self.indifferent = not (differences.any() or (mdp.reward[0] and mdp.terminated.any()))  # no choice has mattered
        self.precision = 1e-5 * min(differences[differences > 0], default=abs(mdp.reward[0]) or 1)
        optimum = self.objective.solve(mdp, tolerance=self.precision, most_work=learned.most_work(200))
        self.policy, self.start_value, self.tried = choices(optimum), mdp.from_start(optimum.values), mdp.allowed
        self.q = learned.recommending(optimum.q)
        self.gaps = self.q.max(axis=1, keepdims=True) - self.q
        self.variance = _variance(_squares(learned, gamma * optimum.values, tries, deviations), tries, self.tried)
        shares = self._plausible_policy()
        self.occupancy = self.objective.visits(mdp, shares, 0.01)[:, None] * shares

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
        """What another policy loses, as a share of the `stake`."""
        policy = np.where(self.tried[np.arange(len(policy)), policy], policy, self.policy)
        value = self.start_value if np.array_equal(policy, self.policy) else self.learned.value(self.objective, policy)
        if value is None:
            return np.inf
        return (self.start_value - value - self.precision) / self.stake()

    def doubt(self) -> float:
        """What is lost, as the same share, by hedging between the actions that the data cannot yet tell apart."""
        return float((self.occupancy * self.gaps).sum() - self.precision) / self.stake()

    def stake(self) -> float:
        """The best policy's lead on random play, or the size of its rewards if that is less."""
        lead = self.occupancy.sum(axis=1) @ self.gaps.mean(axis=1, where=self.tried)
        size = (self.occupancy * self.learned.mean(abs(self.learned.mdp.reward))).sum()
        return float(max(min(lead, size), self.precision))
