import os
import pickle
import re
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import ROOT, Corridor, Walk, decoded, output, python

import rlTools
import tabrl


class Track(Corridor):
    """As the course's games are written: three values from `step`, and the state an array of floats."""

    def see(self):
        self.s1 = np.array([self.place - 3.0])
        return self.s1

    def to_pix(self, state):
        return np.eye(1, 7, int(state[0]) + 3)


class Endless(Track):
    def __init__(self, reward):
        super().__init__()
        self.reward = reward

    def step(self, action):
        return self.see(), self.reward, False


@pytest.fixture(autouse=True)
def _seeded():
    np.random.seed(0)


def forward():
    return np.tile([0.0, 0.0, 1.0], (7, 1))


def test_map_state():
    layers = {"a": 15, "b": 15}
    assert [rlTools.mapState(np.array(state, float), layers) for state in ([0, 0], [-7, 7], [7, 7])] == [112, 14, 224]
    assert [rlTools.mapState([value], {"even": 4}) for value in (-1, 2)] == [0, 3]


@pytest.mark.parametrize(
    ("state", "message"), [([0, 8], "b is 8, outside"), ([0], "has 1 values"), ([0.5, 0], "a is 0.5.*normalise=False")]
)
def test_a_bad_state_is_named(state, message):
    with pytest.raises(ValueError, match=message):
        rlTools.mapState(state, {"a": 15, "b": 15})


def test_choose():
    shares = np.bincount([rlTools.choose(np.array([[0, 1, 1, 0]]), 0, 0.2) for _ in range(10_000)]) / 10_000
    assert shares == pytest.approx([0.05, 0.45, 0.45, 0.05], abs=0.015)


def test_one_episode_is_sarsa_by_hand():
    policy = forward()
    with pytest.warns(UserWarning, match="no epsilon"):
        same, total = rlTools.runEpisode(Track(), policy, alpha=0.5, gamma=0.5, x=7)
    assert same is policy and total == 1 and policy[:, 2].tolist() == [0.75] * 4 + [1] * 3


def test_simulate_on_a_plain_environment():
    policy, training, validation = rlTools.simulate(Track(), 0.5, 0.9, 50, 3, 0.1, x=7)
    assert (policy.shape, policy[6].tolist()) == ((7, 3), [0.333] * 3)
    assert policy[:5].argmax(axis=1).tolist() == [2] * 5
    assert type(training) is type(validation) is list and len(training) == len(validation) == 50


def test_simulate_on_gymnasium_environments():
    assert (
        rlTools.simulate(gymnasium.wrappers.TimeLimit(Walk(), 100), 0.1, 0.9, 300, 3, 0.1)[0][:7]
        .argmax(axis=1)
        .tolist()
        == [2] * 7
    )
    policy, _, validation = rlTools.simulate(gymnasium.make("Taxi-v4"), 0.3, 0.99, 5000, 6, 0.02)
    assert policy.shape == (500, 6) and np.median(validation[-200:]) > 5


