"""What is to be made as large as it can be."""

import dataclasses
import functools
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError, flag, number, whole
from tabrl.models.mdp import MDP
from tabrl.planning import textbook
from tabrl.planning.accuracy import Estimate
from tabrl.planning.average import average, keeping_gain
from tabrl.planning.discounted import acyclic, discounted
from tabrl.planning.dynamics import Dynamics, condense, table
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph
from tabrl.planning.induction import Stages, within
from tabrl.planning.optimum import Optimum, ready
from tabrl.planning.total import total
from tabrl.planning.visits import discounted_visits, long_run_shares, visits_within

_stages: weakref.WeakKeyDictionary[MDP, dict[float, Stages]] = weakref.WeakKeyDictionary()


class UnboundedError(TabrlError):
    """The total reward has no finite value."""


@dataclass(frozen=True)
class Objective:
    """The return, discounted at `gamma` and within `horizon` steps if that is given, or else the `average` a step.

    `costs` changes only its name: every figure here is a reward. A policy is a column for each state, or
    (states, actions) probabilities. `most_work` limits the visits to outcomes, each of which takes about 1 ns.

    >>> import tabrl
    >>> corridor, objective = tabrl.MDP.from_grid("S.G"), tabrl.Objective(gamma=0.5)
    >>> print(objective, objective.solve(corridor).start_value)
    return discounted at 0.5 0.5
    """

    gamma: float = 1.0
    horizon: int | None = None
    average: bool = False
    costs: bool = False

    @classmethod
    def chosen(cls, mdp: MDP | None, gamma: Any = None, horizon: Any = None, average: Any = False) -> "Objective":
        """What a user asks for. γ is 0.99, but 1 with a horizon, or where every step costs until the end."""
        costs = mdp is not None and mdp.costs
        if flag("average", average):
            if horizon is not None or gamma not in (None, 1):
                raise TabrlError("the average a step has no gamma or horizon; leave them out, or leave out average")
            return cls(average=True, costs=costs)
        horizon = None if horizon is None else whole("horizon", horizon, 1, 10**9)
        if gamma is None:
            gamma = 1 if horizon or (mdp is not None and _is_shortest_path(mdp)) else 0.99
        return cls(number("gamma", gamma, 0, 1), horizon, costs=costs)

    def __str__(self) -> str:
        if self.average:
            return f"average {'cost' if self.costs else 'reward'} a step"
        discount = f" discounted at {self.gamma:.12g}" if self.gamma < 1 else ""
        within = f" within {self.horizon:,} step{'s' * (self.horizon > 1)}" if self.horizon else ""
        return ("" if discount or within else "total ") + ("cost" if self.costs else "return") + discount + within

    def solve(
        self,
        mdp: MDP,
        method: str | None = None,
        tolerance: float | None = None,
        max_iterations: int = 100_000,
        most_work: float = math.inf,
        report: Callable[[float], object] | None = None,
    ) -> Optimum:
        """The optimum, which has not `converged` if a limit is reached first. `report` is told the share done."""
        effort, dynamics = Effort(whole("max_iterations", max_iterations, 1), most_work, report), condense(mdp)
        return self._optimum(mdp, dynamics, dynamics, method, tolerance, effort)

    def evaluate(self, mdp: MDP, policy: Integers | Floats, tolerance: float | None = None, **limits: Any) -> Optimum:
        """As `solve`, but the values, gains and q are a policy's, and `policy` and `tied` are the actions it takes."""
        dynamics = condense(mdp)
        result = self._optimum(mdp, dynamics, _chain(mdp, dynamics, policy), None, tolerance, Effort(**limits))
        shares = policy if policy.ndim == 2 else policy[:, None] == np.arange(mdp.actions)
        return dataclasses.replace(result, policy=shares.argmax(axis=1), tables=ready(result.q, shares > 0))

    def value(self, mdp: MDP, policy: Integers | Floats, most_work: float = math.inf) -> Floats | None:
        """Each state's value, or gain, under a policy, which may be infinite. None if that would take more work."""
        effort = Effort(most_work=most_work - len(mdp.after))
        if effort.exhausted:
            return None
        estimate = self._estimate(_chain(mdp, condense(mdp), policy), None, effort)
        near = estimate.converged or (not effort.exhausted and (estimate.error <= 1e-6 * abs(estimate.values)).all())
        return estimate.values[: mdp.states] if near else None

    def q_with(self, mdp: MDP, steps_left: int) -> Floats:
        """The optimal q when so many steps are left. What it finds on the way is kept while the model lives."""
        stages = _stages.setdefault(mdp, {})
        if self.gamma not in stages:
            stages[self.gamma] = Stages(mdp, float(self.gamma))
        return stages[self.gamma].q(whole("steps_left", steps_left, 1, 10**9))

    @np.errstate(all="ignore")
    def visits(self, mdp: MDP, policy: Integers | Floats, tolerance: float = 1e-10) -> Floats:
        """The expected (discounted) number of steps taken from each state; for the average, the share of steps.

        `tolerance` is about the share of all visits that may be misplaced.
        """
        chain = _chain(mdp, condense(mdp), policy)
        start = np.append(mdp.start, np.zeros(chain.states - mdp.states))
        if self.average:
            return long_run_shares(chain, start, tolerance)[: mdp.states]
        if self.horizon:
            return visits_within(chain, self.gamma, self.horizon, start, tolerance)[: mdp.states]
        return discounted_visits(chain, float(self.gamma), start, tolerance)[: mdp.states]

    @np.errstate(all="ignore")  # values may be infinite, and trial steps may overflow
    def _estimate(self, dynamics: Dynamics, tolerance: float | None, effort: Effort) -> Estimate:
        """By the default method."""
        gamma = float(self.gamma)
        if self.average:
            return average(dynamics, tolerance, effort)
        if self.horizon:
            return within(dynamics, gamma, self.horizon, tolerance, effort)
        return acyclic(dynamics, gamma, tolerance, effort) or (
            discounted(dynamics, gamma, tolerance, effort) if gamma < 1 else total(dynamics, tolerance, effort)
        )

    @np.errstate(all="ignore")
    def _optimum(
        self,
        mdp: MDP,
        dynamics: Dynamics,
        solved: Dynamics,
        method: str | None,
        tolerance: float | None,
        effort: Effort,
    ) -> Optimum:
        """Solve `solved`, which is the model's `dynamics` or one policy's, and lay the answer out by row and column."""
        tolerance = None if tolerance is None else number("tolerance", tolerance, 0)
        if method is None:
            estimate = self._estimate(solved, tolerance, effort)
            _refuse_unbounded(mdp, estimate)
        elif self.horizon:
            raise TabrlError("a horizon is solved by backward induction; leave out the method")
        else:
            run = textbook.named(method)
            with effort.aside():
                truth = self._estimate(solved, tolerance and tolerance / 100, effort)
            _refuse_unbounded(mdp, truth)
            estimate = run(textbook.Exercise(solved, float(self.gamma), tolerance, truth, self._estimate), effort)
        q, states = estimate.q, mdp.states
        if q is None or solved is not dynamics:
            q = dynamics.q(float(self.gamma), estimate.values if estimate.later is None else estimate.later)
        if self.average:
            q = q - estimate.values[dynamics.owner]
            if solved is dynamics and estimate.converged:
                q[~keeping_gain(dynamics, estimate)] = -math.inf
        values = estimate.later if self.average and estimate.later is not None else estimate.values
        best = dynamics.greedy(q)[0] if self.average or method else values
        slack = 1e-12 * abs(best) + (2 * estimate.error if estimate.converged and not self.horizon else 0)
        return Optimum(
            model=mdp,
            method=effort.method,
            tables=functools.partial(_tables, mdp.allowed, q, (best - slack)[:states]),
            values=values[:states],
            policy=solved.origin[estimate.policy[:states]] % mdp.actions,
            error_bound=float(estimate.error[:states].max()),
            converged=estimate.converged,
            iterations=self.horizon or effort.iterations,
            gains=estimate.values[:states] if self.average else None,
            history=effort.history(),
        )


