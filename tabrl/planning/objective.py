"""What is to be made as large as it can be."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError, flag, number, unknown, whole
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import Dynamics, condense, shares_of
from tabrl.planning.induction import SAME, values_within
from tabrl.planning.optimum import Optimum
from tabrl.planning.policy_iteration import DIRECT_STATES, chain_values, policy_iteration
from tabrl.planning.undiscounted import Graph, UnboundedError
from tabrl.planning.value_iteration import ROUNDING, Iterated, value_iteration

METHODS = "value-iteration", "policy-iteration"


@dataclass(frozen=True)
class Objective:
    """The return, discounted at `gamma` and within `horizon` steps if that is given, or else the `average` a step."""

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
        discounted = f" discounted at {self.gamma:.12g}" if self.gamma < 1 else ""
        within = f" within {self.horizon:,} step{'s' * (self.horizon > 1)}" if self.horizon else ""
        return ("" if discounted or within else "total ") + ("cost" if self.costs else "return") + discounted + within

    def solve(
        self,
        mdp: MDP,
        method: str | None = None,
        tolerance: float | None = None,
        max_iterations: int = 100_000,
        most_work: float = math.inf,
        report: Callable[[float], object] | None = None,
    ) -> Optimum:
        """The optimum. It has not `converged` if it needs more iterations, or visits to outcomes, than allowed."""
        scale = float(abs(mdp.reward).max())
        tolerance = 1e-9 * scale if tolerance is None else number("tolerance", tolerance, 0)
        dynamics = condense(mdp)
        most = int(max(1, min(whole("max_iterations", max_iterations, 1), most_work / dynamics.work)))
        if self.horizon:
            if method is not None:
                raise TabrlError("a horizon is solved by backward induction; leave out the method")
            return Optimum(mdp, "backward induction", **_within(dynamics, self.gamma, self.horizon, most_work))
        if self.average:
            return Optimum(mdp, "relative value iteration", **_average(mdp, tolerance, most))
        method = _method(method, self.gamma > 0.999 and mdp.states <= DIRECT_STATES)
        if self.gamma == 1:
            return Optimum(mdp, method, **_total(mdp, method == "policy iteration", tolerance, most))
        return Optimum(mdp, method, **_discounted(mdp, self.gamma, method == "policy iteration", tolerance, most))

    def value(self, mdp: MDP, policy: Integers | Floats, most_work: float = math.inf) -> Floats | None:
        """Each state's value, or gain, under a policy: a column for each state, or (states, actions) probabilities."""
        try:
            result = self.solve(_chain(mdp, policy), most_work=most_work)
        except UnboundedError as error:
            return np.full(mdp.states, math.inf if "collected" in str(error) else -math.inf)
        return None if not result.converged else result.values if result.gains is None else result.gains

    def evaluate(self, mdp: MDP, policy: Integers | Floats, **options: Any) -> Optimum:
        """As `solve`, but the values (or gains and bias) and q are a policy's, and `policy` is its likeliest action."""
        result, shares = self.solve(_chain(mdp, policy), **options), _shares(mdp, policy)
        later = result.values
        if self.horizon:
            later = values_within(condense(mdp, shares), self.gamma, self.horizon - 1)  # type: ignore[assignment]
        q = condense(mdp).q(self.gamma, later) - (0 if result.gains is None else result.gains[:, None])
        return dataclasses.replace(result, model=mdp, q=q, policy=shares.argmax(axis=1), tied=shares > 0)

    def q_with(self, mdp: MDP, steps_left: int) -> Floats:
        """The optimal q when so many steps are left."""
        dynamics = condense(mdp)
        later = values_within(dynamics, self.gamma, whole("steps_left", steps_left, 1) - 1)
        assert later is not None
        return dynamics.q(self.gamma, later)

    def visits(self, mdp: MDP, policy: Integers | Floats) -> Floats:
        """The expected (discounted) number of steps taken from each state; for the average, the share of steps."""
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        chain, states = condense(mdp, _shares(mdp, policy)), mdp.states
        moves = sparse.csr_array((chain.weight, chain.to.astype(int), chain.first.astype(int)), (states, states)).T
        gamma = 1 - 1 / self.horizon if self.horizon else min(self.gamma, 1 - 1e-12)
        visits = np.atleast_1d(spsolve((sparse.eye_array(states) - gamma * moves).tocsc(), mdp.start))
        return visits / visits.sum() if self.average else visits


def endless_share(mdp: MDP, policy: Integers | Floats, most_work: float = math.inf) -> float | None:
    """The share of a policy's episodes that never end. None if that would take more work."""
    ended = Objective().value(dataclasses.replace(mdp, reward=mdp.terminated.astype(float)), policy, most_work)
    return None if ended is None else min(1.0, max(0.0, 1 - mdp.from_start(ended)))


def uniform_shares(mdp: MDP) -> Floats:
    """The random policy."""
    return mdp.allowed / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1)


def _is_shortest_path(mdp: MDP) -> bool:
    if not (mdp.terminated.any() and (mdp.terminated | (mdp.reward < 0)).all()):
        return False
    try:
        Graph(mdp, condense(mdp))
    except UnboundedError:
        return False
    return True


