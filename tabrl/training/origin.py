"""What a run file remembers of its problem, and how the problem is had again."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium
import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.models.mdp import MDP
from tabrl.problems.problem import Problem, as_problem
from tabrl.problems.recognising import gymnasium_class
from tabrl.states.actions import ActionMap, Actions, choose_actions
from tabrl.states.choice import States
from tabrl.training.commands import problem_arguments


@dataclass
class Origin:
    """A problem is rebuilt from its registered `id` or its `model`. With neither it is code, which the user gives."""

    name: str
    space: str | None = None  # of observations, to check a given problem against
    limit: int | None = None
    masks: bool | None = None
    options: dict[str, Any] = field(default_factory=dict)
    arguments: list[str] | None = None  # how the command line gives this problem, if it can
    id: str | None = None
    labels: dict[str, Any] | None = None  # the model's fields that are not arrays
    model: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, states: States = None, actions: Actions = None) -> "Origin":
        space = problem.spaces[0]
        return cls(
            problem.name,
            space and _outline(space),
            problem.limit,
            problem.masks,
            _plain(problem.options) or {},
            problem_arguments(problem, states, actions),
        )

    def with_recipe(self, problem: Problem) -> "Origin":
        """Adds the means to rebuild the problem. That costs a rebuild, to be sure of it, so it waits until saving."""
        origin, mdp = Origin.of(problem), problem.mdp
        origin.name, origin.arguments, spec = self.name, self.arguments, problem.spec
        # An object stepped from Python may have been changed since it was made, and there is no telling how.
        if isinstance(spec, gymnasium.envs.registration.EnvSpec) and (isinstance(problem.given, str) or problem.world):
            options = {name: value for name, value in spec.kwargs.items() if name != "render_mode"}
            if gymnasium_class(problem.env) == "FrozenLakeEnv" and mdp:
                options["desc"] = mdp.grid  # it may have been drawn at random
            if spec.id in gymnasium.registry and (plain := _plain(options)) is not None:
                by_id = replace(origin, id=spec.id, options=plain)
                if mdp is None or _same(mdp, by_id.rebuild()):
                    return by_id
        if mdp:
            origin.labels = {name: getattr(mdp, name) for name in ("actions", "state_names", "action_names", "grid")}
            origin.model = mdp.arrays()
        return origin

    def rebuild(self) -> Problem | None:
        if self.labels is not None:
            return self._limited(Problem(MDP(**self.labels | self.model)))
        if self.id in gymnasium.registry:  # never a name that would make Gymnasium import a module
            return self._limited(Problem(self.id, masks=self.masks, **self.options))
        return None

    def adopt(self, given: Any, actions: ActionMap) -> Problem:
        """A problem that the user gives for this run, checked against the one that it was trained on."""
        same = isinstance(given, str) and given.rpartition(":")[2] == self.name.rpartition(":")[2] and self.id is None
        problem = as_problem(given, masks=self.masks, **(self.options if same else {}))
        if problem.limit is None:
            problem = self._limited(problem)
        observations, declared = problem.spaces
        if observations is not None and self.space not in (None, _outline(observations)):
            raise TabrlError(
                f"the run was trained on observations of {self.space}, but {problem.name} has {_outline(observations)}"
            )
        if isinstance(declared, gymnasium.spaces.Box):
            fits = declared.shape == np.shape(actions.choices[0])
        else:
            fits = declared is None or choose_actions(declared, None).to_data() == actions.to_data()
        if not fits:
            raise TabrlError(f"the run was trained with {len(actions.choices)} actions, which do not match {declared}")
        return problem

    def _limited(self, problem: Problem) -> Problem:
        problem.limit = problem.checked_limit(self.limit)
        return problem


def _outline(space: Any) -> str:
    return f"Box{space.shape}" if isinstance(space, gymnasium.spaces.Box) else str(space)[:200]


def _plain(options: dict[str, Any]) -> dict[str, Any] | None:
    """The options as JSON values, or None if they cannot be."""
    try:
        return json.loads(json.dumps(options, default=lambda value: value.tolist()))
    except (AttributeError, TypeError, ValueError):
        return None


def _same(mdp: MDP, problem: Problem | None) -> bool:
    other = problem and problem.model()
    return other is not None and all(
        np.array_equal(array, getattr(other, name)) for name, array in mdp.arrays().items()
    )
