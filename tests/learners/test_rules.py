"""Each rule against arithmetic done by hand."""

import itertools

import numpy as np
import pytest
from support import LEARNERS, Walk, random_mdp

import tabrl

PLANNERS = "r-max", "posterior-sampling", "model-based", "mbie"  # they solve a model, and have no step size
DISCOUNTING = [name for name, agent in LEARNERS.items() if not agent.average]
STEPWISE = [name for name in LEARNERS if name not in (*PLANNERS, "replay-q")]  # whose values move a step at a time


def only(action):
    return np.arange(3) == action


def stepper_for(name, **settings):
    """One that learns from real steps alone."""
    agent = LEARNERS[name](**settings)
    if name in STEPWISE and hasattr(agent, "planning_steps"):
        agent = agent.replace(planning_steps=0)
    return tabrl.Stepper(agent, observations=8, actions=3)


def replay(stepper, *moves):
    """One episode of (state, action, reward), in which masks force each action. It then terminates."""
    stepper.start(moves[0][0], only(moves[0][1]))
    for (_, _, reward), (state, action, _) in itertools.pairwise(moves):
        assert stepper.step(state, reward, mask=only(action)) == action
    assert stepper.step(7, moves[-1][2], terminated=True) is None
    return stepper.run.q


@pytest.mark.parametrize("name", DISCOUNTING)
def test_it_bootstraps_through_truncation(name):
    stepper = stepper_for(name, alpha=0.5, gamma=0.9)
    for _ in range(400):
        stepper.start(0, only(0))
        for step in range(5):
            stepper.step(0, 1, truncated=step == 4, mask=only(0))
    assert stepper.run.q[0, 0] == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("name", STEPWISE)
@pytest.mark.parametrize("truncated", [False, True])
def test_it_never_bootstraps_from_a_terminal_observation(name, truncated):
    stepper = stepper_for(name, alpha=1, gamma=0.9, initial_q=0)
    stepper.run.q[1] = 100  # a live state that looks the same
    action = stepper.start(0)
    stepper.step(1, 2, terminated=True, truncated=truncated)
    assert stepper.run.q[0, action] == (1 if name == "double-q" else 2)  # its table is the mean of two


@pytest.mark.parametrize("name", STEPWISE)
def test_the_next_mask_limits_the_choice_and_the_target(name):
    stepper = stepper_for(name, alpha=1, gamma=1, epsilon=0)
    stepper.run.q[1] = 0, -5, -3
    action = stepper.start(0)
    stepper.step(1, 0, truncated=True, mask=[0, 1, 1])
    assert stepper.run.q[0, action] == (-1.5 if name == "double-q" else -3)
    stepper.run.save("run.npz")
    assert stepper.start(1, [0, 1, 1]) == tabrl.load("run.npz").act(1) == stepper.run.act(1, mask=[0, 1, 1]) == 2


@pytest.mark.parametrize("name", PLANNERS)
def test_a_planner_obeys_masks(name):
    stepper = tabrl.Stepper(LEARNERS[name](gamma=1), observations=8, actions=3, steps=300)
    for _ in range(200):
        stepper.start(0, only(0))
        action = stepper.step(1, 0, mask=[0, 1, 1])
        stepper.step(2, {1: -5, 2: -3}[action], terminated=True)
    assert (stepper.run.q[0, 0], stepper.run.act(1)) == (-3, 2)


def test_a_state_never_seen_has_the_start_value():
    stepper = tabrl.Stepper(tabrl.QLearning(0.5, 0.9, 0, initial_q=5), actions=3)
    action = stepper.start("here")
    stepper.step("somewhere new", 0)
    assert stepper.run.q[0, action] == 4.75


@pytest.mark.parametrize(("name", "later"), [("q-learning", 6), ("expected-sarsa", 0.7 * 6 + 0.3 * 3), ("sarsa", None)])
def test_one_step_targets(name, later):
    stepper = stepper_for(name, alpha=0.5, gamma=0.9, epsilon=0.3, initial_q=1)
    stepper.run.q[1] = 1, 6, 2
    for _ in range(20):
        stepper.run.q[0] = 1
        first, second = stepper.start(0), stepper.step(1, 2)
        assert stepper.run.q[0, first] == pytest.approx(1 + 0.5 * (2 + 0.9 * (later or [1, 6, 2][second]) - 1))


def test_n_step_returns():
    q = replay(stepper_for("n-step-sarsa", n=2, alpha=1, gamma=0.5, initial_q=8), (0, 0, 1), (1, 1, 2), (2, 2, 4))
    assert np.diag(q).tolist() == [1 + 0.5 * 2 + 0.25 * 8, 2 + 0.5 * 4, 4]


