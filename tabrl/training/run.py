"""A trained table, with all that is needed to use it, judge it and train it further."""

import copy
import functools
import time
import warnings
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError, whole
from tabrl.core.files import FilePath
from tabrl.core.part import clone
from tabrl.display.facts import as_html, as_text
from tabrl.display.progress import Progress, reporting
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.models.mdp import MDP
from tabrl.policies.table import PolicyRow, PolicyTable
from tabrl.problems.problem import Problem
from tabrl.solving.yardstick import ExactValues, Yardstick
from tabrl.training import diagnoses, saving
from tabrl.training.commands import train_command, with_fixed_horizons
from tabrl.training.driving import driving
from tabrl.training.evaluation import MAX_EPISODES, Score, evaluate
from tabrl.training.plan import as_budget, as_seed
from tabrl.training.policy import Policy
from tabrl.training.records import Curve, Episodes
from tabrl.training.saving import Contents


class TrainingWarning(UserWarning):
    """A run was cut short, or learned nothing."""


class Run:
    """What `train` returns. `q` may be edited in place; acting, evaluating and resuming all follow the edit."""

    def __init__(self, contents: Contents, problem: Problem | None) -> None:
        self.contents, self._problem = contents, problem
        self.policy = Policy(contents.plan, contents.states, contents.step.learner.table, contents.seed)
        self.interrupted = False

    @property
    def name(self) -> str:
        return self.contents.origin.name

    @property
    def agent(self) -> Agent:
        """The settings used, with none left open."""
        return self.contents.plan.agent

    @property
    def seed(self) -> int:
        return self.contents.seed

    @property
    def steps(self) -> int:
        return self.contents.step.recorder.steps

    @property
    def seconds(self) -> float:
        """Time spent training, without compiling."""
        return self.contents.seconds

    @property
    def path(self) -> str:
        """Either "compiled" or "python"."""
        return "python" if self.contents.plan.why_python else "compiled"

    @property
    def q(self) -> Floats:
        return self.policy.table.q[: self.contents.states.count]

    @property
    def visits(self) -> Integers:
        """How often each action was taken in each state."""
        return self.policy.table.visits[: self.contents.states.count]

    @property
    def episodes(self) -> Episodes:
        recorder, known = self.contents.step.recorder, vars(self).get("_episodes")
        if known is None or known.count != recorder.episodes:
            known = self._episodes = Episodes.of(recorder, self.contents.plan.metrics)
        return known

    @property
    def curve(self) -> Curve:
        return Curve.of(self.contents.step.recorder, self.contents.plan.metrics)

    @property
    def has_problem(self) -> bool:
        return self._problem is not None

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            raise TabrlError(f"this run cannot rebuild {self.name} by itself; give it, as in tabrl.load(path, env=...)")
        return self._problem

    def row(self, observation: Any) -> int | None:
        """The observation's row in `q`, or None for a state that a growing table has not met."""
        row = self.contents.states.find(self._numbered(observation))
        return row if row >= 0 else None

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action, as the environment takes it. Without a `mask`, the last one seen in this state applies.

        A model's state given by name gets its action by name.
        """
        column = self.policy.column(self._numbered(observation), mask)
        if isinstance(observation, str) and self._mdp:
            return self._mdp.action_name(column)
        return self.contents.plan.actions.action(column)

    @functools.cached_property
    def _mdp(self) -> MDP | None:
        return self._problem.mdp if self._problem else None

    def _numbered(self, observation: Any) -> Any:
        return self._mdp.state_number(observation) if isinstance(observation, str) and self._mdp else observation

    def evaluate(
        self,
        episodes: int = 1000,
        seed: int = 1,
        *,
        max_episode_steps: int | None = None,
        env: Any = None,
        progress: Progress = False,
    ) -> Score:
        """Play the greedy policy on fresh episodes of its own problem, or of `env`."""
        problem = self.problem if env is None else self.contents.origin.adopt(env, self.contents.plan.actions)
        cap = problem.checked_limit(max_episode_steps) or problem.cap
        episodes, seed = whole("episodes", episodes, 1, MAX_EPISODES), as_seed(seed)
        with reporting(progress, "evaluating") as report:
            return evaluate(problem, self.policy, episodes, seed, cap, report)

    @functools.cached_property
    def _landmarks(self) -> tuple[Yardstick, float | None, float | None] | None:
        yardstick = Yardstick.for_run(self._problem, self.agent.gamma or 0.0, self.steps) if self._problem else None
        return (yardstick, yardstick.random(), yardstick.optimum()) if yardstick else None

    @property
    def exact(self) -> ExactValues | None:
        """The exact value of the greedy policy, beside the random policy's and the optimum. None without a model."""
        if self._landmarks is None:
            return None
        yardstick, random, optimum = self._landmarks
        return ExactValues(yardstick.measure, self.policy.exact_value(yardstick), random, optimum)

    @property
    def diagnoses(self) -> list[str]:
        """What went wrong, if anything did, and what to try."""
        found = self._alarms()
        if self.terminates:
            found += diagnoses.never_terminated(self.contents.step.recorder, self.contents.plan.cap)
        if self._landmarks and (exact := self.exact):
            found += diagnoses.looping(self.policy, self._landmarks[0], exact)
        return found

    @property
    def terminates(self) -> bool:
        """False for a problem that is known to go on for ever."""
        return bool(getattr(self._problem and self._problem.rules, "terminates", True))

    def _alarms(self) -> list[str]:
        return diagnoses.alarms(self.policy, self.contents.step.recorder, self.terminates)

    def policy_table(self) -> PolicyTable:
        """The greedy action in each state that training visited, in the problem's own words."""
        states, actions, problem = self.contents.states, self.contents.plan.actions, self._problem

        def name(column: Any) -> str:
            named = problem and problem.rules and problem.rules.action_names
            return named[column] if named else str(actions.choices[column])

        def row(at: int) -> PolicyRow:
            values = np.where(self.policy.allowed(at), np.fmax(self.q[at], -1e308), -np.inf)
            best, *others = np.flatnonzero(values == values.max())
            observation = states.observation(at)
            label = problem and observation and problem.describe(observation)
            return PolicyRow(
                label or states.describe(at), name(best), float(values[best]), ", ".join(map(name, others))
            )

        return PolicyTable(np.flatnonzero(self.visits.any(axis=1)).tolist(), row)

    def save(self, path: FilePath) -> None:
        """Write the run as data only. An older file at `path` stays whole until the new one is."""
        saving.write(path, self.contents, self._problem)

    def resume(self, steps: int | None = None, *, episodes: int | None = None, progress: Progress = False) -> "Run":
        """A new run that goes on for this many more steps or episodes (by default, the first budget again)."""
        budget, contents = as_budget(steps, episodes), copy.copy(self.contents)
        contents.check_resumable(self.problem)
        contents.states, contents.step = clone(contents.states), clone(contents.step)
        return Run(contents, self.problem).trained(budget if any(budget) else contents.plan.budget, progress)

    def trained(self, budget: Budget, progress: Progress) -> "Run":
        """Train this run in place. Ctrl-C ends that early, and keeps what was learned."""
        contents = self.contents
        with driving(self.problem, contents.plan, contents.states, contents.step, contents.seed) as driver:
            if contents.place is not None:
                driver.go_to(contents.place)
            began = time.perf_counter()
            try:
                with reporting(progress, "training") as report:
                    driver.play(budget, report)
            except KeyboardInterrupt:
                self.interrupted = True
            contents.seconds += time.perf_counter() - began
            contents.place = driver.place()
        messages = [f"Training was interrupted after {self.steps:,} steps."] if self.interrupted else self._alarms()
        for message in messages:
            warnings.warn(message, TrainingWarning, stacklevel=3)
        return self

    @property
    def command(self) -> str:
        """The command, or the line of Python, that trains this run again."""
        contents, recorder = self.contents, self.contents.step.recorder
        agent, budget = self.agent, contents.plan.budget
        if budget not in (Budget(recorder.steps), Budget(episodes=recorder.episodes)):
            agent, budget = with_fixed_horizons(agent, budget), Budget(recorder.steps)
        return train_command(contents.origin.arguments, agent, budget, self.seed)

    def facts(self) -> dict[str, str]:
        """A short account of the run, as headings and lines."""
        why, count = self.contents.plan.why_python, self.contents.step.recorder.episodes
        pace = f", {self.seconds:.3g} s ({self.steps / self.seconds:,.0f} steps/s)" if self.seconds else ""
        return {
            "problem": f"{self.name}, {len(self.q):,} states × {self.q.shape[1]:,} actions",
            "path": f"Python, because {why}" if why else "compiled",
            "agent": str(self.agent),
            "trained": f"{self.steps:,} steps, {count:,} episodes, seed {self.seed}{pace}",
        }

    def _account(self) -> dict[str, str]:
        return (
            self.facts()
            | (self.exact.facts() if self.exact else {})
            | ({"note": " ".join(self.diagnoses)} if self.diagnoses else {})
        )

    def __repr__(self) -> str:
        return as_text(self._account())

    def _repr_html_(self) -> str:
        return as_html(self._account())


def load(path: FilePath, env: Any = None, *, states: Any = None) -> Run:
    """Read a saved run. Nothing in the file is ever run as code.

    So a problem that is code, such as your own environment, must be given again as `env` before the run can be
    evaluated or resumed, and a feature function must be given again as `states`.
    """
    contents, problem = saving.read(path, states, rebuild=env is None)
    return Run(contents, problem if env is None else contents.origin.adopt(env, contents.plan.actions))
