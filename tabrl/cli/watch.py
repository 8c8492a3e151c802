import contextlib
from pathlib import Path
from typing import Annotated

import typer

from tabrl.cli import options as o
from tabrl.core.keeping import set_aside


def watch(
    run: o.SavedRun,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record to this .mp4 or .gif; no display is needed.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Stop after so many; 1 for a video.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Stop after so many.")] = None,
    fps: Annotated[float | None, typer.Option(metavar="F", help="Steps a second.")] = None,
    seed: o.Seed = 1,
    problem: o.GivenAgain = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Play a saved run or solution in a window, or record it.

    In the window Space pauses, Right steps while paused, Up and Down change the speed, and Esc quits.
    """
    from tabrl.views import watching

    saved = o.loaded(run, problem)
    with set_aside(video, overwrite) if video else contextlib.nullcontext():
        frames = watching.watch(saved, video, episodes=episodes, steps=steps, seed=seed, fps=fps, progress=True)
    if video:
        print(f"{video}: {frames:,} frames")
