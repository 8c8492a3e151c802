"""One self-contained HTML page for a run, a study or a search."""

import base64
import functools
import importlib.metadata
import io
import platform
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath, replacing
from tabrl.experiments.study import Study
from tabrl.experiments.tuning import Tuned
from tabrl.learners.schedules import Budget
from tabrl.training.run import Run
from tabrl.views import plot
from tabrl.views.summary import Summary
from tabrl.views.watching import check_draws, frame_rate, play

REPLAY_STEPS = 60
POLICY_ROWS = 60
PACKAGES = "tabrl", "numpy", "numba", "gymnasium"


def report(result: Run | Study | Tuned | Summary, path: FilePath = "report.html") -> Path:
    """Write the page, and return its path."""
    if isinstance(result, Study):
        page = _study_page(result)
    elif isinstance(result, Tuned):
        page = _run_page(Summary(result.run))
        searched = {name: result.facts()[name] for name in ("searched", "winner")}
        page |= {
            "kind": "Tuning",
            "facts": searched | page["facts"],
            "tables": {"Best settings": result.table()} | page["tables"],
        }
    elif isinstance(result, Run | Summary):
        page = _run_page(result if isinstance(result, Summary) else Summary(result))
    else:
        raise TabrlError(f"a report is of a run, a study or a search, not of a {type(result).__name__}")
    versions = [f"{name} {importlib.metadata.version(name)}" for name in PACKAGES]
    versions.append(f"Python {platform.python_version()}")
    templates = jinja2.Environment(loader=jinja2.PackageLoader("tabrl.views", "."), autoescape=True)
    template = templates.get_template("report.html")
    with replacing(path) as temporary:
        temporary.write_text(template.render(page, versions=versions), "utf-8", errors="replace")
    return Path(path)


def _run_page(summary: Summary) -> dict[str, Any]:
    run, policy = summary.run, summary.run.policy_table()
    plots: dict[str, Callable[..., Any]] = {"Learning curve": functools.partial(plot.curve, run)}
    plots |= {
        f"{name} while training": functools.partial(plot.curve, run, name) for name in list(run.curve.metrics)[:2]
    }
    if plot.grid_of(run):
        plots["Policy and values"] = functools.partial(plot.policy, run)
    plots["Coverage"] = functools.partial(plot.coverage, run)
    rows = [[row.state, row.action, f"{row.value:.5g}"] for row in policy.head(POLICY_ROWS)]
    title = (
        "Policy"
        if len(policy) <= POLICY_ROWS
        else f"Policy in the first {POLICY_ROWS} of {len(policy):,} visited states"
    )
    return {
        "title": run.name,
        "kind": "Training run",
        "facts": summary.facts(),
        "notes": summary.notes,
        "figures": {name: _png(draw) for name, draw in plots.items()},
        "replay": _replay(run),
        "tables": {} if plot.grid_of(run) else {title: [["state", "action", "value"], *rows]},
        "command": run.command,
    }


def _study_page(study: Study) -> dict[str, Any]:
    plots: dict[str, Callable[..., Any]] = {
        "Return while learning": functools.partial(plot.curve, study),
        "Final greedy policies": functools.partial(plot.scores, study),
    }
    for setting in dict.fromkeys(name for _, values in study.sweeps.values() for name in values):
        plots[f"Sensitivity to {setting}"] = functools.partial(plot.sensitivity, study, setting)
    settings = [
        ["agent", "settings"],
        *([name, str(agent)] for name, agent in zip(study.names, study.agents, strict=True)),
    ]
    return {
        "title": study.problem,
        "kind": "Comparison",
        "facts": study.facts(),
        "ranking": study.table(),
        "figures": {name: _png(draw) for name, draw in plots.items()},
        "tables": {"Settings": settings},
        "command": study.command,
    }


def _png(draw: Callable[..., Any]) -> str:
    figure, file = Figure((5.6, 3.6), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as a letter in a name that the font lacks
        draw(ax=figure.add_subplot())
        figure.savefig(file, format="png", dpi=150)
    return _embedded("png", file)


def _replay(run: Run) -> str | None:
    try:
        check_draws(run.problem)
        frames: list[Image.Image] = []
        play(
            run,
            Budget(REPLAY_STEPS),
            1,
            lambda pixels: frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE)),
        )
    except TabrlError:
        return None
    file = io.BytesIO()
    frames[0].save(
        file, "gif", save_all=True, append_images=frames[1:], duration=max(20, 1000 / frame_rate(run.problem)), loop=0
    )
    return _embedded("gif", file)


def _embedded(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
