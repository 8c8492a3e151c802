"""Seeing a policy play."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.files import FilePath
from tabrl.core.streams import derive
from tabrl.display.frames import captioned
from tabrl.display.progress import Progress, reporting
from tabrl.display.video import recording
from tabrl.display.window import Window, load_pygame
from tabrl.learners.schedules import Budget
from tabrl.problems.adapters import seeded_globals
from tabrl.problems.problem import Problem
from tabrl.problems.recognising import gymnasium_class
from tabrl.training.plan import as_seed
from tabrl.training.python_driver import PythonDriver
from tabrl.training.run import Run


class _QuitError(Exception):
    """The user has closed the window."""


def watch(
    run: Run,
    video: FilePath | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 1,
    fps: float | None = None,
    progress: Progress = False,
) -> int:
    """Play a run's greedy policy in a window, or record it to an .mp4 or .gif `video`. Returns the number of frames.

    A window plays until it is closed and a video holds one episode, unless `episodes` or `steps` say otherwise. There
    is a frame for the start of each episode and one for each step. Ctrl-C ends a video early, and keeps it.
    """
    if not isinstance(run, Run):
        raise TabrlError(f"watch needs a run, from tabrl.train or tabrl.load, not {run!r}")
    problem, seed = run.problem, as_seed(seed)
    check_draws(problem)
    fps = frame_rate(problem) if fps is None else number("fps", fps, 0.1, 1000)
    budget = Budget(
        0 if steps is None else whole("steps", steps, 1), 0 if episodes is None else whole("episodes", episodes, 1)
    )
    if video is not None:
        with recording(video, fps) as add, reporting(progress, "recording") as report:
            return play(run, budget if any(budget) else Budget(episodes=1), seed, add, report)
    with contextlib.closing(Window(run.name, fps)) as window:

        def show(frame: AnyArray) -> None:
            if not window.show(frame):
                raise _QuitError

        return play(run, budget, seed, show)


def play(
    run: Run,
    budget: Budget,
    seed: int,
    show: Callable[[AnyArray], object],
    report: Callable[[float], object] | None = None,
) -> int:
    """Give `show` each captioned frame. Returns how many there were."""
    problem, seed = run.problem, derive(seed, "watching")
    plan, states, step = run.policy.rehearsal(seed, 1, masked=True, metrics=())
    frames, age, total = 0, 0, 0.0

    def watcher(reward: float | None) -> None:
        nonlocal frames, age, total
        age, total = (0, 0.0) if reward is None else (age + 1, total + float(reward))
        show(captioned(picture(problem.env), age, reward, total))
        frames += 1
        if report:
            report(frames / (budget.steps or budget.episodes * plan.cap))

    with problem.rendering(), seeded_globals(seed), contextlib.suppress(_QuitError, KeyboardInterrupt):
        driver = PythonDriver(problem, plan, states, step, seed)
        driver.watcher = watcher
        driver.play(budget)
    return frames


def picture(env: Any) -> Any:
    """From `render`, or from the `to_pix` of the course's own Minirace and Minipong."""
    if hasattr(env, "to_pix") and hasattr(env, "s1"):
        needed = [
            parameter
            for parameter in inspect.signature(env.to_pix).parameters.values()
            if parameter.default is parameter.empty
        ]
        return env.to_pix(env.s1[0], env.s1[1]) if len(needed) == 2 else env.to_pix(env.s1)
    return env.render()


def check_draws(problem: Problem) -> None:
    if not problem.draws():
        raise TabrlError(f"{problem.name} draws no picture; it needs a render method that returns an RGB array")
    if gymnasium_class(getattr(problem.env, "unwrapped", None)):
        load_pygame()  # Gymnasium's own tasks draw with it


def frame_rate(problem: Problem) -> float:
    return float(getattr(problem.env, "metadata", {}).get("render_fps") or 10)
