import json
import pickle
import runpy
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, LEARNERS, Corridor, Walk, python, random_mdp

import tabrl

SCHEDULES = {"alpha": tabrl.Exponential(1, 0.1, steps=4000), "epsilon": tabrl.Linear(1, 0.1, episodes=40)}


def assert_resumes_exactly(problem, agent, env=None, **options):
    whole = tabrl.train(problem, agent, steps=5000, seed=2, **options)
    tabrl.train(problem, agent, steps=1237, seed=2, **options).save("run.npz")
    resumed = tabrl.load("run.npz", env).resume(steps=3763)
    np.testing.assert_array_equal(resumed.q, whole.q)
    np.testing.assert_array_equal(resumed.episodes.returns, whole.episodes.returns)
    np.testing.assert_array_equal(resumed.curve.returns, whole.curve.returns)


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_resumes_exactly_on_both_paths(name):
    agent = LEARNERS[name](**SCHEDULES, **{"known": 5} if name == "r-max" else {})
    assert_resumes_exactly(random_mdp(0), agent)
    assert_resumes_exactly(Walk, agent, Walk)


@pytest.mark.parametrize(
    "problem", ["smartcab", "smartcab-city", "minirace", "minipong", "Taxi-v4", "Blackjack-v1", "Pendulum-v1"]
)
def test_every_world_resumes_exactly(problem):
    assert_resumes_exactly(problem, tabrl.QLearning(**SCHEDULES))


def test_own_worlds_growing_tables_and_other_explorers_resume_exactly():
    name, agent = f"{EXAMPLES / 'inventory.py'}:Inventory", tabrl.Sarsa(0.1, exploration=tabrl.Softmax(5))
    assert_resumes_exactly(name, agent, name, states=tabrl.Growing(), demand=3)


def test_schedules_keep_their_horizon_and_the_command_says_so():
    first = tabrl.train(Corridor(), tabrl.QLearning(tabrl.Linear(1, 0)), actions=3, steps=500)
    second = first.resume(500)
    assert (first.steps, second.steps) == (500, 1000) and (second.q == first.q).all()
    assert "steps=500" in second.command


def test_a_run_is_not_given_another_problem():
    tabrl.train("FrozenLake-v1", "q-learning", steps=100).save("run.npz")
    with pytest.raises(tabrl.TabrlError, match=r"trained on observations of Discrete\(16\)"):
        tabrl.load("run.npz", "FrozenLake8x8-v1")


def test_a_file_in_format_1_opens_whole():
    run = tabrl.load(Path(__file__).with_name("format-1.npz"))
    assert (run.name, run.steps, run.episodes.count, run.seed) == ("smartcab", run.visits.sum(), 20, 0)
    assert {row.state: row.action for row in run.policy_table()}["red, waypoint left"] == "wait"
    assert run.resume(episodes=5).evaluate(100).metrics["success"] > 0.9


def test_a_kill_while_saving_leaves_the_older_file_whole():
    run = tabrl.train("Taxi-v4", "q-learning", steps=1000)
    run.save("run.npz")
    killed = "import numpy, os, tabrl; run = tabrl.load('run.npz'); "
    killed += "numpy.savez = lambda file, **_: (file.write(b'PK'), file.flush(), os.kill(os.getpid(), 9)); "
    assert python("-c", killed + "run.save('run.npz')").returncode == -9
    assert (tabrl.load("run.npz").q == run.q).all()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "run.npz"
    tabrl.train(random_mdp(0), "prioritized-sweeping", steps=555).save(path)
    return path


