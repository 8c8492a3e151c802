"""Seeing a policy play."""

import contextlib
import io
import itertools
from collections.abc import Callable
from typing import Any

from PIL import Image

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, as_seed, number, whole
from tabrl.core.files import FilePath
from tabrl.core.streams import derive
from tabrl.display.frames import captioned
from tabrl.display.progress import Progress, in_notebook, reporting
from tabrl.display.video import recording
from tabrl.display.window import Window, load_pygame
from tabrl.learners.schedules import Budget
from tabrl.policies.playing import moves
from tabrl.policies.result import Result
from tabrl.problems.problem import Problem
from tabrl.problems.recognising import gymnasium_class

INLINE_STEPS = 300  # of an episode that is played in a notebook, unless more are asked for


class _QuitError(Exception):
    """The user has closed the window."""


def watch(
    run: Result,
    video: FilePath | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 1,
    fps: float | None = None,
    progress: Progress = False,
) -> int:
    """Play a run or a solution in a window, inline in a notebook, or into an .mp4 or .gif `video`.

    episodes, steps: when to stop. By default a window plays until it is closed, and the others hold one episode.
    fps: steps a second.

    There is a frame for the start of each episode and one for each step, and their number is returned. Ctrl-C ends a
    video early, and keeps it.

    >>> tabrl.watch(tabrl.solve(tabrl.MDP.from_grid("S..G")), "walk.gif")
    4
    """
    if not isinstance(run, Result):
        raise TabrlError(f"watch needs a run or a solution, from tabrl.train, solve or load, not {run!r}")
    problem, seed = run.problem, as_seed(seed)
    check_draws(problem)
    fps = frame_rate(problem) if fps is None else number("fps", fps, 0.1, 1000)
    budget = Budget(
        0 if steps is None else whole("steps", steps, 1), 0 if episodes is None else whole("episodes", episodes, 1)
    )
    if video is not None:
        with recording(video, fps) as add, reporting(progress, "recording") as report:
            return play(run, budget if any(budget) else Budget(episodes=1), seed, add, report)
    if in_notebook():
        from IPython.display import Image as Inline
        from IPython.display import display

        gif, frames = animation(run, budget if any(budget) else Budget(INLINE_STEPS, 1), seed, fps)
        display(Inline(gif, format="gif"))
        return frames
    with contextlib.closing(Window(run.name, fps)) as window:

        def show(frame: AnyArray) -> None:
            if not window.show(frame):
                raise _QuitError

        return play(run, budget, seed, show)


def play(
    run: Result,
    budget: Budget,
    seed: int,
    show: Callable[[AnyArray], object],
    report: Callable[[float], object] = lambda share: None,
) -> int:
    """Give `show` each captioned frame. Returns how many there were."""
    problem, frames, steps, total = run.problem, 0, 0, 0.0
    simulator = problem.simulator(seed, original=True)
    seeds = (derive(seed, "watching", at) for at in itertools.islice(itertools.count(), budget.episodes or None))
    with (
        simulator.rendering(),
        moves(simulator, run.as_policy(), seeds, problem.cap) as played,
        contextlib.suppress(_QuitError, KeyboardInterrupt),
    ):
        for move in played:
            paid = run.terms.sign * move.reward + 0.0
            total, steps = total + paid if move.age else 0.0, steps + bool(move.age)
            show(captioned(simulator.picture(), move.age, paid if move.age else None, total))
            frames += 1
            report(frames / (budget.steps or budget.episodes * problem.cap or 1))
            if steps == budget.steps > 0:
                break
    return frames


def animation(run: Result, budget: Budget, seed: int, fps: float) -> tuple[bytes, int]:
    """A short GIF in memory, which needs no extra, and the number of its frames."""
    frames: list[Any] = []
    play(
        run,
        budget,
        seed,
        lambda pixels: frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE)),
    )
    file = io.BytesIO()
    frames[0].save(file, "gif", save_all=True, append_images=frames[1:], duration=max(20, 1000 / fps), loop=0)
    return file.getvalue(), len(frames)


def check_draws(problem: Problem) -> None:
    if not problem.draws():
        raise TabrlError(f"{problem.name} draws no picture; it needs a render method that returns an RGB array")
    if gymnasium_class(getattr(problem.env, "unwrapped", None)):
        load_pygame()  # Gymnasium's own tasks draw with it


def frame_rate(problem: Problem) -> float:
    return float(getattr(problem.env, "metadata", {}).get("render_fps") or (10 if problem.env else 8))
