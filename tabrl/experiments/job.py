"""One agent on one problem, and what is kept of each run of it."""

import functools
import math
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import fingerprint, is_installed
from tabrl.core.part import clone
from tabrl.core.snapshots import rewinder
from tabrl.core.streams import derive
from tabrl.problems.problem import Problem
from tabrl.solving.yardstick import Yardstick
from tabrl.states.base import StateMap
from tabrl.training.driver import Driver
from tabrl.training.driving import driving
from tabrl.training.evaluation import evaluate
from tabrl.training.loop import CompiledDriver
from tabrl.training.plan import Plan, first_step
from tabrl.training.policy import Policy
from tabrl.training.recorder import BINS

POINTS = 64  # on each run's curve, at most
TEST_EPISODES = 100  # to score a policy that has no exact value; fewer if they take longer than its training did

Report = Callable[[float], object] | None


def run_seed(seed: int, run: int) -> int:
    """The same for every agent, which is what pairs their runs."""
    return derive(seed, "run", run) % 2**48


@dataclass
class Job:
    problem: Problem
    plan: Plan
    states: StateMap
    yardstick: Yardstick | None
    seed: int
    scored: bool = True  # whether the final policy's value is wanted

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of one run's result."""
        means = ("online", float), ("metrics", float, (len(self.plan.metrics),))
        return np.dtype([("run", np.int64), ("score", float), *means, ("curve", np.float32, (len(self.curve_steps),))])

    @property
    def _shift(self) -> int:
        """A point of the curve is 2^shift steps wide."""
        return ((max(self.plan.budget.steps, 1) - 1) // POINTS).bit_length()

    @functools.cached_property
    def curve_steps(self) -> AnyArray:
        steps, width = self.plan.budget.steps, 1 << self._shift
        return np.minimum(np.arange(width, steps + width, width), steps)

    def key(self) -> str:
        """Differs if anything that could change a result does."""
        problem, measure = self.problem, self.yardstick and self.yardstick.measure
        subject = problem.env if self.plan.why_python else problem.world
        states = self.states.to_data(), getattr(self.states, "features", None)
        plan = repr(self.plan.agent), self.plan.budget, self.plan.cap, self.plan.actions.to_data(), self.plan.masked
        return fingerprint((fingerprint(subject), problem.masks, states, plan, measure, self.seed, self.scored))[:32]

    @functools.cached_property
    def frozen(self) -> bytes | None:
        """The job as bytes for another process, or None if its problem cannot be copied."""
        env = getattr(self.problem.env, "unwrapped", self.problem.env)
        for thing in type(getattr(env, "world", env)), type(self.problem.env), getattr(self.states, "features", None):
            if hasattr(thing, "__module__") and not is_installed(thing) and thing.__module__ in sys.modules:
                cloudpickle.register_pickle_by_value(sys.modules[thing.__module__])  # the receiver may not have it
        try:
            return cloudpickle.dumps(Job(self.problem, self.plan, self.states, self.yardstick, self.seed, self.scored))
        except Exception:  # whatever an object's own pickling raises
            return None

    def work(self, runs: list[int], report: Report = None) -> tuple[AnyArray, dict[int, str]]:
        """The results of these runs, and why any failed."""
        results, failures, trainer = np.zeros(len(runs), self.dtype), {}, _Trainer(self, report)
        for at, run in enumerate(runs):
            seed = run_seed(self.seed, run)
            try:
                results[at] = run, *self._measure(*trainer.train(seed), seed, report)
            except Exception as error:  # one run must not lose the others
                failures[run] = str(error) if isinstance(error, TabrlError) else f"{type(error).__name__}: {error}"
        return results[[run not in failures for run in runs]], failures

    def _measure(self, problem: Problem, driver: Driver, seed: int, report: Report) -> tuple[Any, ...]:
        plan, recorder = self.plan, driver.step.recorder
        policy = Policy(plan, driver.stores.states, driver.step.learner.table, seed)
        score = self.yardstick and policy.exact_value(self.yardstick) if self.scored else math.nan
        if score is None:
            score = evaluate(problem, policy, TEST_EPISODES, seed, plan.cap, report, max(recorder.steps, 2000)).mean
        points = (np.arange(BINS) << recorder.shift) >> self._shift
        returns, counts = (
            np.bincount(points, recorder.bins[:, column], POINTS)[: len(self.curve_steps)] for column in (0, -1)
        )
        totals = recorder.bins.sum(axis=0)
        means = totals / (totals[-1] or math.nan)
        return score, means[0], means[2:-1], returns / np.where(counts, counts, math.nan)


class _Trainer:
    """Trains a job's runs in turn. Compiled ones share a driver, as making one takes as long as 30,000 steps."""

    def __init__(self, job: Job, report: Report) -> None:
        self.job, self.report = job, report
        self.spare: tuple[CompiledDriver, Callable[[], None]] | None = None

    def train(self, seed: int) -> tuple[Problem, Driver]:
        job, problem = self.job, self.job.problem
        if self.spare:
            used, rewind = self.spare
            rewind()
            used.reseed(seed)
            used.play(job.plan.budget, self.report)
            return problem, used
        if job.plan.why_python and job.frozen:  # whatever an environment keeps from one run must not reach the next
            problem = pickle.loads(job.frozen).problem
        states = clone(job.states)
        with driving(problem, job.plan, states, first_step(problem, job.plan, states, seed, keep=1), seed) as driver:
            if isinstance(driver, CompiledDriver):
                self.spare = driver, rewinder(driver.loop)
            driver.play(job.plan.budget, self.report)
        return problem, driver


@functools.lru_cache(maxsize=4)
def _thawed(frozen: bytes) -> Job:
    job: Job = pickle.loads(frozen)
    job.frozen = frozen
    return job


def work_elsewhere(frozen: bytes, runs: list[int]) -> tuple[AnyArray, dict[int, str]]:
    """What another process is asked to do."""
    return _thawed(frozen).work(runs)
