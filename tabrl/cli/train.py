import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabrl.cli import options as o
from tabrl.core.errors import TabrlError

if TYPE_CHECKING:
    from tabrl.training.run import Run
    from tabrl.views.summary import Summary


def train(
    problem: Annotated[str | None, typer.Argument(metavar="PROBLEM", help=o.PROBLEM_HELP)] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="A learner from `tabrl list`.")] = None,
    alpha: o.Alpha = None,
    gamma: o.Gamma = None,
    epsilon: o.Epsilon = None,
    initial_q: o.InitialQ = None,
    exploration: o.Exploration = None,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Seed for all randomness; 0 by default.")] = None,
    settings: o.Settings = None,
    out: o.Out = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Go on with a saved run, and save it back unless --out is given.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Learn a policy, and show how good it is.

    Whatever is left out comes from the problem's preset, or else from general defaults. Ctrl-C stops early and keeps
    what was learned.
    """
    from tabrl.training.saving import FILE_NAME
    from tabrl.views.summary import Summary

    flags = {"alpha": alpha, "gamma": gamma, "epsilon": epsilon, "initial_q": initial_q, "exploration": exploration}
    o.check_folder(out, problem)
    if resume:
        if agent or settings or seed is not None or any(flags.values()):
            raise TabrlError("a resumed run keeps its settings and seed; give only --steps or --episodes")
        run = o.loaded(resume, problem if problem and ".py:" in problem else None)
        if problem and ".py:" not in problem and problem != run.name:
            raise TabrlError(f"{resume} is a run on {run.name}, not on {problem}")
        run = run.resume(steps, episodes=episodes, progress=True)
    else:
        run = _fresh(problem, agent, settings, flags, steps, episodes, seed or 0)
    rescue = Path(time.strftime("interrupted-%Y%m%d-%H%M%S.npz")) if run.interrupted else None
    files = {}
    if destination := (out / FILE_NAME if out else resume or rescue):
        run.save(destination)
        files["run"] = destination
    summary = Summary(run)
    if out and not run.interrupted:
        files |= write_results(summary, out)
    show(summary, files, json)
    if run.interrupted:
        raise typer.Exit(130)


def _fresh(
    problem: str | None,
    name: str | None,
    settings: list[str] | None,
    flags: dict[str, str | None],
    steps: int,
    episodes: int,
    seed: int,
) -> "Run":
    from tabrl.problems.problem import as_problem
    from tabrl.training.train import train

    if problem is None:
        raise TabrlError("name a problem, as in `tabrl train smartcab`; `tabrl list` shows the built-in ones")
    (agent, *others), options = o.learners_and_options([name or "q-learning"], settings, **flags)
    if others:
        raise TabrlError("train takes one agent; use `tabrl compare` for several")
    extras = {name: options.pop(name, None) for name in ("states", "actions")}
    built = as_problem(problem, **options)
    if name is None:
        agent = built.preset.agent.with_only(agent.settings())
    return train(built, agent, steps=steps, episodes=episodes, seed=seed, progress=True, **extras)


def write_results(summary: "Summary", out: Path) -> dict[str, Path]:
    from tabrl.views.reporting import report

    summary.run.policy_table().to_csv(out / "policy.csv")
    return {"policy": out / "policy.csv", "report": report(summary, out / "report.html")}


def show(summary: "Summary", files: dict[str, Path], json: bool) -> None:
    from tabrl.display.facts import as_text
    from tabrl.policies.table import SHOWN

    if json:
        o.print_json(summary.to_data(), files)
        return
    run, policy = summary.run, summary.run.policy_table()
    short = 0 < len(policy) <= SHOWN / 2 or run.name.lower().endswith((".csv", ".tsv"))
    paragraphs = [
        as_text(summary.facts()),
        *([repr(policy)] if short else []),
        *(f"Note: {note}" for note in summary.notes),
    ]
    o.print_text("\n\n".join(paragraphs), files)
