import pytest

import tabrl


def step_sizes(alpha, count, length=1, **budget):
    """With a reward of 1 and a value of 0, an update leaves its step size in the table."""
    stepper, sizes = tabrl.Stepper(tabrl.QLearning(alpha, 0), observations=1, actions=3, **budget), []
    for step in range(count):
        stepper.run.q[0, 0] = 0
        if step % length == 0:
            stepper.start(0, [1, 0, 0])
        stepper.step(0, 1, terminated=step % length == length - 1, mask=[1, 0, 0])
        sizes.append(stepper.run.q[0, 0])
    return pytest.approx(sizes)


def test_a_ramp_spans_the_budget_and_then_holds():
    assert step_sizes(tabrl.Linear(1, 0.2), 6, steps=4) == [1, 0.8, 0.6, 0.4, 0.2, 0.2]
    assert step_sizes(tabrl.Exponential(1, 0.25, share=0.5), 4, steps=4) == [1, 0.5, 0.25, 0.25]


def test_a_budget_in_episodes_moves_it_between_episodes():
    assert step_sizes(tabrl.Linear(1, 0), 6, length=2, episodes=2) == [1, 1, 0.5, 0.5, 0, 0]


def test_a_ramp_with_its_own_length_ignores_the_budget():
    assert step_sizes(tabrl.Linear(1, 0, steps=2), 3, episodes=1000) == [1, 0.5, 0]


def test_visit_counts():
    assert step_sizes(tabrl.VisitCount(), 3) == [1, 1 / 2, 1 / 3]
    assert step_sizes(tabrl.VisitCount(1, 0.6, 0.5), 3) == [1, 2**-0.5, 0.6]


@pytest.mark.parametrize(
    "schedule", [tabrl.Linear(1, 0.1, 0.5), tabrl.Exponential(0.5, 1e-5, episodes=9), tabrl.VisitCount(1, 0.1, 0.7)]
)
def test_a_schedule_is_read_back_from_its_text(schedule):
    assert tabrl.QLearning(alpha=str(schedule)).alpha == schedule
