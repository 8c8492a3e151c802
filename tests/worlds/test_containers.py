"""Worlds that keep their state and settings in lists, deques, dicts, sets and text, as most people write them."""

import runpy
import subprocess
import sys
from collections import deque

import numpy as np
import pytest

import tabrl
from tabrl.core.compiling import compiled
from tabrl.core.fingerprint import fingerprint
from tabrl.problems.deriving import model
from tabrl.worlds.world import started, why_python

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Maze(tabrl.World):
    action_space, max_episode_steps = 4, 40
    action_names = "up", "down", "left", "right"
    rows = ["S.#.", "....", ".#.G"]

    def __init__(self):
        self.mud, self.pay, self.traps = {(1, 1), (1, 2)}, {(2, 3): 10, (0, 3): -2.5}, []
        self.settings = {"slip": 0.1, "rows": 3, "title": None, "costs": {"mud": [1, 2]}}

    def reset(self):
        self.place, self.last = (0, 0), None
        return self.place

    def step(self, action):
        name = (
            self.rng.choice(self.action_names)
            if self.rng.random() < self.settings["slip"]
            else self.action_names[action]
        )
        row, column = self.place[0] + MOVES[name][0], self.place[1] + MOVES[name][1]
        if 0 <= row < self.settings["rows"] and 0 <= column < len(self.rows[0]) and self.rows[row][column] != "#":
            self.place = row, column
        cell = self.rows[self.place[0]][self.place[1]]
        reward = self.pay.get(self.place, 0) - self.settings["costs"]["mud"][1] * (self.place in self.mud)
        reward -= {"S": 1, ".": 0.5, "G": 0}[cell] + (name != self.last) + (self.place in self.traps)
        self.last = name
        return self.place, reward, cell in "GH"


class Pipeline(tabrl.World):
    action_space, costs, max_episode_steps = 3, True, 30

    def reset(self):
        self.stock, self.coming, self.sold = 0, [0, 0], deque([0], maxlen=2)
        return self.stock, *self.coming

    def allows(self, order):
        return self.stock + sum(self.coming) + order <= 4

    def step(self, order):
        wanted = self.rng.binomial(1, 0.4, size=2).sum() + np.sum(self.rng.random(2) < np.array([0.1, 0.2]))
        self.sold.append(min(wanted, self.stock))
        self.coming.append(order)
        self.stock += self.coming.pop(0) - self.sold[-1]
        return (self.stock, *self.coming), self.stock + 4.0 * wanted - 2 * sum(self.sold), False


class Jobs(tabrl.World):
    """An empty list, which comes to hold tuples."""

    action_space, max_episode_steps = 2, 30

    def reset(self):
        self.waiting, self.hours, self.mode = [], [0, 0], "idle"
        return 0

    def step(self, action):
        if self.rng.random() < 0.6 and len(self.waiting) < 3:
            self.waiting.append((self.rng.integers(1, 3), action))
        pay = self.waiting.pop(-action)[0] if self.waiting and self.mode == "idle" else 0
        self.mode = "working" if pay == 2 else "idle"
        self.hours[action] = (self.hours[action] + 0.5) % 1
        return len(self.waiting), pay + max(self.hours), False


class Noughts(tabrl.World):
    action_space = 4
    lines = [(0, 1), (2, 3), (0, 2)]

    def reset(self):
        self.board, self.turns = (0,) * 4, np.zeros(2, int)
        return self.board + tuple(self.turns)

    def allows(self, cell):
        return self.board[cell] == 0

    def step(self, cell):
        board = list(self.board)
        board[cell] = 1
        board[self.rng.choice([at for at in range(4) if not board[at]])] = 2
        self.board, self.turns = tuple(board), self.turns + 1
        won = any(all(board[at] == 1 for at in line) for line in self.lines)
        return self.board + tuple(map(int, self.turns)), sum(1 for mark in board if mark == 1 and won), all(board)


WORLDS = Maze, Pipeline, Jobs, Noughts


@pytest.mark.parametrize("world", WORLDS)
def test_compiled_listing_finds_the_model_that_python_finds(world, monkeypatch):
    assert why_python(world()) == ""
    python = model.derive_model(world())
    monkeypatch.setattr(model, "WORTH_COMPILING", 0)
    monkeypatch.setattr(model.PythonListing, "advance", None)
    fast = model.derive_model(world())
    assert fast.states == python.states
    assert tabrl.solve(fast, gamma=0.9).start_value == pytest.approx(tabrl.solve(python, gamma=0.9).start_value)


