"""Everything about a run that is settled before its first step."""

import math
from dataclasses import dataclass
from typing import Any

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError, whole
from tabrl.core.part import clone
from tabrl.learners.agent import Agent, make_agent
from tabrl.learners.schedules import Budget
from tabrl.problems.problem import Problem
from tabrl.states.actions import ActionMap, Actions
from tabrl.states.base import StateMap, check_size
from tabrl.states.choice import States
from tabrl.states.direct import Direct
from tabrl.states.named import Named
from tabrl.training.recorder import KEPT_EPISODES
from tabrl.training.step import Step, new_step
from tabrl.worlds.table_world import TableWorld

PYTHON_STEPS = 200_000


@dataclass(frozen=True)
class Plan:
    agent: Agent  # with no setting left open
    budget: Budget  # the first one, which schedules keep to
    actions: ActionMap
    cap: int
    masked: bool
    metrics: tuple[str, ...] = ()
    why_python: str = ""  # empty on the compiled path

    def new_step(
        self,
        states: StateMap,
        seed: int,
        q: Floats | None = None,
        keep: int = KEPT_EPISODES,
        cutoff: float = math.inf,
    ) -> Step:
        actions, metrics = len(self.actions.choices), len(self.metrics)
        return new_step(
            self.agent,
            states,
            actions,
            self.budget,
            seed,
            self.cap,
            masked=self.masked,
            metrics=metrics,
            keep=keep,
            q=q,
            cutoff=cutoff,
        )


def make_plan(
    problem: Problem, agent: Any, steps: Any, episodes: Any, states: States, actions: Actions
) -> tuple[Plan, StateMap]:
    """Fill in whatever the user left open. Returns the plan and an unused state map."""
    preset, action_map = problem.preset, problem.action_map(actions)
    agent = as_agent(preset.agent if agent is None else agent).completed(preset.agent)
    budget = as_budget(steps, episodes)
    state_map = clone(problem.state_map(states, action_map))
    check_size(state_map.count, len(action_map.choices))
    why_python, masked = path_for(problem, state_map)
    if not any(budget):
        pairs = state_map.count * len(action_map.choices)
        if why_python:
            budget = Budget(min(max(PYTHON_STEPS, 100 * pairs), 1_000_000))
        elif preset.episodes:
            budget = Budget(episodes=preset.episodes)
        else:
            budget = Budget((preset.steps or min(max(5_000_000, 1000 * pairs), 200_000_000)) // agent.thrift)
    return Plan(agent, budget, action_map, problem.cap, masked, problem.metrics, why_python), state_map


def first_step(problem: Problem, plan: Plan, states: StateMap, seed: int, keep: int = KEPT_EPISODES) -> Step:
    step = plan.new_step(states, seed, keep=keep)
    if plan.masked and isinstance(problem.world, TableWorld) and isinstance(states, Direct):
        allowed = problem.world.allowed  # so that acting obeys them even in states that training never reaches
        step.learner.table.blocked[:] = ~allowed & allowed.any(axis=1, keepdims=True)
    return step


def path_for(problem: Problem, states: StateMap) -> tuple[str, bool]:
    """Why the problem must be stepped from Python, if it must, and whether the table must hold masks."""
    if problem.world is None or isinstance(states, Named):
        return problem.why_python or "its states come from a Python function", True  # a mask may come at any step
    return "", problem.world.masked() and (problem.masks or isinstance(problem.world, TableWorld))


def as_agent(agent: Any) -> Agent:
    if isinstance(agent, type) and issubclass(agent, Agent):
        agent = agent()
    if isinstance(agent, str):
        return make_agent(agent)
    if not isinstance(agent, Agent) or not hasattr(agent, "learner"):
        raise TabrlError(f"the agent must be a learner such as tabrl.QLearning(), not {agent!r}")
    return agent


def as_budget(steps: Any, episodes: Any) -> Budget:
    if steps is not None and episodes is not None:
        raise TabrlError("give steps or episodes, not both")
    return Budget(
        0 if steps is None else whole("steps", steps, 1, 10**15),
        0 if episodes is None else whole("episodes", episodes, 1, 10**15),
    )


def as_seed(seed: Any) -> int:
    return whole("seed", seed, 0, 2**128)
