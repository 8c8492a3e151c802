"""Options that several commands share, and how their text becomes Python values."""

import ast
import gc
import importlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tabrl.core.errors import TabrlError
from tabrl.display.facts import as_text

if TYPE_CHECKING:
    from tabrl.learners.agent import Agent

PROBLEM_HELP = (
    "A name from `tabrl list`, a Gymnasium id, a model or log (.csv, .xlsx, .parquet), a .txt grid or file.py:Name."
)

Problem = Annotated[str, Argument(metavar="PROBLEM", help=PROBLEM_HELP)]
SavedRun = Annotated[Path, Argument(metavar="RUN", help="A saved run or solution, or the folder that holds it.")]
GivenAgain = Annotated[
    str | None, Option("--problem", metavar="PROBLEM", help="file.py:Name, for a run whose problem is code.")
]
Agents = Annotated[
    list[str] | None, Option("--agent", metavar="NAME", help="Learners from `tabrl list`, or file.py:Name; repeatable.")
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
Horizon = Annotated[int | None, Option(metavar="N", help="Aim for the best within this many steps.")]
Average = Annotated[bool, Option("--average", help="Aim for the best reward, or the least cost, a step.")]
Checkpoints = Annotated[int | None, Option(metavar="N", help="Score the policy so many times along the way.")]
Against = Annotated[
    str | None, Option(metavar="POLICY", help="file.py:name of today's rule, for the report to compare with.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace earlier results, which are otherwise moved into earlier/.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_WORDS = {"true": True, "false": False, "yes": True, "no": False, "none": None}
# Names that are arguments of the Python functions, and so cannot also be options of a problem.
_OWN_FLAGS = {
    *("problem", "agent", "agents", "steps", "episodes", "seed", "states", "progress"),
    *("runs", "workers", "cluster", "out", "metric", "minimize", "trials"),
    *("gamma", "horizon", "method", "tolerance", "max_iterations"),
    *("average", "checkpoints", "policy", "autosave"),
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
        names_a_state = key in ("start", "terminal") and text[:1] not in "'\""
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
    from tabrl.states.choice import Bins, Growing, Tiles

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
    if (tiles := given.pop("tiles", False)) is not False:
        try:
            given["states"] = Tiles(**tiles) if isinstance(tiles, dict) else Tiles(None if tiles is True else tiles)
        except TypeError:
            raise TabrlError("tiles takes True, a count, or a dict of count, tilings, low and high") from None
    if given.pop("growing", False):
        given["states"] = Growing()
    return agents, given


def loaded(path: Path, problem: str | None, needs_problem: bool = True) -> Any:
    from tabrl.training.loading import load

    result = load(path, problem)
    if needs_problem and not result.has_problem:
        given = result.name if ":" in result.name else "file.py:Name"
        raise TabrlError(f"{result.name} is code, which a saved file never runs by itself; add --problem {given}")
    return result


def print_json(data: dict[str, Any], files: Mapping[str, Path] | None = None) -> None:
    """JSON has no NaN or infinity, so they become null."""
    text = json.dumps(
        data | ({"files": files} if files else {}),
        default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    )
    print(json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2))


def print_text(text: str, files: Mapping[str, Path]) -> None:
    """Control characters in a user's names are shown, so that a terminal does not obey them."""
    text += f"\n\n{as_text({name: str(path) for name, path in files.items()})}" if files else ""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text))


def set_libraries_aside() -> None:
    """Spare the garbage collector their objects, which takes a seventh off a short command.

    It must come before the user's code runs, so that a file which that leaves open is still flushed at exit.
    """
    importlib.import_module("numba")
    gc.freeze()