@pytest.mark.parametrize("name", ["sarsa-lambda", "q-lambda"])
def test_traces_fade_are_replaced_and_clear_between_episodes(name):
    stepper = stepper_for(name, lam=0.5, alpha=1, gamma=0.5)
    q = replay(stepper, (0, 0, 0), (1, 0, 0), (1, 0, 0), (2, 0, 64))
    assert q[:3, 0].tolist() == [1, 16, 64]
    assert replay(stepper, (3, 0, 5))[:4, 0].tolist() == [1, 16, 64, 5]


def test_watkins_cuts_traces_when_it_explores():
    stepper, outcomes = stepper_for("q-lambda", lam=1, alpha=1, gamma=1, epsilon=1), set()
    for _ in range(30):
        stepper.run.q[:2] = [0, 0, 0], [0, -1, -1]
        first, second = stepper.start(0), stepper.step(1, 0)
        stepper.step(2, 10, terminated=True)
        outcomes.add((second == 0, stepper.run.q[0, first]))
    assert outcomes == {(True, 10), (False, 0)}


@pytest.mark.parametrize(("first_visit", "value"), [(True, 2), (False, 1.5)])
def test_monte_carlo_visits(first_visit, value):
    stepper = stepper_for("monte-carlo", first_visit=first_visit, alpha=tabrl.VisitCount(), gamma=1)
    assert replay(stepper, (0, 0, 1), (0, 0, 1))[0, 0] == value


def test_monte_carlo_does_not_settle_for_the_nearest_hole():
    lake = ["SFFFF", "FHFHF", "FFFFH", "HFFFG"]
    for seed in range(20):
        mdp = tabrl.MDP.from_grid(lake, step_reward=-1, hole_reward=-10, goal_reward=10)
        assert tabrl.train(mdp, tabrl.MonteCarlo(), steps=500_000, seed=seed).exact.gap_closed > 0.999


def test_an_on_policy_learner_does_not_take_random_play_from_a_preset():
    preset = tabrl.QLearning(epsilon=1)
    assert tabrl.DoubleQ().completed(preset).epsilon == 1
    assert tabrl.Sarsa().completed(preset).epsilon == tabrl.Sarsa.defaults["epsilon"]


def test_differential_q_learns_the_gain_of_a_cycle():
    stepper = stepper_for("differential-q", alpha=0.5, eta=0.5)
    stepper.start(0, only(0))
    for state, reward in [(1, 4), (0, 0)]:
        stepper.step(state, reward, mask=only(0))
    assert (stepper.run.q[:2, 0].tolist(), stepper.run.gain) == ([2, 0.5], 1.25)
    for state, reward in [(1, 4), (0, 0)] * 100:
        stepper.step(state, reward, mask=only(0))
    assert (stepper.run.q[0, 0] - stepper.run.q[1, 0], stepper.run.gain) == pytest.approx((2, 2))


def test_prioritized_sweeping_works_back_from_a_reward():
    stepper = tabrl.Stepper(tabrl.PrioritizedSweeping(1, 0.5), observations=8, actions=3)
    assert replay(stepper, (0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 8))[:4, 0].tolist() == [1, 2, 4, 8]


@pytest.mark.parametrize(
    ("general", "plain"),
    [
        (tabrl.SarsaLambda(lam=0), tabrl.Sarsa()),
        (tabrl.NStepSarsa(n=1), tabrl.Sarsa()),
        (tabrl.QLambda(lam=0), tabrl.QLearning()),
        (tabrl.DynaQ(planning_steps=0), tabrl.QLearning()),
        (tabrl.DynaQPlus(planning_steps=0), tabrl.QLearning()),
        (tabrl.PrioritizedSweeping(planning_steps=0), tabrl.QLearning()),
    ],
    ids=lambda agent: agent.name,
)
def test_the_simplest_setting_is_the_one_step_rule(general, plain):
    for problem in random_mdp(0), Walk():
        tables = [tabrl.train(problem, agent, steps=3000).q for agent in (general, plain)]
        np.testing.assert_array_equal(*tables)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tabrl.QLearning(alpha=-0.1), "alpha must be at least 0"),
        (lambda: tabrl.QLearning(gamma=1.1), "gamma must be at most 1"),
        (lambda: tabrl.QLearning(epsilon=float("nan")), "epsilon must be a finite number"),
        (lambda: tabrl.QLearning(alpha="fast"), "alpha must be a number or a schedule"),
        (lambda: tabrl.QLearning(alpha=tabrl.Linear(2, 0)), "alpha must be at most 1"),
        (lambda: tabrl.NStepSarsa(n=0), "n must be at least 1"),
        (lambda: tabrl.QLearning(epsilon=0.1, exploration=tabrl.UCB()), "not both"),
        (lambda: tabrl.train("Taxi-v4", "sarsaa"), "did you mean 'sarsa'"),
        (lambda: tabrl.train("Taxi-v4", tabrl.Sarsa([0.1, 0.2])), "a sweep is for compare"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        make()


def test_settings_are_immutable():
    with pytest.raises(AttributeError):
        tabrl.QLearning().alpha = 0.5