def _tables(allowed: Flags, q: Floats, least_best: Floats) -> tuple[Floats, Flags]:
    return (laid_out := table(allowed, q)), laid_out >= least_best[:, None]


def endless_share(mdp: MDP, policy: Integers | Floats, most_work: float = math.inf) -> float | None:
    """The share of a policy's episodes that never end. None if that would take more work."""
    chain = _chain(mdp, condense(mdp), policy)
    stuck = Graph(chain).distances(np.ones(chain.states, np.bool_), chain.ends) < 0
    if stuck[: mdp.states][mdp.start > 0].all() or not stuck.any():
        return float(stuck.any())
    unpaid = chain.paying(np.zeros(chain.states))
    trapped = unpaid.regrouped(np.arange(chain.states), ~stuck, np.where(stuck, 1, -math.inf))
    estimate = Objective()._estimate(trapped, None, Effort(most_work=most_work))
    return min(1.0, max(0.0, mdp.from_start(estimate.values[: mdp.states]))) if estimate.converged else None


def uniform_shares(mdp: MDP) -> Floats:
    """The random policy."""
    return mdp.allowed / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1)


def _is_shortest_path(mdp: MDP) -> bool:
    """Whether every step but the last costs, and the end can be reached for sure."""
    if not mdp.terminated.any() or (dynamics := condense(mdp)).step_cost <= 0:
        return False
    graph = Graph(dynamics)
    return bool(graph.sure_to_reach(graph.states_of(dynamics.ends))[0][: mdp.states][mdp.start > 0].all())


def _refuse_unbounded(mdp: MDP, estimate: Estimate) -> None:
    values = estimate.values[: mdp.states]
    for states, why in (
        (values == math.inf, "reward can be collected for ever"),
        ((values == -math.inf) & (mdp.start > 0), "no policy is sure to end the episode"),
    ):
        if states.any():
            raise UnboundedError(
                f"the values are unbounded at gamma 1: from state {mdp.state_name(int(states.argmax()))!r}, {why}; "
                "give a gamma below 1, a horizon, or average=True"
            )


def _chain(mdp: MDP, dynamics: Dynamics, policy: Any) -> Dynamics:
    """The dynamics of a policy that is given by column."""
    if policy.ndim == 2:
        return dynamics.mixed(np.where(dynamics.ends, 1, np.append(policy, 0)[dynamics.origin]))
    first, pairs = dynamics.first_pairs(), np.arange(mdp.states) * mdp.actions + policy
    chosen = np.append(np.searchsorted(dynamics.origin, pairs), first[mdp.states :]).clip(max=len(dynamics.pay) - 1)
    chosen = np.where(dynamics.ends[first], first, chosen)
    wrong = ((dynamics.origin[chosen] != np.resize(pairs, len(first))) & ~dynamics.ends[first])[: mdp.states]
    if wrong.any():
        raise TabrlError(f"in state {mdp.state_name(int(wrong.argmax()))!r} the policy's action is not available")
    return dynamics.chain(chosen)
