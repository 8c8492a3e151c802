"""Million steps a second of Q-learning on random models, over 10 million steps with the setting up included."""

import tabrl
from benchmarks.measuring import seconds
from benchmarks.problems import random_mdp

HEADER = "states", "actions", "one outcome an action", "three"


def pace(mdp):
    return 10 / seconds(lambda: tabrl.train(mdp, "q-learning", steps=10_000_000), 2)


def rows():
    for states, actions in (500, 2), (500, 20), (500, 200), (5000, 6), (100_000, 4), (1_000_000, 4):
        yield states, actions, *(pace(random_mdp(states, actions, outcomes)) for outcomes in (1, 3))
