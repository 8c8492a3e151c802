"""A learner: the compiled part that holds the values, and has a rule to update them and a way to explore."""

import inspect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.adopting import changeable
from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.compiling import compiled
from tabrl.core.copying import owner_of
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import Index, Part, walk
from tabrl.core.state import ACTIONS, ROWS, array, counter, kept, resize
from tabrl.core.streams import derive
from tabrl.learners.exploration import EpsilonGreedy, Explorer
from tabrl.learners.schedules import Budget, Rate
from tabrl.learners.table import Table
from tabrl.planning.objective import Objective
from tabrl.states.base import check_size


class Setup(NamedTuple):
    """What a learner is built from."""

    agent: Any  # with no setting left open
    table: Table
    budget: Budget
    seed: int
    objective: Objective | None = None  # what the run is scored by, if that is known
    may_reset: bool = True  # whether `wants_reset` is heeded, as it is not where the user owns the loop


class Learner(Part):
    """An update rule. Override `learn`, in plain Python that Numba can compile, and name the class in an `Agent`.

    self.row, self.action: the state that it is in, as a row of the table, and the action that it took there.
    self.table: `q[row, action]`, `visits[row, action]`, `max(row)`, `allows(row, action)` and `width()`.
    Each of the agent's settings is an attribute too. `per_state` and `per_pair` declare further tables.

    >>> import tabrl
    >>> class Myopic(tabrl.Learner):
    ...     def learn(self, reward, after, terminated):
    ...         self.update(self.row, self.action, reward)
    """

    row: Index = counter(below=ROWS)
    action: Index = counter(below=ACTIONS)
    table: Table = kept(name="")
    explorer: Explorer = kept(name="exploration")
    gamma: float
    initial_q: float

    def __init_subclass__(cls) -> None:
        if not is_ours(cls):
            _refuse_taken(vars(cls).get("_fields", ()))
        if "propensity" in vars(cls):
            cls.choose, cls.policy = Learner._draw, Learner._probabilities  # type: ignore[method-assign]
        super().__init_subclass__()

    def __init__(self, setup: Setup) -> None:
        agent, budget = setup.agent, setup.budget
        self.table, self.alpha = setup.table, Rate(agent.alpha, budget)
        self.gamma, self.initial_q = agent.gamma, agent.initial_q
        if agent.exploration is None:
            self.explorer = EpsilonGreedy(agent.epsilon, budget)
        else:
            self.explorer = agent.exploration.explorer(budget)
        if not is_ours(self.__class__):
            if self.__class__.learn is Learner.learn:
                raise TabrlError(f"{agent.name}'s learner needs a method learn(self, reward, after, terminated)")
            _refuse_taken(agent.own_settings())
            for name, shared in inspect.getmembers(self.__class__, lambda value: isinstance(value, np.ndarray)):
                setattr(self, name, shared.copy())  # or one run would begin with what another had learned
        for name, value in agent.own_settings().items():
            setattr(self, name, Rate(value, budget) if name in agent.schedules() else value)
        self.reseed(setup.seed)
        resize(self, *self.table.q.shape)

    # Compiled: what a rule overrides.

    def learn(self, reward: float, after: int, terminated: bool) -> int | None:
        """Learn that `self.action` in `self.row` paid `reward` and led to the row `after`.

        A rule that needs the next action, as SARSA does, calls `choose` itself and returns what it got.
        """
        raise NotImplementedError

    def choose(self, row: int) -> int:
        """The action to take in a state: by default ε-greedy on the table, or as the agent's `exploration` says."""
        return self.explorer.choose(self.table, row)

    def propensity(self, row: int, action: int) -> float:
        """Override this for a stochastic policy: allowed actions are taken in proportion to it, after training too."""
        raise NotImplementedError

    def start(self, row: int) -> None:
        """An episode begins in this state. `choose` is called next."""

    def finish(self, terminated: bool) -> None:
        """The episode is over; `self.row` and `self.action` are where it would have gone on from."""

    def wants_reset(self) -> bool:
        """Asked after each step: whether to cut the episode off."""
        return False

    # Compiled: what a rule calls.

    def target(self, reward: float, later: float, terminated: bool) -> float:
        """r + γ × later, or r alone at the end of an episode."""
        return reward if terminated else reward + self.gamma * later

    def step_size(self, row: int, action: int) -> float:
        return self.alpha.at(self.table.tries(row, action))

    def update(self, row: int, action: int, target: float) -> None:
        """Q(s, a) += α [target − Q(s, a)]"""
        old = self.table.current(row, action)
        self.table.set(row, action, old + self.step_size(row, action) * (target - old))

    def random(self) -> float:
        """Uniform in [0, 1), from the run's seed."""
        return self.explorer.rng.random()

    def probability(self, row: int, action: int) -> float:
        """The chance of an action under `propensity`."""
        return self.propensity(row, action) / self._total(row) if self.table.allows(row, action) else 0.0

    def next_action(self, row: int, chosen: int | None) -> int:
        if chosen is None:
            return self.choose(row)
        return chosen

    def _total(self, row: int) -> float:
        total = 0.0
        for action in range(self.table.width()):
            if self.table.allows(row, action):
                total += self.propensity(row, action)
        return total

    def _draw(self, row: int) -> int:
        left, chosen = self.random() * self._total(row), self.table.width()
        for action in range(self.table.width()):
            if left >= 0 and self.table.allows(row, action) and self.propensity(row, action) > 0:
                left, chosen = left - self.propensity(row, action), action
        return chosen

    def _probabilities(self) -> Floats:
        tabulated = _Propensities(self)
        compiled(tabulated.fill)()
        return tabulated.values / tabulated.values.sum(axis=1, keepdims=True)

    # Python: what the rest of tabrl asks. Rows past the state map's count are spare.

    def values(self) -> Floats:
        """Rows × actions, as a live view."""
        return self.table.stored()

    def policy(self) -> Floats | None:
        """The probability of each action in each row, or None if the policy is greedy on `values`."""
        return None

    def visits(self) -> Integers:
        return self.table.stored_visits()

    def allowed(self) -> Flags:
        """Rows × actions, by the mask last seen in each state."""
        return self.table.allowed()

    def conclude(self) -> None:
        """Bring `values` up to date. This never changes how the run goes on."""

    def unsettled(self) -> str | None:
        """Why more training may still change the policy: "" if it has settled, None if the learner cannot tell."""
        return None

    def reserve(self, steps: int) -> int:
        """Called before each stretch of steps. A learner with work to do in Python returns fewer."""
        return steps

    def rule_out(self, allowed: Flags) -> None:
        """Obey a mask for each row before any is seen. A row that allows nothing is an ending, and is left alone."""
        if self.table.masked:
            self.table.blocked[: len(allowed)] = ~allowed & allowed.any(axis=1, keepdims=True)

    def reseed(self, seed: int) -> None:
        self.explorer.rng.state = derive(seed, "learner")

    def resize(self, rows: int) -> None:
        """Make room for more states."""
        check_size(rows, self.table.width())
        self.table.initial_q = self.initial_q
        resize(self, rows, self.table.width())

    def saved_as(self, attribute: str) -> str:
        """What a user adds has a folder to itself, so that it can take no name of ours."""
        return attribute if is_ours(self.__class__) or attribute in ("row", "action", "alpha") else f"own/{attribute}"

    def saved(self) -> tuple[str, ...]:
        """Of a user's learner, every number and array: nothing is lost for want of a declaration."""
        return () if is_ours(self.__class__) else tuple(changeable(self))


