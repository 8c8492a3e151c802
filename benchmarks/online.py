"""Millions of reward earned while learning, in one unbroken run of 5,000 steps: the mean and its standard error."""

import numpy as np

import tabrl
from benchmarks.finite import river, six_arms

HEADER = "learner", "river6 (optimum 3.34)", "±", "sixarms (optimum 29.4)", "±"
STEPS = 5000


def earned(mdp, make_agent, seeds):
    agent = make_agent(mdp.reward.max())
    runs = (tabrl.train(mdp, agent, steps=STEPS, max_episode_steps=STEPS, seed=seed) for seed in range(seeds))
    totals = np.array([run.episodes.returns.sum() for run in runs]) / 1e6
    return totals.mean(), totals.std(ddof=1) / seeds**0.5


def rows(seeds=200):
    for name, make_agent in {
        "mbie, given the largest reward": lambda largest: tabrl.MBIE(r_max=largest),
        "r-max, given the largest reward": lambda largest: tabrl.RMax(r_max=largest),
        "posterior-sampling": lambda _: tabrl.PosteriorSampling(),
        "q-learning": lambda _: tabrl.QLearning(),
    }.items():
        yield name, *earned(river(6), make_agent, seeds), *earned(six_arms(), make_agent, seeds)