def test_training_stops_at_the_cutoff_but_validating_does_not():
    env = tabrl.make("minirace")
    policy, training, validation = rlTools.simulate(env, 0.2, 0.9, 5000, 3, 0.05, cutoff=30_000, offset=13)
    assert validation[-1] == 30_000 > max(validation[:-1], default=0) and len(training) == len(validation) < 5000
    before = policy.copy()
    _, training, validation = rlTools.simulate(env, 0, 0, 7, 3, 0, policy, 500, offset=13)
    assert (training, validation, (policy == before).all()) == ([], [500] * 7, True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_given_table_is_continued_in_place_even_if_all_zero(dtype):
    given = np.zeros((7, 3), dtype)
    assert rlTools.simulate(Track(), 0.5, 0, 1, 3, 0, given, x=7)[0] is given
    assert (given[4, 2], given.sum()) == (0.5, 0.5)


def test_a_policy_that_never_nears_the_cutoff_still_ends():
    assert rlTools.runEpisode(Endless(-1), forward(), False, cutoff=10, x=7)[1] == -100_000
    assert rlTools.runEpisode(Endless(3), forward(), False, cutoff=10, x=7)[1] == 12


@pytest.mark.parametrize(
    ("settings", "warning", "learns"),
    [
        ({}, "only tests", False),
        ({"alpha": 0, "gamma": 0, "epsilon": 0.1}, "only tests", False),
        ({"alpha": 0.5, "gamma": 0.5}, "no epsilon", True),
        ({"training": False, "alpha": 0.5, "gamma": 0.5}, "ignored", False),
        ({"alpha": 0.5, "gamma": 0, "epsilon": 0.1}, None, True),
        ({"training": False}, None, False),
    ],
)
def test_the_three_warnings(settings, warning, learns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        policy, _ = rlTools.runEpisode(Track(), forward(), **settings, x=7)
    assert [warning in str(item.message) for item in caught] == [True] * bool(warning)
    assert (policy != forward()).any() == learns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"x": 7, "gamma": None}, "gamma is None"),
        ({"x": 9}, r"shape \(7, 3\), but the layers and actions need \(9, 3\)"),
        ({}, "layers are missing"),
        ({"x": 7, "y": 1}, "has 1 values"),
        ({"x": 7, "env": Track(9)}, "x is 4, outside its range of -3 to 3"),
    ],
)
def test_an_error_names_its_cause_and_leaves_the_table_usable(settings, message):
    policy = forward()
    with pytest.raises(ValueError, match=message):
        rlTools.runEpisode(**{"env": Track(), "policy": policy, "alpha": 0.1, "gamma": 0.9, "epsilon": 0.01} | settings)
    assert rlTools.runEpisode(Track(), policy, False, x=7)[1] == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_repeated_episodes_follow_each_change_to_the_settings_the_table_and_the_environment(dtype):
    env, policy = Track(), forward().astype(dtype)
    assert rlTools.runEpisode(env, policy, False, x=7)[1] == 1 and (policy == forward()).all()
    rlTools.runEpisode(env, policy, True, False, 1e-12, 0.5, 0.5, x=7)
    assert rlTools.runEpisode(env, policy, False, x=7)[1] == 1 and policy[:, 2].tolist() == [0.75] * 4 + [1] * 3
    env.length, policy[0, 2] = 1, 9
    rlTools.runEpisode(env, policy, True, False, 1e-12, 0.25, 0, x=7)
    assert policy[:2, 2].tolist() == [7, 0.75]
    env.step = lambda action: (env.see(), action, True)
    assert rlTools.runEpisode(env, policy, False, x=7)[1] == 2
    policy[0, 1] = 8
    assert rlTools.runEpisode(env, policy, False, x=7)[1] == 1
    with pytest.raises(ValueError, match="shape"):
        rlTools.runEpisode(env, policy, False, x=9)


@pytest.mark.parametrize(("name", "layers", "shape"), [("minirace", {"x": 13}, (13, 3)), (Walk, {}, (8, 3))])
def test_an_episode_does_not_depend_on_the_calls_before_it(name, layers, shape):
    def table(envs):
        np.random.seed(0)
        policy = np.zeros(shape)
        totals = [rlTools.runEpisode(env, policy, True, False, 0.3, 0.2, 0.9, 50, **layers)[1] for env in envs]
        return totals, policy.tolist()

    kept, afresh = table([tabrl.make(name)] * 5), table([tabrl.make(name) for _ in range(5)])
    assert kept == afresh and len(set(kept[0])) > 1


def test_an_edit_to_a_gymnasium_task_takes_effect():
    env, policy = gymnasium.make("FrozenLake-v1"), np.zeros((16, 4))
    rlTools.runEpisode(env, policy, False)
    env.unwrapped.P[0] = {action: [(1.0, 15, 7.0, True)] for action in range(4)}
    assert rlTools.runEpisode(env, policy, False)[1] == 7


def test_recording():
    _, total, frames, totals = rlTools.runEpisode(Track(), forward(), False, True, x=7)
    assert (total, totals, [frame.argmax() for frame in frames]) == (1, [0] * 5, [0, 1, 2, 3, 4])
    assert rlTools.runEpisode(Endless(3), forward(), False, True, cutoff=10, x=7)[3] == [0, 3, 6, 9]
    _, _, frames, totals = rlTools.runEpisode(tabrl.make("minipong", level=1), np.zeros((25, 3)), False, True, dz=25)
    assert tabrl.write_video("a.mp4", frames, totals) == len(decoded("a.mp4")) == len(totals) > 20


