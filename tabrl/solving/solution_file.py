"""Putting a saved solution together again."""

import dataclasses
from typing import Any

import numpy as np

from tabrl.core import archive
from tabrl.core.errors import number, whole
from tabrl.planning.objective import Objective
from tabrl.planning.optimum import History, Optimum, ready
from tabrl.problems.model_env import Observed
from tabrl.problems.origin import Origin
from tabrl.solving.log_solution import LogSolution
from tabrl.solving.logged import Bounded
from tabrl.solving.solution import Solution
from tabrl.states.actions import action_map


def solution_from(members: archive.Members, origin: Origin) -> Solution:
    given = members["objective"]
    model, actions = origin.model, action_map(**members["actions"])
    if model is None:
        raise ValueError("the model is missing")
    origin = dataclasses.replace(origin, model=None) if members["derived"] else origin
    shape = model.states, model.actions
    kinds: dict[str, Any] = {
        "q": (float, shape),
        "values": (float, shape[0]),
        "policy": (int, shape[0]),
        "tied": (bool, shape),
    }
    arrays = {name: np.reshape(members[name], size).astype(kind) for name, (kind, size) in kinds.items()}
    if len(actions.choices) != shape[1] or not ((arrays["policy"] >= 0) & (arrays["policy"] < shape[1])).all():
        raise ValueError("the policy does not fit the actions")
    optimum = Optimum(
        model,
        str(members["method"]),
        ready(arrays["q"], arrays["tied"]),
        arrays["values"],
        arrays["policy"],
        error_bound=float(members["error_bound"]),
        converged=bool(members["converged"]),
        iterations=whole("iterations", members["iterations"]),
        gains=None if members["gains"] is None else np.reshape(members["gains"], shape[0]).astype(float),
        history=History(**archive.within("history", members)),
    )
    objective = Objective.chosen(model, number("gamma", given["gamma"]), given["horizon"], given["average"])
    problem = origin.rebuild()
    solution = (LogSolution if "estimates" in members else Solution)(optimum, objective, problem, origin)
    solution._observed, solution.is_optimal = Observed(optimum.model, actions), bool(members["optimal"])
    if isinstance(solution, LogSolution):
        solution.counts = np.reshape(members["counts"], shape[0]).astype(int)
        solution.estimates = tuple(Bounded(*row) for row in members["estimates"].reshape(3, 3).tolist())  # type: ignore
    return solution
