"""Driving a run through its budget: checkpoints, stopping once it has settled, saving on the way, and Ctrl-C."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tabrl.core.compiling import working_clock
from tabrl.core.errors import TabrlError
from tabrl.core.streams import derive
from tabrl.display.progress import Progress, reporting
from tabrl.learners.schedules import NEVER, Budget
from tabrl.planning.objective import Objective
from tabrl.problems.place import RNG
from tabrl.training import diagnoses
from tabrl.training.assessment import Assessor
from tabrl.training.checkpoints import Checkpointer
from tabrl.training.compiled_driver import CompiledDriver
from tabrl.training.driver import Driver
from tabrl.training.python_driver import PythonDriver
from tabrl.training.settings import Settings

if TYPE_CHECKING:
    from tabrl.training.run import Run

AUTOSAVE_SECONDS = 30


class TrainingWarning(UserWarning):
    """A run was cut short, or its policy is no good. To hear no more of it:

    >>> import warnings
    >>> warnings.simplefilter("ignore", tabrl.TrainingWarning)
    """


@contextlib.contextmanager
def driving(run: "Run") -> Iterator[Driver]:
    """The driver for the run's path, standing where the run stopped, with all of the problem's randomness seeded."""
    problem, actions, place = run.problem, run.terms.actions, run.place() if run.place else None
    if not run.why_python:
        driver = CompiledDriver(problem, run.states, actions, run.step, run.seed)
        driver.longest //= run.agent.step_cost**2  # a planner's pace can drop suddenly, when it finds work to do
        if place is not None:
            driver.go_to(place)
        yield driver
        return
    simulator = problem.simulator(run.seed, fresh=not place or RNG in place)
    with simulator.generators.seeded(derive(run.seed, "globals", run.steps)):
        stepper = PythonDriver(simulator, run.states, actions, run.step, run.seed)
        if run.target and len(run.step.target) == 1:  # type: ignore[attr-defined]
            stepper.target = lambda state: run.target.chances_in(state, run.terms)  # type: ignore[union-attr]
        if place is not None:
            stepper.go_to(place)
        yield stepper


def fit(
    run: "Run",
    budget: Budget,
    progress: Progress = False,
    checkpoints: int = 0,
    autosave: Callable[["Run"], object] | None = None,
) -> "Run":
    """Train the run in place. Ctrl-C ends that early, and keeps what was learned."""
    assessor = _assessor(run, budget, checkpoints) if checkpoints else None
    checkpointer = checkpointer_for(run, budget, checkpoints, assessor) if assessor else None
    with driving(run) as driver, reporting(progress, "training") as report:
        began = saved = working_clock()
        before = run.seconds

        def note() -> None:
            run.seconds = before + working_clock() - began - (checkpointer.seconds if checkpointer else 0)
            run.place = driver.place()

        def tick(share: float) -> None:
            nonlocal saved
            report(share)
            if autosave and working_clock() - saved > AUTOSAVE_SECONDS:
                note()
                # A full disk must not end the run, which may yet be rescued.
                with contextlib.suppress(TabrlError, OSError):
                    autosave(run)
                saved = working_clock()

        try:
            play_through(run, driver, budget, checkpointer, tick)
        except KeyboardInterrupt:
            run.interrupted = True
        note()
    if assessor and checkpointer and not run.interrupted:
        run.checkpoints = checkpointer.finish(
            run.steps, run.step.recorder.episodes, run.table_policy(), assessor.measure
        )
    return run


def play_through(
    run: "Run", driver: Driver, budget: Budget, checkpointer: Checkpointer | None, report: Callable[[float], object]
) -> None:
    """A run that may stop early is asked whether it has settled each time that it has grown by a quarter."""
    recorder, unit = run.step.recorder, "steps" if budget.steps else "episodes"
    first, size, look = getattr(recorder, unit), max(budget), run.settings.least or NEVER

    def done() -> int:
        return getattr(recorder, unit) - first

    while done() < size:
        stop = min(size, look, checkpointer.due if checkpointer else NEVER)
        driver.play(Budget(**{unit: stop - done()}), lambda: report(done() / size))
        if checkpointer and stop == checkpointer.due < size:
            began = working_clock()
            checkpointer.take(recorder.steps, recorder.episodes, run.table_policy())
            checkpointer.seconds += working_clock() - began
        if stop == look:
            if run.unsettled == "":
                return
            look += look // 4


def checkpointer_for(run: "Run", budget: Budget, count: int, assessor: Assessor) -> Checkpointer:
    may_score = bool(assessor.exact) or not run.problem.refusal
    length = None if run.settings.least else max(budget)
    return Checkpointer(count, length, lambda policy: assessor.marks(policy, run.seed), may_score)


def learned_objective(settings: Settings) -> Objective:
    """The objective whose values the learner is after."""
    agent, told = settings.agent, settings.objective
    return Objective(average=True) if agent.average or (told and told.average) else Objective(agent.gamma or 0.0)


def _assessor(run: "Run", budget: Budget, checkpoints: int) -> Assessor:
    steps = budget.rough_steps
    scorer = run.scorer_for(steps)
    return Assessor(run.problem, scorer, learned_objective(run.settings), max(steps // checkpoints, 2000), run.target)


def warned(run: "Run") -> "Run":
    for message in (
        [f"Training was interrupted after {run.steps:,} steps."]
        if run.interrupted
        else diagnoses.diagnose(run, quick=True)
    ):
        warnings.warn(message, TrainingWarning, stacklevel=3)
    return run
