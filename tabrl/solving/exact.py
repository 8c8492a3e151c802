"""How far a policy is from the optimum."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from tabrl.core.arrays import Flags, Floats
from tabrl.core.numbers import figure, percent
from tabrl.models.mdp import MDP
from tabrl.planning.objective import Objective, UnboundedError, endless_share, uniform_shares
from tabrl.planning.optimum import Optimum
from tabrl.policies.policy import Choices, Policy
from tabrl.problems.deriving import NoModelError
from tabrl.problems.problem import Problem

USUAL_GAMMA = 0.99
MOST_KNOWN = 10_000
SAME = 1e-9  # relative


@dataclass(frozen=True)
class ExactValues:
    """Values from the start, by one `measure`, in the problem's own unit. One that would take too long is None.

    sees_more: whether the optimum uses state that the observation hides, so that no policy here may reach it.

    >>> exact = tabrl.train("CliffWalking-v1", tabrl.QLearning(), steps=100_000).exact
    >>> exact.policy, exact.optimum, exact.shortfall
    (-13.0, -13.0, 0.0)
    """

    measure: str
    policy: float | None
    random: float | None
    optimum: float | None
    costs: bool = False
    sees_more: bool = False

    @property
    def shortfall(self) -> float | None:
        """How much worse than the optimum the policy is."""
        if self.policy is None or self.optimum is None:
            return None
        gap = (self.policy - self.optimum) * (1 if self.costs else -1)
        return gap if gap > SAME * abs(self.optimum) else 0.0

    @property
    def shortfall_share(self) -> float | None:
        """The shortfall as a share of the optimum, unless that is 0."""
        return self.shortfall and (self.shortfall / abs(self.optimum) if self.optimum else None)

    @property
    def gap_closed(self) -> float | None:
        """0 for the random policy, 1 for an optimal one. It flatters where random play is ruinous."""
        if self.shortfall is None or self.random is None or self.optimum is None:
            return None
        gap = abs(self.optimum - self.random)
        return 1 - self.shortfall / gap if gap > SAME * abs(self.optimum) else 1.0

    def verdict(self) -> str:
        """The shortfall in words; empty if it is not known."""
        if not self.shortfall:
            return "" if self.shortfall is None else "optimal"
        share = f" ({percent(self.shortfall_share)})" if self.shortfall_share else ""
        return f"{figure(self.shortfall, digits=3)}{share} {'above' if self.costs else 'short of'} the optimum"

    def __str__(self) -> str:
        values = {"this policy": self.policy, "optimum": self.optimum, "random": self.random}
        known = [f"{name} {figure(value)}" for name, value in values.items() if value is not None]
        if not known:
            return "skipped, as the model is large beside this run; `solve` gives the optimum"
        hidden = "; the optimum sees state that the observation hides" * self.sees_more
        return f"{', '.join(known)} ({self.measure})" + f"; {self.verdict()}" * bool(self.verdict()) + hidden


def implied_objective(problem: Problem, mdp: MDP | None, gamma: float | None) -> Objective:
    """What a run is scored by if the user does not say.

    It is the return of an episode where that is what the problem is about: it has a step limit, or every step costs
    until the episode ends. Otherwise returns would be unbounded or all alike, and it is the discounted return.
    """
    until_the_end = mdp is not None and mdp.terminated.any() and bool((mdp.terminated | (mdp.reward < 0)).all())
    if problem.horizon or until_the_end or gamma == 1:
        return Objective(horizon=problem.horizon or problem.cap, costs=problem.costs)
    return Objective(USUAL_GAMMA if gamma is None else gamma, costs=problem.costs)


class ExactScorer:
    """One objective for all policies on a problem that has a model, with a bound on the work of each answer."""

    def __init__(self, problem: Problem, objective: Objective, most_work: float = math.inf) -> None:
        self.problem, self.mdp, self.objective, self.most_work = problem, problem.model(), objective, most_work

    @classmethod
    def for_run(
        cls, problem: Problem, asked: Objective | None, gamma: float | None, work: float
    ) -> "ExactScorer | None":
        """One whose work is small beside a training of `work` compiled steps. None for a log, or with no model."""
        try:
            mdp = problem.model(6_000_000 + work / 4)
        except NoModelError:
            return None
        # A small model can afford to be followed through a long step limit.
        most_work = 2 * work + (500_000_000 if len(mdp.after) < 100_000 else 100_000_000)
        return None if mdp.log else cls(problem, asked or implied_objective(problem, mdp, gamma), most_work)

    @property
    def affordable(self) -> bool:
        return 20 * len(self.mdp.after) <= self.most_work

    def solved(self, objective: Objective) -> Optimum | None:
        key = "optimum", objective
        if self.problem.memo.get(key) is None and self.affordable:
            try:
                optimum = objective.solve(self.mdp, most_work=self.most_work)
            except UnboundedError:
                return None
            self.problem.memo[key] = optimum if optimum.converged else None
        return self.problem.memo.get(key)

    @property
    def optimum(self) -> float | None:
        best = self.solved(self.objective)
        return self._in_own_unit(best.start_value) if best else None

    @property
    def random(self) -> float | None:
        key = "random", self.objective
        if self.problem.memo.get(key) is None and self.affordable:
            self.problem.memo[key] = self.of_choices(uniform_shares(self.mdp))
        return self.problem.memo.get(key)

    def value(self, policy: Policy) -> float | None:
        return self.of_choices(policy.on_model(self.problem)) if self.affordable else None

    def of_choices(self, choices: Choices) -> float | None:
        """The runs of a study, and the checkpoints of a run, often come to the same policy, so values are kept."""
        known = self.problem.memo.setdefault(("values", self.objective), {})
        value = known.get(key := hashlib.blake2b(choices.tobytes(), digest_size=16).digest())
        if value is None and (values := self.objective.value(self.mdp, choices, self.most_work)) is not None:
            value = self._in_own_unit(self.mdp.from_start(values))
            if len(known) < MOST_KNOWN:
                known[key] = value
        return value

    def exact_values(self, policy: Policy) -> ExactValues:
        values = self.value(policy), self.random, self.optimum
        return ExactValues(str(self.objective), *values, self.problem.costs, self.problem.observed.hides)

    def endless_share(self, policy: Policy) -> float | None:
        return endless_share(self.mdp, policy.on_model(self.problem), self.most_work) if self.affordable else None

    def error_in(self, q: Floats, true: Floats) -> float:
        """The root mean square, over the available actions of the states that can be reached."""
        if "reachable" not in self.problem.memo:
            self.problem.memo["reachable"] = self._reachable()[:, None]
        counted = self.problem.memo["reachable"] & np.isfinite(true)
        errors = q[counted] - true[counted]
        return math.sqrt(errors @ errors / len(errors))

    def _reachable(self) -> Flags:
        from scipy.sparse import csgraph, csr_array

        mdp, goes_on = self.mdp, ~self.mdp.terminated
        owners = np.repeat(np.arange(mdp.states), np.diff(mdp.first[:: mdp.actions]).astype(np.int64))
        ends = owners[goes_on].astype(np.int32), mdp.after[goes_on].astype(np.int32)
        moves = csr_array((np.ones(len(ends[0])), ends), (mdp.states, mdp.states))
        distances = csgraph.dijkstra(moves, indices=np.flatnonzero(mdp.start), unweighted=True, min_only=True)
        return np.isfinite(distances) & mdp.live

    def _in_own_unit(self, value: float) -> float:
        return 0.0 - value if self.problem.costs else value
