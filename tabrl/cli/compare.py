from pathlib import Path
from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.cli.folders import Folder


def compare(
    problem: o.Problem,
    agents: o.Agents = None,
    policies: Annotated[
        list[str] | None, typer.Option("--policy", metavar="POLICY", help="file.py:name or a saved run; repeatable.")
    ] = None,
    alpha: o.Alpha = None,
    gamma: o.Gamma = None,
    epsilon: o.Epsilon = None,
    initial_q: o.InitialQ = None,
    exploration: o.Exploration = None,
    runs: Annotated[int, typer.Option(metavar="N", help="Seeds for each agent.")] = 100,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    horizon: o.Horizon = None,
    average: o.Average = False,
    checkpoints: o.Checkpoints = None,
    seed: o.Seed = 0,
    settings: o.Settings = None,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Compare learners or settings over many seeds.

    Values separated by commas, as in --alpha 0.1,0.5, make a grid sweep. With --out, a study that is stopped goes on
    from where it was when the same command is given again.
    """
    from tabrl.experiments import comparing

    flags = {"alpha": alpha, "gamma": gamma, "epsilon": epsilon, "initial_q": initial_q, "exploration": exploration}
    learners, options = o.learners_and_options(agents or ["q-learning"], settings, **flags)
    folder = out and Folder(out, problem, overwrite)
    fixed = [name if ".py:" in name else o.loaded(Path(name), None, needs_problem=False) for name in policies or []]
    study = comparing.compare(
        problem,
        [*learners, *fixed],
        runs=runs,
        steps=steps,
        episodes=episodes,
        horizon=horizon,
        average=average,
        checkpoints=checkpoints,
        seed=seed,
        workers=workers,
        cluster=cluster,
        out=out,
        progress=True,
        **options,
    )
    files = {"runs": folder.path / "runs.csv", "report": folder.report(study)} if folder else {}
    if json:
        ranking = [
            {"agent": name, "score": score._asdict(), "online": online._asdict(), "behind": behind._asdict()}
            for name, score, online, behind in study.ranking()
        ]
        failures = [{"agent": name, "run": run, "error": why} for (name, run), why in study.failures.items()]
        facts = {
            name: getattr(study, name)
            for name in ("problem", "steps", "measure", "optimum", "random", "reused", "command")
        }
        o.print_json(facts | {"runs": runs, "ranking": ranking, "failures": failures}, files)
    else:
        o.print_text(repr(study), files)
