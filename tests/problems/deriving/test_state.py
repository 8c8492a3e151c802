"""What is and is not part of a world's state."""

import collections
import dataclasses
import enum
import itertools
import textwrap

import numpy as np
import pytest
from gymnasium import spaces

import tabrl
from tabrl.planning.objective import Objective
from tabrl.problems.deriving import (
    NoModelError,
    TooMuchWorkError,
    changing_attributes,
    derive_model,
    dimension_names,
    own_step_limit,
)


def best(world, **objective):
    return Objective(**objective).solve(derive_model(world)).start_value


class Walk(tabrl.World):
    """Action 1 moves on half the time. The third move pays 1 and ends the episode."""

    action_space = 2

    def reset(self):
        self.x = 0
        return self.x

    def step(self, action):
        self.x += action * (self.rng.random() < 0.5)
        return self.x, float(self.x == 3), self.x == 3


@dataclasses.dataclass
class Ledger:
    rate: float = 2.0
    total: float = 0.0

    def enter(self, amount):
        self.total += self.rate * amount


class Tallied(Walk):
    def __init__(self):
        self.ledger, self.visits, self.prices = Ledger(), np.zeros(4), np.ones(4)

    def reset(self):
        self.x = self.steps = self.longest = 0
        self.log = []
        return self.x

    def step(self, action):
        self.steps += 1
        self.roll = self.rng.integers(6)
        self.move(action)
        self.visits[self.x] += self.prices[self.x]
        self.log.append((self.steps, self.x))
        if self.steps > self.longest:
            self.longest = self.steps
        self.ledger.enter(action)
        return self.x, float(self.x == 3), self.x == 3

    def move(self, action):
        self.moved = action and self.roll < 3
        self.x += self.moved

    def measure(self):
        return self.steps, self.ledger.total


def test_tallies_and_scratch_are_no_part_of_the_state():
    world = Tallied()
    assert derive_model(world).states == 3
    assert best(world, horizon=3) == 0.125
    assert set(changing_attributes(world)) == {
        "x",
        "steps",
        "longest",
        "log",
        "roll",
        "moved",
        "visits",
        "ledger.total",
    }
    assert not hasattr(world, "x") and not world.visits.any()


def test_a_class_with_no_source_sheds_its_tallies_too():
    code = """
        class Typed(Walk):
            def reset(self):
                self.x, self.steps, self.log = 0, 0, []
                return self.x

            def step(self, action):
                self.steps += 1
                self.log.append(action)
                return super().step(action)
    """
    scope = {"Walk": Walk, "__name__": "typed"}
    exec(textwrap.dedent(code), scope)
    assert derive_model(scope["Typed"]()).states == 3


class Coin(tabrl.World):
    """Guess a hidden coin."""

    action_space = 2

    def reset(self):
        self.side = self.rng.integers(2)
        return 0

    def step(self, action):
        return 0, float(action == self.side), True


class Wears(tabrl.World):
    """It looks the same throughout, but pays only twice. A subclass counts the uses in some roundabout way."""

    action_space = 1

    def reset(self):
        self.uses, self.marks = 0, [0]
        return 0


class ThroughABranch(Wears):
    def step(self, action):
        if self.uses == 2:
            return 0, 0.0, False
        self.uses += 1
        return 0, 1.0, False


class ThroughAProperty(Wears):
    @property
    def fresh(self):
        return self.uses < 2

    def step(self, action):
        paid = self.fresh
        self.uses += paid
        return 0, paid, False


class ThroughAName(Wears):
    def step(self, action):
        paid = getattr(self, "us" + "es") < 2
        setattr(self, "us" + "es", getattr(self, "us" + "es") + paid)
        return 0, paid, False


def _use(marks):
    marks[0] = min(marks[0] + 1, 3)
    return marks[0] < 3


