"""What to do in each state: by a table, or by the user's own function."""

import collections
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream
from tabrl.problems.adapters import checked_mask, mask_in
from tabrl.problems.model_env import observation_of
from tabrl.problems.problem import Problem
from tabrl.problems.seeding import Generators
from tabrl.states.base import UNSEEN, check_size
from tabrl.states.cells import Axis, Cells
from tabrl.states.choice import choose_map
from tabrl.states.terms import Terms
from tabrl.states.tiled import Tiled

GRID_CELLS = 10_000
ALL: Any = slice(None)  # of the actions
Choices = Integers | Floats  # a column for each state, or (states, actions) probabilities


class Policy:
    """Anything that says what to do in each state. Every function that asks for a policy turns it into one of these.

    >>> policy = tabrl.solve("CliffWalking-v1").as_policy()
    >>> isinstance(policy, tabrl.Policy), policy.act(36)
    (True, 0)
    """

    rng: Stream
    is_same_everywhere = False

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        """The action, as the problem takes it, in a state that an episode has reached after `age` steps."""
        raise NotImplementedError

    def on_model(self, problem: Problem) -> Choices:
        """What it does in each state of the problem's model."""
        raise NotImplementedError

    def chances_in(self, state: Any, terms: Terms) -> Floats:
        """The probability of each of these terms' actions."""
        return np.eye(1, len(terms.actions.choices), terms.column(self.act(state)))[0]

    def chances_by_row(self, problem: Problem, terms: Terms) -> Floats:
        """Probabilities for each row of a fixed table of known states; else one row, for the caller to keep filling."""
        states, width = terms.states, len(terms.actions.choices)
        if self.is_same_everywhere or not (problem.mdp and problem.observed.owns(states)):
            return np.full((1, width), 1 / width)
        choices: Any = self.on_model(problem)[problem.observed.examples]
        return choices if choices.ndim == 2 else np.eye(width)[choices]


