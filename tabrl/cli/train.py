import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabrl.cli import options as o
from tabrl.cli import solve
from tabrl.cli.folders import DERIVED, Folder
from tabrl.core.errors import TabrlError, as_seed

if TYPE_CHECKING:
    from tabrl.training.run import Run
    from tabrl.views.summary import Summary


def train(
    problem: Annotated[str | None, typer.Argument(metavar="PROBLEM", help=o.PROBLEM_HELP)] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="A learner from `tabrl list`, or file.py:Name.")
    ] = None,
    alpha: o.Alpha = None,
    gamma: o.Gamma = None,
    epsilon: o.Epsilon = None,
    initial_q: o.InitialQ = None,
    exploration: o.Exploration = None,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    horizon: o.Horizon = None,
    average: o.Average = False,
    checkpoints: o.Checkpoints = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Seed for all randomness; 0 by default.")] = None,
    settings: o.Settings = None,
    out: o.Out = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Go on with a saved run, and save it back unless --out is given.")
    ] = None,
    against: o.Against = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Learn a policy, and show how good it is.

    With no learner named, it picks one that suits the problem. Ctrl-C stops early and keeps what was learned.
    """
    from tabrl.core.archive import located
    from tabrl.learners.agent import make_agent
    from tabrl.training.fitting import TrainingWarning
    from tabrl.training.run import Run
    from tabrl.views.summary import Summary

    o.set_libraries_aside()
    warnings.simplefilter("ignore", TrainingWarning)  # they are printed as notes
    flags = {"alpha": alpha, "gamma": gamma, "epsilon": epsilon, "initial_q": initial_q, "exploration": exploration}
    file = resume and located(resume)
    home = file.parent if file and (file != resume or (file.name == "run.npz" and _has_results(file.parent))) else None
    back = bool(file and (out.resolve() / "run.npz" == file.resolve() if out else home))
    folder = Folder(place, problem, overwrite or back) if (place := out or home) else None
    save = folder.save if folder else (lambda run: run.save(file)) if file else None
    if file:
        named = agent and ".py:" not in agent
        if named or settings or seed is not None or any([*flags.values(), horizon, average, checkpoints]):
            raise TabrlError("a resumed run keeps its settings and seed; give only --steps or --episodes")
        if agent:
            make_agent(agent)  # which defines the class that the file names
        run = _saved(file, problem).resume(steps, episodes=episodes, progress=True, autosave=save)
    else:
        aims = {"horizon": horizon, "average": average, "checkpoints": checkpoints, "seed": seed or 0}
        run = _fresh(problem, agent, settings, flags, steps=steps, episodes=episodes, autosave=save, **aims)
    if not isinstance(run, Run):
        return solve.show(run, folder.write(run, run, against) if folder else {}, json)
    files = _saved_safely(run, save, folder.path / "run.npz" if folder else file)
    summary = Summary(run)
    if folder:
        files |= {"policy": folder.policy(run)} | (
            {} if run.interrupted else {"report": folder.report(summary, against)}
        )
    show(summary, files, json)
    if run.interrupted:
        raise typer.Exit(130)


def _has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in DERIVED)


def _saved(file: Path, problem: str | None) -> Any:
    run = o.loaded(file, problem if problem and ".py:" in problem else None)
    if not hasattr(run, "resume"):
        raise TabrlError(f"{file} is a solution, which needs no more training")
    if problem and ".py:" not in problem and problem != run.name:
        raise TabrlError(f"{file} is a run on {run.name}, not on {problem}")
    return run


def _fresh(
    problem: str | None, name: str | None, settings: list[str] | None, flags: dict[str, str | None], **rest: Any
) -> Any:
    from tabrl.problems.building import as_problem
    from tabrl.training.settings import usual_agent
    from tabrl.training.train import train

    if problem is None:
        raise TabrlError("name a problem, as in `tabrl train smartcab`; `tabrl list` shows the built-in ones")
    (agent, *others), options = o.learners_and_options([name or "q-learning"], settings, **flags)
    if others:
        raise TabrlError("train takes one agent; use `tabrl compare` for several")
    rest |= {key: options.pop(key, None) for key in ("states", "actions")}
    built = as_problem(problem, as_seed(rest["seed"]), **options)
    given, preset = agent.settings(), bool(built.preset and hasattr(built.preset.agent, "learner"))
    if name is None and (given.keys() - {"gamma"} or (given and preset)):
        agent = usual_agent(built).with_only(given)
    elif name is None:  # a discount alone is the objective, and leaves the learner to be picked
        if rest["autosave"] and not (rest["checkpoints"] or built.refusal or preset):
            rest["checkpoints"] = 20  # for the report, since the return of what is picked says little while it learns
        return train(built, gamma=agent.gamma, progress=True, **rest)
    return train(built, agent, progress=True, **rest)


def _saved_safely(run: "Run", save: Callable[["Run"], object] | None, path: Path | None) -> dict[str, Path]:
    """A run that was cut short, or that cannot go where it should, is saved beside the user."""
    rescue = Path(time.strftime(f"{'interrupted' if run.interrupted else 'rescued'}-%Y%m%d-%H%M%S.npz"))
    if save and path:
        try:
            save(run)
        except (TabrlError, OSError) as error:
            run.save(rescue)
            raise TabrlError(f"{error}; the run is saved as {rescue}") from error
        return {"run": path}
    if run.interrupted:
        run.save(rescue)
    return {"run": rescue} if run.interrupted else {}


def show(summary: "Summary", files: dict[str, Path], json: bool) -> None:
    from tabrl.display.facts import as_text, wrapped
    from tabrl.policies.listing import SHOWN

    if json:
        o.print_json(summary.to_data(), files)
        return
    run, policy = summary.run, () if summary.run.terms.is_tiled else summary.run.policy_table()
    short = 0 < len(policy) <= SHOWN / 2 or run.name.lower().endswith((".csv", ".tsv"))
    paragraphs = [
        as_text(summary.facts()),
        *([repr(policy)] if short else []),
        *(wrapped(note, "Note: ") for note in summary.notes),
    ]
    o.print_text("\n\n".join(paragraphs), files)