class ThroughAFunction(Wears):
    def __init__(self):
        self.marks = [0]

    def reset(self):
        list.__init__(self.marks, [0])
        return 0

    def step(self, action):
        return 0, _use(self.marks), False


class ThroughAnAlias(Wears):
    def reset(self):
        self.board = np.zeros((2, 2), int)
        self.row, self.uses = self.board[0], 0
        return 0

    def step(self, action):
        self.uses = min(self.uses + 1, 5)
        self.row[0] = self.uses > 2
        return 0, 1 - self.board.sum(), False


class WrittenOnlySometimes(Wears):
    def step(self, action):
        if action == 5:
            self.uses = 0
        self.uses = min(self.uses + 1, 3)
        return 0, self.uses < 3, False


@pytest.mark.parametrize("kind", Wears.__subclasses__())
def test_hidden_state_is_kept(kind):
    mdp = derive_model(kind())
    assert mdp.states >= 3 and not mdp.observations.any()
    assert Objective(horizon=10).solve(mdp).start_value == 2


class RarelyMarks(tabrl.World):
    """The end of a long line pays once. Neither the code nor a short play shows that `marks` changes."""

    action_space = 1

    def __init__(self):
        self.marks = [0]

    def reset(self):
        self.x = 0
        list.__setitem__(self.marks, 0, 0)
        return self.x

    def step(self, action):
        self.x = (self.x + 1) % 100
        paid = self.x == 99 and not self.marks[0]
        if paid:
            list.__setitem__(self.marks, 0, 1)
        return self.x, paid, False


def test_a_setting_that_turns_out_to_change_becomes_state():
    assert best(RarelyMarks(), horizon=1000) == 1


def test_states_that_look_alike_stay_apart():
    mdp = derive_model(Coin())
    assert mdp.observations.tolist() == [[0], [0]]
    assert mdp.start.tolist() == [0.5, 0.5]


def test_a_noisy_observation_is_part_of_the_state():
    class Hint(Coin):
        def reset(self):
            super().reset()
            return self.side ^ (self.rng.random() < 0.2)

    assert sorted(derive_model(Hint()).start) == pytest.approx([0.1, 0.1, 0.4, 0.4])


class Mood(enum.Enum):
    CALM, BUSY = "calm", "busy"


class Job:
    __slots__ = ("left",)

    def __init__(self, left):
        self.left = left


class Workshop(tabrl.World):
    """Jobs take two steps and pay 3. Taking one on costs 1."""

    action_space = spaces.Discrete(2, start=5)
    costs = True

    def reset(self):
        self.jobs, self.flags = collections.deque(), {"mood": Mood.CALM}
        return "0 calm"

    def allows(self, column):
        return column == 0 or len(self.jobs) < 2

    def step(self, action):
        cost = action - 5
        if action == 6:
            self.jobs.append(Job(2))
        if self.jobs:
            self.jobs[0].left -= 1
            if not self.jobs[0].left:
                self.jobs.popleft()
                cost -= 3
        self.flags["mood"] = Mood.BUSY if self.jobs else Mood.CALM
        return f"{len(self.jobs)} {self.flags['mood'].value}", cost, False


def test_containers_objects_text_masks_and_costs():
    mdp = derive_model(Workshop())
    assert sorted(mdp.observations) == ["0 calm", "1 busy", "1 busy", "2 busy"]
    assert (mdp.costs, list(mdp.choices), mdp.allowed.sum()) == (True, [5, 6], 7)
    assert Objective(average=True).solve(mdp).start_value == pytest.approx(1)


def test_a_grid_of_actions_and_a_fractional_state():
    class Tank(tabrl.World):
        action_space = [2, 3]

        def reset(self):
            self.level = 0.0
            return self.level

        def step(self, action):
            self.level = min(max(self.level + 0.25 * action[1] - 0.5 * action[0], 0.0), 1.0)
            return self.level, self.level, False

    mdp = derive_model(Tank())
    assert sorted(mdp.observations[:, 0]) == [0, 0.25, 0.5, 0.75, 1]
    assert (mdp.choices[5], mdp.dimensions) == ((1, 2), ("level",))


