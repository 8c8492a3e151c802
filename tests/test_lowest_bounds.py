"""One pass through every dependency. `make test` also runs it with each at the lowest version that we allow."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from support import cli, decoded, output

import tabrl


class Coin(tabrl.World):
    observation_space, action_space, max_episode_steps = 2, 3, 10

    def reset(self):
        self.side = 0
        return self.side

    def step(self, action):
        paid = float(action == self.side)
        self.side = int(self.rng.random() < 0.5)
        return self.side, paid, False

    def render(self):
        return np.full((8, 8, 3), 100 * self.side + 50, np.uint8)


def test_a_world_is_compiled_derived_saved_drawn_and_reported():
    run = tabrl.train(Coin, tabrl.QLearning(), steps=20_000)
    run.save("run.npz")
    run = tabrl.load("run.npz", Coin)
    assert (run.path, run.exact.policy, run.exact.optimum, run.evaluate(5).mean) == ("compiled", 10, 10, 10)
    assert run.to_frame().action.tolist() == [0, 1] and "data:image/gif" in tabrl.report(run).read_text("utf-8")
    assert tabrl.watch(run, "coin.mp4") == len(decoded("coin.mp4")) == 11


def test_gymnasium_tables_and_the_command_line():
    assert tabrl.solve(gymnasium.make("FrozenLake-v1"), horizon=100).start_value == pytest.approx(0.74419, abs=1e-5)
    pd.DataFrame({"state": "a", "action": ["x", "y"], "next_state": "b", "reward": [1, 2]}).to_csv("a.csv")
    assert tabrl.solve("a.csv").act("a") == "y" and "smartcab" in output(cli("list"))
    assert cli("fly").returncode == 2
