import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import Corridor, Walk, cli, output, python, random_mdp, table_of, wait_for, written

import tabrl
from tabrl.experiments.job import Design, Job, work_elsewhere
from tabrl.learners.schedules import Budget
from tabrl.problems.building import as_problem

AGENTS = {"Q": tabrl.QLearning(0.5, 1, 0.1), "SARSA": tabrl.Sarsa(0.5, 1, 0.1)}


def cliff(**options):
    return tabrl.compare("CliffWalking-v1", AGENTS, **{"runs": 20, "steps": 20_000} | options)


def assert_identical(first, second):
    assert not first.failures and not second.failures
    for name in "scores", "online", "curves":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def test_online_return_and_greedy_value_are_kept_apart():
    study = cliff()
    assert study.scores.shape == (2, 20) and study.optimum == -13 and (study.scores[0] == -13).all()
    assert np.nanmedian(study.curves[:, :, 20:], axis=(1, 2)) == pytest.approx([-50, -25], abs=5)
    difference = study.difference("Q", "SARSA")
    assert difference.mean == pytest.approx(np.mean(study.scores[0] - study.scores[1])) and difference.low > 0


def test_any_run_of_a_study_can_be_trained_alone():
    study = tabrl.compare("FrozenLake-v1", AGENTS, runs=3, steps=5000)
    run = tabrl.train("FrozenLake-v1", AGENTS["SARSA"], steps=5000, seed=study.seeds[2])
    assert (run.exact.policy, run.episodes.returns.mean()) == (study.scores[1, 2], study.online[1, 2])


@pytest.mark.parametrize("problem", ["FrozenLake-v1", "smartcab", Walk])
def test_the_number_of_workers_changes_nothing(problem):
    assert_identical(*(tabrl.compare(problem, "q-learning", runs=9, steps=3000, workers=count) for count in (1, 2)))


