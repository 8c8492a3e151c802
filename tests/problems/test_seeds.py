"""A seed reaches every draw, and different seeds give different draws."""

import random

import gymnasium
import numpy as np
import pytest
from support import Walk

import tabrl

SHARED = np.random.default_rng()
GREEDY = tabrl.QLearning(1, 0, 1)


class Arms(tabrl.World):
    observation_space, action_space = 1, 3

    def __init__(self):
        self.means, self.drawn = np.zeros(10), False

    def reset(self):
        if not self.drawn:
            self.drawn = True
            for arm in range(10):
                self.means[arm] = self.rng.normal()
        return 0

    def step(self, action):
        return 0, self.means.max() - action, True


def test_arms_drawn_at_the_first_reset_differ_by_run_and_stay_for_its_evaluation():
    study = tabrl.compare(Arms, GREEDY, runs=200, steps=30)
    assert (study.scores.mean(), study.scores.std()) == pytest.approx((1.54, 0.59), abs=0.13)
    run = tabrl.train(Arms, GREEDY, steps=30, seed=study.seeds[5])
    run.save("run.npz")
    assert run.q[0, 0] == pytest.approx(study.scores[0, 5]) == tabrl.load("run.npz", Arms).evaluate(3).mean
    assert tabrl.load("run.npz", Arms).resume(30).q[0, 0] == run.q[0, 0]


DRAWS = {
    "random": random.random,
    "numpy": lambda: np.random.random(),
    "a new generator": lambda: np.random.default_rng().random(),
    "a new Random": lambda: random.Random().random(),
    "a module's generator": None,
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_draws_made_while_a_problem_is_built(draw):
    class Prize:
        def __init__(self):
            self.prize = draw() if draw else SHARED.random()

        def reset(self):
            return 0

        def step(self, action):
            return 0, self.prize, True

    first, again, other = (tabrl.train(Prize, GREEDY, actions=3, steps=20, seed=seed) for seed in (1, 1, 2))
    assert first.q.max() == again.q.max() != other.q.max()
    first.save("run.npz")
    assert tabrl.load("run.npz", Prize).evaluate(1).mean == first.q.max()
    assert len(set(tabrl.compare(Prize, GREEDY, actions=3, steps=20, runs=3, workers=1).scores[0])) == 3


class Passing(gymnasium.Wrapper):
    def reset(self, **kw):
        return self.env.reset(**kw)


class Bare:
    def __init__(self):
        self.env, self.action_space = Walk(), 3

    def reset(self):
        return self.env.reset()

    def step(self, action):
        return self.env.step(action)


class Own:
    action_space = 3

    def __init__(self):
        self.rng = np.random.default_rng(42)

    def reset(self):
        return 0

    def step(self, action):
        return 0, self.rng.random(), True


@pytest.mark.parametrize("make", [lambda: Passing(Walk()), Bare, Own])
def test_wrappers_and_generators_of_their_own(make):
    first, again, other = (tabrl.train(make(), GREEDY, steps=200, seed=seed).q for seed in (1, 1, 2))
    assert first.sum() == again.sum() != other.sum()
