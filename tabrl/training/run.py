"""A trained table, with all that is needed to use it, judge it and train it further."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tabrl.core import archive
from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath
from tabrl.core.numbers import figure
from tabrl.core.part import clone
from tabrl.core.state import Snapshot
from tabrl.core.streams import Stream, derive
from tabrl.display.progress import Progress
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.policies.listing import PolicyTable
from tabrl.policies.policy import Policy
from tabrl.policies.result import Result
from tabrl.policies.scores import Episodes
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.origin import Origin
from tabrl.problems.problem import Problem
from tabrl.solving.exact import ExactScorer, ExactValues
from tabrl.states.base import StateMap
from tabrl.states.terms import Terms
from tabrl.training import diagnoses, fitting, run_file
from tabrl.training.checkpoints import Checkpoints
from tabrl.training.commands import train_command, with_fixed_horizons
from tabrl.training.records import Curve, episodes_of
from tabrl.training.settings import Settings, as_budget, why_python
from tabrl.training.step import Step

PYTHON_STEP = 100  # compiled steps that take as long as one from Python
ASKED_WORK = 2e9  # as of so many compiled steps: at most about half a minute of deriving


class Run(Result):
    """What `train` returns: a policy, how it was learned, and how good it is.

    act, evaluate, to_frame, policy_table, save, resume: use it, score it, list it, keep it and train it further.
    exact, diagnoses: its exact value beside the optimum, and what went wrong if anything did.
    q, visits: arrays of (states, actions), in which `row(state)` finds a state.
    episodes, curve, checkpoints: its course.
    agent, seed, steps, seconds, path, command: how it was trained.

    >>> run = tabrl.train("CliffWalking-v1", tabrl.QLearning(), steps=100_000)
    >>> run.act(36), run.exact.policy, run.evaluate(10).mean
    (0, -13.0, -13.0)
    """

    def __init__(
        self,
        problem: Problem | None,
        settings: Settings,
        terms: Terms,
        step: Step,
        seed: int,
        origin: Origin | None = None,
    ) -> None:
        super().__init__(problem, origin, seed)
        self.settings, self.terms, self.step = settings, terms, step
        self.seconds = 0.0  # spent training, without compiling or checkpoints
        self.why_python = why_python(problem, terms.states) if problem else "you own the loop"
        self.arguments: list[str] | None = None  # how the command line gives its problem, if it can
        self.place: Callable[[], Snapshot] | None = None  # where the problem stood when training stopped
        self.target: Policy | None = None  # the policy that it predicts the values of
        self.checkpoints: Checkpoints | Any = None  # `Any` spares users' programs a check for None
        self.interrupted = False
        self.concluded_at = -1  # the step at which the learner last brought its values up to date
        self.rng = Stream(derive(seed, "acting"))

    @property
    def agent(self) -> Agent:
        """The settings used, with none left open."""
        return self.settings.agent

    @property
    def states(self) -> StateMap:
        return self.terms.states

    @property
    def steps(self) -> int:
        return self.step.recorder.steps

    @property
    def path(self) -> str:
        """Either "compiled" or "python"."""
        return "python" if self.why_python else "compiled"

    @property
    def predicts(self) -> bool:
        return hasattr(self.step, "target")

    @property
    def q(self) -> Floats:
        """As rewards, so minus the costs of a problem that is stated in costs. An edit in place is followed."""
        if self.concluded_at != self.steps:
            self.step.learner.conclude()
            self.concluded_at = self.steps
        return self.step.learner.values()[: self.states.count]

    @property
    def values(self) -> Floats:
        """Each row's value, in the problem's own unit: that of its best action, or of the policy that it predicts."""
        return self.terms.sign * np.where(self._allowed, self.q, -np.inf).max(axis=1) + 0.0

    @property
    def gain(self) -> float:
        """The reward or cost a step, as a learner of the average estimates it."""
        if not hasattr(self.step.learner, "gain"):
            raise TabrlError(f"{self.agent.name} learns no gain; train with tabrl.DifferentialQ(), or see run.exact")
        return self.terms.sign * self.step.learner.gain

    @property
    def policy(self) -> Integers:
        """The column of each row's action."""
        return self.as_policy().columns()

    @property
    def visits(self) -> Integers:
        """How often each action was taken in each state."""
        return self.step.learner.visits()[: self.states.count]

    @property
    def _allowed(self) -> Any:
        return self.step.learner.allowed()[: self.states.count]

    @property
    def episodes(self) -> Episodes:
        recorder, known = self.step.recorder, vars(self).get("_episodes")
        if known is None or known.count != recorder.episodes:
            known = self._episodes = episodes_of(recorder, self.settings.metrics, self.terms.sign)
        return known

    @property
    def curve(self) -> Curve:
        return Curve.of(self.step.recorder, self.settings.metrics, self.terms.sign)

    def as_policy(self) -> TablePolicy:
        if self.predicts:
            raise TabrlError("this run predicts the values of a given policy, and has none of its own; see run.values")
        return self.table_policy()

    def table_policy(self) -> TablePolicy:
        """A greedy one is a live view of `q`, and so is kept until the learner learns again."""
        known = vars(self).get("_policy")
        if known is None or known[0] != self.steps or known[1].chances is not None:
            q, chances = self.q, self.step.learner.policy()
            chances = None if chances is None else chances[: len(q)]
            self._policy = self.steps, TablePolicy(self.terms, q, self._allowed, chances=chances, rng=self.rng)
        return self._policy[1]

    def row(self, observation: Any) -> int | None:
        """The observation's row in `q`, or None for a state that a growing table has not met."""
        row = self.terms.row(observation)
        return row if row >= 0 else None

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action, as the problem takes it. Without a `mask`, the last one seen in this state applies."""
        row = self.terms.row(observation)
        if self._ends is not None and self._ends[row]:
            raise TabrlError(f"the state {observation!r} has no actions: an episode ends there")
        return self._action(self.as_policy().column(row, observation, mask), observation)

    @functools.cached_property
    def _ends(self) -> Any:
        problem = self._problem
        if not (problem and problem.mdp and problem.observed.owns(self.states)):
            return None
        return ~problem.observed.any_of(problem.mdp.allowed).any(axis=1)

    def policy_table(self) -> PolicyTable:
        """The greedy action in each state that training visited, in the problem's own words."""
        policy, visits = self.as_policy().tabulated(self._problem and self._problem.spaces[0]), self.visits.sum(axis=1)
        ours = policy.terms is self.terms
        rows = np.flatnonzero(visits) if ours else np.arange(len(policy.q))
        q, columns = np.where(policy.allowed[rows], policy.q[rows], -np.inf), policy.columns()[rows]
        values = q[np.arange(len(rows)), columns]
        tied, extras = (q == values[:, None]) & (policy.chances is None), {"visits": visits[rows]} if ours else {}
        return PolicyTable(policy.terms, rows, columns, self.terms.sign * values + 0.0, tied, extras)

    def scorer_for(self, steps: int, least_work: float = 0) -> ExactScorer | None:
        """One whose work is small beside so many steps of this run. None without a model for its actions."""
        problem = self._problem
        if not (problem and problem.source and problem.has_actions(self.terms.actions)):
            return None
        work = steps * (self.agent.step_cost + PYTHON_STEP * bool(self.why_python))
        return ExactScorer.for_run(problem, self.settings.asked, self.agent.gamma, max(work, least_work))

    @functools.cached_property
    def scorer(self) -> ExactScorer | None:
        return self.scorer_for(self.steps)

    @property
    def exact(self) -> ExactValues | Any:
        """The exact value of the policy, beside the random policy's and the optimum. None without a model.

        The first use may take some seconds, to derive or solve a large model.
        """
        self.scorer = self.scorer_for(self.steps, ASKED_WORK)
        return self.exact_at_hand()

    def exact_at_hand(self) -> ExactValues | None:
        """As much of `exact` as costs little beside the training, for what is shown without being asked for."""
        policy = self.target if self.predicts else self.as_policy()
        return self.scorer.exact_values(policy) if self.scorer and policy else None

    @property
    def terminates(self) -> bool:
        """False for a problem that is known to go on for ever."""
        return self._problem is None or self._problem.terminates

    @property
    def unsettled(self) -> str | None:
        """Why more training may still change the policy: empty if it has settled, None if the learner cannot tell."""
        return self.step.learner.unsettled()

    @property
    def diagnoses(self) -> list[str]:
        """What went wrong, if anything did, and what to try."""
        return diagnoses.diagnose(self) + diagnoses.never_terminated(self)

    def save(self, path: FilePath) -> None:
        archive.write(path, archive.RUN, run_file.members_of(self))

    def resume(
        self,
        steps: int | None = None,
        *,
        episodes: int | None = None,
        progress: Progress = False,
        autosave: Callable[["Run"], object] | None = None,
    ) -> "Run":
        """A new run that goes on for this many more steps or episodes (by default, the first budget again)."""
        budget, settings, problem = as_budget(steps, episodes), self.settings, self.problem
        if problem.metrics != settings.metrics or problem.masked > settings.masked:
            raise TabrlError(f"cannot resume on {problem.name} in this form; give it just as it was given to train")
        if self.predicts and self.target is None:
            raise TabrlError("a file does not hold the policy that this run predicts, so it cannot go on")
        run_file.check_learner_known(self)
        first = Budget(self.steps) if settings.least else settings.budget

        def again(problem: Problem) -> Run:
            terms = dataclasses.replace(self.terms, states=clone(self.states))
            run = Run(problem, dataclasses.replace(settings, least=0), terms, clone(self.step), self.seed)
            run.name, run.seconds, run.arguments, run.place = self.name, self.seconds, self.arguments, self.place
            run.target, run.why_python = self.target, run.why_python or self.why_python * self.predicts
            return fitting.fit(run, budget if any(budget) else first, progress, autosave=autosave)

        return fitting.warned(problem.falling_back(again))

    @property
    def command(self) -> str:
        """The command, or the line of Python, that trains this run again."""
        recorder, settings = self.step.recorder, self.settings
        agent, budget = self.agent, settings.budget
        if budget not in (Budget(recorder.steps), Budget(episodes=recorder.episodes)):
            agent, budget = with_fixed_horizons(agent, budget), Budget(recorder.steps)
        named = None if settings.why_agent and agent == self.agent else agent
        sizes = {name: size or None for name, size in budget._asdict().items()}
        return train_command(self.arguments, named, settings.asked, **sizes, seed=self.seed)

    def about(self) -> dict[str, str]:
        """How it was trained, as headings and lines."""
        why, count, settings = self.why_python, self.step.recorder.episodes, self.settings
        pace = f", {self.seconds:.3g} s ({self.steps / self.seconds:,.0f} steps/s)" if self.seconds else ""
        settled = ", until the policy had settled" * (bool(settings.least) and self.unsettled == "")
        hidden = "; the observations were found to hide some state" * getattr(self.step.learner, "hidden", False)
        mdp = self._problem and self._problem.mdp
        return {
            "problem": f"{self.name}, {self.terms.extent()} × {len(self.terms.actions.choices):,} actions",
            **({"source": " ".join(mdp.notes)} if mdp and mdp.notes else {}),
            "path": f"Python, because {why}" if why else "compiled",
            "agent": f"{self.agent.name}, picked because {settings.why_agent}{hidden}"
            if settings.why_agent
            else str(self.agent),
            "trained": f"{self.steps:,} steps, {count:,} episodes{settled}, seed {self.seed}{pace}",
        }

    def exact_facts(self) -> dict[str, str]:
        scorer, exact = self.scorer, self.exact_at_hand()
        if not (scorer and exact):
            return {}
        facts, objective = {"exact": str(exact)}, scorer.objective
        values: tuple[float | None, float | None]
        if not (self.terminates or objective.average or exact.policy is None or self.predicts):
            if objective.horizon and objective.gamma == 1:
                values = exact.policy / objective.horizon, exact.optimum and exact.optimum / objective.horizon
            else:
                average = ExactScorer(self.problem, Objective(average=True), scorer.most_work)
                values = average.value(self.as_policy()), average.optimum
            pairs = zip(("this policy", "optimum"), values, strict=True)
            facts["a step"] = ", ".join(f"{name} {figure(value)}" for name, value in pairs if value is not None)
        return facts

    def facts(self) -> dict[str, str]:
        notes = self.diagnoses
        return self.about() | self.exact_facts() | ({"note": " ".join(notes)} if notes else {})
