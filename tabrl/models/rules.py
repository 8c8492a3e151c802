"""A model listed from a function that gives the outcomes of an action."""

import array
import dataclasses
import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain, compress
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, whole
from tabrl.models.outcomes import TOLERANCE, Outcomes
from tabrl.states.base import check_size

MOST_STATES = 5_000_000
MOST_OUTCOMES = 200_000_000
BATCH = 500  # outcomes held as Python objects at a time; more would keep the garbage collector busy

Actions = int | Iterable[Hashable] | Callable[[Any], Iterable[Hashable]]


class _Numbering(dict[Hashable, int]):
    """Gives a key the next number when it is first looked up."""

    def __init__(self) -> None:
        self.met: list[Any] = []

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = len(self.met)
        self.met.append(key)
        return number


class _Listing:
    """Outcomes, kept as columns of plain numbers that grow in place."""

    def __init__(self, states: _Numbering) -> None:
        self.states = states
        self.columns = [array.array(np.dtype(kind).char) for kind in (np.uint32, float, float, np.uint8)]
        self.pairs = [array.array("q") for _ in range(2)]  # each pair's state and action, and its number of outcomes

    def add(self, rows: list[Any], first: int, widths: list[int], actions: list[int], ends: list[int]) -> None:
        """The outcomes of the states from `first` on, which have `widths` actions, whose rows run up to `ends`."""
        state, counts = np.repeat(np.arange(first, first + len(widths)), widths), np.diff(ends, prepend=0)
        try:
            if set(map(len, rows)) != {4}:
                rows = [(*row, False) if len(row) == 3 else row for row in rows]
            cells = list(chain.from_iterable(rows))
            probability, reward = (np.fromiter(cells[at::4], float) for at in (0, 2))
            ended = np.fromiter(cells[3::4], np.bool_, len(rows))
            goes_on = (probability != 0) & ~ended  # nothing else need lead to a state that the rules can handle
            after = np.repeat(state.astype(np.uint32), counts)
            after[goes_on] = list(map(self.states.__getitem__, compress(cells[1::4], goes_on.tolist())))
        except (TypeError, ValueError) as error:
            raise TabrlError(
                "outcomes(state, action) must give a list of (chance, next state, reward) or (chance, next state, "
                f"reward, terminated), with states that are hashable, such as tuples; it gave {rows[0]!r} ({error})"
            ) from None
        pairs = (state << 32 | np.array(actions))[counts > 0], counts[counts > 0]
        added: tuple[AnyArray, ...] = after, reward, probability, ended, *pairs
        for column, values in zip(self.columns + self.pairs, added, strict=True):
            column.frombytes(values.tobytes())


def explore(
    starts: Any, outcomes: Callable[[Any, Any], Iterable[Any]], actions: Actions, most_outcomes: float, costs: bool
) -> tuple[Outcomes, list[Any], list[Any]] | None:
    """The outcomes of every state that can be reached, those states, and the actions. None if there are too many."""
    states, choices = _Numbering(), _Numbering()
    try:
        begun, chances = zip(*((states[state], float(chance)) for chance, state in _chances(starts)), strict=True)
    except (TypeError, ValueError):
        raise TabrlError(
            "the start must be one hashable state, such as a tuple, or a list of (chance, state) pairs"
        ) from None
    available, listing = _available(actions, choices), _Listing(states)
    rows, widths, taken, ends = batch = list[Any](), list[int](), list[int](), list[int]()
    for done, state in enumerate(states.met, 1):  # the list grows as states are found
        offered, columns = available(state)
        for action in offered:
            rows += outcomes(state, action) or ()
            ends.append(len(rows))
        widths.append(len(columns))
        taken += columns
        if rows and (len(rows) > BATCH or done == len(states)):
            listing.add(rows, done - len(widths), widths, taken, ends)
            for pending in batch:
                pending.clear()
            if len(listing.columns[0]) > most_outcomes:
                return None
            if len(states) > MOST_STATES or len(listing.columns[0]) > MOST_OUTCOMES:
                raise TabrlError(
                    f"the rules reach over {MOST_STATES:,} states or {MOST_OUTCOMES:,} outcomes, and had got to "
                    f"{states.met[-1]!r}; cap whatever grows"
                )
    width = len(choices)
    check_size(len(states), width)
    # Numbers that were met out of order are put in order, so that ties go to the smallest, as in a list.
    ordered = sorted(choices) if callable(actions) and all(map(_is_number, choices)) else choices.met  # type: ignore[type-var]
    column = np.argsort([choices[action] for action in ordered])
    pair, count = (np.frombuffer(column, np.int64) for column in listing.pairs)
    pair = np.repeat(((pair >> 32) * width + column[pair & 2**32 - 1]).astype(np.uint32), count)
    after, reward, probability, ended = (np.frombuffer(column, column.typecode) for column in listing.columns)
    if costs:
        reward *= -1
    start = np.bincount(begun, chances, len(states))
    found = Outcomes(len(states), width, pair, after, reward, probability, ended.view(np.bool_), start)
    return found, states.met, ordered


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real)


def _chances(starts: Any) -> Iterable[tuple[float, Hashable]]:
    """A tuple is one state, unless it is made of (chance, state) pairs that sum to 1."""
    if isinstance(starts, Mapping):
        return [(chance, state) for state, chance in starts.items()]
    if isinstance(starts, Iterator) or not isinstance(starts, Hashable):
        return starts
    if type(starts) is tuple and all(type(pair) is tuple and len(pair) == 2 and _is_number(pair[0]) for pair in starts):
        chances = [pair[0] for pair in starts]
        # Such as ((0, 2), (1, 5)).
        places = len(chances) > 1 and all(isinstance(chance, numbers.Integral) for chance in chances)
        if not places and math.isclose(sum(chances), 1, abs_tol=TOLERANCE):
            return starts
    return [(1.0, starts)]


def _available(actions: Actions, choices: _Numbering) -> Callable[[Any], tuple[list[Any], list[int]]]:
    """A function of the state that gives its actions, and their numbers."""

    def listed(given: Any) -> tuple[list[Any], list[int]]:
        try:
            if not isinstance(given, str):
                offered = [*dict.fromkeys(given if np.iterable(given) else range(whole("actions", given, 0, 65_535)))]
                return offered, [*map(choices.__getitem__, offered)]
        except TypeError:
            pass
        raise TabrlError(f"the actions must be a number, or a list of hashable values such as tuples, not {given!r}")

    if callable(actions) and not np.iterable(actions):  # an Enum is both
        return lambda state: listed(actions(state))
    fixed = listed(actions)
    return lambda _: fixed


def shown(states: list[Any], observe: Callable[[Any], Any] | None) -> Any:
    """What each state shows: a row of an array where those are all lists of numbers."""
    if observe is None:
        return states
    seen = [observe(state) for state in states]
    if all(isinstance(one, tuple | list | np.ndarray) and np.iterable(one) for one in seen):
        if len(set(map(len, seen))) == 1 and all(
            issubclass(kind, numbers.Real | np.bool_) for kind in set(map(type, chain.from_iterable(seen)))
        ):
            return np.array(seen)
        return [one if isinstance(one, tuple) else tuple(one) for one in seen]
    return seen


def fields_of(state: Any) -> tuple[str, ...]:
    """The names that a namedtuple or a dataclass gives to its parts."""
    if dataclasses.is_dataclass(state):
        return tuple(field.name for field in dataclasses.fields(state))
    return getattr(state, "_fields", ())
