from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.cli.train import show


def evaluate(
    run: o.SavedRun,
    episodes: Annotated[int, typer.Option(metavar="N", help="How many to play.")] = 1000,
    seed: o.Seed = 1,
    max_episode_steps: Annotated[
        int | None, typer.Option(metavar="N", help="In place of the problem's step limit.")
    ] = None,
    problem: o.GivenAgain = None,
    json: o.Json = False,
) -> None:
    """Score a saved run's greedy policy on fresh episodes."""
    from tabrl.views.summary import Summary

    show(Summary(o.loaded(run, problem), episodes, seed, max_episode_steps, progress=True), {}, json)
