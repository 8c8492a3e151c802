"""`load`."""

from typing import Any

from tabrl.core import archive
from tabrl.core.errors import TabrlError, as_seed
from tabrl.core.files import FilePath
from tabrl.problems.origin import Origin
from tabrl.solving.solution_file import solution_from
from tabrl.states.named import Named
from tabrl.training import run_file
from tabrl.training.migration import from_format_1
from tabrl.training.run import Run


def load(path: FilePath, env: Any = None, *, states: Any = None) -> Any:
    """Read a saved Run or Solution, from its file or its folder. Nothing in the file is ever run as code.

    env: a problem that is code, such as your own environment, must be given again before the result can be evaluated
        or resumed. A class or a name gets the options that were saved; an object is used as it is.
    states: the feature function, if the run was trained on one.

    >>> tabrl.solve("CliffWalking-v1").save("cliff.npz")
    >>> tabrl.load("cliff.npz").act(36)
    0
    """
    path = archive.located(path)
    members = archive.read(path)
    with archive.distrusting(path):
        members = from_format_1(members) if members["version"] == 1 else members
        origin = Origin.from_members(members)
        if members["format"] == archive.SOLUTION:
            solution = solution_from(members, origin)
        else:
            own = origin.rebuild() if env is None or members["map"] == "model" else None
            settings, terms, step = run_file.parts_of(members, origin, own)
            seed, needs_features = as_seed(members["seed"]), members["features"]
    if members["format"] == archive.SOLUTION:
        return solution if env is None else solution.on(solution.origin.adopt(env, solution.terms.actions))
    if needs_features and isinstance(terms.states, Named):
        if not callable(states):
            raise TabrlError(
                f"{path} was trained on a feature function, which no file can hold; give it again as states="
            )
        terms.states.features = states
    problem = own if env is None else origin.adopt(env, settings.actions)
    run = Run(problem, settings, problem.terms(terms.states, terms.actions) if problem else terms, step, seed, origin)
    with archive.distrusting(path):
        run_file.restore_course(run, members)
    return run
