"""Single episodes on the caller's own Q array, for interfaces such as rlTools that own the loop over episodes."""

from collections.abc import Callable

from tabrl.core.arrays import Floats
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.problems.simulators import Simulator
from tabrl.states.actions import ActionMap
from tabrl.states.base import StateMap
from tabrl.training.compiled_driver import CompiledDriver
from tabrl.training.driver import Driver
from tabrl.training.python_driver import PythonDriver
from tabrl.training.settings import why_python
from tabrl.training.step import new_step


class Episodic:
    """An episode is cut off after `cap` steps, or when its return reaches `cutoff`. It seeds no global generator.

    agent: with constant settings, none left open.
    in_python: to step even a compiled problem from Python, through `simulator`, so that a `watcher` can be set.
    sharing: another on the same array, whose updates this one must see.
    """

    def __init__(
        self,
        problem: Problem,
        states: StateMap,
        actions: ActionMap,
        q: Floats,
        agent: Agent,
        cutoff: float,
        cap: int,
        seed: int,
        in_python: bool = False,
        sharing: "Episodic | None" = None,
    ) -> None:
        width = len(actions.choices)
        self.step = new_step(
            agent, states, width, Budget(episodes=1), seed, cap, masked=problem.masked, keep=1, q=q, may_reset=False
        )
        if sharing:
            self.step.learner.table = sharing.step.learner.table
        self.simulator: Simulator | None = None
        self.driver: Driver
        if in_python or why_python(problem, states):
            self.simulator = problem.simulator(seed, original=in_python)
            self.driver = PythonDriver(self.simulator, states, actions, self.step, seed)
        else:
            self.driver = CompiledDriver(problem, states, actions, self.step, seed)
        self.driver.stores.make_room(1, 1)
        self.aim(agent, cutoff, cap, seed)

    def aim(self, agent: Agent, cutoff: float, cap: int, seed: int) -> None:
        """Take new settings and a new seed, and any edit that was made to the array."""
        step, learner = self.step, self.step.learner
        step.cutoff, step.limit, step.running, learner.gamma = cutoff, cap, False, agent.gamma  # type: ignore[assignment]
        for rate, value in (learner.alpha, agent.alpha), (learner.explorer.rate, agent.epsilon):
            rate.value = rate.start = rate.end = value  # type: ignore[assignment]
        self.driver.reseed(seed)
        self.driver.stores.refresh()

    @property
    def watcher(self) -> Callable[[float], object] | None:
        """Called before each step with the return so far."""
        return getattr(self.driver, "watcher", None)

    @watcher.setter
    def watcher(self, watcher: Callable[[float], object] | None) -> None:
        self.driver.watcher = watcher  # type: ignore[attr-defined]

    def episode(self) -> float:
        """Play one, with the least overhead. Returns its total reward."""
        driver, step = self.driver, self.step
        driver.run(driver.stretch, 1)
        if step.running:
            driver.play(Budget(episodes=1))
        return step.recorder.total
