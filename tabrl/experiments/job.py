"""One agent or fixed policy on one problem, and what is kept of each run of it."""

import contextlib
import dataclasses
import functools
import math
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from tabrl.core.arrays import AnyArray, Floats
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import fingerprint, is_installed, package_digest
from tabrl.core.part import clone
from tabrl.core.state import rewinder
from tabrl.core.streams import derive
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.policies.evaluation import as_policy
from tabrl.policies.function import FunctionPolicy
from tabrl.problems.problem import Problem
from tabrl.solving.exact import ExactScorer
from tabrl.states.actions import Actions
from tabrl.states.base import StateMap
from tabrl.states.choice import States
from tabrl.training.assessment import Assessor
from tabrl.training.compiled_driver import CompiledDriver
from tabrl.training.fitting import checkpointer_for, driving, learned_objective, play_through
from tabrl.training.recorder import BINS, KEPT_EPISODES
from tabrl.training.run import Run
from tabrl.training.settings import Settings, choose_settings, why_python
from tabrl.training.train import new_run

STEP_POINTS, EPISODE_POINTS = 64, 1000  # on each run's curve, at most
SAMPLES = 200  # of a policy that draws random numbers, in each state, for its value on a model

Report = Callable[[float], object]
Spare = tuple[Run, CompiledDriver, Callable[[], None]]  # a used run and driver, and what rewinds them


def run_seed(seed: int, run: int) -> int:
    """The same for every agent, which is what pairs their runs."""
    return derive(seed, "run", run) % 2**48


def actions_or_any(problem: Problem, actions: Actions) -> Actions:
    """A fixed policy, unlike a learner, needs no list of actions."""
    return 1 if actions is None and problem.spaces[1] is None else actions


@dataclass(frozen=True)
class Design:
    """What all the jobs of a study share."""

    problem: Problem
    seed: int
    states: States = None
    actions: Actions = None
    asked: Objective | None = None
    exact: Objective | None = None  # the objective of exact scores; None to score by test episodes
    checkpoints: int = 0
    scored: bool = True  # whether the final policy's value is wanted


