"""Million steps a second through `tabrl.train`, with default settings, for each world and family of learner.

The last columns are for the whole `tabrl train` command with no settings, and with ten times its default steps."""

import json

import tabrl
from benchmarks.measuring import ROOT, python, seconds, warm

FAMILIES = "q-learning", "n-step-sarsa", "sarsa-lambda", "monte-carlo", "dyna-q"
WORLDS = [
    *("minirace", "minipong", "smartcab", "smartcab-city"),
    *("Taxi-v4", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1"),
    *("Blackjack-v1", "CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1"),
    f"{ROOT}/examples/inventory.py:Inventory",
]
HEADER = "world", *FAMILIES, "command, s", "MB", "10× steps, s", "MB"


def pace(problem, agent, **options):
    """Million steps a second, over a run of about a third of a second."""
    probe = seconds(lambda: tabrl.train(problem, agent, steps=50_000, **options), 2)
    steps = round(50_000 * 0.3 / probe)
    return steps / seconds(lambda: tabrl.train(problem, agent, steps=steps, **options), 2) / 1e6


def rows():
    for world in WORLDS:
        *usual, printed = warm("-m", "tabrl", "train", world, "--json")
        longer = python("-m", "tabrl", "train", world, "--steps", 10 * json.loads("".join(printed))["steps"])[:2]
        yield world.rpartition(":")[2], *(pace(world, agent) for agent in FAMILIES), *usual, *longer