def test_a_script_trains_records_saves_loads_and_writes_a_video():
    policy = rlTools.simulate(Track(), 0.5, 0.9, 50, 3, 0.1, x=7)[0]
    paths = [rlTools.savePolicy(table) for table in (policy, policy + 1)]
    assert all(re.fullmatch(r"trainedPolicies.rlPolicy(_\d\d){2}_\d{4}(_\d\d){3}\.pickle", path) for path in paths)
    assert (pickle.loads(Path(paths[1]).read_bytes()) == policy + 1).all()
    loaded = rlTools.loadPolicy(paths[0].replace("/", "\\"))
    assert (loaded == policy).all() and loaded.flags.writeable
    assert Path(rlTools.savePolicy(policy, "runs\\first\\")).parent == Path("runs/first")
    _, _, frames, totals = rlTools.runEpisode(Track(), loaded, False, True, x=7)
    video = rlTools.recordVideo(frames, totals, scale=16)
    assert Path(video).parent == Path("videos") and np.shape(decoded(video)) == (5, 16, 7 * 16, 3)


def test_a_video_shows_the_courses_grey_levels_and_the_total_at_15_frames_a_second():
    import av

    frame = np.tile([0, 1, 2, 1], (4, 1))
    path = rlTools.recordVideo([frame, frame, frame.clip(0, 1)], [0, 88, 88], scale=64)
    first, second, third = (picture[..., 0].astype(int) for picture in decoded(path))
    assert [*first[32, 32::64], *third[32, 32::64]] == pytest.approx([0, 127, 255, 127, 0, 127, 127, 127], abs=4)
    assert abs(first - second)[:200].max() < 10 and abs(first - second)[200:].max() > 100
    with av.open(path) as container:
        assert container.streams.video[0].average_rate == 15


@pytest.mark.parametrize(
    ("frames", "scale", "message"),
    [(0, 1, "no frames"), (2, 1, "fewer totals"), (1, 0, "scale must be at least 1"), (1, 600, "use at most 512")],
)
def test_a_video_that_fails_leaves_no_file(frames, scale, message):
    with pytest.raises(ValueError, match=message):
        rlTools.recordVideo([np.eye(8)] * frames, [0], scale)
    assert not list(Path().glob("videos/*"))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("table", [forward(), forward().T, forward()[::2], forward().astype(">f4")])
def test_an_array_loads_however_it_was_pickled(table, protocol):
    data = pickle.dumps(table, protocol)
    as_numpy_1 = data.replace(b"numpy._core", b"numpy.core") if protocol < 4 else data  # later ones count the letters
    for version in data, as_numpy_1:
        Path("table").write_bytes(version)
        assert np.array_equal(rlTools.loadPolicy("table"), table)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    "data",
    [
        *map(pickle.dumps, [MakesAFolder(), np.array([MakesAFolder()]), np.array([1, None]), np.array(["text"])]),
        *map(pickle.dumps, [[forward()], {"q": 1}, np.dtype(float), np.ndarray, None]),
        pickle.dumps(forward())[:-20],
        b"",
    ],
    ids=lambda data: str(len(data)),
)
def test_anything_but_an_array_is_refused(data):
    Path("table").write_bytes(data)
    with pytest.raises(ValueError, match="table is not a pickled array of numbers"):
        rlTools.loadPolicy("table")
    assert os.listdir() == ["table"]


def test_a_missing_file_and_a_bad_folder_are_named():
    with pytest.raises(ValueError, match="cannot read nowhere"):
        rlTools.loadPolicy("nowhere")
    with pytest.raises(ValueError, match="cannot write in the folder"):
        rlTools.savePolicy(forward(), rlTools.savePolicy(forward()))


@pytest.mark.parametrize("env", [Track(), "minirace"])
def test_numpys_seed_makes_it_repeatable(env):
    tables = []
    for seed in 1, 1, 2:
        np.random.seed(seed)
        tables.append(rlTools.simulate(env, 0.2, 0.9, 5, 3, 0.5, x=13)[0].tolist())
    assert tables[0] == tables[1] != tables[2]


def test_the_example():
    assert "Validation return 20000" in output(python(ROOT / "rlTools.py"))
    assert sorted(os.listdir()) == ["minirace-curve.png", "minirace-policy.npy", "minirace.mp4"]
