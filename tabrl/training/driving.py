import contextlib
from collections.abc import Iterator

from tabrl.core.streams import derive
from tabrl.problems.adapters import seeded_globals
from tabrl.problems.problem import Problem
from tabrl.states.base import StateMap
from tabrl.training.driver import Driver
from tabrl.training.loop import CompiledDriver
from tabrl.training.plan import Plan
from tabrl.training.python_driver import PythonDriver
from tabrl.training.step import Step


@contextlib.contextmanager
def driving(problem: Problem, plan: Plan, states: StateMap, step: Step, seed: int) -> Iterator[Driver]:
    """The driver for the plan's path, with all of the problem's randomness seeded."""
    if plan.why_python or problem.world is None:
        with seeded_globals(derive(seed, "globals", step.recorder.steps)):
            yield PythonDriver(problem, plan, states, step, seed)
    else:
        driver = CompiledDriver(problem.world, states, plan.actions, step, seed)
        driver.longest //= plan.agent.thrift**2  # a planner's pace can drop suddenly, when it finds work to do
        yield driver
