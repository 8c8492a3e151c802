"""The model of a world: its own, or else derived. A loop over seeds finds that out once."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tabrl.core.fingerprint import fingerprint
from tabrl.models.mdp import MDP
from tabrl.problems.deriving import NoModelError, derive_model
from tabrl.worlds.world import World

if TYPE_CHECKING:
    from tabrl.problems.problem import Problem

MOST_KEPT, MOST_KEPT_OUTCOMES = 16, 1_000_000
MOST_OWN_OUTCOMES = 5_000_000
OWN_OUTCOME_WORK = 40  # a world's own model lists its outcomes in Python

Report = Callable[[float], object] | None

_lately: dict[Any, tuple[float, MDP | str]] = {}


def model_of(problem: "Problem", most_work: float, report: Report) -> tuple[float, MDP | str]:
    """The work that was allowed, and the model or else why there is none."""
    key = None if problem.drawn else (fingerprint(problem.source), problem.dimensions)
    tried, found = _lately.get(key, (-1.0, ""))
    if isinstance(found, MDP) or most_work <= tried:
        return tried, found
    try:
        found = _listed(problem, most_work, report)
    except NoModelError as error:
        found = str(error)
    if key and (isinstance(found, str) or len(found.after) < MOST_KEPT_OUTCOMES):
        if len(_lately) >= MOST_KEPT:
            _lately.clear()
        _lately[key] = most_work, found
    return most_work, found


def _listed(problem: "Problem", most_work: float, report: Report) -> MDP:
    world, source = problem.world, problem.source
    assert world is not None and isinstance(source, World)
    if getattr(world.model, "__func__", None) is World.model:
        mdp: MDP | None = derive_model(source, most_work, report)
    else:
        mdp = world.model(min(most_work / OWN_OUTCOME_WORK, MOST_OWN_OUTCOMES))
    if mdp is None:
        raise NoModelError("its own model method gives none, as it does for too many states")
    labels = {"action_names": tuple(world.action_names), "dimensions": problem.dimensions, "costs": problem.costs}
    return dataclasses.replace(mdp, **labels)  # type: ignore[arg-type]
