"""One self-contained HTML page for a run, a solution, a study or a search."""

import base64
import functools
import importlib.metadata
import io
import platform
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

import tabrl
from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath, replacing
from tabrl.core.numbers import figure
from tabrl.experiments.study import Study
from tabrl.experiments.tuning import Tuned
from tabrl.learners.schedules import Budget
from tabrl.policies.result import Result
from tabrl.problems.making import is_file
from tabrl.solving.log_solution import LogSolution
from tabrl.solving.solution import Solution
from tabrl.training.run import Run
from tabrl.views import plot, verdicts
from tabrl.views.summary import Summary
from tabrl.views.watching import animation, check_draws, frame_rate

REPLAY_STEPS = 60
POLICY_ROWS = 40
PACKAGES = "numpy", "numba", "gymnasium"

Plots = dict[str, Callable[..., Any]]


def report(result: Result | Study | Tuned | Summary, path: FilePath = "report.html", *, against: Any = None) -> Path:
    """Write a page about a run, a solution, a study or a search, and return its path.

    against: a policy to compare a run or a solution with, such as the rule in use today, or a dict of them by name.

    >>> best = tabrl.solve("FrozenLake-v1", horizon=100)
    >>> tabrl.report(best, "lake.html", against={"always down": lambda state: 1}).name
    'lake.html'
    """
    named = isinstance(against, Mapping) and all(
        callable(item) or isinstance(item, Result) for item in against.values()
    )
    against = against if named else {} if against is None else {"today's rule": against}
    if against and isinstance(result, Study | LogSolution):
        raise TabrlError(
            "against is for a run or an exact solution; a log has its practice, and compare takes policies"
        )
    if isinstance(result, Study):
        page = _study_page(result)
    elif isinstance(result, Tuned):
        page = _run_page(Summary(result.run), against)
        page["results"] = {name: result.facts()[name] for name in ("searched", "winner")} | page["results"]
        page |= {"kind": "Tuning", "tables": {"Best settings": result.table()} | page["tables"]}
    elif isinstance(result, Run | Summary):
        page = _run_page(result if isinstance(result, Summary) else Summary(result), against)
    elif isinstance(result, Solution):
        page = _solution_page(result, against)
    else:
        raise TabrlError(f"a report is of a run, a solution, a study or a search, not of a {type(result).__name__}")
    title = page["title"]
    page["title"] = Path(title).name if is_file(title) else "Your problem" if title in ("log", "model") else title
    versions = [f"tabrl {tabrl.__version__}", *(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)]
    versions.append(f"Python {platform.python_version()}")
    templates = jinja2.Environment(loader=jinja2.PackageLoader("tabrl.views", "."), autoescape=True)
    template = templates.get_template("report.html")
    with replacing(path) as temporary:
        temporary.write_text(template.render(page, versions=versions), "utf-8", errors="replace")
    return Path(path)


def _run_page(summary: Summary, against: Mapping[str, Any]) -> dict[str, Any]:
    run = summary.run
    plots: Plots = {"The policy along the way": functools.partial(plot.checkpoints, run)} if run.checkpoints else {}
    if len(run.curve):
        plots["While learning, exploration included"] = functools.partial(plot.curve, run)
    plots |= {f"{name} while learning": functools.partial(plot.curve, run, name) for name in [*run.curve.metrics][:2]}
    if not run.terms.is_tiled:
        plots["Coverage"] = functools.partial(plot.coverage, run)
    results = summary.results()
    return _policy_page(run, plots) | {
        "kind": "Training run",
        "answer": verdicts.of_run(summary, against),
        "notes": summary.notes,
        "results": results,
        "settings": {name: line for name, line in summary.facts().items() if name not in results}
        | ({"settings": str(run.agent)} if run.settings.why_agent else {}),
        "command": run.command,
    }


def _solution_page(solution: Solution, against: Mapping[str, Any]) -> dict[str, Any]:
    facts, logged = solution.facts(), isinstance(solution, LogSolution)
    settings = {name: facts.pop(name) for name in ("problem", "source", "method") if name in facts}
    plots: Plots = (
        {"Logged rows behind each recommendation": functools.partial(plot.coverage, solution)}
        if isinstance(solution, LogSolution)
        else {}
    )
    timed = ["The best action changes as time runs out; the policy shown is for the first step."] * bool(
        solution.horizon
    )
    return _policy_page(solution, plots) | {
        "kind": "Decisions from a log" if logged else "Exact solution",
        "answer": verdicts.of_solution(solution, against),
        "notes": [*([facts.pop("note")] if "note" in facts else []), *([] if logged else timed)],
        "results": facts,
        "settings": settings | {"objective": str(solution.objective)},
    }


def _policy_page(result: Result, plots: Plots) -> dict[str, Any]:
    if getattr(result, "predicts", False) or not len(policy := result.policy_table()):
        return {"title": result.name, "figures": _pngs(plots), "tables": {}}
    counts = policy.extras.get("count")
    header = ["state", "action", "cost" if result.terms.costs else "value", *["logged rows"] * (counts is not None)]
    rows = [
        [row.state, row.action, figure(row.value, digits=4), *([] if counts is None else [f"{counts[at]:,}"])]
        for at, row in enumerate(policy.head(POLICY_ROWS))
    ]
    plots = {"What each state is worth": functools.partial(plot.values, result)} | plots
    return {
        "title": result.name,
        "lead": _pngs({"What to do": functools.partial(plot.policy, result)}, (9.6, 4.4)),
        "figures": _pngs(plots),
        "replay": _replay(result),
        "tables": {"The policy in words": [header, *rows]} if len(policy) <= POLICY_ROWS else {},
    }


def _study_page(study: Study) -> dict[str, Any]:
    plots: Plots = {"Final policies": functools.partial(plot.scores, study)}
    if study.checkpoints:
        plots["The policies along the way"] = functools.partial(plot.checkpoints, study)
    if any(study.agents):
        plots["While learning, exploration included"] = functools.partial(plot.curve, study)
    for setting in dict.fromkeys(name for _, values in study.sweeps.values() for name in values):
        plots[f"Sensitivity to {setting}"] = functools.partial(plot.sensitivity, study, setting)
    agents = [[name, str(agent or "a fixed policy")] for name, agent in zip(study.names, study.agents, strict=True)]
    facts = study.facts()
    return {
        "title": study.problem,
        "kind": "Comparison",
        "answer": verdicts.of_study(study),
        "notes": [f"FAILED: {facts.pop('FAILED')}"] if study.failures else [],
        "ranking": study.table(),
        "figures": _pngs(plots),
        "tables": {"Agents": [["agent", "settings"], *agents]},
        "settings": facts,
        "command": study.command,
    }


def _pngs(plots: Plots, size: tuple[float, float] = (5.6, 3.6)) -> dict[str, str]:
    pictures = {}
    for name, draw in plots.items():
        canvas, file = Figure(size, layout="constrained"), io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as a letter in a name that the font lacks
            draw(ax=canvas.add_subplot())
            canvas.savefig(file, format="png", dpi=150)
        pictures[name] = _embedded("png", file.getvalue())
    return pictures


def _replay(result: Result) -> str | None:
    try:
        check_draws(result.problem)
        return _embedded("gif", animation(result, Budget(REPLAY_STEPS), 1, frame_rate(result.problem))[0])
    except TabrlError:
        return None


def _embedded(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
