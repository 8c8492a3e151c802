"""Tabular reinforcement learning at compiled speed, with the exact optimum beside every result.

Names are imported when first used, so that `import tabrl` and `tabrl --help` are quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tabrl.worlds.catalogue import register

if TYPE_CHECKING:
    from tabrl.core.errors import TabrlError as TabrlError
    from tabrl.display.video import write_video as write_video
    from tabrl.experiments.comparing import compare as compare
    from tabrl.experiments.tuning import tune as tune
    from tabrl.learners import *  # noqa: F403
    from tabrl.learners.exploration import UCB as UCB
    from tabrl.learners.exploration import Softmax as Softmax
    from tabrl.learners.schedules import Exponential as Exponential
    from tabrl.learners.schedules import Linear as Linear
    from tabrl.learners.schedules import VisitCount as VisitCount
    from tabrl.models.mdp import MDP as MDP
    from tabrl.problems.making import make as make
    from tabrl.solving.solve import policy_value as policy_value
    from tabrl.solving.solve import solve as solve
    from tabrl.states.choice import Bins as Bins
    from tabrl.states.choice import Growing as Growing
    from tabrl.training.run import Run as Run
    from tabrl.training.run import load as load
    from tabrl.training.stepper import Stepper as Stepper
    from tabrl.training.train import train as train
    from tabrl.views import plot as plot
    from tabrl.views.reporting import report as report
    from tabrl.views.watching import watch as watch
    from tabrl.worlds.world import Preset as Preset
    from tabrl.worlds.world import World as World

__version__ = "0.1.0"

_HOMES = {
    "core.errors": ["TabrlError"],
    "display.video": ["write_video"],
    "experiments.comparing": ["compare"],
    "experiments.tuning": ["tune"],
    "learners.exploration": ["Softmax", "UCB"],
    "learners.schedules": ["Exponential", "Linear", "VisitCount"],
    "solving.solve": ["policy_value", "solve"],
    "states.choice": ["Bins", "Growing"],
    "training.run": ["Run", "load"],
    "training.stepper": ["Stepper"],
    "training.train": ["train"],
    "views.reporting": ["report"],
    "views.watching": ["watch"],
    "problems.making": ["make"],
    "models.mdp": ["MDP"],
    "worlds.world": ["Preset", "World"],
}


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
