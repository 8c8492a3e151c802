"""Students' files, through `python -m smartcab`."""

import ast
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import output, python, written

from smartcab.foresight import foresee_rules

DRIVERS = Path(__file__).parent / "drivers"


def hand_in(driver, folder=".", with_course=False):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(DRIVERS / "tally.py", folder)
    for name in ("environment", "planner", "simulator") * with_course:
        written(f"{folder}/{name}.py", 'print "Python 2"')
    return shutil.copy(DRIVERS / f"{driver}.py", f"{folder}/agent.py")


def run(*arguments):
    return output(python("-m", "smartcab", *arguments))


def arrivals(printed):
    return [int(count) for count in re.findall(r"^arrivals (\d+)", printed, re.MULTILINE)]


def test_an_early_driver_runs_the_same_beside_the_courses_own_files():
    alone, beside = run(hand_in("early_2016")), run(hand_in("early_2016", "smartcab", with_course=True))
    first, second = alone.splitlines()[:2]
    assert re.match(r"Running ./agent.py under the classic rules.*--rules revised", first) and "own first" in second
    assert arrivals(alone)[0] >= 97 and f"All 100 trials: {arrivals(alone)[0]} arrived" in alone
    assert alone.splitlines()[1:] == beside.splitlines()[1:]


def test_a_later_driver_needs_the_revised_rules():
    script = hand_in("later_2016", with_course=True)
    revised = run(script, "--rules", "revised")
    assert "under the revised rules" in revised.splitlines()[0]
    assert len(arrivals(revised)) == 2 and min(arrivals(revised)) >= 95 > max(arrivals(run(script)))


def test_a_driver_of_2017_is_trained_tested_graded_and_logged():
    lines = run(hand_in("of_2017", with_course=True)).splitlines()
    log = pd.read_csv("logs/sim_improved-learning.csv")
    assert " ".join(log) == "trial testing parameters initial_deadline final_deadline net_reward actions success"
    training = 487  # the first n at which 1 − n/512 is below 0.05
    assert log.trial.tolist() == [*range(1, training + 1), *range(1, 31)]
    assert log.testing.tolist() == [False] * training + [True] * 30
    falling = [{"e": 1 - n / 512, "a": 0.5} for n in range(1, training + 1)]
    assert log.parameters.map(ast.literal_eval).tolist() == falling + [{"e": 0, "a": 0}] * 30
    actions = pd.DataFrame(log.actions.map(ast.literal_eval).tolist())
    assert list(actions) == [0, 1, 2, 3, 4] and actions.sum().min() > 0
    assert (actions.sum(axis=1) == log.initial_deadline - log.final_deadline).all()
    assert (log.final_deadline[log.success == 0] == 0).all() and log.net_reward[0] < 0 < log.net_reward[training]
    on_time = log.success[training:].mean()
    assert not actions[training:][[1, 2, 3, 4]].any(axis=None) and on_time >= 0.9
    assert "under the city rules" in lines[0]
    assert lines[-1] == f"Grades: safety A+, reliability {'A+' if on_time == 1 else 'A'}."
    listing = Path("logs/sim_improved-learning.txt").read_text("utf-8")
    assert re.search(r"\('forward', 'green', None, False\)\n -- None : -\d\.\d\d\n -- forward : \d\.\d\d\n", listing)


def test_a_script_may_import_as_a_package_take_arguments_and_be_pickled():
    hand_in("later_2016", "project", with_course=True)
    script = """
import pickle, sys
from .environment import Environment
from smartcab.agent import Cab
class Mine(Cab): ...
for rules in None, sys.argv[2]:
    e = Environment(rules=rules)
    e.set_primary_agent(e.create_agent(Mine, 0.5))
e.reset()
pickle.loads(pickle.dumps(e)).step()
sys.exit(7)
"""
    finished = python("-m", "smartcab", written("project/study.py", script), "--mine", "revised")
    assert (finished.returncode, finished.stdout.splitlines()[1:]) == (7, ["Now under the revised rules."])


@pytest.mark.parametrize(
    ("script", "rules"),
    [
        ("import tally\nclass Notes:\n def update(self): ...", "classic"),
        ("from tally import Values\nfrom smartcab.of_2017 import Cab", "city"),
        ("import of_2017\nclass Mine(Agent):\n def update(self, t): ...", "classic"),
        ("import of_2017\nEnvironment(rules='revised')", "revised"),
    ],
)
def test_the_rules_are_foreseen(script, rules):
    assert foresee_rules(ast.parse(script), DRIVERS) == rules


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "cannot read agent.py"),
        ('\nprint "old"', "agent.py, line 2: .*converted to Python 3"),
        ("import environment\nenvironment.Environment(rules='revized')", "agent.py, line 2: .*did you mean 'revised'"),
    ],
)
def test_a_bad_script_gets_one_line(script, message):
    finished = python("-m", "smartcab", written("agent.py", script) if script else "agent.py")
    assert finished.returncode == 2 and re.fullmatch(f"smartcab: .*{message}.*\n", finished.stderr)