@pytest.mark.parametrize("world", [Maze, Pipeline, Jobs])
def test_a_saved_run_goes_on_in_the_middle_of_an_episode(world):
    agent = tabrl.QLearning(alpha=0.1, epsilon=0.3)
    whole, part = tabrl.train(world, agent, steps=414), tabrl.train(world, agent, steps=207)
    part.save("run.npz")
    resumed = tabrl.load("run.npz", env=world).resume(steps=207)
    assert whole.path == resumed.path == "compiled"
    np.testing.assert_array_equal(resumed.q, whole.q)


def test_a_list_that_outgrows_its_room_goes_on_from_python():
    class Diary(tabrl.World):
        observation_space, action_space, max_episode_steps = 1, 1, 3000

        def reset(self):
            self.days = []
            return 0

        def step(self, action):
            self.days.append(1)
            return 0, len(self.days), False

    run = tabrl.train(Diary, tabrl.QLearning(), episodes=1)
    assert list(run.episodes.returns) == [3000 * 3001 / 2]
    assert run.path == "python" and "self.days.append(1)" in run.why_python


def test_a_new_number_in_a_dict_takes_effect():
    world = Maze()
    world.settings["slip"] = 0.0
    assert why_python(world) == ""
    for cost in 2, 7:
        world.settings["costs"]["mud"][1] = cost
        copy = started(world, 0)
        step = compiled(copy.step, int)
        step(1)
        assert step(3) == ((1, 1), -1.5 - cost, False)


SWITCH = """import tabrl
class Switch(tabrl.World):
    action_space = 2
    def reset(self):
        self.mode = "asleep"
        return 0
    def step(self, action):
        self.mode = "awake"
        return 0, sum(action + at for at in range(3)), False
"""


def test_text_that_cached_code_stores_is_read_back_in_a_new_process(tmp_path):
    (tmp_path / "switch.py").write_text(SWITCH)
    script = """from switch import Switch
from tabrl.core.compiling import compiled
from tabrl.worlds.world import started
world = started(Switch(), 0)
print(compiled(world.step, int)(1)[1], world.mode)"""
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "6 awake\n"


def test_a_file_edited_since_it_was_run_is_not_taken_for_the_code(tmp_path):
    (tmp_path / "edited.py").write_text(SWITCH.replace("range(3)", "range(4)"))
    world = runpy.run_path(str(tmp_path / "edited.py"))["Switch"]()
    (tmp_path / "edited.py").write_text(SWITCH.replace("range(3)", "range(5)"))
    assert "a generator does not compile" in why_python(world)


def test_names_guessed_from_the_source_need_not_fit_the_observation():
    class Tail(tabrl.World):
        action_space, max_episode_steps = 2, 5

        def reset(self):
            self.body = [(0, 0), (0, 1)]
            return self.body[0]

        def step(self, action):
            self.body.reverse()
            return self.body[0], action, False

    assert tabrl.train(Tail, tabrl.QLearning(), steps=500).act((0, 0)) == 1


def test_a_short_run_on_a_large_world_is_scored_exactly_when_asked():
    class Queues(tabrl.World):
        action_space, costs = 3, True

        def reset(self):
            self.waiting = [0, 0, 0]
            return tuple(self.waiting)

        def step(self, served):
            self.waiting[served] = 0
            for queue in range(3):
                self.waiting[queue] = min(self.waiting[queue] + self.rng.binomial(4, 0.2), 50)
            return tuple(self.waiting), sum(self.waiting), False

    run = tabrl.train(Queues, tabrl.QLearning(gamma=0.9), steps=1000)
    assert run.exact_at_hand() is None
    assert run.exact.optimum == pytest.approx(tabrl.solve(Queues, gamma=0.9).start_value)


def test_the_parts_of_a_joined_observation_are_named():
    class Shelf(tabrl.World):
        action_space = 2

        def reset(self):
            self.loaves, self.weather = [0, 0], "sun"
            return (int(self.weather == "rain"),) + tuple(self.loaves)  # noqa: RUF005

        def step(self, action):
            return self.reset(), action, True

    assert list(tabrl.solve(Shelf).to_frame())[:3] == ["weather", "loaves 0", "loaves 1"]


def test_only_what_the_code_reads_makes_it_another_world():
    scope = {"__name__": "script", "table": {(row, 0): 0.5 for row in range(50)}, "price": 1}
    exec("def pay(self): return self.price * table[3, 0]", scope)
    before = fingerprint(scope["pay"])
    scope["price"] = 2
    assert fingerprint(scope["pay"]) == before
    scope["table"][49, 0] = 0.25
    assert fingerprint(scope["pay"]) != before