def _shares(mdp: MDP, policy: Any) -> Floats:
    return policy if policy.ndim == 2 else shares_of(policy, mdp.actions)


def _chain(mdp: MDP, policy: Any) -> MDP:
    shares = np.repeat(_shares(mdp, policy).ravel(), np.diff(mdp.first))
    taken = shares > 0
    first = np.append(0, np.cumsum(taken))[mdp.first[:: mdp.actions]].astype(np.uint32)
    outcomes = mdp.after[taken], mdp.reward[taken], (mdp.probability * shares)[taken], mdp.terminated[taken]
    return MDP(1, first, *outcomes, mdp.start, mdp.state_names, grid=mdp.grid)


def _average(mdp: MDP, tolerance: float, most: int) -> dict[str, Any]:
    dynamics, values, gains = condense(mdp), np.zeros(mdp.states), np.full(mdp.states, np.inf)
    for sweeps in range(1, most + 1):  # noqa: B007
        q = dynamics.q(1.0, values)
        gains, before = dynamics.best(q) - values, gains
        values = values + gains / 2
        if settled := bool(abs(gains - before).max() <= tolerance / 1000):
            break
    q = q - (gains * (sweeps + 1) / 2)[:, None]
    return _result(dynamics, q, tolerance, Iterated(values, sweeps, settled)) | {"gains": gains}


def _within(dynamics: Dynamics, gamma: float, horizon: int, most_work: float) -> dict[str, Any]:
    later = values_within(dynamics, gamma, horizon - 1, most_work / dynamics.work)
    if later is None:
        return _result(dynamics, dynamics.pay, math.inf, Iterated(dynamics.floor, 0, False))
    bound = (100 * SAME + ROUNDING * min(horizon, 10**6)) * float(abs(later).max())
    return _result(dynamics, dynamics.q(gamma, later), bound, Iterated(later, horizon, True))


def _method(given: str | None, suits_policies: bool) -> str:
    word = METHODS[suits_policies] if given is None else str(given).lower().replace("_", "-").replace(" ", "-")
    for method in METHODS:
        if word in (method, method.partition("-")[0]):
            return method.replace("-", " ")
    raise unknown("method", given, METHODS)


def _result(dynamics: Dynamics, q: Floats, error_bound: float, iterated: Iterated) -> dict[str, Any]:
    values = dynamics.best(q)
    slack = (2 * error_bound if iterated.converged else 0) + 1e-12 * abs(values)
    return {
        "q": q,
        "values": values,
        "policy": q.argmax(axis=1),
        "tied": q >= (values - slack)[:, None],
        "error_bound": error_bound,
        "iterations": iterated.iterations,
        "converged": iterated.converged,
    }


def _bellman_error(dynamics: Dynamics, q: Floats, values: Floats) -> float:
    return float(abs(dynamics.best(q) - values).max() + ROUNDING * abs(values).max())


def _discounted(mdp: MDP, gamma: float, by_policies: bool, tolerance: float, most: int) -> dict[str, Any]:
    dynamics = condense(mdp)
    if by_policies:
        iterated = policy_iteration(mdp, dynamics, gamma, tolerance, most, dynamics.pay.argmax(axis=1))
    else:
        iterated = value_iteration(dynamics, gamma, tolerance, most)
    q = dynamics.q(gamma, iterated.values)
    return _result(dynamics, q, _bellman_error(dynamics, q, iterated.values) / (1 - gamma), iterated)


def _total(mdp: MDP, by_policies: bool, tolerance: float, most: int) -> dict[str, Any]:
    graph = Graph(mdp, condense(mdp))
    dynamics = graph.dynamics

    def inspect(values: Floats, policy: Any = None) -> None:
        graph.refuse_endless_gain(
            values, dynamics.q(1.0, values).argmax(axis=1) if policy is None else policy, tolerance / 2000
        )

    if by_policies:
        ending = graph.heading_out(graph.safe, graph.stops)
        iterated = policy_iteration(mdp, dynamics, 1.0, tolerance, most, ending, inspect)
    else:
        iterated = value_iteration(dynamics, 1.0, tolerance, most, inspect=inspect)
    q = dynamics.q(1.0, iterated.values)
    result = _result(dynamics, q, tolerance / 100, iterated)
    # Bumping a wall can tie with progress, so among the best actions take those that lead to the end.
    idle = graph.stops & (abs(result["values"]) <= tolerance / 100)
    policy = graph.heading_out(result["tied"] & graph.safe, idle)
    chain = condense(mdp, shares_of(policy, mdp.actions))
    lengths = chain_values(chain._replace(pay=np.where(policy < 0, -np.inf, 1.0)[:, None]), 1.0, 1000.0).values
    bound = _bellman_error(dynamics, q, iterated.values) * max(1.0, float(lengths.max()))
    result["policy"] = np.select([policy >= 0, idle], [policy, graph.idling.argmax(axis=1)], result["policy"])
    result["policy"][graph.doomed] = mdp.allowed.argmax(axis=1)[graph.doomed]
    result["values"][graph.doomed] = -math.inf
    return result | {"error_bound": bound if iterated.converged else math.inf}
