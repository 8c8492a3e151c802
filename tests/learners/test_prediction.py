"""State values of a given policy. The step runs here as plain Python."""

import numpy as np
import pytest

import tabrl
from tabrl.learners.schedules import Budget
from tabrl.states.direct import Direct
from tabrl.training.step import BAD_MASK, Stores, new_step


class Walk:
    """Sutton & Barto, example 6.2: five states in a row, and a reward of 1 for leaving on the right."""

    def __init__(self, agent, target=((0.5, 0.5),), mask=(True, True)):
        self.states, self.mask = Direct(5), mask
        agent = agent.replace(gamma=1, initial_q=0.5).completed(tabrl.QLearning())
        self.step = new_step(agent, self.states, 2, Budget(episodes=1000), 0, 10**6, target=np.array(target))
        self.stores = Stores(self.states, self.step)

    def allows(self, action):
        return self.mask[action]

    def measure(self):
        return ()

    def values_after(self, episodes):
        step = self.step
        for _ in range(episodes):
            self.stores.make_room(1000, 1)
            place = 2
            step.begin(step.enter(self.states, place, self))
            while step.running:
                place += 2 * step.chosen() - 1
                over = place in (-1, 5)
                row = step.learner.row if over else step.enter(self.states, place, self)
                step.advance(row, float(place == 5), over, False, self)
        return step.learner.values()[:, 0].tolist()


@pytest.mark.parametrize(
    ("agent", "values"),
    [
        (tabrl.Sarsa(0.5), [0.5, 0.5, 0.75]),
        (tabrl.NStepSarsa(0.5, n=2), [0.5, 0.75, 0.75]),
        (tabrl.SarsaLambda(0.5, lam=0.5), [0.5625, 0.625, 0.75]),
        (tabrl.MonteCarlo(0.5), [0.75, 0.75, 0.75]),
    ],
    ids=["td", "n-step", "lambda", "monte-carlo"],
)
def test_one_episode_to_the_right(agent, values):
    assert Walk(agent, [[0, 1]] * 5).values_after(1) == [0.5, 0.5, *values]


@pytest.mark.parametrize("agent", [tabrl.Sarsa(tabrl.Exponential(0.1, 0.01)), tabrl.MonteCarlo(tabrl.VisitCount())])
def test_the_random_walk(agent):
    assert Walk(agent).values_after(1000) == pytest.approx(np.arange(1, 6) / 6, abs=0.05)


def test_the_mask_limits_the_policy():
    assert Walk(tabrl.MonteCarlo(1), mask=(True, False)).values_after(1) == [0, 0, 0, 0.5, 0.5]
    walk = Walk(tabrl.Sarsa(), [[0, 1]], mask=(True, False))
    assert walk.step.enter(walk.states, 2, walk) == BAD_MASK
