import collections
import random
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import EXAMPLES, assert_mean, play, random_episodes, written

import tabrl

COIN = """
import tabrl

PRIZE = {prize}

class Coin(tabrl.World):
    observation_space, action_space = 1, 2

    def reset(self):
        self.count = 0
        return 0

    def step(self, action):
        {line}
        return 0, PRIZE * action, True
"""


def train(problem, agent=None, **options):
    return tabrl.train(problem, agent or tabrl.QLearning(), **options)


def coin(prize=1.0, line="pass"):
    return written("coin.py", COIN.format(prize=prize, line=line)) + ":Coin"


def test_an_edit_takes_effect_on_the_next_run():
    assert [train(coin(prize), steps=1000).q[0, 1] for prize in (1.0, 2.0)] == [1, 2]


@pytest.mark.parametrize(
    ("line", "reason"),
    [("open(__file__).close()", "it calls open"), ("self.late = 1", "late"), ("import random", "import")],
)
def test_a_line_that_cannot_compile_is_pointed_at_and_runs_from_python(line, reason):
    run = train(coin(line=line), steps=1000)
    assert (run.path, run.q[0, 1]) == ("python", 1)
    assert re.search(f"coin.py, line 14 .* cannot be compiled: .*{reason}", run.why_python)


def test_a_branch_on_which_only_python_is_right_is_trained_from_python():
    class Late(tabrl.World):
        observation_space, action_space = 1, 2

        def __init__(self):
            self.age = 0

        def reset(self):
            return 0

        def step(self, action):
            self.age += 1
            return 0, 1.0 * 2 ** min(0, 1000 - self.age), True

    run = train(Late, steps=1002)
    assert (run.path, run.episodes.returns[-3:].tolist()) == ("python", [1, 0.5, 0.25])
    assert "2 ** min(0, 1000 - self.age)" in run.why_python


class Untidy(tabrl.World):
    """All that only Python has."""

    action_space = 2

    def __init__(self):
        self.queue, self.prices, self.log = collections.deque(maxlen=2), {"low": 1, "high": 2}, []
        self.note = self.log.append

    def reset(self):
        return "low"

    def step(self, action):
        self.queue.append(self.rng.integers(2, size=3).sum() + random.random())
        self.note(action)
        return "high", self.prices["high" if action else "low"] + self.queue[0] / 100, len(self.log) % 2 == 0, False, {}


class Legacy(Untidy):
    def __init__(self):
        super().__init__()
        self.rng = np.random.RandomState()

    def step(self, action):
        return "high", action + self.rng.rand() / 100, True


class Reseeding(Untidy):
    def reset(self, seed=None):
        self.rng = np.random.default_rng(seed)
        return "low"


@pytest.mark.parametrize("cls", [Untidy, Legacy, Reseeding])
def test_any_python_trains_from_its_seed(cls):
    world = cls()
    first, again, other = (train(world, steps=500, seed=seed) for seed in (1, 1, 2))
    assert (first.path, first.act("low"), world.log) == ("python", 1, [])
    assert first.episodes.returns.tolist() == again.episodes.returns.tolist() != other.episodes.returns.tolist()


class Faulty(tabrl.World):
    observation_space, action_space = 2, 3

    def __init__(self, state=0, reward=0.0, index=0):
        self.state, self.reward, self.index, self.stock = state, reward, index, np.zeros(2)

    def reset(self):
        return 0

    def step(self, action):
        return self.state, self.reward + self.stock[self.index], False


@pytest.mark.parametrize(("fault", "message"), [({"state": 2}, "observation 2 is not"), ({"reward": np.nan}, "NaN")])
def test_a_fault_while_running_is_named(fault, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        train(Faulty, steps=10**12, **fault)


def test_the_worlds_own_error_comes_with_its_line():
    with pytest.raises(IndexError) as raised:
        train(Faulty, steps=10**12, index=5)
    assert "self.stock[self.index]" in str(raised.traceback[-1])


def test_a_fraction_is_never_cut_to_fit_a_whole_state():
    world = tabrl.World.from_functions(
        lambda rng: 0, lambda state, *_: (state + 0.5, state, state == 1.5), action_space=2
    )
    assert train(world, steps=8).episodes.returns.tolist() == [3, 3]


def test_other_functions_are_other_code():
    def paying(prize):
        return tabrl.World.from_functions(lambda rng: 0, lambda *_: (0, prize, True), action_space=2)

    assert [train(paying(prize), steps=10).episodes.returns[0] for prize in (1.0, 2.0)] == [1, 2]


def test_plain_functions_with_no_declared_states():
    def reset(rng):
        return 0, 1000

    def step(state, action, rng):
        place = state[0] + (action if rng.random() < 0.9 else 0)
        return (place, 1000), -1.0, place == 4

    run = train(tabrl.World.from_functions(reset, step, action_space=2), steps=100_000)
    assert (run.path, len(run.q)) == ("compiled", 4)
    assert_mean(run.evaluate().episodes.returns, -4 / 0.9, 0)


class Picky(tabrl.World):
    """The tempting action is never allowed."""

    observation_space, action_space = 2, 3

    def reset(self):
        self.place = 0
        return 0

    def step(self, action):
        self.place += 1
        return 1, (0.0, -5.0, -3.0)[action], self.place == 2

    def allows(self, action):
        return action > 0


def test_masks_are_obeyed_on_both_paths():
    for states in None, int:
        run = train(Picky, tabrl.QLearning(1, 1), steps=1000, states=states)
        assert run.path == ("python" if states else "compiled")
        assert (run.q[0].tolist(), run.act(0), run.evaluate(3).mean) == ([0, -8, -6], 2, -6)


def test_the_inventory_example_is_also_a_gymnasium_environment():
    name, rng = f"{EXAMPLES / 'inventory.py'}:Inventory", np.random.default_rng(0)
    check_env(tabrl.make(name).unwrapped, skip_render_check=True)
    returns = play(tabrl.make(name, demand=3), lambda _: rng.integers(7), 50)[0]
    assert_mean(returns, random_episodes(name, 3000, demand=3).returns.mean(), 0)
    assert tabrl.train(name).evaluate(100).mean > 2000


def test_a_saved_run_never_runs_the_users_file():
    train(coin(), steps=100).save("run.npz")
    Path("coin.py").write_text("raise SystemExit")
    run = tabrl.load("run.npz")
    assert run.act(0) == 1
    with pytest.raises(tabrl.TabrlError, match="env="):
        run.evaluate()
