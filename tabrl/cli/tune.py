from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.cli.folders import Folder


def tune(
    problem: o.Problem,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="online, or a metric such as success, in place of the greedy policy's return."
        ),
    ] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower is better.")] = False,
    agents: o.Agents = None,
    alpha: o.Alpha = None,
    gamma: o.Gamma = None,
    epsilon: o.Epsilon = None,
    initial_q: o.InitialQ = None,
    trials: Annotated[int, typer.Option(metavar="N", help="Settings to try, at most.")] = 40,
    runs: Annotated[int | None, typer.Option(metavar="N", help="Seeds for each.")] = None,
    steps: o.Steps = None,
    episodes: o.Episodes = None,
    seed: o.Seed = 0,
    settings: o.Settings = None,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Search for the best learner and settings.

    Any setting that is given stays fixed.
    """
    from tabrl.experiments import search_space, tuning

    names = agents or [agent.name for agent in search_space.LEARNERS]
    learners, options = o.learners_and_options(
        names, settings, alpha=alpha, gamma=gamma, epsilon=epsilon, initial_q=initial_q
    )
    folder = out and Folder(out, problem, overwrite)
    search = {
        "metric": metric,
        "minimize": minimize,
        "trials": trials,
        "runs": runs,
        "steps": steps,
        "episodes": episodes,
    }
    best = tuning.tune(
        problem, learners, seed=seed, workers=workers, cluster=cluster, out=out, progress=True, **search, **options
    )
    files = folder.write(best.run, best) if folder else {}
    if json:
        found = {"agent": best.agent.to_data(), "objective": best.objective, "score": best.score._asdict()}
        o.print_json(
            {"problem": problem, **found, "optimum": best.optimum, "trials": len(best.trials), "command": best.command},
            files,
        )
    else:
        o.print_text(repr(best), files)
