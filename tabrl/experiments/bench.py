"""Measuring the agents that `tune` tries: on one problem, and all by the same objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabrl.core.files import FilePath
from tabrl.experiments.comparing import measure_of, shared_yardstick
from tabrl.experiments.job import Job
from tabrl.experiments.pools import Pool
from tabrl.experiments.running import run_all
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.plan import make_plan
from tabrl.training.run import Run
from tabrl.training.train import train

NEAR = 0.0005  # of the optimum, and of its lead over the random policy


@dataclass
class Bench:
    problem: Problem
    states: States
    actions: Actions
    gamma: float | None  # if the user has fixed it
    asked: Budget
    metric: str | None  # None for the greedy policy's value
    seed: int
    crew: Pool
    out: FilePath | None

    def __post_init__(self) -> None:
        plan, states = make_plan(self.problem, None, None, None, self.states, self.actions)
        self.usual = plan.budget  # what `train` would take
        if any(self.asked):
            self.budget = self.asked
        elif self.usual.episodes:
            self.budget = self.usual
        elif plan.why_python or self.problem.preset.steps:
            self.budget = Budget(self.usual.steps // 10)
        else:
            self.budget = Budget(min(max(500 * states.count * len(plan.actions.choices), 1_000_000), 20_000_000))
        self.yardstick = None if self.metric else shared_yardstick(self.problem, self.gamma, self.budget.steps)
        self.optimum = self.yardstick.optimum() if self.yardstick else None
        self.random = self.yardstick.random() if self.yardstick else None
        self.failure = ""  # why the latest run to fail did so

    def lengthen(self) -> None:
        """Short runs serve to rank settings, but where the final policy is what counts it should get a full one."""
        if not (self.metric or any(self.asked) or self.usual.episodes):
            self.budget = Budget(max(4 * self.budget.steps, self.usual.steps))

    @property
    def objective(self) -> str:
        return f"mean {self.metric} while training" if self.metric else f"greedy policy's {measure_of(self.yardstick)}"

    def _setup(self, agent: Agent) -> dict[str, Any]:
        """What `make_plan` and `train` take besides the problem."""
        plans = agent.thrift > 1 and not any(self.asked)
        steps = self.budget.steps // (3 * agent.thrift if plans else 1)  # so that all take about as long
        budget = {"steps": steps or None, "episodes": self.budget.episodes or None}
        return {"agent": agent, **budget, "states": self.states, "actions": self.actions}

    def measure(self, agents: Sequence[Agent], runs: range) -> list[Any]:
        """For each agent, the objective of each run."""
        plans = [make_plan(self.problem, **self._setup(agent)) for agent in agents]
        jobs = [Job(self.problem, *plan, self.yardstick, self.seed, scored=not self.metric) for plan in plans]
        tallies = run_all(jobs, runs, self.crew, self.out)
        self.failure = next((why for tally in tallies for why in tally.failures.values()), self.failure)
        if self.metric in self.problem.metrics:
            return [tally.results["metrics"][:, self.problem.metrics.index(self.metric)] for tally in tallies]
        return [tally.results["online" if self.metric else "score"] for tally in tallies]

    def train(self, agent: Agent, seed: int) -> Run:
        return train(self.problem, seed=seed, **self._setup(agent))

    def is_optimal(self, value: float) -> bool:
        if self.optimum is None or self.random is None:
            return False
        return self.optimum - value <= NEAR * min(self.optimum - self.random, abs(self.optimum))

    def top_reward(self) -> float:
        """The scale of an optimistic start: the highest reward, from the model or else from a short run."""
        if self.yardstick:
            return max(0.0, float(self.yardstick.mdp.reward.max()))
        probe = QLearning(alpha=1.0, gamma=0.0, epsilon=1.0, initial_q=0.0)
        run = train(self.problem, probe, steps=5000, seed=self.seed, states=self.states, actions=self.actions)
        return float(run.q.max(initial=0))
