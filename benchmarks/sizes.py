"""Million steps a second of Q-learning on random models, by size. Each action has one outcome, or three."""

from benchmarks.problems import random_mdp
from benchmarks.worlds import pace

HEADER = "states", "actions", "one outcome", "three outcomes"


def rows():
    for states, actions in (500, 2), (500, 20), (500, 200), (5000, 6), (100_000, 4), (1_000_000, 4):
        yield states, actions, *(pace(random_mdp(states, actions, outcomes), "q-learning") for outcomes in (1, 3))
