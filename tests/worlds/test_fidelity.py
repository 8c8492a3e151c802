"""A user's world gives what its Python source gives: compiled where that is the same, and otherwise from Python."""

import collections
import dataclasses
import enum
import math
import random
import runpy
import types
from typing import NamedTuple

import numba
import numpy as np
import pytest

import tabrl
from tabrl.core.compiling import compiled, explained
from tabrl.worlds.world import building, started, why_python

MOVES = [(0, 1), (1, 0), (0, -1)]
NEIGHBOURS = [[1], [0, 2], [0, 1, 2]]


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    price: float = 2.5
    capacity: int = 5

    def margin(self):
        return self.price - 1


DEFAULTS = Settings(capacity=7)


class Demand:
    def __init__(self, rng):
        self.rng, self.total = rng, 0

    def draw(self):
        wanted = self.rng.poisson(2.0)
        self.total += wanted
        return wanted


class Mode(enum.Enum):
    IDLE, BUSY = "idle", "busy"


class Gear(enum.Enum):
    LOW, HIGH = 10, 20


class Act(enum.IntEnum):
    WAIT, GO, FIX = 0, 1, 2


class State(NamedTuple):
    place: int
    fuel: float


@numba.vectorize
def doubled(x):
    return 2 * x


class Base(tabrl.World):
    action_space = 3
    _price = 1.0

    def reset(self):
        return 0

    def step(self, action):
        return 0, self.pay(action), False

    def pay(self, action):
        return action * self._price


class Objects(Base):
    def __init__(self):
        self.settings, self.demand, self.extra = Settings(), Demand(self.rng), types.SimpleNamespace(fee=0.5)
        self.rates, self.style, self.limit, self._price = [1, 0.5, 2], "hard", None, 5.0
        self.bonus = self.dense_bonus

    def reset(self, seed=None, options=None):
        self.state, self.mode, self.gear, self.last, self._level = State(0, 1.0), Mode.IDLE, Gear.LOW, Act.WAIT, 0
        self.earned = 0
        return self.state, {}

    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value):
        self._level = min(value, self.settings.capacity, DEFAULTS.capacity)

    @staticmethod
    def tax(amount, *, rate=0.1):
        return amount * rate

    def bonus(self):
        return 0.0

    def dense_bonus(self):
        return 2**-self.level

    def pay(self, action):
        return super().pay(action) + self.tax(self.rates[action]) + Objects.tax(sum(self.rates), rate=0.2)

    def step(self, action):
        if action not in (0, 1, 2):
            raise ValueError(f"no action {action}")
        self.last, (dx, dy) = Act(action), MOVES[action]
        self.mode = Mode.BUSY if self.last == Act.GO and self.mode is Mode.IDLE else Mode.IDLE
        self.gear = Gear(20) if (dx, dy) in MOVES and dx else Gear.LOW
        self.state = self.state._replace(place=self.rng.choice(NEIGHBOURS[self.state.place]))
        self.state = State(fuel=self.state.fuel * 0.9, place=self.state.place)
        self.level += self.demand.draw()
        reward = self.pay(action) + self.bonus() + self.settings.margin() - self.extra.fee + self.gear.value
        if self.style == "hard" and self.limit is None:
            reward += (0, -1.5, 2)[self.last.value] + doubled(dx) + np.clip(dy, 0, 1)
        reward = min(reward + float(action == 1), float("inf"))
        self.earned += reward + DEFAULTS.margin() + np.sum(self.rates[1:]) + np.max(NEIGHBOURS[2])
        return self.state, reward, False, self.demand.total % 7 == 0, {"earned": self.earned}


class Arrays(Base):
    def __init__(self):
        self.state, self.board = np.zeros(4), np.arange(6).reshape(2, 3)
        self.pos, self.same, self.flat = self.state[:2], self.state, self.board.ravel()
        self.turned, self.column = self.board.T, self.board[:, 1]

    def reset(self):
        self.line, self.ones = np.array([action * 2 for action in range(3)]), np.ones(5, dtype=float)
        return self.line

    def step(self, action):
        rng = self.rng
        self.pos[0] += rng.lognormal()
        self.same += 1
        self.flat[1] += rng.geometric(0.5) + rng.negative_binomial(2, 0.5)
        self.line = np.roll(self.line, 1)
        self.line[0] = rng.choice(3, p=[0.2, 0.3, 0.5])
        self.ones[1:] += self.ones[:-1]
        self.ones[self.ones > 100] = 1
        return self.line, self.state[0] + self.turned[1, 0] + self.column[0] + self.ones[4], action == 2