def rewrite(saved, change):
    arrays = dict(np.load(saved))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez("changed.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return "changed.npz"


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_foreign_damaged_and_newer_files(saved):
    np.savez("other.npz", q=np.zeros(3))
    Path("pickle.npz").write_bytes(pickle.dumps(Trap()))
    Path("short.npz").write_bytes(saved.read_bytes()[:5000])
    cases = {
        "other.npz": "not a tabrl run",
        "pickle.npz": "not a tabrl run",
        "short.npz": "damaged",
        "no": "cannot read",
    }
    cases[rewrite(saved, lambda header, _: header.update(version=3))] = "newer tabrl"
    for name, message in cases.items():
        with pytest.raises(tabrl.TabrlError, match=message):
            tabrl.load(name)
    with pytest.raises(tabrl.TabrlError, match="damaged"):
        tabrl.load(rewrite(saved, lambda _, arrays: arrays.update(extra=np.array([Trap()]))))
    assert not Path("sprung").exists()


def test_a_file_cannot_make_gymnasium_import_a_module(monkeypatch):
    Path("trap.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(".")
    tabrl.train(Walk, "q-learning", steps=10).save("run.npz")
    run = tabrl.load(rewrite("run.npz", lambda header, _: header["problem"].update(id="trap:Trap-v0")))
    assert not run.has_problem and not Path("sprung").exists()


def test_a_flipped_byte_is_noticed_or_harmless(saved):
    content, whole, refused, rng = saved.read_bytes(), tabrl.load(saved), 0, np.random.default_rng(0)
    for place in [10, *rng.integers(len(content), size=100)]:  # the first is in a date, which nothing reads
        Path("flipped.npz").write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            assert (tabrl.load("flipped.npz").q == whole.q).all()
        except tabrl.TabrlError:
            refused += 1
    assert 90 < refused <= 100


def test_any_altered_value_gives_a_usable_run_or_a_clear_error(saved):
    rng, outcomes = np.random.default_rng(0), []

    def pick(options):
        return options[rng.integers(len(options))]

    def change(header, arrays):
        holder = pick([header, header["settings"], header["problem"], arrays])
        key = pick(sorted(holder))
        if holder is arrays:
            old = arrays[key]
            arrays[key] = pick([old[:-1], old[:0], old * 1e9, ~old.view("u1"), old[::-1], old + old])
        else:
            holder[key] = pick([None, -1, 0, 10**6, 2**70, 0.5, "x", [], [0, 0], {}])

    for _ in range(400):
        try:
            run = tabrl.load(rewrite(saved, change))
            assert run.resume(100).steps == run.steps + 100 and run.act(0) in range(3) and repr(run)
            outcomes.append("usable")
        except tabrl.TabrlError:
            outcomes.append("refused")
    assert min(outcomes.count("usable"), outcomes.count("refused")) > 40


def test_a_plain_reader_cannot_pick_a_forbidden_action():
    mdp = tabrl.MDP.from_table([{1: [(1, 0, -1, False)], 2: [(1, 0, -2, False)]}])
    run = tabrl.train(mdp, "q-learning", steps=1000)
    run.save("run.npz")
    with np.load("run.npz") as file:
        assert file["q"].argmax(axis=1).tolist() == file["policy"].tolist() == [1] and file["q"][0, 0] == -np.inf
    assert (tabrl.load("run.npz").q == run.q).all()


OLD = runpy.run_path(str(Path(__file__).with_name("format_1.py")))
MENDED = "r-max", "posterior-sampling"  # these go on by better rules than they had


@pytest.mark.parametrize(
    "name", [*OLD["LEARNERS"], "cells", "hashed", "bins", "named", "features", "python", "csv", "table", "world"]
)
def test_what_the_first_release_saved_opens_and_resumes(name):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(members=[f"{name}.npz", f"{name}-expected.npz"])
    run, expected = tabrl.load(f"{name}.npz", **OLD["cases"]()[name][2]), np.load(f"{name}-expected.npz")
    np.testing.assert_array_equal(run.q, expected["q"])
    np.testing.assert_array_equal(run.episodes.returns, expected["returns"])
    run.save("again.npz")
    later = tabrl.load("again.npz", **OLD["cases"]()[name][2]).resume(OLD["MORE"])
    assert later.steps == OLD["STEPS"] + OLD["MORE"] and np.isfinite(later.q).any() and repr(later)
    if name not in MENDED:
        np.testing.assert_allclose(later.q, expected["later"], rtol=1e-12)
    if name == "csv":
        assert run.act("worn") in ("run", "fix") and run.act(0) == 0


Battery = OLD["Battery"]


def test_saved_options_apply_when_the_problem_is_given_again():
    for trained in tabrl.train(Battery, "q-learning", drain=0.05), tabrl.train(Battery(0.05), "q-learning"):
        trained.save("run.npz")
        assert tabrl.load("run.npz", Battery).evaluate().mean == trained.evaluate().mean > 95
    tabrl.train("FrozenLake-v1", "q-learning", is_slippery=False, steps=100_000).save("run.npz")
    assert tabrl.load("run.npz", "frozenlake").evaluate(10).mean == 1


def test_an_option_that_no_file_can_hold_is_not_quietly_dropped():
    tabrl.train(Corridor, "q-learning", actions=3, steps=10, length=Fraction(3)).save("run.npz")
    with pytest.raises(tabrl.TabrlError, match="cannot hold the option length"):
        tabrl.load("run.npz", Corridor)


def test_a_world_resumes_where_it_stood_but_with_todays_settings():
    tabrl.train(Battery, tabrl.QLearning(0.5, 0.9, 1), drain=0.0, steps=100).save("run.npz")
    assert tabrl.load("run.npz", Battery).resume(5000).episodes.lengths.min() == 100
    assert tabrl.load("run.npz", Battery(drain=0.9)).resume(5000).episodes.lengths.min() == 3