@dataclass
class Job:
    """`policy` is one that is only scored, in place of what `agent` learns. That still sets the budget."""

    design: Design
    agent: Any
    budget: Budget
    policy: Any = None

    def __post_init__(self) -> None:
        self.settings, self.states = self._chosen_for(self.design.problem)
        self.in_python = bool(why_python(self.design.problem, self.states)) or self.policy is not None
        self.problem = self.design.problem
        self.spares: list[Spare] = []
        self.known_score: float | None = None  # of a fixed policy, where it is the same in every run

    @property
    def is_quick(self) -> bool:
        """Whether starting other processes would take longer than it does."""
        return self.policy is not None and self.design.exact is not None

    def _chosen_for(self, problem: Problem) -> tuple[Settings, StateMap]:
        design, sizes = self.design, (size or None for size in self.budget)
        actions = design.actions if self.policy is None else actions_or_any(problem, design.actions)
        return choose_settings(problem, self.agent, *sizes, design.states, actions, design.asked)  # type: ignore

    @functools.cached_property
    def points(self) -> AnyArray:
        """The step, or the episode, at which each point of the curve ends."""
        size = max(self.budget)
        width = 1 << ((size - 1) // STEP_POINTS).bit_length() if self.budget.steps else -(-size // EPISODE_POINTS)
        return np.append(np.arange(width, size - width // 2, width), size)  # a sliver at the end would be all noise

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        """Of one run's result. `online` and `curves` are of the return and then of each metric."""
        kinds, marks = 1 + len(self.settings.metrics), min(self.design.checkpoints, max(self.budget))
        values = [(name, float) for name in ("score", "optimum", "random")]
        arrays = (
            ("online", float, (kinds,)),
            ("curves", np.float32, (kinds, len(self.points))),
            ("marks", float, (5, marks)),
        )
        return np.dtype([("run", np.int64), *values, *arrays])

    def key(self) -> str:
        """Differs if anything that could change a result is seen to. `Store` catches what no digest can see."""
        problem, settings, design = self.problem, self.settings, self.design
        subject = problem.given if problem.drawn else problem.env if problem.refusal else problem.source
        states = self.states.to_data(), getattr(self.states, "features", None)
        learner = repr(settings.agent), fingerprint(settings.agent.learner), self.budget, settings.actions.to_data()
        aims = design.seed, design.scored, design.checkpoints, repr((design.asked, design.exact))
        policy = self.policy.as_policy() if hasattr(self.policy, "as_policy") else None
        given = fingerprint((policy.q, policy.columns()) if policy else self.policy)
        asked = problem.options if problem.drawn else None, problem.masks, problem.cap
        return fingerprint((fingerprint(subject), given, asked, states, learner, aims))[:32]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "frozen"} | {"spares": []}

    @functools.cached_property
    def frozen(self) -> bytes | None:
        """The job as bytes for another process, or None if its problem cannot be copied."""
        with contextlib.ExitStack() as afterwards:
            for name, module in list(sys.modules.items()):  # the receiver may not have the user's own files
                if (
                    getattr(module, "__name__", None) == name
                    and vars(module).get("__file__")
                    and not is_installed(module)
                ):
                    cloudpickle.register_pickle_by_value(module)
                    afterwards.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cloudpickle.dumps(self)
            except Exception:  # whatever an object's own pickling raises
                return None

    def work(self, runs: list[int], report: Report = lambda share: None) -> tuple[AnyArray, dict[int, str]]:
        """The results of these runs, and why any failed."""
        results, failures, worker = blank(len(runs), self.dtype), {}, _Worker(self, report)
        for at, run in enumerate(runs):
            try:
                worker.fill(results[at : at + 1], run_seed(self.design.seed, run))
                results["run"][at] = run
            except Exception as error:  # one run must not lose the others
                failures[run] = str(error) if isinstance(error, TabrlError) else f"{type(error).__name__}: {error}"
        if worker.spare:
            self.spares.append(worker.spare)
        return results[results["run"] >= 0], failures


def blank(count: int, dtype: np.dtype[Any]) -> AnyArray:
    """Results for runs that are not done."""
    results = np.zeros(count, dtype)
    for name in dtype.names or ():
        results[name] = -1 if name == "run" else np.nan
    return results


class _Worker:
    """Does a job's runs in turn. Compiled ones share a driver, as making one takes as long as 30,000 steps."""

    def __init__(self, job: Job, report: Report) -> None:
        self.job, self.report = job, report
        self.spare: Spare | None = None
        with contextlib.suppress(IndexError):
            self.spare = job.spares.pop()

    def fill(self, result: AnyArray, seed: int) -> None:
        job, problem = self.job, self.job.problem
        # What an environment keeps must not reach the next run.
        if problem.refusal and not problem.drawn and job.frozen:
            problem = dataclasses.replace(pickle.loads(job.frozen).problem, memo=problem.memo)
        problem.for_seed(seed).falling_back(lambda problem: self._fill(result, problem, seed))

    def _fill(self, result: AnyArray, problem: Problem, seed: int) -> None:
        job, design = self.job, self.job.design
        settings, states = job._chosen_for(problem) if problem.drawn else (job.settings, job.states)
        exact = ExactScorer(problem, design.exact) if design.exact else None
        enough = max(job.budget.rough_steps, 2000)
        assessor = Assessor(problem, exact, learned_objective(settings), enough)
        if exact:
            result["optimum"], result["random"] = exact.optimum, exact.random
        if job.policy is not None:
            policy = as_policy(job.policy, problem, design.actions)
            if isinstance(policy, FunctionPolicy):
                policy.samples, policy.rng.state = SAMPLES, seed
            result["score"] = assessor.value(policy, seed) if job.known_score is None else job.known_score
            if exact and not (problem.drawn or getattr(policy, "drew", False)):
                job.known_score = float(result["score"][0])
            return
        run = self._trained(problem, settings, states, seed, assessor)
        if design.scored:
            result["score"] = assessor.value(run.as_policy(), seed)
        if taken := run.checkpoints:
            marks = taken.steps, taken.episodes, taken.values, taken.regret, taken.q_error
            result["marks"] = [np.full(len(taken), np.nan) if row is None else row for row in marks]
        result["online"], result["curves"] = self._course(run)

    def _trained(self, problem: Problem, settings: Settings, states: StateMap, seed: int, assessor: Assessor) -> Run:
        budget, count = self.job.budget, self.job.design.checkpoints
        with contextlib.ExitStack() as stack:
            if self.spare:
                used, driver, rewind = self.spare
                rewind()
                driver.reseed(seed)
                run = Run(problem, settings, used.terms, used.step, seed)
            else:
                run = new_run(problem, settings, clone(states), seed, keep=min(budget.episodes, KEPT_EPISODES) or 1)
                driver = stack.enter_context(driving(run))  # type: ignore[assignment]
                if isinstance(driver, CompiledDriver) and problem.is_fixed:
                    self.spare = run, driver, rewinder(driver.loop)
            checkpointer = checkpointer_for(run, budget, count, assessor) if count else None
            play_through(run, driver, budget, checkpointer, self.report)
        if checkpointer:
            run.checkpoints = checkpointer.finish(run.steps, run.step.recorder.episodes, run.table_policy(), "")
        return run

    def _course(self, run: Run) -> tuple[Floats, Floats]:
        """The means over all episodes, and over those of each point of the curve."""
        recorder, points, sign = run.step.recorder, self.job.points, run.terms.sign
        if self.job.budget.steps:
            sums, counts, ends = recorder.bins[:, :-1], recorder.bins[:, -1], np.arange(1, BINS + 1) << recorder.shift
        else:
            sums = np.roll(recorder.latest[: min(recorder.episodes, recorder.keep)], -recorder.slot, axis=0)
            counts, ends = np.ones(len(sums)), np.arange(recorder.episodes - len(sums), recorder.episodes) + 1
        places = np.minimum(points.searchsorted(ends), len(points) - 1)
        counted = np.bincount(places, counts, len(points))
        counted[counted == 0] = math.nan
        curves = np.array([np.bincount(places, kind, len(points)) for kind in (sign * sums[:, 0], *sums.T[2:])])
        total, _, *metrics, count = np.einsum("ij->j", recorder.bins).tolist()  # several times quicker than `sum`
        return np.array([sign * total, *metrics]) / (count or math.nan), curves / counted


@functools.lru_cache(maxsize=4)
def _thawed(frozen: bytes) -> Job:
    job: Job = pickle.loads(frozen)
    job.frozen = frozen
    return job


def work_elsewhere(frozen: bytes, runs: list[int], digest: str) -> tuple[AnyArray, dict[int, str]]:
    """What another process is asked to do. `digest` is that of the sender's tabrl."""
    if digest != package_digest():
        raise TabrlError("a worker has another version of tabrl; install the same one everywhere")
    return _thawed(frozen).work(runs)
