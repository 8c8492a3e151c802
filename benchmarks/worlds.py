"""Million steps a second through `tabrl.train`, with default settings, for each world and family of learner.

The last columns are for the whole `tabrl train` command with no settings."""

import tabrl
from benchmarks.measuring import ROOT, seconds, warm

FAMILIES = "q-learning", "n-step-sarsa", "sarsa-lambda", "monte-carlo", "dyna-q"
WORLDS = [
    *("minirace", "minipong", "smartcab", "smartcab-revised", "smartcab-city"),
    *("Taxi-v4", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1"),
    *("Blackjack-v1", "CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1"),
    f"{ROOT}/examples/inventory.py:Inventory",
]
HEADER = "world", *FAMILIES, "command, s", "MB"


def pace(problem, agent, **options):
    """Million steps a second, over a run of about a third of a second."""
    probe = seconds(lambda: tabrl.train(problem, agent, steps=50_000, **options), 2)
    steps = round(50_000 * 0.3 / probe)
    return steps / seconds(lambda: tabrl.train(problem, agent, steps=steps, **options), 2) / 1e6


def rows():
    for world in WORLDS:
        yield (
            world.rpartition(":")[2],
            *(pace(world, agent) for agent in FAMILIES),
            *warm("-m", "tabrl", "train", world)[:2],
        )