@pytest.mark.parametrize("world", [Objects, Arrays])
def test_ordinary_idioms_compile(world):
    assert why_python(world()) == ""


class Rare(Base):
    """No short trial reaches these branches."""

    def __init__(self):
        self.case, self.minus, self.big, self.tie = 0, -1, 2**62, 0.15
        self.cells, self.small, self.picks = np.zeros(3), np.zeros(3, np.uint8), np.array([0, 3])

    def step(self, action):
        case, reward = self.case, 0.0
        if case < 99:
            unset = 1
        if case == 1:
            reward = 2**self.minus
        elif case == 2:
            reward = self.big * 2
        elif case == 3:
            reward = 1 << (self.minus + 65)
        elif case == 4:
            reward = math.sqrt(self.minus)
        elif case == 5:
            reward = int(self.big * 4.0)
        elif case == 6:
            self.cells[self.picks] = 1
        elif case == 7:
            self.cells += np.ones(2)
        elif case == 8:
            self.cells = np.append(self.cells, 1.0)
        elif case == 9:
            reward = self.small[0] - 1
        elif case == 10:
            reward = round(self.tie, 1)
        elif case == 11:
            reward = self.rng.integers(5, 2)
        elif case == 12:
            reward = self.minus**0.5
        elif case == 13:
            self.cells[3] = 1
        return 0, reward + unset, False


@pytest.mark.parametrize(
    ("case", "quoted"),
    [
        (1, "2**self.minus"),
        (2, "self.big * 2"),
        (3, "1 <<"),
        (4, "math.sqrt"),
        (5, "int(self.big"),
        (6, "self.picks"),
        (7, "np.ones(2)"),
        (8, "np.append"),
        (9, "self.small[0] - 1"),
        (10, "round("),
        (11, "integers(5, 2)"),
        (12, "**0.5"),
        (13, "self.cells[3]"),
        (99, "reward + unset"),
    ],
)
def test_compiled_code_raises_at_the_line_where_it_would_differ(case, quoted):
    world = started(Rare(), 0)
    step = compiled(world.step, int)
    assert step(0) == (0, 1.0, False)
    world.case = case
    with pytest.raises((ArithmeticError, ValueError, IndexError, NameError)) as raised:
        step(0)
    assert quoted in explained(raised.value)


def test_a_python_error_is_not_blamed_on_an_earlier_compiled_one():
    world = started(Rare(), 0)
    world.case = 13
    with pytest.raises(IndexError):
        compiled(world.step, int)(0)
    world.case = 4
    with pytest.raises(ValueError) as raised:
        world.step(0)
    assert "math.sqrt" in explained(raised.value)


def test_cached_code_is_blamed_where_its_source_stands_now(tmp_path):
    source = """import tabrl
class Strict(tabrl.World):
    action_space = 2
    def reset(self):
        return 0
    def step(self, action):
        if action:
            raise ValueError("not that one")
        return 0, 1.0, False
"""
    for name, blank_lines in ("first.py", 0), ("moved.py", 5):
        (tmp_path / name).write_text("\n" * blank_lines + source)
        world = started(runpy.run_path(str(tmp_path / name))["Strict"](), 0)
        with pytest.raises(ValueError) as raised:
            compiled(world.step, int)(1)
        assert f"{name}, line {8 + blank_lines} (`raise ValueError" in explained(raised.value)


def flat(self):
    self.a.flat[9] = 1


def aliased(self):
    self.b = self.a


def old_name(self):
    old = self.a
    self.a = self.a + 1
    self.b[0] = old[0]


def new_name(self):
    new = np.ones(3)
    self.a = new
    new[0] = 2


def flags(self):
    self.count = (self.a[0] >= 0) + (self.a[1] >= 0)


def retyped(self):
    self.count = None


def fraction_in_list(self):
    self.history.append(0.5)


def fraction_in_local_list(self):
    counts = [0, 0]
    counts[0] = 0.5


def fraction_sought(self):
    counts = [0, 2]
    self.count = int(2.5 in counts)


def aliased_list(self):
    self.history = self.other


def constant_list(self):
    self.history = NEIGHBOURS[0]


def old_list(self):
    old = self.history
    self.history = [5]
    self.count = old[0]


def new_list(self):
    new = [1]
    self.history = new
    new[0] = 2


def kept_list(self):
    new = [1]
    both = [new, new]
    self.history = new
    both[0][0] = 2


def shared_list(self):
    self.first[0] = 1


def list_for_deque(self):
    self.queue = [1]


def list_against_tuple(self):
    self.count = int(self.history == (0,))


def table(self):
    self.table[0] = 2


def set_order(self):
    for item in self.walls:
        self.count = item


