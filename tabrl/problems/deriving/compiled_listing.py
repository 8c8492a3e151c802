"""Listing a world's outcomes in compiled code, a stretch at a time."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.core.arrays import extended
from tabrl.core.compiling import compiled
from tabrl.core.kinds import is_value
from tabrl.core.part import Part, block_of
from tabrl.problems.deriving.attributes import Attribute
from tabrl.problems.deriving.compiled_draws import CompiledDraws
from tabrl.problems.deriving.listing import ENDED, MOST_LOST, Listing
from tabrl.problems.deriving.python_listing import PythonListing
from tabrl.problems.deriving.refusals import TooMuchWorkError
from tabrl.problems.deriving.subject import Subject, with_draws
from tabrl.problems.deriving.walker import FULL, MOST_PATHS, STUCK, Walker

STRETCH = 1_000_000  # paths


class NeedsPythonError(Exception):
    """Compiled code cannot list this world. Python can, or can say why not."""


class CompiledListing(Listing):
    most_states = 10_000_000

    def __init__(self, subject: Subject, python: PythonListing, starts: int) -> None:
        super().__init__(python.actions)
        self.subject, self.sign, self.lost = subject, python.sign, python.lost
        shown = python.observations()
        if not isinstance(shown, np.ndarray) or subject.limit == 1:
            raise NeedsPythonError
        self.whole = shown.dtype.kind == "i"
        with _or_python():
            self.world = with_draws(subject.given, CompiledDraws())
            block_of(self.world)
            self.state = [attribute.of(self.world) for attribute in subject.state]
            rest = [at.of(self.world) for at in subject.changing if not any(at is kept for kept in subject.state)]
            subject.watch(self.world)
            python.go_to(0)
            for hand in subject.clock:
                _copy(hand, hand.of(self.world))
            spans = [_span(attribute) for attribute in self.state]
            tallies = [_span(at) for at in rest if _is_value(at)]
            self.walker = walker = Walker(self.world, subject.actions, spans, tallies, shown.shape[1])
            walker.make_room(starts)
            for state in range(starts):
                python.go_to(state)
                for own, twin in zip(subject.state, self.state, strict=True):
                    _copy(own, twin)
                self._key(state)[: walker.hidden] = [cell.value for cell in self._cells()]
                self._key(state)[walker.hidden :].view(float)[:] = shown[state] + 0.0
            self.found = walker.found = starts
            self._run = compiled(walker.run, int)

    def advance(self, paths: float) -> None:
        walker, first_pair = self.walker, self.walker.pair
        walker.make_room(walker.found)
        with _or_python():
            fault = self._run(int(min(paths, STRETCH)) + 1)
        if fault == STUCK and paths < MOST_PATHS:
            raise TooMuchWorkError
        if fault == STUCK or walker.lost > MOST_LOST:
            raise NeedsPythonError
        ends, after = walker.ends[: walker.pairs], walker.after[: walker.size]
        if (ended := after == ENDED).any():
            after[ended] = (first_pair + np.searchsorted(ends, np.flatnonzero(ended), "right")) // self.actions
        self.first.frombytes((ends + np.uint32(len(self.after))).tobytes())
        self.after.frombytes(after.astype(np.uint32).tobytes())
        self.terminated.frombytes(ended.tobytes())
        self.probability.frombytes(walker.probability[: walker.size].tobytes())
        self.reward.frombytes((self.sign * walker.reward[: walker.size] + 0.0).tobytes())
        if fault == FULL and walker.size < len(walker.after) / 2 and walker.found + 1 < len(walker.latest):
            for name in "after", "reward", "probability":
                setattr(walker, name, extended(getattr(walker, name), 4 * len(getattr(walker, name))))
        self.found, self.depth, self.paths, self.truncates = walker.found, walker.depth, walker.paths, walker.truncates
        self.lost = max(self.lost, walker.lost)
        if self.done == self.found and not np.diff(self.columns()["first"][:: self.actions]).all():
            raise NeedsPythonError  # which names the state that has no actions

    def go_to(self, state: int) -> None:
        for cell, value in zip(self._cells(), self._key(state).tolist(), strict=False):
            cell.value = value
        self.subject.keeper.restore(self.subject.opening)
        for own, twin in zip(self.subject.state, self.state, strict=True):
            _copy(twin, own)

    def observations(self) -> Any:
        walker = self.walker
        shown = walker.keys[: self.found * len(walker.key)].reshape(self.found, -1)[:, walker.hidden :].view(float)
        return shown.astype(np.int64 if self.whole and not (shown % 1).any() else float)

    def _key(self, state: int) -> Any:
        width = len(self.walker.key)
        return self.walker.keys[state * width : (state + 1) * width]

    def _cells(self) -> list[Any]:
        words = [ctypes.c_int64.from_address(at) for at in self.walker.words.tolist()]
        return words + [ctypes.c_uint8.from_address(at) for at in self.walker.octets.tolist()]


def _is_value(attribute: Attribute) -> bool:
    return isinstance(attribute.owner, Part) and is_value(block_of(attribute.owner).layout.kinds.get(attribute.name))


def _span(attribute: Attribute) -> range:
    """The addresses of an attribute's bytes."""
    value = attribute.get()
    if isinstance(value, np.ndarray) and value.flags.forc:
        return range(value.ctypes.data, value.ctypes.data + value.nbytes)
    if not _is_value(attribute):
        raise NeedsPythonError
    block = block_of(attribute.owner)
    packer, offset = block.layout.slots[attribute.name]
    return range(block.address + offset, block.address + offset + packer.size)


def _copy(source: Attribute, target: Attribute) -> None:
    if isinstance(target.get(), np.ndarray):
        target.get()[...] = source.get()
    else:
        target.set(source.get())


@contextlib.contextmanager
def _or_python() -> Iterator[None]:
    """Python gives the true result, or the true error, wherever compiled code gives up."""
    try:
        yield
    except Exception as error:
        raise NeedsPythonError from error
