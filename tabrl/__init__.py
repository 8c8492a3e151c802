"""Tabular reinforcement learning at compiled speed, with the exact optimum beside every result.

Names are imported when first used, so that `import tabrl` and `tabrl --help` are quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tabrl.worlds.catalogue import register

__version__ = "0.2.0"

_HOMES = {
    "core.errors": ["TabrlError"],
    "core.state": ["per_pair", "per_state"],
    "display.video": ["write_video"],
    "experiments.comparing": ["compare"],
    "experiments.study": ["Study"],
    "experiments.tuning": ["Tuned", "tune"],
    "learners.agent": ["Agent", "option"],
    "learners.exploration": ["Softmax", "UCB"],
    "learners.learner": ["Learner"],
    "learners.schedules": ["Exponential", "Linear", "Setting", "VisitCount"],
    "models.mdp": ["MDP"],
    "planning.objective": ["Objective"],
    "policies.evaluation": ["evaluate", "simulate"],
    "policies.policy": ["Policy"],
    "policies.scores": ["Score"],
    "problems.making": ["make"],
    "solving.exact": ["ExactValues"],
    "solving.log_solution": ["LogSolution"],
    "solving.solution": ["Solution"],
    "solving.solve": ["policy_value", "solve"],
    "states.choice": ["Bins", "Growing", "Tiles"],
    "training.checkpoints": ["Checkpoints"],
    "training.fitting": ["TrainingWarning"],
    "training.loading": ["load"],
    "training.run": ["Run"],
    "training.stepper": ["Stepper"],
    "training.train": ["train"],
    "views.reporting": ["report"],
    "views.watching": ["watch"],
    "worlds.world": ["Preset", "World"],
}

if TYPE_CHECKING:
    from tabrl.core.errors import TabrlError as TabrlError
    from tabrl.core.state import per_pair as per_pair
    from tabrl.core.state import per_state as per_state
    from tabrl.display.video import write_video as write_video
    from tabrl.experiments.comparing import compare as compare
    from tabrl.experiments.study import Study as Study
    from tabrl.experiments.tuning import Tuned as Tuned
    from tabrl.experiments.tuning import tune as tune
    from tabrl.learners import *  # noqa: F403
    from tabrl.learners.agent import Agent as Agent
    from tabrl.learners.agent import option as option
    from tabrl.learners.exploration import UCB as UCB
    from tabrl.learners.exploration import Softmax as Softmax
    from tabrl.learners.learner import Learner as Learner
    from tabrl.learners.schedules import Exponential as Exponential
    from tabrl.learners.schedules import Linear as Linear
    from tabrl.learners.schedules import Setting as Setting
    from tabrl.learners.schedules import VisitCount as VisitCount
    from tabrl.models.mdp import MDP as MDP
    from tabrl.planning.objective import Objective as Objective
    from tabrl.policies.evaluation import evaluate as evaluate
    from tabrl.policies.evaluation import simulate as simulate
    from tabrl.policies.policy import Policy as Policy
    from tabrl.policies.scores import Score as Score
    from tabrl.problems.making import make as make
    from tabrl.solving.exact import ExactValues as ExactValues
    from tabrl.solving.log_solution import LogSolution as LogSolution
    from tabrl.solving.solution import Solution as Solution
    from tabrl.solving.solve import policy_value as policy_value
    from tabrl.solving.solve import solve as solve
    from tabrl.states.choice import Bins as Bins
    from tabrl.states.choice import Growing as Growing
    from tabrl.states.choice import Tiles as Tiles
    from tabrl.training.checkpoints import Checkpoints as Checkpoints
    from tabrl.training.fitting import TrainingWarning as TrainingWarning
    from tabrl.training.loading import load as load
    from tabrl.training.run import Run as Run
    from tabrl.training.stepper import Stepper as Stepper
    from tabrl.training.train import train as train
    from tabrl.views import plot as plot
    from tabrl.views.reporting import report as report
    from tabrl.views.watching import watch as watch
    from tabrl.worlds.world import Preset as Preset
    from tabrl.worlds.world import World as World
else:  # hidden from type checkers, so that they reject a name that is misspelt

    def _homes() -> dict[str, str]:
        agents = importlib.import_module("tabrl.learners.agent").AGENTS.values()
        built_in = [agent.__name__ for agent in agents if agent.__module__.startswith("tabrl.")]
        return {name: home for home, names in (_HOMES | {"learners": built_in}).items() for name in names}

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return [*_homes(), "plot"]
        if name == "plot":
            return importlib.import_module("tabrl.views.plot")
        if name.startswith("_") or name not in (homes := _homes()):
            raise AttributeError(f"module 'tabrl' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"tabrl.{homes[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]


register()
