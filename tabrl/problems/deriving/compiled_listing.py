"""Listing a world's outcomes in compiled code, where a state is the raw words of its attributes."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.core.arrays import extended
from tabrl.core.compiling import compiled
from tabrl.core.part import Index, Part, block_of
from tabrl.core.primitives import folded_product, rarely, transition, vector
from tabrl.problems.deriving.attributes import Attribute
from tabrl.problems.deriving.draws import MOST_BRANCHES, NEGLIGIBLE, Draws
from tabrl.problems.deriving.listing import Listing
from tabrl.problems.deriving.memory import read_byte, read_word, write_byte, write_word
from tabrl.problems.deriving.python_listing import ENDED, PythonListing
from tabrl.problems.deriving.refusals import TooMuchWorkError
from tabrl.problems.deriving.subject import Subject, with_draws
from tabrl.problems.deriving.uniforms import uniform
from tabrl.states.actions import ActionMap
from tabrl.worlds.world import World

STRETCH = 1_000_000  # paths
MOST_PATHS = 5_000_000  # through the draws of one step; Python may do better, as it joins the paths of a loop
MOST_DEPTH = 10_000  # draws in one step
MOST_LOST = 1e-7
FULL, STUCK = 1, 2


class NeedsPythonError(Exception):
    """Compiled code cannot list this world. Python can, or can say why not."""


class CompiledDraws(Draws):
    """The branches of the draws on the trail lie in one stack. That of draw d starts at `ends[d]`."""

    depth: Index
    length: Index
    top: Index
    unknowns: Index

    def __init__(self) -> None:
        super().__init__(0)
        self.values, self.chances = np.zeros(MOST_BRANCHES, np.int64), np.zeros(MOST_BRANCHES)
        self.trail, self.ends = np.zeros(MOST_DEPTH, np.uint32), np.zeros(MOST_DEPTH + 1, np.uint32)
        self.lows, self.highs = np.zeros(MOST_DEPTH), np.zeros(MOST_DEPTH)
        self.depth = self.length = self.top = self.unknowns = 0
        self.chance = 1.0

    def rewind(self) -> None:
        self.depth = self.unknowns = 0
        self.chance = 1.0

    def turn(self) -> bool:
        """Move the trail on to the next path. Returns False, and leaves it empty, if there is none."""
        while self.length:
            self.trail[self.length - 1] += 1
            if self.trail[self.length - 1] < self.ends[self.length]:
                break
            self.length -= 1
        self.top = self.ends[self.length]
        return self.length > 0

    def fresh(self) -> bool:
        return self.depth == self.length

    def offer(self, value: int, chance: float) -> None:
        if rarely(self.top == len(self.values)):
            raise OverflowError
        self.values[self.top], self.chances[self.top] = value, chance
        self.top += 1

    def take(self) -> int:
        if self.fresh():
            if self.chance < NEGLIGIBLE:
                return self.abandon()
            if rarely(self.length == len(self.trail)):
                raise OverflowError
            self.trail[self.length], self.ends[self.length + 1] = self.ends[self.length], self.top
            self.length += 1
        branch = self.trail[self.depth]
        self.depth += 1
        self.chance *= self.chances[branch]
        return self.values[branch]

    def abandon(self) -> int:
        """A path cannot be left half way, so a negligible one is played out at random, with no chance."""
        self.chance = 0.0
        branch, left = self.ends[self.length] + 0, self.unit()
        while left >= self.chances[branch] and branch + 1 < self.top:
            left, branch = left - self.chances[branch], branch + 1
        self.top = self.ends[self.length]
        return self.values[branch]

    def bits(self) -> int:
        if self.chance:
            raise OverflowError
        self.state = (self.state + self.stride) & 0xFFFFFFFFFFFFFFFF
        return folded_product(self.state, self.state ^ 0xE7037ED1A0B428DB)

    def random(self) -> Any:
        if rarely(self.unknowns == len(self.lows)):
            raise OverflowError
        self.lows[self.unknowns], self.highs[self.unknowns] = 0.0, 1.0
        self.unknowns += 1
        return uniform(self, self.unknowns - 1, 1.0, 0.0)


class Walker(Part):
    """A key holds the `words` of the state, then its odd `octets`, then the observation as floats."""

    def __init__(self, world: World, actions: ActionMap, state: list[range], rest: list[range], shown: int) -> None:
        self.world, self.actions, self.columns = world, actions, len(actions.choices)
        self.words = np.array([at for span in state for at in span[: len(span) // 8 * 8 : 8]], np.int64)
        self.octets = np.array([at for span in state for at in span[len(span) // 8 * 8 :]], np.int64)
        self.idle = np.array([at for span in rest for at in span[::8]], np.int64)  # tallies, which must not run up
        self.idle_values = np.array([ctypes.c_int64.from_address(at).value for at in self.idle.tolist()], np.int64)
        self.hidden = len(self.words) + len(self.octets)
        self.key = np.zeros(self.hidden + shown, np.int64)
        self.shown = self.key[self.hidden :].view(float)
        self.keys, self.table, self.latest = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint32)
        self.found = self.indexed = self.pair = self.paths = self.depth = self.level_end = 0
        self.ends, self.after = np.zeros(1 << 18, np.uint32), np.zeros(1 << 16, np.int64)
        self.reward, self.probability = np.zeros(1 << 16), np.zeros(1 << 16)
        self.pairs = self.size = 0  # in those four, which each stretch fills afresh
        self.lost, self.truncates = 0.0, False

    def run(self, paths: int) -> int:
        """Returns 0, FULL or STUCK."""
        world, last_path = self.world, self.paths + paths
        draws: Any = world.rng
        while self.indexed < self.found:
            self.table[self.slot(self.keys, self.indexed * len(self.key))] = self.indexed + 1
            self.indexed += 1
        self.pairs = self.size = 0
        while self.pair < self.found * self.columns and self.paths < last_path and self.pairs < len(self.ends):
            state, column = self.pair // self.columns, self.pair % self.columns
            if state >= self.level_end:
                self.depth, self.level_end = self.depth + 1, self.found
            begin, first_path, draws.length, draws.top = self.size, self.paths, 0, 0
            self.load(state)
            going = world.allows(column)
            while going:
                if rarely(self.size == len(self.after) or self.found + 1 == len(self.latest)):
                    self.size = begin
                    return FULL
                draws.rewind()
                observation, reward, terminated, truncated = transition(world.step(self.actions.decode(column)))
                if draws.chance > 0:
                    self.truncates |= truncated and not terminated
                    after = ENDED if terminated or truncated else self.number(observation)
                    self.add(begin, after, draws.chance, 1.0 * reward)
                self.paths += 1
                if rarely(self.paths - first_path > MOST_PATHS):
                    return STUCK
                going = draws.turn()
                self.load(state)
            if self.paths > first_path:
                self.normalise(begin)
            self.ends[self.pairs] = self.size
            self.pairs, self.pair = self.pairs + 1, self.pair + 1
        return 0

    def load(self, state: int) -> None:
        key = self.keys[state * len(self.key) :]
        for at in range(len(self.words)):
            write_word(self.words[at], key[at])
        for at in range(len(self.octets)):
            write_byte(self.octets[at], key[len(self.words) + at])
        for at in range(len(self.idle)):
            write_word(self.idle[at], self.idle_values[at])

    def number(self, observation: Any) -> int:
        """That of the state in which the world now stands, which may be new."""
        key, values = self.key, vector(observation)
        if rarely(len(values) != len(self.shown)):
            raise OverflowError
        for at in range(len(self.words)):
            key[at] = read_word(self.words[at])
        for at in range(len(self.octets)):
            key[len(self.words) + at] = read_byte(self.octets[at])
        for at in range(len(values)):
            self.shown[at] = values[at] + 0.0
        slot = self.slot(key, 0)
        if rarely(self.table[slot] == 0):
            for at in range(len(key)):
                self.keys[self.found * len(key) + at] = key[at]
            self.table[slot] = self.found = self.indexed = self.found + 1
        return self.table[slot] - 1

    def slot(self, keys: Any, begin: int) -> int:
        """Where the key that begins here is in the table, or else belongs."""
        width, mixed = len(self.key), 0
        for at in range(width):
            mixed = (mixed ^ (mixed >> 29) ^ keys[begin + at] ^ (keys[begin + at] >> 40)) * 0x2545F4914F6CDD1D
        slot = (mixed >> 32) & (len(self.table) - 1)
        while self.table[slot]:
            other, differs = (self.table[slot] - 1) * width, 0
            for at in range(width):
                differs |= self.keys[other + at] ^ keys[begin + at]
            if not differs:
                break
            slot = (slot + 1) & (len(self.table) - 1)
        return slot

    def add(self, begin: int, after: int, chance: float, reward: float) -> None:
        """`latest` holds the last outcome that led to each state, which is how those of one action are merged."""
        at = self.latest[after + 1] + 0
        if not (begin <= at < self.size and self.after[at] == after):
            at = self.latest[after + 1] = self.size
            self.after[at], self.probability[at], self.reward[at] = after, 0.0, 0.0
            self.size += 1
        self.probability[at] += chance
        self.reward[at] += chance * reward

    def normalise(self, begin: int) -> None:
        total = 0.0
        for at in range(begin, self.size):
            total += self.probability[at]
        for at in range(begin, self.size):
            self.reward[at] /= self.probability[at]
            self.probability[at] /= total
        self.lost = max(self.lost, 1 - total)

    def make_room(self, states: int) -> None:
        if 2 * states >= len(self.latest):
            capacity = 1 << max(2 * states, 8191).bit_length()
            self.keys, self.latest = extended(self.keys, capacity * len(self.key)), np.zeros(capacity, np.uint32)
            self.table, self.indexed = np.zeros(2 * capacity, np.int32), 0


class CompiledListing(Listing):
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
            self.spans = [_span(attribute) for attribute in self.state]
            tallies = [_span(at) for at in rest if _is_in_block(at) and not isinstance(at.get(), np.ndarray)]
            self.walker = walker = Walker(self.world, subject.actions, self.spans, tallies, shown.shape[1])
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


def _is_in_block(attribute: Attribute) -> bool:
    return isinstance(attribute.owner, Part) and attribute.name in block_of(attribute.owner).layout.slots


def _span(attribute: Attribute) -> range:
    """The addresses of an attribute's bytes."""
    value = attribute.get()
    if isinstance(value, np.ndarray) and value.flags.forc:
        return range(value.ctypes.data, value.ctypes.data + value.nbytes)
    if not _is_in_block(attribute) or isinstance(value, np.ndarray | list | Part):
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
