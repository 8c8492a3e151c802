"""Telling early that a world's states never run out, and which attribute is why."""

import contextlib
import numbers
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.problems.deriving.attributes import Attribute, allowed, frozen
from tabrl.problems.deriving.listing import Listing
from tabrl.problems.deriving.refusals import NoModelError
from tabrl.problems.deriving.subject import Subject

DEEP = 200  # steps from the start, before which nothing is called unbounded
MANY = 20_000  # states, before which no fraction is said to take ever new values
FAR = 2**40


def check_growth(subject: Subject, listing: Listing) -> None:
    bound = max(1000, 10 * subject.reach.largest)
    if listing.depth >= DEEP:
        for state in _newest(listing, 8):
            for attribute in subject.state:
                listing.go_to(state)
                value = attribute.get()
                long = isinstance(value, list | deque | dict | set | str | tuple) and len(value) > bound
                beyond = [(at, number) for at, number in _numbers(value) if abs(number) > bound]
                if (long and len(value) >= listing.depth - 1) or any(
                    _escapes(subject, listing, state, attribute, *place) for place in beyond
                ):
                    raise NoModelError(f"self.{attribute.path} grows without bound; cap it, or leave it out of step")
    if listing.found >= MANY:
        fractions: dict[tuple[str, int], set[float]] = {}
        for state in _newest(listing, 400):
            listing.go_to(state)
            for attribute in subject.state:
                for at, number in _numbers(attribute.get()):
                    if number != round(number, 6):
                        fractions.setdefault((attribute.path, at), set()).add(number)
        for (path, _), values in fractions.items():
            if len(values) > 380:
                raise NoModelError(f"self.{path} takes ever new fractional values; round it to a grid")


def widest(subject: Subject, listing: Listing) -> str:
    """Words for the attribute that differs the most among the latest states."""
    values: dict[str, set[Any]] = {attribute.path: set() for attribute in subject.state}
    for state in _newest(listing, 400):
        listing.go_to(state)
        for attribute in subject.state:
            values[attribute.path].add(frozen(attribute.get()))
    return f"self.{max(values, key=lambda path: len(values[path]))}" if values else "the observation"


def _newest(listing: Listing, count: int) -> list[int]:
    """Some of the later half of the states, and the very last."""
    return np.unique(np.linspace(listing.found // 2, listing.found - 1, count).astype(int)).tolist()


def _numbers(value: Any) -> Iterator[tuple[int, Any]]:
    """The first few numbers in a value, each with its place."""
    items = value.flat[:32].tolist() if isinstance(value, np.ndarray) else value
    items = items[:32] if isinstance(items, tuple | list) else [items]
    return ((at, item) for at, item in enumerate(items) if isinstance(item, numbers.Real) and abs(float(item)) < FAR)


def _escapes(subject: Subject, listing: Listing, state: int, attribute: Attribute, at: int, number: Any) -> bool:
    """Whether a number that is put far beyond any cap can go further still."""
    far = type(number)(FAR if number > 0 else -FAR)
    for seed in range(200):
        listing.go_to(state)
        with contextlib.suppress(Exception):  # the world need not work out there
            attribute.set(_with(attribute.get(), at, far))
            subject.draws.sample(seed)
            columns = allowed(subject.world, subject.actions)
            _, _, *endings = subject.step(columns[seed % len(columns)])
            if not any(endings) and abs(np.ravel(attribute.get())[at]) > FAR:
                return True
    return False


def _with(value: Any, at: int, number: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)((*value[:at], number, *value[at + 1 :]))
    if not isinstance(value, np.ndarray | list):
        return number
    (value.flat if isinstance(value, np.ndarray) else value)[at] = number
    return value
