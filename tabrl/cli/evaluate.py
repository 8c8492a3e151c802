from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.cli.train import show
from tabrl.display.facts import as_text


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
    """Score a saved run or solution on fresh episodes."""
    from tabrl.training.run import Run
    from tabrl.views.summary import Summary, score_data, score_facts

    saved = o.loaded(run, problem)
    score = saved.evaluate(episodes, seed, max_episode_steps=max_episode_steps, progress=True)
    if isinstance(saved, Run):
        show(Summary(saved, score, seed), {}, json)
    elif json:
        o.print_json({"problem": saved.name, "start_value": saved.start_value, **score_data(score)})
    else:
        o.print_text(as_text(saved.facts() | score_facts(score, "played")), {})
