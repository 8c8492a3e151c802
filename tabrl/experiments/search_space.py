"""The settings that `tune` searches, and the ones that it tries first."""

from collections.abc import Sequence
from typing import Any

from tabrl.learners import DynaQ, QLambda, QLearning, Sarsa
from tabrl.learners.agent import Agent
from tabrl.learners.learner import effective_horizon
from tabrl.learners.schedules import Exponential, VisitCount

# One of each family. Each more would add its compile time to a first search.
LEARNERS = QLearning(), Sarsa(), QLambda(), DynaQ()
GAMMAS = 0.0, 0.5, 0.9, 0.97, 0.99, 0.997, 0.999

_ANNEALED = {
    "alpha_form": "falling",
    "alpha": 1.0,
    "alpha_end": 0.002,
    "epsilon_form": "falling",
    "epsilon_end": 0.05,
    "epsilon_share": 1.0,
}
_OPTIMISTIC = {"optimism": 1.0, "epsilon_form": "constant", "epsilon": 0.01}
OPENINGS = [
    _ANNEALED | {"optimism": 0.0},
    _ANNEALED | _OPTIMISTIC,
    {"alpha_form": "constant", "alpha": 1.0} | _OPTIMISTIC,
    _ANNEALED | {"alpha_end": 0.1} | _OPTIMISTIC,
]


def suggest(trial: Any, learners: Sequence[Agent], top_reward: float) -> Agent:
    """An agent for an Optuna trial. Settings that a learner already has stay as they are."""
    agent = learners[trial.suggest_categorical("learner", range(len(learners)))]
    given: dict[str, Any] = agent.settings()
    if "gamma" not in given:
        given["gamma"] = GAMMAS[trial.suggest_int("gamma", 0, len(GAMMAS) - 1)]
    if "alpha" not in given:
        form = trial.suggest_categorical("alpha_form", ["falling", "constant", "visits"])
        start = _log(trial, "alpha", 0.01, 1)
        if form == "falling":
            given["alpha"] = Exponential(start, min(start, _log(trial, "alpha_end", 0.0002, 0.2)))
        else:
            given["alpha"] = start if form == "constant" else VisitCount(1.0, 0.0, _log(trial, "alpha_power", 0.4, 1))
    if "epsilon" not in given and "exploration" not in given:
        form = trial.suggest_categorical("epsilon_form", ["falling", "constant", "none"])
        if form == "falling":
            given["epsilon"] = Exponential(
                1.0, _log(trial, "epsilon_end", 0.001, 0.5), _log(trial, "epsilon_share", 0.05, 1)
            )
        else:
            given["epsilon"] = _log(trial, "epsilon", 0.001, 1) if form == "constant" else 0.0
    if "initial_q" not in given:
        optimism = trial.suggest_categorical("optimism", [0.0, 0.01, 0.1, 0.3, 1.0])
        given["initial_q"] = _rounded(optimism * top_reward * effective_horizon(given["gamma"]))
    if "lam" in given and agent in LEARNERS:
        given["lam"] = _log(trial, "lam", 0.3, 0.95)
    return agent.replace(**given)


def _log(trial: Any, name: str, low: float, high: float) -> float:
    return _rounded(trial.suggest_float(name, low, high, log=True))


def _rounded(value: float) -> float:
    """Two figures are as many as matter, and make a command that is easy to read."""
    return float(f"{value:.2g}")
