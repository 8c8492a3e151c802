"""Options that several commands share, and how their text becomes Python values."""

import ast
import json
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tabrl.core.errors import TabrlError
from tabrl.display.facts import as_text

if TYPE_CHECKING:
    from tabrl.learners.agent import Agent
    from tabrl.training.run import Run

PROBLEM_HELP = "A name from `tabrl list`, a Gymnasium id, a .csv model, a .txt grid or file.py:Name."

Problem = Annotated[str, Argument(metavar="PROBLEM", help=PROBLEM_HELP)]
SavedRun = Annotated[Path, Argument(metavar="RUN", help="A run file, or the folder that holds it.")]
GivenAgain = Annotated[
    str | None, Option("--problem", metavar="PROBLEM", help="file.py:Name, for a run whose problem is code.")
]
Agents = Annotated[
    list[str] | None, Option("--agent", metavar="NAME", help="Learners from `tabrl list`; repeat it or use commas.")
]
Alpha = Annotated[
    str | None, Option(metavar="A", help="Step size: a number, or a schedule such as exponential:0.5:0.01.")
]
Gamma = Annotated[str | None, Option(metavar="G", help="Discount.")]
Epsilon = Annotated[
    str | None, Option(metavar="E", help="Chance of a random action: a number, or a schedule such as linear:1:0.05.")
]
InitialQ = Annotated[str | None, Option(metavar="Q", help="The table's start value.")]
Exploration = Annotated[str | None, Option(metavar="HOW", help="softmax:TEMPERATURE or ucb:C, in place of epsilon.")]
Steps = Annotated[Any, Option(metavar="N", parser=lambda text: literal(text), help="Budget in steps.")]
Episodes = Annotated[Any, Option(metavar="N", parser=lambda text: literal(text), help="Budget in episodes.")]
Seed = Annotated[int, Option(metavar="S", help="Seed for all randomness.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An option of the problem or the learner, such as level=2; repeatable."),
]
Out = Annotated[Path | None, Option(metavar="FOLDER", help="Where to save the results and a report.")]
Workers = Annotated[int | None, Option(metavar="N", help="Cores to use; all by default.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_WORDS = {"true": True, "false": False, "yes": True, "no": False, "none": None}
# Names that are arguments of the Python functions, and so cannot also be options of a problem.
_OWN_FLAGS = {
    *("problem", "agent", "agents", "steps", "episodes", "seed", "states", "progress"),
    *("runs", "workers", "cluster", "out", "metric", "minimize", "trials"),
    *("gamma", "horizon", "method", "tolerance", "max_iterations"),
}


def literal(text: str) -> Any:
    """A Python value where the text is one, so that is_slippery=False is not a true string."""
    if text.strip().lower() in _WORDS:
        return _WORDS[text.strip().lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def pairs(settings: list[str] | None) -> dict[str, Any]:
    found = {}
    for setting in settings or []:
        key, equals, text = setting.partition("=")
        if not (equals and key.strip()):
            raise TabrlError(f"--set needs KEY=VALUE, not {setting!r}")
        key = key.strip().replace("-", "_")
        names_a_state = key == "start" and text[:1] not in "'\""
        found[key] = text.strip() if names_a_state else literal(text.strip())
    return found


def checked(options: dict[str, Any]) -> dict[str, Any]:
    for name in sorted(options.keys() & _OWN_FLAGS):
        raise TabrlError(f"{name} cannot be given with --set; use its own option, if this command has one")
    return options


def learners_and_options(
    names: list[str], settings: list[str] | None, **flags: str | None
) -> tuple[list["Agent"], dict[str, Any]]:
    """Share --set among the learners and the problem. A value with commas is a list."""
    from tabrl.learners.agent import make_agent
    from tabrl.states.choice import Bins, Growing

    given = pairs(settings) | {name: literal(text) for name, text in flags.items() if text is not None}
    agents = [make_agent(name.strip()) for listed in names for name in listed.split(",")]
    own = {name: given.pop(name) for name in list(given) if any(name in vars(agent) for agent in agents)}
    own = {
        name: [*map(literal, value.split(","))] if isinstance(value, str) and "," in value else value
        for name, value in own.items()
    }
    agents = [agent.replace(**{name: own[name] for name in own if name in vars(agent)}) for agent in agents]
    checked(given)
    if given.keys() & {"bins", "bins_low", "bins_high"}:
        given["states"] = Bins(*(given.pop(name, None) for name in ("bins", "bins_low", "bins_high")))
    if given.pop("growing", False):
        given["states"] = Growing()
    return agents, given


def loaded(path: Path, problem: str | None, needs_problem: bool = True) -> "Run":
    from tabrl.training.run import load

    run = load(path, problem)
    if needs_problem and not run.has_problem:
        given = run.name if ":" in run.name else "file.py:Name"
        raise TabrlError(f"{run.name} is code, which a saved run never runs by itself; add --problem {given}")
    return run


def check_folder(out: Path | None, problem: str | None) -> None:
    """Find out before the work, not after it, that results cannot be written."""
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()
        except OSError as error:
            raise TabrlError(f"cannot write to the folder {out}: {error.strerror}") from error
        for name in "policy.csv", "runs.csv":
            refuse_overwriting(problem, out / name)


def refuse_overwriting(problem: str | None, output: Path) -> None:
    if problem and os.path.realpath(problem) == os.path.realpath(output):
        raise TabrlError(f"the results would overwrite {problem}; give another --out")


def print_json(data: dict[str, Any], files: Mapping[str, Path] | None = None) -> None:
    """JSON has no NaN or infinity, so they become null."""
    text = json.dumps(data | ({"files": files} if files else {}), default=str)
    print(json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2))


def print_text(text: str, files: Mapping[str, Path]) -> None:
    """Control characters in a user's names are shown, so that a terminal does not obey them."""
    text += f"\n\n{as_text({name: str(path) for name, path in files.items()})}" if files else ""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text))