@dataclass(eq=False, repr=False)
class TablePolicy(Policy):
    """Greedy on `q`, and of tied actions the first, unless `chosen` or `chances` say otherwise."""

    terms: Terms
    q: Floats  # as rewards
    allowed: Flags  # by the model, or by the mask last seen
    chosen: Integers | None = None  # a column for each row, where ties are not all alike
    chances: Floats | None = None
    by_age: Callable[[], Integers] | None = None  # gives `chosen` for each step of a horizon
    fallback: int = 0  # the column for a state that has no row
    rng: Stream = field(default_factory=lambda: Stream(0))

    @property
    def is_same_everywhere(self) -> bool:  # type: ignore[override]
        return not self.terms.states.count and self.chances is not None

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        return self.terms.actions.action(self.column(self.terms.states.find(state), state, mask, age))

    def column(self, row: int, state: Any, mask: Any = None, age: int = 0) -> int:
        width, mask = self.q.shape[1], mask_in(state) if mask is None else mask
        known = 0 <= row < len(self.q)
        if mask is not None:
            allowed = checked_mask(mask, width) != 0
        else:
            allowed = self.allowed[row] if known else np.ones(width, np.bool_)
        if not allowed.any():
            raise TabrlError("the action mask allows no action" if mask is not None else f"{state!r} has no actions")
        if self.chances is not None:
            return int(self.rng.pick(_among(self.chances[row] if known else np.ones(width), allowed)))
        if not known:
            return self.fallback if allowed[self.fallback] else int(allowed.argmax())
        if self.chosen is not None and allowed[column := self.stages[min(age, len(self.stages) - 1), row]]:
            return int(column)
        return int(_best(self.terms.states.value(self.q, row, ALL), allowed))

    @functools.cached_property
    def stages(self) -> Integers:
        """`chosen` for each step of an episode. The last holds from then on."""
        if self.chosen is None:
            return np.zeros((0, 0), np.uint16)
        return self.by_age() if self.by_age else self.chosen.astype(np.uint16)[None]

    def columns(self) -> Integers:
        """The action of each row, or its likeliest."""
        if self.chosen is not None:
            return self.chosen
        return _best(self.q if self.chances is None else self.chances, self.allowed)

    def on_model(self, problem: Problem) -> Choices:
        policy = self.for_model(problem)
        return policy.columns() if policy.chances is None else _among(policy.chances, policy.allowed)

    def for_model(self, problem: Problem) -> "TablePolicy":
        """The same policy, in arrays with a row for each state of the problem's model and that model's columns."""
        observed, mdp, states = problem.observed, problem.model(), self.terms.states
        alike = self.terms.actions is observed.actions or self.terms.actions.to_data() == observed.actions.to_data()
        if (
            alike
            and observed.owns(states)
            and not observed.hides
            and (self.chosen is None or self.allowed is mdp.allowed)
        ):
            policy = copy.copy(self)
            policy.allowed = mdp.allowed
            return policy
        ours = np.arange(mdp.actions) if alike else self._columns_for(observed.terms)
        if observed.owns(states):
            rows, unseen, q = observed.rows, np.zeros(mdp.states, np.bool_), self.q
        else:
            found, q = self._looked_up(seen_in(problem))
            rows, unseen = np.maximum(found, 0)[observed.rows], found[observed.rows] < 0
        allowed = mdp.allowed if (ours >= 0).all() else _or_else(mdp.allowed & (ours >= 0), mdp.allowed)
        theirs = np.zeros(self.q.shape[1], np.uint16)
        theirs[ours[ours >= 0]] = np.flatnonzero(ours >= 0)

        def moved(table: Floats, otherwise: Any) -> Floats:
            table = table[:, ours]
            table[unseen] = otherwise
            return table

        def restaged(stages: Integers) -> Integers:
            columns = theirs[stages[:, rows]]
            columns[:, unseen] = theirs[self.fallback]
            return np.where(allowed[np.arange(mdp.states), columns], columns, _best(q, allowed)).astype(np.uint16)

        q = moved(q[observed.rows], ours == self.fallback)
        return dataclasses.replace(
            self,
            q=q,
            allowed=allowed,
            chosen=None if self.chosen is None else restaged(self.chosen[None])[0],
            chances=None if self.chances is None else moved(self.chances[rows], 1.0),
            by_age=self.by_age and (lambda: restaged(self.stages)),
        )

    def values_on_model(self, problem: Problem) -> Floats:
        """Of a table with one column, its entry for each state of the problem's model."""
        observed = problem.observed
        return (self.q if observed.owns(self.terms.states) else self._looked_up(seen_in(problem))[1])[observed.rows, 0]

    def tabulated(self, space: Any = None) -> "TablePolicy":
        """Tiles have no rows to list, so their policy is read off at the middle of each cell of a grid over `space`."""
        tiles = self.terms.states
        if not isinstance(tiles, Tiled):
            return self
        size = max(2, min(100, int(GRID_CELLS ** (1 / len(tiles.axes)))))
        declared = isinstance(space, Box) and space.low.size == len(tiles.axes)
        bounds = (
            zip(space.low.ravel(), space.high.ravel(), strict=True)
            if declared
            else [(-np.inf, np.inf)] * len(tiles.axes)
        )
        cells = Cells([_widened(axis, size, *pair) for axis, pair in zip(tiles.axes, bounds, strict=True)])
        check_size(cells.count, 100)
        middles = [
            low + np.arange(count) if high is None else low + (np.arange(count) + 0.5) * (high - low) / count
            for _, count, low, high in cells.axes
        ]
        q, look_up = np.zeros((cells.count, self.q.shape[1])), compiled(tiles.peek, int)
        for row, tiles.values[:] in enumerate(itertools.product(*middles)):
            q[row] = tiles.value(self.q, look_up(0), ALL)
        return TablePolicy(dataclasses.replace(self.terms, states=cells), q, np.ones(q.shape, np.bool_))

    def _columns_for(self, terms: Terms) -> Integers:
        """Our column for each action of other terms, or −1 for one that we lack."""
        count = len(terms.actions.choices)
        ours = np.full(count, -1)
        for column, action in enumerate(self.terms.actions.choices):
            ours[terms.column(action)] = column
        return ours

    def _looked_up(self, states: list[Any]) -> tuple[Integers, Floats]:
        rows, q = np.full(len(states), UNSEEN), np.zeros((len(states), self.q.shape[1]))
        for at, state in enumerate(states):
            if 0 <= (row := self.terms.states.find(state)) < len(self.q):
                rows[at], q[at] = row, self.terms.states.value(self.q, row, ALL)
        return rows, q


