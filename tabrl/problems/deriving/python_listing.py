"""Listing a world's outcomes by stepping it from Python."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tabrl.core.primitives import first_observation
from tabrl.core.streams import derive
from tabrl.problems.deriving.attributes import Keeper, allowed
from tabrl.problems.deriving.continuous import Continuous
from tabrl.problems.deriving.draws import NEGLIGIBLE
from tabrl.problems.deriving.listing import ENDED, Listing
from tabrl.problems.deriving.loops import Joins
from tabrl.problems.deriving.python_draws import Halt, Trail
from tabrl.problems.deriving.refusals import NoModelError, TooMuchWorkError
from tabrl.problems.deriving.subject import Subject

MOST_STATES = 1_000_000
MOST_PATHS = 30_000_000  # through the draws of one step
MOST_PLACES = 50_000  # where those paths join
FEW_PATHS, FEW_DRAWS = 256, 32  # in one step; up to here, looking for such places costs more than it saves
STRETCH = 2_000  # paths

Spread = dict[Hashable, list[float]]  # for each place that is reached: its chance, and that times its mean reward


class PythonListing(Listing):
    most_states = MOST_STATES

    def __init__(self, subject: Subject) -> None:
        super().__init__(len(subject.actions.choices))
        self.subject, self.draws, self.joins = subject, subject.draws, Joins(subject)
        self.sign = -1.0 if subject.world.costs else 1.0
        self.clock = Keeper(subject.clock, subject.fixed)
        self.draws.sample(0)
        subject.world.reset()
        self.zero = self.clock.snapshot()
        self.numbers: dict[Hashable, int] = {}
        self.snapshots: list[Any] = []
        self.shown: list[Any] = []
        self._level_end, self._joining = 0, False
        self._last_path = math.inf

    def starts(self, paths: float) -> list[float]:
        """The chance of starting in each of the first states."""
        try:
            self._last_path = min(paths, 16)  # enough to meet a continuous draw, which sampling would not name
            spread = self._outcomes(self._reset, "reset")
        except TooMuchWorkError:
            if not self._starts_repeat(paths):
                vast = NoModelError("it has too many start states")
                raise vast if paths == math.inf else TooMuchWorkError() from None
            self._last_path = paths
            spread = self._outcomes(self._reset, "reset")
        return [spread[state][0] for state in range(self.found)]

    def advance(self, paths: float) -> None:
        self._last_path, pause = self.paths + paths, self.paths + min(paths / 2, STRETCH)
        while self.done < self.found:
            self._list(self.done)
            if self.paths >= pause:
                return

    def go_to(self, state: int) -> None:
        self.subject.keeper.restore(self.snapshots[state])

    def observations(self) -> Any:
        """An array with a row for each state, if they are all numbers and alike in shape."""
        try:
            rows = np.array(self.shown)
        except ValueError:
            return self.shown
        return rows.reshape(len(rows), -1) + 0 if rows.dtype.kind in "bif" and rows.size else self.shown

    def _list(self, state: int) -> None:
        subject = self.subject
        if state >= self._level_end:
            self.depth, self._level_end = self.depth + 1, self.found
        self.go_to(state)
        self.draws.sample(0)
        columns = allowed(subject.world, subject.actions)
        if self.draws.sampled:
            raise NoModelError("allows makes a random draw")
        if not columns:
            raise NoModelError(f"no action is allowed in the state {self.shown[state]}, yet the episode goes on")
        spreads = {column: self._outcomes(functools.partial(self._step, state, column), "step") for column in columns}
        for column in range(self.actions):
            for after, (chance, reward) in spreads.get(column, {}).items():
                self.after.append(state if after == ENDED else after)  # type: ignore[arg-type]
                self.terminated.append(after == ENDED)
                self.probability.append(chance)
                self.reward.append(self.sign * reward + 0.0)
            self.first.append(len(self.after))

    def _starts_repeat(self, paths: float) -> bool:
        """Whether two of some sampled starts are alike, as they all but surely are if there are few enough to list."""
        subject, seen, affordable = self.subject, set[Hashable](), math.inf
        while len(seen) ** 2 < 30 * affordable:
            subject.keeper.restore(subject.opening)
            self.draws.sample(derive(len(seen)))
            key = subject.key(first_observation(subject.world.reset()))
            if key in seen:
                return True
            seen.add(key)
            affordable = min(paths / max(self.draws.sampled, 1), MOST_STATES)
        return False

    def _reset(self) -> tuple[int, float]:
        self.subject.keeper.restore(self.subject.opening)
        return self._number(first_observation(self.subject.world.reset())), 0.0

    def _step(self, state: int, column: int) -> tuple[int, float]:
        self.go_to(state)
        observation, reward, terminated, truncated = self.subject.step(column)
        if truncated and not terminated and self.subject.limit != 1:
            terminated = self.truncates = True
        reward = reward.expectation() if isinstance(reward, Continuous) else float(reward)
        return ENDED if terminated else self._number(observation), reward

    def _number(self, observation: Any) -> int:
        key: Any = self.subject.key(observation)
        number = self.numbers.setdefault(key, self.found)
        if number == self.found:
            self.found += 1
            self.clock.restore(self.zero)
            self.snapshots.append(self.subject.keeper.snapshot())
            self.shown.append(key[1])
        return number

    def _outcomes(self, run: Callable[[], tuple[int, float]], method: str) -> Spread:
        """Each next state, with its chance and mean reward.

        Paths through a loop of draws join wherever they stand alike. The chance that gathers at such a place is passed
        on as a whole, by the spread that was found when it was first reached.
        """
        outcomes: Spread = defaultdict(lambda: [0.0, 0.0])
        trails: dict[Hashable, Trail] = {(): ()}
        spreads: dict[Hashable, Spread] = {}
        gathered: dict[Hashable, float] = {(): 1.0}
        while gathered:
            place = next(iter(gathered))
            mass = gathered.pop(place)
            if mass < (NEGLIGIBLE / 1e4 if place in spreads else NEGLIGIBLE):
                continue
            if place not in spreads:
                spread = spreads[place] = self._spread(run, place, mass, trails, method)
                if again := spread.pop(place, [0.0])[0]:  # a redraw: in the end it leaves by one of the other ways
                    spread.update({target: [part / (1 - again) for part in parts] for target, parts in spread.items()})
            for target, (chance, reward) in spreads[place].items():
                if type(target) is int:
                    outcomes[target][0] += mass * chance
                    outcomes[target][1] += mass * reward
                else:
                    gathered[target] = gathered.get(target, 0.0) + mass * chance
            self._count(place != ())
        total = sum(chance for chance, _ in outcomes.values())
        self.lost = max(self.lost, 1 - total)
        return {target: [chance / total, reward / chance] for target, (chance, reward) in outcomes.items()}

    def _spread(self, run: Any, place: Hashable, mass: float, trails: dict[Hashable, Trail], method: str) -> Spread:
        """Follow every path from a place, depth first, to its end or to the next place where paths join."""
        draws, trail, count, covered = self.draws, trails[place], 0, 0.0
        spread: Spread = defaultdict(lambda: [0.0, 0.0])
        draws.untried = [(trail, mass)]
        if self._joining:
            draws.place = functools.partial(self.joins.place, len(trail) if place else -1)
        elif self.joins.possible:
            draws.place = lambda: draws.depth > FEW_DRAWS
        while draws.untried:
            draws.follow(*draws.untried.pop())
            try:
                target, reward = run()
            except Halt as halt:
                target, reward = halt.args[0], 0.0
                trails.setdefault(target, draws.trail)
            if self.joins.possible and not self._joining and (target is True or count > FEW_PATHS):
                self._joining = True
                return self._spread(run, place, mass, trails, method)
            if target is not None:
                spread[target][0] += draws.chance / mass
                spread[target][1] += draws.chance / mass * reward
            count, covered = count + 1, covered + draws.chance / mass
            # The likeliest paths come first, so this errs towards going on.
            if (count > 1000 and count > MOST_PATHS * covered) or len(trails) > MOST_PLACES:
                raise NoModelError(f"one call of {method} has too many ways for its draws to fall")
            self._count(1)
        return spread

    def _count(self, paths: int) -> None:
        self.paths += paths
        if self.paths > self._last_path:
            raise TooMuchWorkError