def test_a_sweep_is_ranked_and_written_as_tidy_csv():
    study = tabrl.compare("Taxi-v4", tabrl.QLearning([0.001, 1], epsilon=[0.1, 0.5]), runs=3, steps=50_000, out="out")
    assert ["alpha=1.0" in standing.name for standing in study.ranking()] == [True, True, False, False]
    with open("out/runs.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == study.scores.ravel().tolist()
    assert (rows[-1]["alpha"], rows[-1]["epsilon"], rows[-1]["run"]) == ("1.0", "0.5", "2")


def test_stored_runs_are_reused_only_for_the_same_settings():
    cliff(runs=5, out="out")
    again = cliff(runs=8, out="out")
    assert again.reused == 10
    assert_identical(again, cliff(runs=8))
    for change in {"seed": 1}, {"steps": 1000}, {"is_slippery": True}, {"max_episode_steps": 50}:
        assert cliff(runs=5, out="out", **change).reused == 0
    for problems in (random_mdp(0), random_mdp(1)), (Corridor(3), Corridor(4)):
        studies = [tabrl.compare(each, runs=2, steps=500, actions=3, workers=1, out="out") for each in problems]
        assert [study.reused for study in studies] == [0, 0]


def test_a_change_that_no_digest_sees_is_caught_by_doing_one_run_again():
    class Priced(Corridor):
        def step(self, action):
            return self.place, float(Path("price").read_text()), True

    def study(price):
        Path("price").write_text(price)
        return tabrl.compare(Priced, runs=3, steps=20, actions=3, workers=1, out="out")

    assert [(each.reused, each.scores.mean()) for each in map(study, "112")] == [(0, 1), (3, 1), (0, 2)]
    assert len(list(Path("out/earlier").glob("*/runs.csv"))) == 1


def test_a_worker_with_another_tabrl_is_refused():
    with pytest.raises(tabrl.TabrlError, match="another version of tabrl"):
        work_elsewhere(b"", [0], "another digest")


def test_a_problem_in_two_files_or_one_that_has_been_watched_can_be_sent(monkeypatch):
    written("prices.py", "def price():\n    return 7.0")
    shop = "class Shop:\n    reset = lambda self: 0\n    step = lambda self, _: (0, price(), True)"
    written("shop.py", f"from prices import price\n{shop}")
    monkeypatch.setattr(sys, "path", [*sys.path])
    tabrl.watch(tabrl.solve("FrozenLake-v1"), "lake.gif", steps=1)
    for at, problem in enumerate([as_problem("shop.py:Shop"), as_problem("FrozenLake-v1")]):
        Path(f"job{at}").write_bytes(Job(Design(problem, 0, actions=3 + at), AGENTS["Q"], Budget(10)).frozen)
    os.remove("prices.py")
    script = "import pickle; print([pickle.load(open(f'job{at}', 'rb')).work([0])[0]['score'][0] > 6 for at in (0, 1)])"
    assert output(python("-c", script)).replace("np.", "").replace("_", "") == "[True, False]\n"


def test_fixed_policies_are_scored_beside_learners_on_the_same_episodes():
    agents = {"Q": AGENTS["Q"], "forward": lambda place: 2, "the same": dict.fromkeys(range(8), 2)}
    study = tabrl.compare(Walk, agents, runs=4, steps=3000, workers=1)
    assert study.difference("forward", "the same")[:3] == (0, 0, 0) and np.ptp(study.scores[1]) > 0
    exact = tabrl.compare("FrozenLake-v1", {"best": tabrl.solve("FrozenLake-v1"), "down": lambda _: 1}, runs=3)
    assert exact.scores[1] == pytest.approx(tabrl.policy_value("FrozenLake-v1", lambda _: 1, horizon=100).start_value)
    assert [standing.name for standing in exact.ranking()] == ["best", "down"]


def test_a_budget_in_episodes_and_checkpoints_match_single_runs():
    study = tabrl.compare("FrozenLake-v1", AGENTS["Q"], runs=3, episodes=300, checkpoints=3)
    run = tabrl.train("FrozenLake-v1", AGENTS["Q"], episodes=300, checkpoints=3, seed=study.seeds[2])
    assert study.curve_steps.tolist() == list(range(1, 301)) and (study.curves[0, 2] == run.episodes.returns).all()
    assert study.checkpoints.episodes.tolist() == [100, 200, 300]
    assert (study.checkpoints.values[0, 2] == run.checkpoints.values).all()


def test_the_least_cost_ranks_first():
    mdp = tabrl.MDP.from_table(table_of(1, 3, lambda _, action: (0, 5 + action, True)), costs=True)
    study = tabrl.compare(mdp, {"dear": lambda _: 2, "Q": AGENTS["Q"]}, runs=2, steps=100)
    assert (study.ranking()[0].name, study.optimum, study.difference("Q", "dear").mean) == ("Q", 5, 2)


def test_after_a_kill_the_same_command_does_only_what_is_left():
    arguments = ["compare", "FrozenLake-v1", "--runs", "100", "--steps", "1000000", "--workers", "1", "--out", "out"]
    with subprocess.Popen([sys.executable, "-m", "tabrl", *arguments]) as process:
        wait_for(lambda: list(Path("out").glob("finished/*/[!.]*.npz")))
        process.kill()
    assert "runs were already done" in output(cli(*arguments))
    study = tabrl.compare("FrozenLake-v1", runs=100, steps=1_000_000, out="out")
    assert study.reused == 100
    assert_identical(study, tabrl.compare("FrozenLake-v1", runs=100, steps=1_000_000))


class Brittle(Walk):
    """Fails on a third of all seeds."""

    def __init__(self, fatal):
        self.fatal = fatal

    def reset(self, *, seed=None, options=None):
        if seed is not None and not hasattr(self, "place") and seed % 3 == 0:
            if self.fatal:
                os._exit(1)
            raise RuntimeError("unlucky")
        return super().reset(seed=seed)


@pytest.mark.parametrize(("fatal", "why"), [(False, "RuntimeError: unlucky"), (True, "its worker was lost")])
def test_a_failing_run_is_reported_and_loses_no_other(fatal, why):
    study, sound = (tabrl.compare(problem, runs=10, steps=500, workers=2) for problem in (Brittle(fatal), Walk))
    failed = np.isnan(study.scores)
    assert 0 < failed.sum() == len(study.failures) < 10 and why in repr(study)
    assert (study.scores[~failed] == sound.scores[~failed]).all()


def test_a_dask_cluster_gives_the_same_numbers_even_if_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        cluster.get_client() as client,
    ):
        victims = list(client.run(os.getpid).values())

        def kill_one(share):
            if share > 0.3 and len(victims) == 2:
                os.kill(victims.pop(), signal.SIGKILL)

        alone = cliff(steps=1_000_000, workers=1)
        assert_identical(cliff(steps=1_000_000, cluster=cluster.scheduler_address), alone)
        assert_identical(cliff(steps=1_000_000, cluster=client, progress=kill_one), alone)
        assert len(victims) == 1
        assert_identical(*(tabrl.compare(Walk, runs=4, steps=500, cluster=where) for where in (client, None)))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"runs": 0}, "runs must be at least 1"), ({"runs": 10**9}, "at most"), ({"workers": 0}, "workers must")],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        cliff(**options)
