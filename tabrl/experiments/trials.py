"""Measuring the agents that `tune` tries: on one problem, and all by the same objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tabrl.core.files import FilePath
from tabrl.experiments.comparing import shared_objective
from tabrl.experiments.job import Design, Job
from tabrl.experiments.pools import Pool
from tabrl.experiments.running import run_all
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.solving.exact import ExactScorer
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.assessment import measure_of
from tabrl.training.fitting import fit
from tabrl.training.run import Run
from tabrl.training.settings import choose_settings, usual_agent, why_python
from tabrl.training.train import new_run, train

NEAR = 0.0005  # of the optimum, and of its lead over the random policy


@dataclass
class Trials:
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
        problem = self.problem
        settings, states = choose_settings(problem, usual_agent(problem), None, None, self.states, self.actions)
        self.usual = settings.budget  # what `train` would give that agent
        if any(self.asked):
            self.budget = self.asked
        elif self.usual.episodes:
            self.budget = self.usual
        elif why_python(problem, states) or (problem.preset and problem.preset.steps):
            self.budget = Budget(self.usual.steps // 10)
        else:
            self.budget = Budget(min(max(500 * states.count * len(settings.actions.choices), 1_000_000), 20_000_000))
        exact = None if self.metric else shared_objective(problem, None, self.gamma, self.budget, self.actions)
        self.design = Design(problem, self.seed, self.states, self.actions, exact=exact, scored=not self.metric)
        self.scorer = ExactScorer(problem, exact) if exact and not problem.drawn else None
        self.optimum, self.random = (self.scorer.optimum, self.scorer.random) if self.scorer else (None, None)
        self.failure = ""  # why the latest run to fail did so

    def lengthen(self) -> None:
        """Short runs serve to rank settings, but where the final policy is what counts it should get a full one."""
        if not (self.metric or any(self.asked) or self.usual.episodes):
            self.budget = Budget(max(4 * self.budget.steps, self.usual.steps))

    @property
    def objective(self) -> str:
        measure = measure_of(self.design.exact, None, self.problem.costs)
        return f"mean {self.metric} while training" if self.metric else f"greedy policy's {measure}"

    def _budget(self, agent: Agent) -> Budget:
        plans = agent.step_cost > 1 and not any(self.asked)
        steps = self.budget.steps // (3 * agent.step_cost if plans else 1)  # so that all take about as long
        return Budget(steps, self.budget.episodes)

    def measure(self, agents: Sequence[Agent], runs: range) -> list[Any]:
        """For each agent, the objective of each run."""
        tallies = run_all([Job(self.design, agent, self._budget(agent)) for agent in agents], runs, self.crew, self.out)
        self.failure = next((why for tally in tallies for why in tally.failures.values()), self.failure)
        if not self.metric:
            return [tally.results["score"] for tally in tallies]
        return [tally.results["online"][:, ("online", *self.problem.metrics).index(self.metric)] for tally in tallies]

    def train(self, agent: Agent, seed: int) -> Run:
        steps, episodes = (size or None for size in self._budget(agent))
        problem = self.problem.for_seed(seed)
        return train(
            problem, agent, steps=steps, episodes=episodes, seed=seed, states=self.states, actions=self.actions
        )

    def is_optimal(self, value: float) -> bool:
        if self.optimum is None or self.random is None:
            return False
        return abs(self.optimum - value) <= NEAR * min(abs(self.optimum - self.random), abs(self.optimum))

    def top_reward(self) -> float:
        """The scale of an optimistic start: the highest reward, from the model or else from a short run."""
        if self.scorer:
            return max(0.0, float(self.scorer.mdp.reward.max()))
        probe = QLearning(alpha=1.0, gamma=0.0, epsilon=1.0, initial_q=0.0)
        settings, states = choose_settings(self.problem, probe, 5000, None, self.states, self.actions)
        return float(fit(new_run(self.problem, settings, states, self.seed), settings.budget).q.max(initial=0))
