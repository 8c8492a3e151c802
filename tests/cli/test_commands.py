import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import EXAMPLES, LEARNERS, cli, output, python, wait_for, written

import tabrl

TAXI = "Taxi-v4", "--agent", "q-learning"


def data(*arguments):
    return json.loads(output(cli(*arguments, "--json")))


def complaints(finished):
    return [line for line in finished.stderr.splitlines() if "is compiling" not in line]


def test_train_prints_a_summary_and_nothing_else():
    finished = cli("train", "smartcab")
    assert all(word in output(finished) for word in ("compiled", "rule-following driver", "red, waypoint left → wait"))
    assert (complaints(finished), os.listdir()) == ([], [])


def test_train_evaluate_resume_and_report():
    trained = data("train", "Taxi-v4", "--steps", "1e6", "--alpha", "linear:1:0.5", "--out", "out")
    assert trained["exact"]["policy"] == pytest.approx(7.93) == trained["exact"]["optimum"]
    assert sorted(os.listdir("out")) == ["policy.csv", "report.html", "run.npz"]
    assert data("evaluate", "out", "--episodes", "50")["mean"] == tabrl.load("out").evaluate(50).mean
    resumed = data("train", "--resume", "out/run.npz", "--steps", "777")
    assert resumed["steps"] == tabrl.load("out").steps == 1_000_777
    output(cli(*shlex.split(resumed["command"])[1:], "--out", "again"))
    assert (tabrl.load("again").q == tabrl.load("out").q).all()
    assert Path(output(cli("report", "out/run.npz")).strip()).read_text().count("data:image/") == 5


def test_false_is_false():
    assert data("solve", "FrozenLake-v1", "--set", "is_slippery=False")["start_value"] == pytest.approx(0.99**5)


def test_solve_a_csv_and_a_grid():
    assert "worn → service" in output(cli("solve", EXAMPLES / "machine.csv", "--out", "policy.csv"))
    assert "worn,service" in Path("policy.csv").read_text("utf-8")
    assert data("solve", written("a.txt", "S.G"), "--gamma", "0.5")["start_value"] == 0.5


def test_an_own_world_is_given_again_for_a_saved_run():
    name = f"{EXAMPLES / 'inventory.py'}:Inventory"
    trained = data("train", name, "--agent", "q-learning", "--set", "demand=2", "--steps", "200000", "--out", "out")
    assert "add --problem" in cli("evaluate", "out").stderr
    assert data("evaluate", "out", "--problem", name)["mean"] == pytest.approx(trained["mean"], rel=0.05)


def test_compare_sweeps_and_reports():
    result = data(
        "compare", "FrozenLake-v1", "--agent", "q-learning,sarsa", "--alpha", "0.1,0.5", "--runs", 4, "--out", "o"
    )
    assert len(result["ranking"]) == 4 and "Sensitivity to alpha" in Path("o/report.html").read_text()


def test_list():
    listed = data("list")
    assert listed["agents"].keys() == {*LEARNERS, "random"} and {"smartcab", "Taxi-v4"} < listed["problems"].keys()