class FunctionPolicy(Policy):
    """A function of the state, which returns an action, an action's name, or a dict of probabilities by action."""

    def __init__(self, function: Callable[[Any], Any], terms: Terms | None) -> None:
        self.function, self.terms, self.rng = function, terms, Stream(0)
        self.samples = 0  # how often to ask a function that draws, if it may be valued from a sample
        self.drew = False

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        action, terms = self.function(state), self.terms
        if isinstance(action, Mapping):
            action = list(action)[self.rng.pick(_checked_chances(action, state))]
        if terms is None:
            return action
        column = self._column(terms, action, state)
        if mask is not None and not mask[column]:
            raise TabrlError(f"the policy chose {action!r} in the state {state!r}, where that is not available")
        return terms.actions.action(column)

    def on_model(self, problem: Problem) -> Choices:
        observed, mdp, states = problem.observed, problem.model(), seen_in(problem)
        rows = np.flatnonzero(observed.any_of(mdp.live)).tolist()
        shares = np.zeros((len(states), mdp.actions))
        with Generators(self.function).seeded(self.rng.state) as drew:
            answers = [[self.function(states[row])] for row in rows]
            self.drew = drew()
            if self.drew:
                if not self.samples:
                    raise TabrlError(
                        "the policy draws random numbers, so it has no exact value; "
                        "have it return a dict of probabilities by action, or use tabrl.evaluate"
                    )
                answers = [[self.function(states[row]) for _ in range(self.samples)] for row in rows]
        for row, given in zip(rows, answers, strict=True):
            for column, chance in self._shares(observed.terms, given, states[row]).items():
                shares[row, column] = chance
        return checked_shares(problem, shares[observed.rows])

    def as_table(self, problem: Problem) -> TablePolicy:
        """For a world with few enough observations to ask about each, so that it can be played compiled."""
        states, actions = choose_map(problem.spaces[0], None, None), problem.action_map(None)
        q = np.eye(len(actions.choices))[
            [actions.column(self.function(states.observation(row))) for row in range(states.count)]
        ]
        return TablePolicy(Terms(states, actions), q, np.ones(q.shape, np.bool_))

    def _shares(self, terms: Terms, answers: list[Any], state: Any) -> dict[int, float]:
        shares: dict[int, float] = collections.defaultdict(float)
        for answer in answers:
            mixed = isinstance(answer, Mapping)
            for action, chance in zip(answer, _checked_chances(answer, state), strict=True) if mixed else [(answer, 1)]:
                shares[self._column(terms, action, state)] += chance / len(answers)
        return shares

    @staticmethod
    def _column(terms: Terms, action: Any, state: Any) -> int:
        try:
            return terms.column(action)
        except TabrlError as error:
            raise TabrlError(f"in the state {state!r} the policy fails: {error}") from None


def _widened(axis: Axis, size: int, low: float, high: float) -> Axis:
    """Tiles are sized by random play, and a good policy goes further: to a declared bound, if that is not far off."""
    if axis.high is None:
        return axis
    span = axis.high - axis.low
    low = float(low) if axis.low - low < 4 * span else axis.low - span / 2
    return Axis(axis.name, size, low, float(high) if high - axis.high < 4 * span else axis.high + span / 2)


def seen_in(problem: Problem) -> list[Any]:
    """Each observation of the problem's model once, just as the problem gives it."""
    if "seen" not in problem.memo:
        mdp = problem.model()
        seen = [observation_of(mdp, state) for state in problem.observed.examples.tolist()]
        derived = problem.mdp is None and isinstance(mdp.observations, np.ndarray)
        problem.memo["seen"] = [*map(problem.shown, seen)] if derived else seen
    return problem.memo["seen"]


def checked_shares(problem: Problem, shares: Floats) -> Floats:
    """Probabilities for each state of the model, which must lie on its available actions."""
    mdp = problem.model()
    valid = ((shares * mdp.allowed == shares) & (shares >= 0)).all(axis=1) & (abs(shares.sum(axis=1) - 1) < 1e-6)
    if (wrong := mdp.live & ~valid).any():
        state = seen_in(problem)[problem.observed.rows[wrong.argmax()]]
        raise TabrlError(f"in state {state!r} the policy's probabilities over the available actions do not sum to 1")
    return _among(shares * mdp.live[:, None], mdp.allowed)


def _checked_chances(chances: Mapping[Any, float], state: Any) -> Floats:
    values = np.array([*chances.values()], float)
    if not ((values >= 0).all() and abs(values.sum() - 1) < 1e-6):
        raise TabrlError(f"in the state {state!r} the policy's probabilities {dict(chances)} do not sum to 1")
    return values / values.sum()


def _best(values: Any, allowed: Flags) -> Any:
    return np.where(allowed, np.fmax(values, -1e308), -np.inf).argmax(axis=-1)


def _or_else(first: Any, second: Any) -> Any:
    return np.where(first.any(axis=-1, keepdims=True), first, second)


def _among(chances: Floats, allowed: Flags) -> Floats:
    """Chances shared out among the allowed actions; evenly, if they lay wholly on others."""
    weights = _or_else(chances * allowed, allowed * 1.0)
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
