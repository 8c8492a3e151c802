"""`solve` and `policy_value`."""

import dataclasses
import math
import warnings
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError, number, unknown, whole
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import Dynamics, condense, shares_of
from tabrl.planning.induction import SAME, values_within
from tabrl.planning.policy_iteration import DIRECT_STATES, chain_values, policy_iteration
from tabrl.planning.undiscounted import Graph
from tabrl.planning.value_iteration import ROUNDING, Iterated, value_iteration
from tabrl.problems.problem import as_problem
from tabrl.solving.solution import Solution

METHODS = "value-iteration", "policy-iteration"
MOST_DERIVED = 5_000_000  # outcomes of a model that must first be derived from a world's rules


def solve(
    problem: Any,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    method: str | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100_000,
    **options: Any,
) -> Solution:
    """The optimal values and policy of a problem that has a model.

    `gamma` is 0.99 unless given, or 1 with a `horizon`, which is a number of steps. `method` is "value-iteration" or
    "policy-iteration". `tolerance` is the error allowed in any value: by default 10⁻⁹ of the largest reward.
    Raises if the values are unbounded, and warns if `max_iterations` is reached first.
    """
    name, mdp = _named_model(problem, options)
    gamma = number("gamma", (1 if horizon else 0.99) if gamma is None else gamma, 0, 1)
    tolerance = default_tolerance(mdp) if tolerance is None else number("tolerance", tolerance, 0)
    most = whole("max_iterations", max_iterations, 1)
    if horizon is not None:
        if method is not None:
            raise TabrlError("a horizon is solved by backward induction; leave out the method")
        horizon = whole("horizon", horizon, 1, 10**9)
        method, result = "backward induction", _within(condense(mdp), gamma, horizon)
    else:
        method = _method(method, gamma > 0.999 and mdp.states <= DIRECT_STATES)
        by_policies = method == "policy iteration"
        if gamma == 1:
            result = _total(mdp, by_policies, tolerance, most)
        else:
            result = _discounted(mdp, gamma, by_policies, tolerance, most)
    solution = Solution(name, mdp, gamma, horizon, method, **result)
    if not solution.converged:
        message = f"{method} did not converge in {most:,} iterations (error up to {solution.error_bound:.2g})"
        warnings.warn(f"{message}; raise max_iterations, or try the other method", RuntimeWarning, stacklevel=2)
    return solution


def policy_value(
    problem: Any, policy: Any, gamma: float | None = None, *, horizon: int | None = None, **options: Any
) -> Solution:
    """The exact value of a policy, as `.start_value` and `.values`.

    `policy` is an action for each state, a (states, actions) array of probabilities, "random", a function of the
    observation, or anything with an `act` method, such as a run.
    """
    mdp = _named_model(problem, options)[1]
    shares = np.repeat(_shares(mdp, policy).ravel(), np.diff(mdp.first))
    taken = shares > 0
    first = np.append(0, np.cumsum(taken))[mdp.first[:: mdp.actions]].astype(np.uint32)
    outcomes = mdp.after[taken], mdp.reward[taken], (mdp.probability * shares)[taken], mdp.terminated[taken]
    chain = MDP(1, first, *outcomes, mdp.start, mdp.state_names, ["the policy"], mdp.grid)
    return solve(chain, gamma, horizon=horizon)


def default_tolerance(mdp: MDP) -> float:
    return 1e-9 * float(max(mdp.reward.max(), -mdp.reward.min()))


def uniform_shares(mdp: MDP) -> Floats:
    return mdp.allowed / np.maximum(mdp.allowed.sum(axis=1, keepdims=True), 1)


def _named_model(given: Any, options: dict[str, Any]) -> tuple[str, MDP]:
    if isinstance(given, MDP) and not options:  # making it playable would take longer than solving a small one
        return "model", given
    problem = as_problem(given, **options)
    mdp = problem.model(MOST_DERIVED)
    if mdp is None or problem.world is None:
        why = problem.why_python or "it has too many states to list"
        raise TabrlError(f"{problem.name} has no exact model ({why}); train on it instead, or build a tabrl.MDP")
    if mdp.observations is not None:
        states = [problem.describe(seen) or str(seen) for seen in mdp.observations.tolist()]
        mdp = dataclasses.replace(mdp, state_names=states, action_names=problem.world.action_names)
    return problem.name, mdp


def _method(given: str | None, suits_policies: bool) -> str:
    word = METHODS[suits_policies] if given is None else str(given).lower().replace("_", "-").replace(" ", "-")
    for method in METHODS:
        if word in (method, method.partition("-")[0]):
            return method.replace("-", " ")
    raise unknown("method", given, METHODS)


def _shares(mdp: MDP, policy: Any) -> Floats:
    if isinstance(policy, str) and policy == "random":
        return uniform_shares(mdp)
    if callable(choose := getattr(policy, "act", policy)):
        seen = range(mdp.states) if mdp.observations is None else mdp.observations
        policy = [choose(observation) if live else 0 for observation, live in zip(seen, mdp.live, strict=True)]
    given = np.asarray(policy)
    if given.dtype.kind not in "biuf" or given.shape not in (mdp.allowed.shape, (mdp.states,)):
        raise TabrlError(
            f"the policy must be {mdp.states:,} action numbers, or probabilities in the shape {mdp.allowed.shape}"
        )
    shares = np.where(
        mdp.live[:, None], shares_of(given, mdp.actions) if given.ndim == 1 else given, uniform_shares(mdp)
    )
    wrong = mdp.live & ~(
        ((shares * mdp.allowed == shares) & (shares >= 0)).all(axis=1) & (abs(shares.sum(axis=1) - 1) < 1e-6)
    )
    if wrong.any():
        name = mdp.state_name(int(wrong.argmax()))
        raise TabrlError(f"in state {name!r} the policy's probabilities over the available actions do not sum to 1")
    return shares


def _result(dynamics: Dynamics, q: Floats, error_bound: float, iterated: Iterated) -> dict[str, Any]:
    values = dynamics.best(q)
    slack = 2 * error_bound * iterated.converged + 1e-12 * abs(values)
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


def _within(dynamics: Dynamics, gamma: float, horizon: int) -> dict[str, Any]:
    later = values_within(dynamics, gamma, horizon - 1)
    assert later is not None
    bound = (100 * SAME + ROUNDING * min(horizon, 10**6)) * float(abs(later).max())
    return _result(dynamics, dynamics.q(gamma, later), bound, Iterated(later, horizon, True))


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
