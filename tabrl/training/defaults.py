"""What `train` picks where the user and the world's preset say nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tabrl.learners import ModelBased, ReplayQ
from tabrl.learners.agent import Agent
from tabrl.learners.learner import Learner
from tabrl.learners.schedules import Budget
from tabrl.states.base import StateMap
from tabrl.states.choice import States, Tiles, is_continuous
from tabrl.states.named import Named, key_of
from tabrl.states.tiled import Tiled
from tabrl.worlds.world import Preset

PYTHON_STEPS = 200_000
MOST_PYTHON_STEPS = 1_000_000
REPEATED = 0.1  # observations are discrete, whatever their type, if no more than this share of a sample is distinct


def states_for(space: Any, sample: Callable[[], list[Any]], compiled: bool) -> States:
    """Tiles for continuous observations. Floats that only stand for a few levels get a row each instead."""
    if not is_continuous(space):
        return None
    keys = [] if compiled else [*map(key_of, sample())]
    return Named() if keys and len(set(keys)) <= REPEATED * len(keys) and np.ndim(sample()[0]) else Tiles()


def agent_for(states: StateMap) -> tuple[Agent, str]:
    """The learner, and why."""
    if isinstance(states, Tiled):
        return ReplayQ(), "the observations are continuous"
    return ModelBased(), "the states are discrete"


def budget_for(agent: Agent, preset: Preset | None, pairs: int, python: bool) -> tuple[Budget, int]:
    """The most to train for; and the step from which to stop once the policy has settled, or 0 not to."""
    settles = agent.learner.unsettled is not Learner.unsettled
    if isinstance(agent, ReplayQ):
        return Budget(MOST_PYTHON_STEPS), PYTHON_STEPS * python
    if settles and python:
        return Budget(min(max(MOST_PYTHON_STEPS, 20 * pairs), 4_000_000)), 5000
    if python:
        return Budget(min(max(PYTHON_STEPS, 100 * pairs), MOST_PYTHON_STEPS)), 0
    if preset and preset.episodes and not settles:
        return Budget(episodes=preset.episodes), 0
    if settles:  # compiled steps are cheap enough to buy precision with
        return Budget(8_000_000), 2_000_000
    return Budget(((preset and preset.steps) or min(max(5_000_000, 1000 * pairs), 200_000_000)) // agent.step_cost), 0