def test_help_imports_nothing_heavy():
    finished = python("-X", "importtime", "-m", "tabrl", "--help")
    assert "train" in output(finished) and "numpy" not in finished.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train", "name a problem"),
        ("train Taxi-v3", "use Taxi-v4"),
        ("train Taxi-v4 --alpha -1", "alpha must be at least 0"),
        ("train Taxi-v4 --steps many", "steps must be a whole number"),
        ("train Taxi-v4 --stesp 1", "No such option"),
        ("train minirace --set level", "KEY=VALUE"),
        ("train Taxi-v4 --out broken.py/out", "cannot write to the folder"),
        ("train broken.py:World", "broken.py, line 1"),
        ("evaluate broken.py", "not a tabrl run"),
        ("solve smartcab", "no exact model"),
        ("solve policy.csv --out .", "would overwrite"),
        ("compare Taxi-v4 --runs 0", "runs must be at least 1"),
        ("fly", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(command, message):
    written("broken.py", "1 / 0")
    shutil.copy(EXAMPLES / "machine.csv", "policy.csv")
    finished = cli(*command.split())
    lines = complaints(finished)
    assert (finished.returncode, finished.stdout, len(lines)) == (2, "", 1) and message in lines[0]


@pytest.mark.parametrize(("command", "extra"), [("tune Taxi-v4", "tune"), ("compare Taxi-v4 --cluster x", "cluster")])
def test_a_missing_extra_is_named(command, extra):
    script = "import sys; sys.modules.update(optuna=None, distributed=None); import tabrl.__main__"
    assert f"needs the '{extra}' extra" in python("-c", script, *command.split()).stderr


def started(*arguments, then="", **options):
    """The command, with SIGINT in force even where the tests run as a background job, which ignores it."""
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {then}\nimport tabrl.__main__"
    return subprocess.Popen([sys.executable, "-c", script, *arguments], **options)


@contextlib.contextmanager
def training(*arguments, stop):
    """Gives the signal once the command has saved its run on the way."""
    soon = "import tabrl.training.fitting as fitting; fitting.AUTOSAVE_SECONDS = 0.2"
    with started("train", *arguments, "--steps", "1e13", then=soon, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: list(Path("out").glob("run.npz")) and not Path("out/report.html").exists())
            process.send_signal(stop)
            yield process.wait(120)
        finally:
            process.kill()


def test_a_terminal_gets_a_bar_and_ctrl_c_keeps_the_run():
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    with started("train", *TAXI, "--steps", "1e13", stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        shown = b""
        while shown.count(b"training") < 5:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert tabrl.load(next(Path().glob("interrupted-*.npz"))).steps > 0


def test_no_result_is_lost_to_another_run_a_signal_or_a_kill():
    output(cli("train", *TAXI, "--steps", 777, "--out", "out"))
    with training(*TAXI, "--out", "out", stop=signal.SIGKILL):
        (earlier,) = Path("out/earlier").iterdir()
        assert tabrl.load(earlier).steps == 777 and (earlier / "report.html").exists()
        killed = tabrl.load("out").steps
    output(cli("train", "--resume", "out", "--steps", 1, "--out", "out"))
    with training("--resume", "out", stop=signal.SIGTERM) as code:
        run = tabrl.load("out")
        assert code == 130 and run.steps > killed > 777 and len(list(Path("out/earlier").iterdir())) == 1
        assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["earlier", "policy.csv", "run.npz"]
        assert pd.read_csv("out/policy.csv").visits.sum() == run.steps


def test_a_run_that_cannot_go_where_it_should_is_rescued():
    world = "import shutil\nclass Vandal:\n    reset = lambda self: 0\n    def step(self, _):\n"
    world += "        shutil.rmtree('out', True), open('out', 'w')\n        return 0, 1.0, True"
    problem = f"{written('vandal.py', world)}:Vandal"
    finished = cli("train", problem, "--agent", "q-learning", "--set", "actions=3", "--steps", 9, "--out", "out")
    assert finished.returncode == 2 and tabrl.load(next(Path().glob("rescued-*.npz"))).steps == 9


def test_a_solution_is_saved_reported_scored_and_played():
    assert data("solve", written("a.txt", "S..G"), "--gamma", "0.5", "--out", "out")["start_value"] == 0.25
    assert sorted(os.listdir("out")) == ["policy.csv", "report.html", "solution.npz"]
    assert data("evaluate", "out")["mean"] == 1 and "4 frames" in output(cli("watch", "out", "--video", "a.gif"))


def test_at_80_columns_no_line_is_left_for_the_terminal_to_wrap():
    for command in ["train", *TAXI, "--steps", 1000], ["compare", *TAXI, "--alpha", "0.125,0.25", "--runs", 3]:
        assert max(map(len, output(cli(*command, COLUMNS="80")).splitlines())) <= 80
