"""How good a run's policy is: exactly where there is a model, else by playing it."""

import math

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.planning.objective import Objective
from tabrl.policies.playing import episode_seeds
from tabrl.policies.policy import Policy
from tabrl.policies.scores import score
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.problem import Problem
from tabrl.solving.exact import ExactScorer
from tabrl.training.checkpoints import Marks

TEST_EPISODES = 100  # for a policy that has no exact value; fewer if they would take more steps than allowed


def measure_of(exact: Objective | None, asked: Objective | None, costs: bool) -> str:
    played = ("cost" if costs else "return") + " a step" * bool(asked and asked.average)
    return f"exact {exact}" if exact else f"mean {played} in test episodes"


class Assessor:
    """One measure for every policy that it is shown.

    learned: the objective whose q the learner is after, and `target` the policy that it predicts, if it does.
    """

    def __init__(
        self,
        problem: Problem,
        exact: ExactScorer | None,
        learned: Objective,
        most_steps: int,
        target: Policy | None = None,
    ) -> None:
        self.problem, self.learned, self.most_steps, self.target = problem, learned, most_steps, target
        self.exact = exact if exact and exact.random is not None else None
        if self.exact:  # since the random policy's value was affordable, all are, and none is scored in another way
            self.optimum = self.exact.optimum
            self.exact = ExactScorer(problem, self.exact.objective)

    @property
    def measure(self) -> str:
        return measure_of(self.exact.objective if self.exact else None, self.learned, self.problem.costs)

    def value(self, policy: Policy, seed: int) -> float:
        if self.exact:
            return self.exact.value(policy)  # type: ignore[return-value]
        played = score(self.problem, policy, episode_seeds(seed, TEST_EPISODES), enough=self.most_steps)
        return played.per_step if self.learned.average else played.mean

    def marks(self, policy: TablePolicy, seed: int) -> Marks:
        value = self.value(self.target or policy, seed)
        if not self.exact or self.optimum is None:
            return value, math.nan, math.nan
        return value, max(0.0, policy.terms.sign * (self.optimum - value)), self._error(self.exact, policy)

    def _error(self, exact: ExactScorer, policy: TablePolicy) -> float:
        if self.target:
            states = policy.values_on_model(self.problem)
            return exact.error_in(states[:, None], self._predicted(exact, self.target)[:, None])
        best = exact.solved(self.learned)
        if best is None:
            return math.nan
        q = policy.for_model(self.problem).q
        if self.learned.average:  # a bias has no level
            q = q - (q - best.q)[np.isfinite(best.q) & np.isfinite(q)].mean()
        return exact.error_in(q, best.q)

    def _predicted(self, exact: ExactScorer, target: Policy) -> Floats:
        key = "predicted", self.learned, target
        if key not in self.problem.memo:
            self.problem.memo[key] = self.learned.value(exact.mdp, target.on_model(self.problem))
        return self.problem.memo[key]
