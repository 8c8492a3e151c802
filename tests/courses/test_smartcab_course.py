import csv

import numpy as np
import pytest
from support import ROOT, assert_mean, output, python, windowed, written

from smartcab.agent import LearningAgent, QLearningAgent, RandomAgent
from smartcab.environment import Agent, Environment
from smartcab.planner import RoutePlanner
from smartcab.simulator import Simulator


class Lawful(Agent):
    def __init__(self, env):
        super().__init__(env)
        self.planner = RoutePlanner(env, self)

    def reset(self, destination=None):
        self.planner.route_to(destination)

    def update(self, t):
        move, before = self.planner.next_waypoint(), self.env.agent_states[self]
        stopped = self.env.sense(self)["light"] == "red" and move != "right"
        reward = self.env.act(self, None if stopped else move)
        assert reward % 10 == (1 if stopped else 2)
        assert (self.env.agent_states[self]["location"] == before["location"]) == stopped


def drive(driver, seed, trials=100, deadline=True):
    env = Environment(seed=seed)
    env.set_primary_agent(env.create_agent(driver), enforce_deadline=deadline)
    return Simulator(env, display=False, quiet=True).run(n_trials=trials)


@pytest.mark.parametrize(
    ("driver", "arrivals", "error", "steps"),
    [
        (RandomAgent, 20.4, 0.4, 27.8),
        (LearningAgent, 25.9, 0.4, 27.0),
        (QLearningAgent, 97.3, 0.1, 13.5),
        (Lawful, 99.9, 0.04, 12.8),
    ],
)
def test_the_drivers_match_the_original_course(driver, arrivals, error, steps):
    _, arrived, lengths, _, rewards, _ = np.array([drive(driver, seed) for seed in range(100)]).T
    assert_mean(arrived.sum(axis=0), arrivals, error)
    assert_mean(lengths.mean(axis=0), steps, 0.1)
    assert driver is not QLearningAgent or (rewards[-10:] > 0).all()


def test_without_a_deadline_a_trial_goes_on_until_it_arrives():
    trials = drive(RandomAgent, 0, 30, deadline=False)
    assert max(trial.steps for trial in trials) > 100
    assert all(trial.arrived == (trial.steps <= trial.deadline + 1) for trial in trials)


def test_a_bad_action_is_named():
    class Confused(Agent):
        def update(self, t):
            self.env.act(self, "back")

    with pytest.raises(ValueError, match="'back' is not an action"):
        drive(Confused, 0)


@pytest.mark.parametrize("start", [("-m", "smartcab.agent"), (ROOT / "smartcab" / "agent.py",)])
def test_the_command_runs_headless_and_logs(start):
    lines = output(python(*start, "--trials", 12, "--seed", 1, "--log", "log.csv")).splitlines()
    assert [line.split()[0] for line in lines if line] == ["Trial"] * 12 + ["All", "Last"]
    with open("log.csv", encoding="utf-8-sig") as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == [
            trial.steps for trial in drive(QLearningAgent, 1, 12)
        ]


def test_a_file_inside_the_package_may_use_bare_imports():
    script = """
from environment import Agent, Environment
from planner import RoutePlanner
from simulator import Simulator

e = Environment()
e.set_primary_agent(e.create_agent(Agent), enforce_deadline=True)
Simulator(e, display=False).run(n_trials=1)
"""
    assert "did not arrive" in output(python(written("mine.py", script), PYTHONPATH=str(ROOT / "smartcab")))


def test_the_window(display):
    with windowed(display, "-m", "smartcab.agent", "--delay", "0.1") as (process, press):
        press("space", "- paused")
        press("space", "10 steps/s")
        press("Up", "trial 2")
        press("Escape")
        assert process.wait(20) == 0
