"""Scoring a policy on fresh episodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.statistics import student
from tabrl.core.streams import derive
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.training.driving import driving
from tabrl.training.plan import make_plan, path_for
from tabrl.training.policy import Policy
from tabrl.training.records import Episodes

MAX_EPISODES = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """`interval` is the 95% confidence interval of the mean return, and `metrics` holds means per episode.

    `truncated` counts the episodes that were cut off, at `limit` steps or by the problem, and did not terminate.
    """

    mean: float
    interval: tuple[float, float]
    metrics: dict[str, float]
    truncated: int
    limit: int
    grades: dict[str, str]
    episodes: Episodes

    def __repr__(self) -> str:
        low, high = self.interval
        spread = f" (95% interval {low:.6g} to {high:.6g})" if self.episodes.count > 1 else ""
        return f"mean return {self.mean:.6g}{spread} over {self.episodes.count:,} episodes, {self.truncated:,} cut off"


def evaluate(
    problem: Problem,
    policy: Policy,
    episodes: int,
    seed: int,
    cap: int,
    report: Callable[[float], object] | None = None,
    enough_steps: int = 0,
) -> Score:
    """Given `enough_steps`, it stops early, with the episode in which that many have been taken."""
    seed = derive(seed, "evaluation")
    why_python, masked = path_for(problem, policy.states)
    changes = {"cap": cap, "why_python": why_python, "masked": masked, "metrics": problem.metrics}
    plan, states, step = policy.rehearsal(seed, episodes, **changes)
    with driving(problem, plan, states, step, seed) as driver:
        driver.play(Budget(enough_steps, episodes), report)
        if step.running:
            driver.play(Budget(episodes=1))
    played = Episodes.of(step.recorder, plan.metrics)
    mean, count = float(played.returns.mean()), played.count
    metrics = {name: float(values.mean()) for name, values in played.metrics.items()}
    margin = student(count - 1) * float(played.returns.std(ddof=1)) / math.sqrt(count) if count > 1 else math.inf
    grades = problem.rules.grades(metrics) if problem.rules else {}
    return Score(mean, (mean - margin, mean + margin), metrics, count - step.recorder.terminations, cap, grades, played)


def reference_score(problem: Problem, episodes: int, seed: int) -> tuple[str, Score] | None:
    """The name and score of the problem's known good policy, if it has one."""
    known = problem.rules and problem.rules.reference()
    if not known:
        return None
    name, world, choose = known
    stage = Problem(world, max_episode_steps=problem.cap)
    plan, cells = make_plan(stage, None, 1, None, None, None)
    states: Any = cells
    table = plan.new_step(states, seed).learner.table
    table.q[:] = np.eye(table.width())[[choose(states.observation(row)) for row in range(states.count)]]
    return name, evaluate(stage, Policy(plan, states, table, seed), episodes, seed, problem.cap)