def fraction_as_key(self):
    self.count = self.table[0.5]


def unseeded(self):
    self.count = random.randrange(3)


def batch(self):
    self.b[:] = self.rng.normal(size=(1, 3))


def caught(self):
    try:  # noqa: SIM105
        self.count = 1 // self.count
    except ZeroDivisionError:
        pass


def narrow(self):
    self.count = self.a.astype(np.int8)[0] + 100


def default(self, total=np.zeros(1)):  # noqa: B008
    total[0] += 1


def recursive(self):
    return recursive(self) if self.count else 0


@pytest.mark.parametrize(
    ("rarely", "quoted"),
    [
        (flat, "flat[9]"),
        (aliased, "self.b = self.a"),
        (old_name, "self.a = self.a + 1"),
        (new_name, "self.a = new"),
        (flags, ">= 0) +"),
        (retyped, "= None"),
        (fraction_in_list, "append(0.5)"),
        (fraction_in_local_list, "counts[0] = 0.5"),
        (fraction_sought, "2.5 in counts"),
        (aliased_list, "= self.other"),
        (constant_list, "= NEIGHBOURS"),
        (old_list, "self.history = [5]"),
        (new_list, "self.history = new"),
        (kept_list, "self.history = new"),
        (shared_list, "self.first[0]"),
        (list_for_deque, "self.queue"),
        (list_against_tuple, "== (0,)"),
        (set_order, "self.walls"),
        (fraction_as_key, "[0.5]"),
        (table, "self.table"),
        (unseeded, "randrange"),
        (batch, "size=(1, 3)"),
        (caught, "cannot be compiled: try"),
        (narrow, "np.int8"),
        (default, "def default"),
        (recursive, "recursive(self)"),
    ],
)
def test_what_would_differ_on_a_rare_branch_is_refused_by_its_line(rarely, quoted):
    class Own(Base):
        def __init__(self):
            self.a, self.b, self.count = np.zeros(3), np.zeros(3), 0
            self.history, self.queue, self.table = [0], collections.deque([1]), {0: 1}
            self.other, self.first, self.walls = [1], [0], {1, 2}
            self.lists = [self.first]

        def step(self, action):
            if self.count == -1:
                rarely(self)
            self.other[0] = 1
            return 0, 0.0, False

    assert quoted in why_python(Own())


def test_a_difference_that_only_play_shows_is_caught():
    class Own(Base):
        def step(self, action):
            return 0, 1.0 * (action is Act.GO), False

    assert "what it returns differs" in why_python(Own())


class Bandit(Base):
    arms = None

    def __init__(self):
        self.episodes, self.built = 0, self.rng.random()

    def reset(self):
        if self.arms is None:
            self.arms = self.rng.normal(size=10)
        return 0


def test_the_seed_reaches_draws_at_the_first_reset():
    best = [started(Bandit(), seed).arms.max() for seed in range(200)]
    assert (np.mean(best), np.std(best)) == pytest.approx((1.54, 0.59), abs=0.1)


def test_the_seed_reaches_draws_while_a_world_is_built():
    def built(seed):
        with building(seed) as drew:
            return Bandit().built, drew()

    assert built(0) == built(0) != built(1)
    assert built(0)[1]
    with building(0) as drew:
        Objects()
        assert not drew()


def test_a_world_that_counts_its_episodes_counts_only_those_played():
    class Counting(Base):
        def __init__(self):
            self.episodes = 0

        def reset(self):
            self.episodes += 1
            self.place = self.rng.integers(9)
            return self.place

    assert started(Counting(), 0).episodes == 0


def test_the_users_object_is_left_as_it_was_and_read_afresh():
    class Own(Base):
        def __init__(self):
            self.slip, self.cells = False, np.zeros(2)
            self.first = lambda: self.cells[0]

        def pay(self, action):
            self.cells[0] += 1
            return self.slip + self._price

    world = Own()
    copy = started(world, 0)
    assert (compiled(copy.step, int)(0)[1], copy.first(), world.first()) == (1.0, 1, 0)
    world.slip, Own._price = 0.2, 3.0
    assert compiled(started(world, 0).step, int)(0)[1] == 3.2


def test_functions_may_have_a_mask_and_an_array_for_their_state():
    world = tabrl.World.from_functions(
        lambda rng: np.zeros(2, np.int64),
        lambda state, action, rng: ((state + action) % 3, 1.0, False),
        allows=lambda state, action: action != state[0],
        action_space=3,
    )
    assert why_python(world) == ""
    assert tabrl.make(world).reset()[1]["action_mask"].tolist() == [0, 1, 1]
