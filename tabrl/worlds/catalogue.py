"""The built-in worlds, a line each. This module stays free of heavy imports, as `import tabrl` runs it."""

import importlib.abc
import importlib.util
import sys
from types import ModuleType
from typing import Any, NamedTuple


class Entry(NamedTuple):
    id: str
    world: str
    picture: str
    limit: int
    about: str


WORLDS = {
    "bandit": Entry("tabrl/Bandit-v0", "bandit:Bandit", "bandit", 1, "find the best of ten arms"),
    "minirace": Entry("tabrl/Minirace-v0", "minirace:Minirace", "minirace", 20_000, "keep a car on a winding road"),
    "minipong": Entry("tabrl/Minipong-v0", "minipong:Minipong", "minipong", 20_000, "keep a ball in play"),
    "smartcab": Entry(
        "tabrl/Smartcab-v0", "smartcab.classic:Classic", "smartcab", 100_000, "drive a cab through lights"
    ),
    "smartcab-revised": Entry(
        "tabrl/SmartcabRevised-v0",
        "smartcab.revised:Revised",
        "smartcab",
        100_000,
        "the same, but waiting pays nothing",
    ),
    "smartcab-city": Entry(
        "tabrl/SmartcabCity-v0", "smartcab.city:City", "smartcab", 100_000, "the same, with right of way"
    ),
}

# Gymnasium tasks that run compiled, by the name of their class: from their own table, or as a twin.
TABLES = "FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv"
TWINS = {
    "BlackjackEnv": "twins.blackjack:Blackjack",
    "CartPoleEnv": "twins.cart_pole:CartPole",
    "MountainCarEnv": "twins.mountain_car:MountainCar",
    "AcrobotEnv": "twins.acrobot:Acrobot",
    "PendulumEnv": "twins.pendulum:Pendulum",
}


def register() -> None:
    """Register the worlds with Gymnasium: now if it is imported, else as soon as it is."""
    if "gymnasium" not in sys.modules:
        sys.meta_path.insert(0, _OnImport())
        return
    for name, entry in WORLDS.items():
        sys.modules["gymnasium"].register(
            entry.id, "tabrl.worlds.env:built_in", max_episode_steps=entry.limit, kwargs={"name": name}
        )


class _OnImport(importlib.abc.MetaPathFinder):
    """Importing Gymnasium takes longer than all the rest of `tabrl --help`, so it is left to whoever needs it."""

    searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "gymnasium" or self.searching:
            return None
        self.searching = True
        spec: Any = importlib.util.find_spec(name)
        self.searching = False
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            sys.meta_path.remove(self)
            register()

        spec.loader.exec_module = execute_and_register
        return spec