class _Propensities(Part):
    checked = True

    def __init__(self, learner: Learner) -> None:
        self.learner, self.values = learner, np.zeros(learner.table.q.shape)

    def fill(self) -> None:
        for row in range(len(self.values)):
            for action in range(self.values.shape[1]):
                if self.learner.table.allows(row, action):
                    self.values[row, action] = self.learner.propensity(row, action)


def _refuse_taken(names: Iterable[str]) -> None:
    for name in names:
        if hasattr(Learner, name) or name in ("table", "explorer", "alpha", "gamma", "initial_q"):
            raise TabrlError(f"every learner already has a {name!r}; give yours another name")


def refuse_aliases(learner: Learner) -> None:
    """Growing, copying and loading replace each array and inner part, so a second name for one would come adrift."""
    names: dict[int, str] = {}
    for path, part in walk(learner):
        for name, value in vars(part).items():
            if isinstance(value, Part | np.ndarray):
                first = names.setdefault(id(owner_of(value) if isinstance(value, np.ndarray) else value), path + name)
                if first != path + name:
                    raise TabrlError(f"self.{first} and self.{path}{name} are one thing; keep one name, or copy it")


def per_weight(start: float | str = 0) -> Any:
    """As `per_pair`, but on tiles it has a value for each tile and action. The table can `read` and `spread` it."""
    return array(lambda learner, rows, _: learner.table.stored_rows(rows), ACTIONS, start=start)


def effective_horizon(gamma: float) -> float:
    """1 / (1 − γ), by which a reward is multiplied to get its worth for ever. At γ = 1 it is still finite."""
    return 1 / max(1 - gamma, 0.001)
