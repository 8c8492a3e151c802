"""The compiled loop over states, actions and paths. To it, a state is the raw words of some attributes."""

import ctypes
from typing import Any

import numpy as np

from tabrl.core.arrays import extended
from tabrl.core.part import Part
from tabrl.core.primitives import rarely, transition, vector
from tabrl.problems.deriving.listing import ENDED
from tabrl.problems.deriving.memory import read_byte, read_word, write_byte, write_word
from tabrl.states.actions import ActionMap
from tabrl.worlds.world import World

MOST_PATHS = 5_000_000  # through the draws of one step; Python may do better, as it joins the paths of a loop
FULL, STUCK = 1, 2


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
