"""`solve` and `policy_value`."""

import warnings
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError, as_seed
from tabrl.display.progress import Progress, reporting
from tabrl.models.mdp import MDP
from tabrl.planning.objective import Objective
from tabrl.planning.optimum import Optimum, ready
from tabrl.policies.evaluation import as_policy, shares_in
from tabrl.problems.building import as_problem
from tabrl.problems.deriving import NoModelError
from tabrl.problems.problem import Problem
from tabrl.solving.log_solution import LogSolution
from tabrl.solving.logged import improve
from tabrl.solving.solution import Solution


def solve(
    problem: Any,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    method: str | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100_000,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> Solution:
    """The optimal values and policy of a model, or of a World, whose model is derived from its reset and step.

    problem, options: as for `train`. For a log, the answer is an estimate, and is cautious: see `LogSolution`.
    gamma: the discount. It is 0.99 unless given, but 1 with a horizon or where every step costs until the end.
    horizon: a number of steps.
    average: True for the best reward, or the least cost, a step.
    method: "value-iteration" or "policy-iteration", as in the textbook. By default, whatever is quickest.
    tolerance: the error allowed in any value. It warns if `max_iterations` is reached first.
    seed: for whatever the problem draws while it is built.
    progress: as for `train`. By default a bar appears, on a terminal or in a notebook, if the wait is long.

    >>> round(tabrl.solve("FrozenLake-v1", horizon=100).start_value, 3)
    0.744
    """
    built = as_problem(problem, as_seed(seed), **options)
    mdp = _model(built, progress)
    objective = Objective.chosen(mdp, gamma, horizon, average)
    if mdp.log:
        return solve_log(built, objective, seed)
    with reporting(progress, "solving") as report:
        optimum = objective.solve(mdp, method, tolerance, max_iterations, report=report)
    return _checked(Solution(optimum, objective, built))


def policy_value(
    problem: Any,
    policy: Any,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    average: bool = False,
    **options: Any,
) -> Solution:
    """The exact value of a policy, as `.start_value` (or `.gain`) and `.values`. The rest is as for `solve`.

    policy: anything that `evaluate` takes, or an array with a column, or a row of probabilities, for each state.

    >>> round(tabrl.policy_value("FrozenLake-v1", "random", horizon=100).start_value, 3)
    0.014
    """
    built = as_problem(problem, policy.seed if hasattr(policy, "as_policy") else 0, **options)
    mdp = _model(built, None)
    listed = isinstance(policy, list | tuple | np.ndarray)
    choices = shares_in(policy, built) if listed else as_policy(policy, built).on_model(built)
    objective = Objective.chosen(mdp, gamma, horizon, average)
    solution = Solution(objective.evaluate(mdp, choices), objective, built)
    solution.is_optimal = False
    return _checked(solution)


def solve_log(problem: Problem, objective: Objective, seed: int) -> LogSolution:
    mdp = problem.model()
    found = improve(mdp, objective, seed)
    chosen = found.policy[:, None] == np.arange(mdp.actions)
    gains = np.full(mdp.states, found.start.value) if objective.average else None
    optimum = Optimum(
        mdp, "safe policy improvement", ready(found.q, chosen), found.values, found.policy, np.inf, True, 0, gains
    )
    solution = LogSolution(optimum, objective, problem)
    solution.counts, solution.is_optimal = found.counts, False
    solution.estimates = found.start, found.practice, found.advantage
    return solution


def _model(problem: Problem, progress: Progress | None) -> MDP:
    try:
        with reporting(progress, "listing the states") as report:
            return problem.model(report=report)
    except NoModelError as error:
        raise TabrlError(f"{problem.name} has no exact model ({error}); tabrl.train needs none") from None


def _checked(solution: Solution) -> Solution:
    if not solution.converged:
        warnings.warn(
            f"{solution.method} did not converge in {solution.iterations:,} iterations "
            f"(error up to {solution.error_bound:.2g}); raise max_iterations or the tolerance",
            RuntimeWarning,
            stacklevel=3,
        )
    return solution
