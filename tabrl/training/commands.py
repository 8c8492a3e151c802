"""The command that reproduces a result."""

import os
import shlex
import subprocess
from typing import Any

import numpy as np

from tabrl.learners.agent import Agent
from tabrl.learners.exploration import UCB, Softmax
from tabrl.learners.schedules import Budget, Exponential, Linear
from tabrl.planning.objective import Objective
from tabrl.problems.problem import Problem
from tabrl.states.actions import Actions
from tabrl.states.choice import Bins, Growing, States, Tiles


def problem_arguments(problem: Problem, states: States, actions: Actions) -> list[str] | None:
    """None if it takes Python to give this problem."""
    if not isinstance(problem.given, str) or not isinstance(states, Bins | Growing | Tiles | None):
        return None
    settings = dict(problem.options, **({} if actions is None else {"actions": actions}))
    if isinstance(states, Bins):
        settings |= {"bins": states.count, "bins_low": states.low, "bins_high": states.high}
    elif isinstance(states, Tiles):
        settings["tiles"] = {name: _literal(value) for name, value in vars(states).items() if value is not None}
    elif states:
        settings["growing"] = True
    name = f"./{problem.given}" if problem.given.startswith("-") else problem.given
    return [name, *(word for key, value in settings.items() for word in ("--set", f"{key}={_literal(value)!r}"))]


def agent_arguments(agent: str, settings: dict[str, Any]) -> list[str]:
    words = ["--agent", agent]
    for name, value in settings.items():
        text = ",".join(map(str, value if isinstance(value, tuple) else [value]))
        words += [f"--{name.replace('_', '-')}={text}"] if hasattr(Agent, name) else ["--set", f"{name}={text}"]
    return words


def objective_arguments(asked: Objective | None) -> dict[str, Any]:
    if asked is None:
        return {}
    given = {"gamma": asked.gamma < 1 and asked.gamma, "horizon": asked.horizon, "average": asked.average}
    return {name: value for name, value in given.items() if value is not None and value is not False}


def train_command(arguments: list[str] | None, agent: Agent | None, asked: Objective | None, **rest: Any) -> str:
    """`agent` is None where `train` would pick it again. `rest` are the budget and the seed."""
    given = objective_arguments(asked) | {name: value for name, value in rest.items() if value is not None}
    if arguments is None or (agent and (not agent.__module__.startswith("tabrl.") or "gamma" in given)):
        words = ["problem", *([repr(agent)] if agent else []), *(f"{name}={value}" for name, value in given.items())]
        return f"tabrl.train({', '.join(words)})"
    words = [*map(str, arguments), *(agent_arguments(agent.name, agent.settings()) if agent else [])]
    return joined(["tabrl", "train", *words, *flags(given)])


def joined(words: list[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def flags(given: dict[str, Any]) -> list[str]:
    return [word for name, value in given.items() for word in (f"--{name}", str(value))[: 1 + (value is not True)]]


def with_fixed_horizons(agent: Agent, budget: Budget) -> Agent:
    """The agent whose schedules move as they did under `budget`, whatever its own budget is."""

    def fixed(setting: Any) -> Any:
        if isinstance(setting, Linear | Exponential):
            steps, episodes = setting.horizon(budget)
            return type(setting)(setting.start, setting.end, steps=steps or None, episodes=episodes or None)
        return type(setting)(*map(fixed, vars(setting).values())) if isinstance(setting, Softmax | UCB) else setting

    return agent.replace(**{name: fixed(value) for name, value in agent.settings().items()})


def _literal(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
