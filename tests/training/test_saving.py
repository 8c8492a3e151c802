import contextlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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
    tabrl.train("FrozenLake-v1", steps=100).save("run.npz")
    with pytest.raises(tabrl.TabrlError, match=r"trained on observations of Discrete\(16\)"):
        tabrl.load("run.npz", "FrozenLake8x8-v1")


def test_a_file_in_format_1_opens_whole():
    run = tabrl.load(Path(__file__).with_name("format-1.npz"))
    assert (run.name, run.steps, run.episodes.count, run.seed) == ("smartcab", run.visits.sum(), 20, 0)
    assert {row.state: row.action for row in run.policy_table()}["red, waypoint left"] == "wait"
    assert run.resume(episodes=5).evaluate(100).metrics["success"] > 0.9


def test_a_kill_while_saving_leaves_the_older_file_whole():
    run = tabrl.train("Taxi-v4", steps=1000)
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
    cases[rewrite(saved, lambda header, _: header.update(version=2))] = "newer tabrl"
    for name, message in cases.items():
        with pytest.raises(tabrl.TabrlError, match=message):
            tabrl.load(name)
    with pytest.raises(tabrl.TabrlError, match="damaged"):
        tabrl.load(rewrite(saved, lambda _, arrays: arrays.update(extra=np.array([Trap()]))))
    assert not Path("sprung").exists()


def test_a_file_cannot_make_gymnasium_import_a_module(saved, monkeypatch):
    Path("trap.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(".")
    run = tabrl.load(rewrite(saved, lambda header, _: header["origin"].update(labels=None, id="trap:Trap-v0")))
    assert not run.has_problem and not Path("sprung").exists()


@settings(max_examples=200)
@given(data=st.data())
def test_a_flipped_byte_is_noticed_or_harmless(saved, data):
    content = bytearray(saved.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    Path("flipped.npz").write_bytes(content)
    with contextlib.suppress(tabrl.TabrlError):
        assert (tabrl.load("flipped.npz").q == tabrl.load(saved).q).all()


@settings(max_examples=400)
@given(data=st.data())
def test_any_altered_value_gives_a_usable_run_or_a_clear_error(saved, data):
    def change(header, arrays):
        holder = data.draw(st.sampled_from([header, header["plan"], header["origin"], header["numbers"], arrays]))
        key = data.draw(st.sampled_from(sorted(holder)))
        if holder is arrays:
            old = arrays[key]
            arrays[key] = data.draw(
                st.sampled_from([old[:-1], old[:0], old * 1e9, ~old.view("u1"), old[::-1], old + old])
            )
        else:
            holder[key] = data.draw(st.sampled_from([None, -1, 0, 10**6, 2**70, 0.5, "x", [], [0, 0], {}]))

    with contextlib.suppress(tabrl.TabrlError):
        run = tabrl.load(rewrite(saved, change))
        assert run.resume(100).steps == run.steps + 100 and run.act(0) in range(3) and repr(run)
