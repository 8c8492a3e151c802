import numpy as np
import pytest

import tabrl


def shares(row, mask=None, draws=20_000, **settings):
    stepper = tabrl.Stepper(tabrl.QLearning(alpha=0, **settings), observations=1, actions=len(row))
    stepper.run.q[0] = row
    return np.bincount([stepper.start(0, mask) for _ in range(draws)], minlength=len(row)) / draws


@pytest.mark.parametrize(
    ("row", "epsilon", "expected"),
    [
        ([0, 0, 0, 0], 0, [0.25] * 4),
        ([0, 1, 0, 0], 0.1, [0.025, 0.925, 0.025, 0.025]),
        ([2, 1, 2, 2], 0, [1 / 3, 0, 1 / 3, 1 / 3]),
        ([0] * 10 + [1, 1], 0, [0] * 10 + [0.5, 0.5]),
    ],
)
def test_epsilon_greedy_with_random_ties(row, epsilon, expected):
    assert shares(row, epsilon=epsilon) == pytest.approx(expected, abs=0.012)


def test_exploring_keeps_to_the_mask():
    assert shares([9, 0, 0, 1], [0, 1, 0, 1], epsilon=1) == pytest.approx([0, 0.5, 0, 0.5], abs=0.012)


@pytest.mark.parametrize("row", [[1000, 999, 5000], [-1000, -1001, 0]])
def test_softmax_does_not_overflow(row):
    assert shares(row, [1, 1, 0], exploration=tabrl.Softmax(1)) == pytest.approx([0.7311, 0.2689, 0], abs=0.012)


def test_ucb_tries_everything_and_then_follows_its_bound():
    agent = tabrl.QLearning(tabrl.VisitCount(), exploration=tabrl.UCB(2))
    stepper, pay, tries = tabrl.Stepper(agent, observations=1, actions=3), np.array([0.1, 0.9, 0.5]), np.zeros(3)
    for turn in range(1, 200):
        action = stepper.start(0)
        assert tries[action] == 0 if turn <= 3 else action == np.argmax(pay + 2 * np.sqrt(np.log(turn) / tries))
        stepper.step(0, pay[action], terminated=True)
        tries[action] += 1
