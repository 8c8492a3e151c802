import csv
import os

import numpy as np
import pytest
from support import ROOT, assert_mean, output, python, windowed, written

from smartcab.agent import LearningAgent, QLearningAgent, RandomAgent
from smartcab.environment import Agent, DummyAgent, Environment
from smartcab.planner import RoutePlanner
from smartcab.simulator import Simulator


class Lawful(Agent):
    def __init__(self, env):
        super().__init__(env)
        self.planner = RoutePlanner(env, self)

    def reset(self, destination=None):
        self.planner.route_to(destination)

    def update(self, t):
        move, before = self.planner.next_waypoint(), self.env.agent_states[self].copy()
        stopped = self.env.sense(self)["light"] == "red" and move != "right"
        reward = self.env.act(self, None if stopped else move)
        assert reward % 10 == (1 if stopped else 2)
        assert (self.env.agent_states[self]["location"] == before["location"]) == stopped


class Parked(Agent):
    """A driver of 2017."""

    learning, epsilon, alpha = False, 1.0, 0.5

    def update(self):
        self.env.act(self, None)


def seated(driver, *ordered, deadline=True, seed=0, **options):
    env = Environment(*ordered, seed=seed, **options)
    env.set_primary_agent(env.create_agent(driver), enforce_deadline=deadline)
    return env


def drive(driver, seed, trials=100, deadline=True):
    return Simulator(seated(driver, deadline=deadline, seed=seed), display=False, quiet=True).run(n_trials=trials)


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


@pytest.mark.parametrize(("rules", "overtime"), [("revised", 101), ("city", 100)])
def test_without_a_deadline_the_later_rules_abandon_a_trial(rules, overtime):
    (trial,) = Simulator(seated(Parked, deadline=False, rules=rules), display=False).run(n_trials=1)
    assert (trial.arrived, trial.steps) == (False, trial.deadline + overtime)


def test_each_edition_has_its_own_defaults_and_order_of_arguments():
    def facts(env):
        return env.rules, env.num_dummies, env.bounds, env.compute_dist((1, 2), (5, 2))

    assert facts(seated(Lawful)) == ("classic", 3, (1, 1, 8, 6), 4)
    assert facts(seated(Lawful, 500, (5, 4))) == ("classic", 500, (1, 1, 5, 4), 4)
    assert facts(seated(Parked)) == facts(seated(lambda env: Parked(env))) == ("city", 100, (1, 2, 8, 7), 4)
    assert facts(seated(Parked, False, 7, (5, 4))) == ("city", 7, (1, 2, 5, 5), 1)
    assert len(Simulator(seated(Lawful), None, 0, False).run()) == 1
    assert len(Simulator(seated(Parked), None, 0, False, True).run(0.5, 3)) == 20 + 3
    assert os.listdir("logs") == ["sim_no-learning.csv"]


@pytest.mark.parametrize("driver", [Lawful, Parked])
def test_what_a_driver_reads_agrees_with_what_it_senses(driver):
    env = seated(driver, num_dummies=59)
    assert isinstance(env.create_agent(DummyAgent), DummyAgent)
    assert (len(env.intersections), len(env.roads), len(env.agent_states)) == (48, 2 * (7 * 6 + 8 * 5), 61)
    assert (env.valid_headings, env.hard_time_limit) == ([(1, 0), (0, -1), (-1, 0), (0, 1)], -100)
    cab, met = env.primary_agent, 0
    for _ in range(100):
        if env.done or not env.t:
            env.reset()
        where, inputs = dict(env.agent_states[cab]), env.sense(cab)
        east, south = where["heading"]
        assert (inputs["light"] == "green") == (env.intersections[where["location"]].state == bool(south))
        facing = [
            car.get_next_waypoint()
            for car, other in env.agent_states.items()
            if (other["location"], other["heading"]) == (where["location"], (-east, -south))
        ]
        assert inputs["oncoming"] in (facing or [None])
        met += bool(facing)
        env.step()
        step = env.step_data
        assert (step["inputs"], step["deadline"], step["t"]) == (inputs, where["deadline"], env.t - 1)
        assert env.get_deadline(cab) == env.trial_data["final_deadline"] == where["deadline"] - 1
        assert f"action: {step['action']}" in env.status_text
    assert met > 5 and env.success == (driver is Lawful)


def test_a_driver_is_paid_for_following_its_own_planner():
    class Circling(Agent):
        next_waypoint = "right"

        def update(self, t):
            assert self.env.act(self, "right") % 10 == 2

    assert sum(trial.steps for trial in drive(Circling, 0, 3)) > 20


def test_training_that_could_never_end_is_stopped_and_its_log_kept(monkeypatch):
    monkeypatch.setattr("smartcab.simulator.PATIENCE", 5)
    monkeypatch.setattr(Parked, "learning", True)
    with pytest.raises(ValueError, match="epsilon has not fallen below 1 in 5 trials"):
        Simulator(seated(Parked), display=False, log_metrics=True).run()
    with open("logs/sim_default-learning.csv") as file:
        assert [row["trial"] for row in csv.DictReader(file)] == [str(count) for count in range(1, 26)]


def test_a_bad_action_is_named():
    class Confused(Agent):
        def update(self, t):
            self.env.act(self, "back")

    with pytest.raises(ValueError, match="'back' is not an action"):
        drive(Confused, 0)


@pytest.mark.parametrize("start", [("-m", "smartcab.agent"), (ROOT / "smartcab" / "agent.py",)])
def test_the_command_runs_headless_and_logs(start):
    finished = python(*start, "--trials", 12, "--seed", 1, "--log", "log.csv")
    lines = output(finished).splitlines()
    assert "tabrl's own q-learning driver" in finished.stderr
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
    folders = f"{ROOT / 'smartcab'}{os.pathsep}{ROOT}"
    assert "did not arrive" in output(python(written("mine.py", script), PYTHONPATH=folders))


def test_the_window(display):
    with windowed(display, "-m", "smartcab.agent", "--delay", "0.1") as (process, press):
        press("space", "- paused")
        press("space", "10 steps/s")
        press("Up", "trial 2")
        press("Escape")
        assert process.wait(20) == 0
