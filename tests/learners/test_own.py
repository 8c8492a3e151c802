"""Learners written outside the package."""

import math
import runpy

import numpy as np
import pytest
from support import EXAMPLES, Corridor, Walk, random_mdp, written

import tabrl
from tabrl.learners.agent import UnknownAgentError, make_agent, saved_agent

ActorCritic = runpy.run_path(EXAMPLES / "actor_critic.py")["ActorCritic"]


class Curious(tabrl.Agent):
    """Q-learning with a count bonus, some state that it does not declare, and ways to go wrong."""

    bonus: tabrl.Setting = 0.5
    slip: int = 0

    class learner(tabrl.Learner):
        q = tabrl.per_pair()  # the last bonus paid, under a name that the run file also uses
        running = 0.0
        recent = np.zeros(2)

        def learn(self, reward, after, terminated):
            row, action, tries = self.row, self.action, self.table.visits[self.row, self.action]
            self.q[row, action] = self.bonus.at(tries) / math.sqrt(tries)
            self.running += 0.1 * (reward - self.running)
            self.recent[0], self.recent[1] = reward, self.recent[0]
            target = self.target(reward + self.q[row, action], self.table.max(after), terminated)
            error = target + 0.01 * (self.running + self.recent[1]) - self.table.q[row, action]
            self.table.q[row, action] += self.step_size(row, action) * error
            if self.slip == 1:
                self.table.set(10**7, 0, 1.0)
            if self.slip == 2:
                self.q[row, 10**7] = 1.0
            return (3, -1, 0)[self.slip - 3] if self.slip > 2 else self.choose(10**7 if self.slip < 0 else after)


class Words(Corridor):
    """States that must be met before they have a row, more of them than a new table holds, and a mask."""

    def reset(self, seed=None):
        self.rng = np.random.default_rng(seed) if seed is not None else self.rng
        return self.step(0)[::4]

    def step(self, action):
        place = int(self.rng.integers(20_000))
        return f"room {place}", float(action), False, False, {"action_mask": np.arange(3) != place % 3}


def stepper_of(agent, **options):
    return tabrl.Stepper(agent, actions=3, **options)


def test_a_second_schedule_moves():
    stepper, paid = stepper_of(Curious(alpha=1, gamma=0, bonus=tabrl.Linear(4, 0)), steps=4), []
    for state in range(5):
        action = stepper.start(str(state))
        stepper.step("end", 0, terminated=True)
        paid.append(stepper.run.q[state, action])
    assert paid == [4, 3, 2, 1, 0]


def test_a_write_to_the_values_changes_the_best_action():
    stepper = stepper_of(Curious(alpha=1, gamma=0, epsilon=0, bonus=0))
    for _ in range(3):  # each action in turn is found to be bad
        first = stepper.start("here")
        assert stepper.step("here", -5 + stepper.run.q.min()) != first


@pytest.mark.parametrize("slip", [-1, 1, 2, 3, 4, 5])
def test_a_wrong_index_or_action_is_an_error(slip):
    stepper = stepper_of(Curious(slip=slip))
    stepper.start("here")
    with pytest.raises((IndexError, tabrl.TabrlError), match=r"out of (bounds|range)|not allowed"):
        stepper.step("there", 0, mask=[0, 1, 1])


def test_it_grows_obeys_masks_and_keeps_to_itself():
    runs = [tabrl.train(Words(), Curious(), actions=3, steps=40_000) for _ in range(2)]
    np.testing.assert_array_equal(*(run.q for run in runs))
    rows = {place: runs[0].row(f"room {place}") for place in range(20_000)}
    assert len(runs[0].q) > 16_384
    assert not any(runs[0].visits[row, place % 3] for place, row in rows.items() if row is not None)


@pytest.mark.parametrize(
    ("problem", "agent"),
    [
        (Walk, Curious(0.1, epsilon=0.2)),
        (lambda: random_mdp(0), ActorCritic(0.1, beta=tabrl.Linear(1, 0.1, steps=900))),
    ],
)
def test_it_resumes_exactly_from_a_file(problem, agent):
    first, whole = (tabrl.train(problem(), agent, steps=steps) for steps in (333, 1000))
    first.save("run.npz")
    np.testing.assert_array_equal(tabrl.load("run.npz", problem()).resume(667).q, whole.q)


def test_a_stochastic_policy_is_the_runs_policy():
    run = tabrl.train(random_mdp(0), ActorCritic(), steps=1000)
    chances = np.exp(run.q[0]) / np.exp(run.q[0]).sum()
    assert 0.4 < chances.max() < 0.9
    assert np.bincount([run.act(0) for _ in range(3000)]) / 3000 == pytest.approx(chances, abs=0.03)


def test_the_actor_critic_learns():
    assert tabrl.train(random_mdp(0), ActorCritic(), steps=200_000).exact.gap_closed > 0.95


def test_a_file_is_run_only_when_the_user_names_it():
    source = "import tabrl\nopen('ran', 'w').close()\nclass Mine(tabrl.QLearning):\n    name = 'mine'\n    n: int = 1"
    with pytest.raises(UnknownAgentError):
        saved_agent(f"{written('mine.py', source)}:Mine")
    with pytest.raises(FileNotFoundError):
        open("ran").close()
    assert make_agent("mine.py:Mine", n=3) == saved_agent("mine", n=3)


def test_names_that_are_taken_are_refused():
    with pytest.raises(tabrl.TabrlError, match="already has a 'values'"):

        class Critic(tabrl.Learner):
            values = tabrl.per_state()

    with pytest.raises(tabrl.TabrlError, match="one of tabrl's learners"):

        class Mine(tabrl.Agent):
            name = "sarsa"


def test_a_second_name_for_the_table_is_refused():
    class Aliased(tabrl.Agent):
        class learner(tabrl.Learner):
            def __init__(self, setup):
                super().__init__(setup)
                self.q = self.table.q

            def learn(self, reward, after, terminated):
                self.q[self.row, self.action] = reward

    with pytest.raises(tabrl.TabrlError, match=r"self\.q and self\.table\.q are one thing"):
        stepper_of(Aliased())