class Timed(Walk):
    def reset(self):
        self.x = self.t = 0
        return self.x

    def step(self, action):
        self.t += 1
        self.x += action * (self.rng.random() < 0.5)
        return self.x, float(self.x == 3), self.x == 3, self.t >= 40


class TimedByEffort(Timed):
    def step(self, action):
        self.t += action
        self.x += action * (self.rng.random() < 0.5)
        return self.x, float(self.x == 3), self.x == 3, self.t >= 3


def test_a_step_counter_that_only_truncates_is_a_step_limit():
    assert (derive_model(Timed()).states, own_step_limit(Timed())) == (3, 40)


def test_any_other_truncation_is_an_ending():
    assert own_step_limit(TimedByEffort()) is None
    assert best(TimedByEffort()) == pytest.approx(0.125)


class Remembers(Walk):
    def __init__(self):
        self.wins = 0

    def step(self, action):
        self.wins = min(self.wins + (self.x == 2), 5)
        seen, reward, ended = super().step(action)
        return seen, reward * self.wins, ended


class Curriculum(Walk):
    def __init__(self):
        self.episodes = 0

    def reset(self):
        self.episodes += 1
        self.x = 2 if self.episodes < 5000 else 0
        return self.x


class Bandit(Coin):
    side = None

    def reset(self):
        if self.side is None:
            self.side = self.rng.integers(2)
        return 0


class Queue(Walk):
    def step(self, action):
        self.x = max(self.x + self.rng.integers(2) - action, 0)
        return self.x, -self.x, False


class History(Walk):
    def reset(self):
        self.past = []
        return 0

    def step(self, action):
        self.past.append(1)
        return 0, 1 / len(self.past), False


class Average(Walk):
    def step(self, action):
        self.x = 0.9 * self.x + 0.1 * action
        return self.x, self.x, False


COUNT = itertools.count()


class Outside(Walk):
    def step(self, action):
        return 0, next(COUNT), False


class Faulty(Walk):
    def step(self, action):
        self.x += action
        return self.x, 1 / (100 - self.x), False


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Remembers, "self.wins carries over"),
        (Curriculum, "self.episodes carries over"),
        (Bandit, "self.side is drawn at the first reset"),
        (Queue, "self.x grows without bound"),
        (History, "self.past grows without bound"),
        (Average, "self.x takes ever new fractional values"),
        (Outside, "does not repeat"),
        (Faulty, r"line \d+ .*100 - self.x.* can raise ZeroDivisionError"),
    ],
)
def test_a_world_with_no_model_says_why(kind, reason, monkeypatch):
    monkeypatch.setattr("tabrl.problems.deriving.model.WORTH_COMPILING", np.inf)
    with pytest.raises(NoModelError, match=reason):
        derive_model(kind())


class Corridor(Walk):
    def step(self, action):
        self.x += action
        return self.x, 0.0, self.x >= 50 * len("long") * len("and longer")


def test_a_long_but_bounded_world_is_listed_with_progress():
    shares = []
    assert derive_model(Corridor(), report=shares.append).states == 2000
    assert shares == sorted(shares) and len(shares) > 1 and shares[-1] == 1


def test_the_work_can_be_limited():
    with pytest.raises(TooMuchWorkError):
        derive_model(Workshop(), most_work=1000)


def test_dimensions_are_named_after_the_attributes_that_are_shown():
    class Shop(Walk):
        def seen(self):
            return np.array([self.day, int(self._open)])

        def step(self, action):
            return self.seen(), 0.0, False

    class Named(Shop):
        observed = "a", "b"

    assert dimension_names(Shop()) == ("day", "open")
    assert dimension_names(Named()) == ("a", "b")
    assert dimension_names(Coin()) == ()
