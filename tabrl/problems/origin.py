"""What a saved result remembers of its problem, and how the problem is had again."""

import ast
import dataclasses
import inspect
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from tabrl.core import archive
from tabrl.core.errors import TabrlError, as_seed
from tabrl.core.streams import derive
from tabrl.models.mdp import MDP
from tabrl.problems.building import OWN_OPTIONS, as_problem
from tabrl.problems.making import gymnasium_id, is_file, is_maker
from tabrl.problems.problem import Problem
from tabrl.problems.recognising import gymnasium_class
from tabrl.states.actions import ActionMap, Members, choose_actions
from tabrl.worlds.world import World


@dataclass(frozen=True)
class Origin:
    """A problem is rebuilt from its registered `id` or its `model`. With neither it is code, which the user gives."""

    name: str
    seed: int = 0
    maker: str = ""  # the name of the class, function or id that the options are for
    options: dict[str, Any] = field(default_factory=dict)  # as JSON values, from `written`
    guessed: bool = False  # whether those were read off an object that was already built
    space: str | None = None  # of observations, to check a given problem against
    limit: int | None = None
    masks: bool | None = None
    id: str | None = None
    model: MDP | None = None

    @classmethod
    def of(cls, problem: Problem) -> "Origin":
        """This costs a rebuild, to be sure of it, so it waits until saving."""
        given, spec, mdp = problem.given, problem.spec, problem.mdp
        options = {name: value for name, value in problem.options.items() if name not in OWN_OPTIONS}
        guessed = not (isinstance(given, str) or is_maker(given) or mdp)
        space = None if mdp and mdp.observations is not None else _outline(problem.spaces[0])
        origin = cls(problem.name, problem.seed, _maker_name(given), {}, guessed, space, problem.limit, problem.masks)
        # An object stepped from Python may have been changed since it was made, and there is no telling how.
        if isinstance(spec, gymnasium.envs.registration.EnvSpec) and spec.id in gymnasium.registry:
            kwargs = {name: value for name, value in spec.kwargs.items() if name != "render_mode"}
            if gymnasium_class(problem.env) == "FrozenLakeEnv" and mdp:
                kwargs["desc"] = list(mdp.grid)  # it may have been drawn at random
            by_id = dataclasses.replace(origin, maker=spec.id, options=_all_written(kwargs), guessed=False, id=spec.id)
            faithful = isinstance(given, str) or not problem.refusal
            if faithful and None not in by_id.options.values() and (mdp is None or _same(mdp, by_id.rebuild())):
                return by_id
        options = _settings(problem.source if isinstance(given, World) else given) if guessed else options
        return dataclasses.replace(origin, options=_all_written(options), model=mdp)

    def to_members(self) -> archive.Members:
        model = archive.filed("model", self.model.to_data()) if self.model else {}
        return {"problem": {name: value for name, value in vars(self).items() if name != "model"}, **model}

    @classmethod
    def from_members(cls, members: archive.Members) -> "Origin":
        given, model = members["problem"], archive.within("model", members)
        checked = {"name": str(given["name"]), "seed": as_seed(given["seed"])}
        return cls(
            **given | checked | {"options": dict(given["options"])}, model=MDP.from_data(model) if model else None
        )

    def rebuild(self) -> Problem | None:
        if self.model is not None:
            return as_problem(self.model).limited(self.limit)
        if self.id in gymnasium.registry:  # never a name that would make Gymnasium import a module
            return as_problem(self.id, self.seed, masks=self.masks, **self._options()).limited(self.limit)
        return None

    def adopt(self, given: Any, actions: ActionMap) -> Problem:
        """A problem that the user gives for this result. If it is what made the first, the saved options apply."""
        again = (isinstance(given, str) or is_maker(given)) and _maker_name(given) == self.maker
        options = self._options() if again else {}
        problem = as_problem(given, self.seed, masks=self.masks, **options)
        if again and self.guessed and _all_written(_settings(problem.source or problem.env)) != self.options:
            raise TabrlError(f"it was trained on a {self.maker} that was already built; give such an object again")
        problem = problem.limited(self.limit if again or problem.limit is None else None)
        self._check(problem, actions)
        if problem.source is None and again:  # so that what it draws for good at its first reset is drawn alike
            simulator = problem.simulator(self.seed)
            with simulator.generators.seeded(derive(self.seed, "globals", 0)):
                simulator.reset(derive(self.seed, "world", 0))
        return problem

    def _check(self, problem: Problem, actions: ActionMap) -> None:
        observations, declared = problem.spaces
        if problem.mdp and (problem.mdp.choices or problem.mdp.observations is not None):
            return  # its states and actions are matched by name
        if _outline(observations) and self.space not in (None, _outline(observations)):
            raise TabrlError(
                f"the run was trained on observations of {self.space}, but {problem.name} has {_outline(observations)}"
            )
        if isinstance(declared, gymnasium.spaces.Box):
            fits = declared.shape == np.shape(actions.choices[0])
        else:
            fits = declared is None or bool(self.model) or choose_actions(declared, None).to_data() == actions.to_data()
        if not fits:
            raise TabrlError(f"the run was trained with {len(actions.choices)} actions, which do not match {declared}")

    def _options(self) -> dict[str, Any]:
        for name in (name for name, value in self.options.items() if value is None):
            raise TabrlError(f"a file cannot hold the option {name} of {self.maker}; give the problem already built")
        return {name: _read(value) for name, value in self.options.items()}


def _maker_name(given: Any) -> str:
    if isinstance(given, str):
        return given.rpartition(":")[2] if is_file(given) or ":" in given else gymnasium_id(given)
    return getattr(given, "__name__", type(given).__name__)


def _settings(built: Any) -> dict[str, Any]:
    """The attributes of an object that are named as its constructor's arguments are."""
    names = inspect.signature(type(built).__init__).parameters
    return {name: getattr(built, name) for name in names if name in getattr(built, "__dict__", ())}


def _all_written(options: dict[str, Any]) -> dict[str, Any]:
    return {name: written(value) for name, value in options.items()}


def written(value: Any) -> Any:
    """A Python literal, as JSON would turn tuples into lists. An array has its type too. None for anything else."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    try:
        if ast.literal_eval(repr(plain)) != plain:
            return None
    except (ValueError, SyntaxError):
        return None
    return [repr(plain), value.dtype.str] if isinstance(value, np.ndarray) else repr(plain)


def _read(text: Any) -> Any:
    return ast.literal_eval(text) if isinstance(text, str) else np.array(ast.literal_eval(text[0]), text[1])


def _outline(space: Any) -> str | None:
    if space is None or isinstance(space, Members):
        return None
    return f"Box{space.shape}" if isinstance(space, gymnasium.spaces.Box) else str(space)[:200]


def _same(mdp: MDP, problem: Problem | None) -> bool:
    other = problem and problem.mdp
    return other is not None and all(
        np.array_equal(array, getattr(other, name)) for name, array in mdp.arrays().items()
    )
