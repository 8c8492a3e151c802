import random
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


def coin(prize=1.0, line="pass"):
    return written("coin.py", COIN.format(prize=prize, line=line)) + ":Coin"


def test_an_edit_takes_effect_on_the_next_run():
    assert [tabrl.train(coin(prize), steps=1000).q[0, 1] for prize in (1.0, 2.0)] == [1, 2]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("open('log')", "open"),
        ("self.count += 0.5", "start it as a float"),
        ("self.count = self.missing", "self.missing is not a method"),
        ("import random", "IMPORT_NAME"),
    ],
)
def test_a_line_that_cannot_compile_is_pointed_at(line, reason):
    with pytest.raises(tabrl.TabrlError, match=f"coin.py, line 14 cannot be compiled .*{reason}"):
        tabrl.train(coin(line=line), steps=10)


class Faulty(tabrl.World):
    observation_space, action_space = 2, 3

    def __init__(self, state=0, reward=0.0, index=0):
        self.state, self.reward, self.index, self.stock = state, reward, index, np.zeros(2)

    def reset(self):
        return 0

    def step(self, action):
        return self.state, self.reward + self.stock[self.index], False


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"state": 2}, "observation 2 is not"), ({"reward": np.nan}, "NaN"), ({"index": 5}, "IndexError")],
)
def test_a_fault_while_running_is_named(fault, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.train(Faulty, steps=10**12, **fault)


def test_draws_that_the_seed_cannot_reach_are_refused():
    world = tabrl.World.from_functions(lambda rng: 0, lambda *_: (0, random.random(), True), action_space=2)
    with pytest.raises(tabrl.TabrlError, match=r"draw from self\.rng"):
        tabrl.train(world, steps=10)


def test_a_fraction_is_never_cut_to_fit_a_whole_state():
    world = tabrl.World.from_functions(lambda rng: 0, lambda state, *_: (state + 0.5, 0.0, False), action_space=2)
    with pytest.raises(tabrl.TabrlError, match="start it as a float"):
        tabrl.train(world, steps=10)


def test_other_functions_are_other_code():
    def paying(prize):
        return tabrl.World.from_functions(lambda rng: 0, lambda *_: (0, prize, True), action_space=2)

    assert [tabrl.train(paying(prize), steps=10).episodes.returns[0] for prize in (1.0, 2.0)] == [1, 2]


def test_plain_functions_with_no_declared_states():
    def reset(rng):
        return 0, 1000

    def step(state, action, rng):
        place = state[0] + (action if rng.random() < 0.9 else 0)
        return (place, 1000), -1.0, place == 4

    run = tabrl.train(tabrl.World.from_functions(reset, step, action_space=2), steps=100_000)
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
        run = tabrl.train(Picky, tabrl.QLearning(1, 1), steps=1000, states=states)
        assert run.path == ("python" if states else "compiled")
        assert (run.q[0].tolist(), run.act(0), run.evaluate(3).mean) == ([0, -8, -6], 2, -6)


def test_the_inventory_example_is_also_a_gymnasium_environment():
    name, rng = f"{EXAMPLES / 'inventory.py'}:Inventory", np.random.default_rng(0)
    check_env(tabrl.make(name).unwrapped, skip_render_check=True)
    returns = play(tabrl.make(name, demand=3), lambda _: rng.integers(7), 50)[0]
    assert_mean(returns, random_episodes(name, 3000, demand=3).returns.mean(), 0)
    assert tabrl.train(name).evaluate(100).mean > 2000


def test_a_saved_run_never_runs_the_users_file():
    tabrl.train(coin(), steps=100).save("run.npz")
    Path("coin.py").write_text("raise SystemExit")
    run = tabrl.load("run.npz")
    assert run.act(0) == 1
    with pytest.raises(tabrl.TabrlError, match="env="):
        run.evaluate()
