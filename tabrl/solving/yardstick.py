"""How far a policy is from the optimum."""

import dataclasses
import math
from dataclasses import dataclass

from tabrl.core.arrays import Floats, Integers
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import Dynamics, condense, shares_of
from tabrl.planning.induction import values_within
from tabrl.planning.value_iteration import value_iteration
from tabrl.problems.problem import Problem
from tabrl.solving.solve import default_tolerance, uniform_shares


@dataclass(frozen=True)
class ExactValues:
    """Values from the start. One that would have taken too long to compute is None."""

    measure: str
    policy: float | None
    random: float | None
    optimum: float | None

    @property
    def gap_closed(self) -> float | None:
        """0 for the random policy, 1 for an optimal one."""
        if self.policy is None or self.random is None or self.optimum is None:
            return None
        gap = self.optimum - self.random
        return (self.policy - self.random) / gap if gap > 1e-9 * abs(self.optimum) else 1.0

    def facts(self) -> dict[str, str]:
        values = {"this policy": self.policy, "optimum": self.optimum, "random": self.random}
        known = [f"{name} {value:.6g}" for name, value in values.items() if value is not None]
        if not known:
            return {"exact": "skipped, as the model is large beside this run; `solve` gives the optimum"}
        closed = (
            "" if self.gap_closed is None else f"; {math.floor(1000 * self.gap_closed + 1e-6) / 10}% of the gap closed"
        )
        return {"exact": f"{', '.join(known)} ({self.measure}){closed}"}


class Yardstick:
    """One measure for all policies on a problem.

    It is the mean return of an episode where that is what the problem is about: it has a step limit, or every step
    costs until the episode ends. Otherwise returns would be unbounded or all alike, and it is the discounted return.
    """

    def __init__(self, problem: Problem, mdp: MDP, gamma: float, most_work: float = math.inf) -> None:
        self.mdp, self.most_work = mdp, most_work
        costs = mdp.terminated.any() and bool((mdp.terminated | (mdp.reward < 0)).all())
        self.horizon = problem.cap if problem.limit or costs or gamma == 1 else None
        self.gamma = 1.0 if self.horizon else gamma
        self.measure = f"return within {self.horizon:,} steps" if self.horizon else f"return discounted at {gamma:g}"

    @classmethod
    def for_run(cls, problem: Problem, gamma: float, steps: int) -> "Yardstick | None":
        """One whose work is small beside that of training for so many steps, if the problem has a model."""
        mdp = problem.model(50_000 + steps / 200)
        if mdp is None:
            return None
        # A small model can afford to be followed through a long step limit.
        return cls(problem, mdp, gamma, steps + (500_000_000 if len(mdp.after) < 25_000 else 50_000_000))

    def affordable(self) -> bool:
        return 20 * len(self.mdp.after) <= self.most_work

    def optimum(self) -> float | None:
        return self._value(condense(self.mdp)) if self.affordable() else None

    def random(self) -> float | None:
        return self._of_shares(uniform_shares(self.mdp)) if self.affordable() else None

    def of_policy(self, policy: Integers) -> float | None:
        return self._of_shares(shares_of(policy, self.mdp.actions)) if self.affordable() else None

    def endless_share(self, policy: Integers) -> float | None:
        """The share of a policy's episodes that never end."""
        endings = dataclasses.replace(self.mdp, reward=self.mdp.terminated.astype(float))
        chain = condense(endings, shares_of(policy, self.mdp.actions))
        ended = values_within(chain, 1.0, 10**9, self.most_work / chain.work)
        return None if ended is None else 1 - self.mdp.from_start(ended)

    def _of_shares(self, shares: Floats) -> float | None:
        return self._value(condense(self.mdp, shares))

    def _value(self, dynamics: Dynamics) -> float | None:
        sweeps = int(min(self.most_work / dynamics.work, 10**9))
        if self.horizon:
            values = values_within(dynamics, 1.0, self.horizon, sweeps)
        else:
            result = value_iteration(dynamics, self.gamma, default_tolerance(self.mdp), sweeps)
            values = result.values if result.converged else None
        return None if values is None else self.mdp.from_start(values)
