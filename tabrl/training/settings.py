"""Everything about a run that is settled before its first step."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError, whole
from tabrl.core.part import clone
from tabrl.core.streams import Stream, derive
from tabrl.learners import QLearning
from tabrl.learners.agent import Agent, make_agent
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.problems.adapters import MASK
from tabrl.problems.problem import Problem
from tabrl.solving.exact import implied_objective
from tabrl.states.actions import ActionMap, Actions
from tabrl.states.base import StateMap, check_size
from tabrl.states.choice import States, Tiles, choose_map
from tabrl.states.named import Named
from tabrl.states.tiled import Tiled
from tabrl.training import defaults
from tabrl.training.recorder import KEPT_EPISODES
from tabrl.training.step import Step, new_step

SAMPLED_STEPS = 10_000


@dataclass(frozen=True)
class Settings:
    agent: Agent  # with no setting left open
    budget: Budget  # the first one, which schedules keep to
    actions: ActionMap
    cap: int
    masked: bool
    metrics: tuple[str, ...] = ()
    asked: Objective | None = None  # the objective, if the user named one
    objective: Objective | None = None  # what the learner is told that it is scored by, if that is known
    least: int = 0  # the step from which it stops once the policy has settled; 0 if it uses its whole budget
    why_agent: str = ""  # if it was picked for the user

    def new_step(
        self,
        states: StateMap,
        seed: int,
        keep: int = KEPT_EPISODES,
        target: Floats | None = None,
        may_reset: bool = True,
    ) -> Step:
        sizes: Any = {"masked": self.masked, "metrics": len(self.metrics), "keep": keep}
        aims: Any = {"objective": self.objective, "target": target, "may_reset": may_reset}
        return new_step(self.agent, states, len(self.actions.choices), self.budget, seed, self.cap, **sizes, **aims)


def choose_settings(
    problem: Problem,
    agent: Any = None,
    steps: Any = None,
    episodes: Any = None,
    states: States = None,
    actions: Actions = None,
    asked: Objective | None = None,
) -> tuple[Settings, StateMap]:
    """Fill in whatever the user left open. Returns the settings and an unused state map."""
    preset, action_map, why_agent = problem.preset, problem.action_map(actions), ""
    sample = functools.cache(lambda: _random_play(problem, action_map))
    if agent is None and not (preset and hasattr(preset.agent, "learner")):
        if states is None and not problem.mdp:
            states = defaults.states_for(_state_space(problem), sample, not problem.why_python)
        preset = None
    if preset and isinstance(states, Tiles) and not isinstance(preset.states, Tiles):
        preset = None  # its settings are for other states
    state_map = clone(choose_states(problem, states or (preset.states if preset else None), sample))
    check_size(state_map.count, len(action_map.choices))
    python = bool(why_python(problem, state_map))
    if agent is None:
        agent, why_agent = (preset.agent, "") if preset else defaults.agent_for(state_map)
    agent = as_agent(agent)
    if agent.average and asked is None:
        asked = Objective(average=True, costs=problem.costs)
    if asked and not (asked.average or asked.horizon) and agent.gamma is None:
        agent = agent.replace(gamma=asked.gamma)
    agent = agent.completed(preset.agent if preset else QLearning(), tiled=isinstance(state_map, Tiled))
    budget, pairs = as_budget(steps, episodes), state_map.count * len(action_map.choices)
    budget, least = (budget, 0) if any(budget) else defaults.budget_for(agent, preset, pairs, python)
    # With no limit and no known model, only the learner's own model can tell whether every step costs until the end.
    known = problem.horizon or problem.mdp or not why_agent
    objective = asked or (implied_objective(problem, problem.mdp, agent.gamma) if known else None)
    fixed = problem.cap, problem.masked, problem.metrics
    return Settings(agent, budget, action_map, *fixed, asked, objective, least, why_agent), state_map


def why_python(problem: Problem, states: StateMap) -> str:
    """Empty where the run can be compiled."""
    if isinstance(states, Named):
        if states.features:
            return problem.refusal or "its states come from a Python function"
        return problem.why_python or "its states are not numbers"
    return problem.why_python


def choose_states(problem: Problem, wish: States, sample: Callable[[], list[Any]] | None = None) -> StateMap:
    """`sample` gives observations from random play."""
    if problem.mdp and (wish is None or (problem.mdp.observations is not None and not callable(wish))):
        return problem.observed.states
    sample = sample or (lambda: _random_play(problem, problem.action_map(None)))
    return choose_map(_state_space(problem), wish, sample, problem.dimensions)


def _state_space(problem: Problem) -> Any:
    """Without a mask that is declared as floats, which must not be cut into bins."""
    space = problem.spaces[0]
    if isinstance(space, spaces.Dict) and np.issubdtype(getattr(space.get(MASK), "dtype", int), np.floating):
        return spaces.Dict({name: part for name, part in space.items() if name != MASK})
    return space


def _random_play(problem: Problem, actions: ActionMap) -> list[Any]:
    """Always from the same seed, so that every run on a problem has the same bins."""
    seed = derive(0, "sampling")
    rng, simulator, observations, age = Stream(seed), problem.simulator(seed), [], 0
    with simulator.generators.seeded(seed):
        observation, mask = simulator.reset(seed)
        for _ in range(SAMPLED_STEPS):
            observations.append(copy.deepcopy(observation))
            columns = [at for at in range(len(actions.choices)) if mask is None or mask[at]] or [0]
            action = actions.action(columns[rng.integers(len(columns))])
            observation, _, terminated, truncated, mask = simulator.step(action)
            age += 1
            if terminated or truncated or age >= problem.cap:
                (observation, mask), age = simulator.reset(), 0
    return observations


def usual_agent(problem: Problem) -> Agent:
    """The preset's learner, or else Q-learning with the preset's settings."""
    agent = problem.preset.agent if problem.preset else QLearning()
    return agent if hasattr(agent, "learner") else QLearning(**agent.settings())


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


def as_objective(problem: Problem, gamma: Any, horizon: Any, average: Any) -> Objective | None:
    """None if the user names none."""
    if gamma is None and horizon is None and average is False:
        return None
    chosen = Objective.chosen(None, gamma, horizon, average)
    if chosen == Objective():  # a total with no end in sight would be unbounded
        return implied_objective(problem, None, 1)
    return Objective(chosen.gamma, chosen.horizon, chosen.average, problem.costs)
