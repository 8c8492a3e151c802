"""A private copy of a world, with its state told apart from the rest of its attributes."""

from collections.abc import Collection, Hashable
from typing import Any

from tabrl.core.copying import independent
from tabrl.core.errors import TabrlError
from tabrl.core.primitives import transition
from tabrl.core.streams import Stream
from tabrl.problems.deriving.attributes import (
    METHODS,
    TRIAL_STEPS,
    Attribute,
    Keeper,
    allowed,
    divide,
    frozen,
    play,
)
from tabrl.problems.deriving.liveness import Live, live_attributes
from tabrl.problems.deriving.python_draws import PythonDraws
from tabrl.problems.deriving.reach import Reach, within
from tabrl.problems.deriving.refusals import NoModelError
from tabrl.states.actions import actions_of
from tabrl.states.named import key_of
from tabrl.worlds.world import World, started

LONGEST_CLOCK = 100_000


def with_draws(world: World, draws: Stream) -> World:
    """A started copy that makes all its draws from `draws`."""
    copy = started(world, 0)
    return independent(copy, {id(stream): draws for stream in [copy.rng, *Reach(copy, METHODS).streams]})


class Subject:
    """A state is the values of the attributes in `state`, together with the observation.

    Those are the attributes that change and can affect what happens next. A `clock`, which only counts steps up to a
    truncation, is left out of them: it is a step limit, `limit`, like any other.
    """

    def __init__(self, given: World, unsettled: Collection[str] = ()) -> None:
        self.given, self.draws = given, PythonDraws()
        self.world = world = with_draws(given, self.draws)
        self.actions, self.reach = actions_of(world), Reach(world, METHODS)
        if self.reach.generator:
            raise NoModelError(f"it draws from {self.reach.generator}; only the draws of self.rng can be listed")
        played = started(given, 0)
        parts = divide(played, Reach(played, METHODS), unsettled)
        self.changing, self.settings = ([attribute.of(world) for attribute in part] for part in parts)
        self.fixed = {id(value): value for value in (world, self.draws, *self._constants())}
        self.keeper = Keeper(self.changing, self.fixed)
        self.opening = self.keeper.snapshot()  # before the first episode
        self.trial = [(self.keeper.snapshot(), ended) for _, ended in play(world, self.actions, TRIAL_STEPS)]
        self._watched: list[tuple[Attribute, Hashable]] = []
        self._unsettled: set[str] = set()
        self.watch(world)

        stepping = Reach(world, METHODS[1:])
        kept = {type(attribute.owner) for attribute in self.changing}
        self.live = None if stepping.reflects else live_attributes(world, stepping, kept, truncation=True)
        self.state = self._among(self.live)
        self.clock: list[Attribute] = []
        self.limit: int | None = None
        if self.live is not None:
            self._find_clock(live_attributes(world, stepping, kept, truncation=False))
        if not self._is_markov():
            self.live, self.state, self.clock, self.limit = None, self.changing, [], None
            if not self._is_markov():
                raise NoModelError(
                    "a step does not repeat from the same attributes and draws, so it depends on something else, such "
                    "as a global variable or another random generator"
                )

    def key(self, observation: Any) -> Hashable:
        """The state in which the world now stands."""
        values = frozen(tuple([attribute.get() for attribute in self.state]), self.fixed, self.counts)
        try:
            return values, key_of(observation)
        except TabrlError as error:
            frozen(observation)  # it may hold a continuous draw
            raise NoModelError(str(error)) from None

    def step(self, column: int) -> tuple[Any, Any, bool, bool]:
        return transition(self.world.step(self.actions.for_world(column)))

    def watch(self, world: World) -> None:
        """Note the settings of a copy that is about to be stepped."""
        self._watched += [(at, frozen(at.get())) for at in (setting.of(world) for setting in self.settings)]

    def unsettled(self) -> set[str]:
        """The attributes that were taken for settings, but have been seen to change after all."""
        self._unsettled |= {setting.path for setting, before in self._watched if frozen(setting.get()) != before}
        return self._unsettled

    def _constants(self) -> list[Any]:
        """The objects that a state may refer to but does not own."""
        owners = [attribute.owner for attribute in self.changing + self.settings]
        return owners + list(within([*(at.get() for at in self.settings), *self.reach.shared], owners))

    def counts(self, name: str) -> bool:
        """Whether a field of this name, in an object that the state holds, is part of the state."""
        return self.live is None or f".{name}" in self.live

    def _among(self, live: Live | None) -> list[Attribute]:
        return [at for at in self.changing if live is None or f".{at.name}" in live or f"self.{at.path}" in live]

    def _find_clock(self, live: Live) -> None:
        """Attributes that feed only the truncation are a clock if it comes at the same step however the play goes."""
        state = self._among(live)
        clock = [attribute for attribute in self.state if attribute.path not in {at.path for at in state}]
        limit = self._steps_to_truncation(clock, 0) if clock else None
        if limit and all(self._steps_to_truncation(clock, seed) == limit for seed in range(1, 2 + 2000 // limit)):
            self.live, self.state, self.clock, self.limit = live, state, clock, limit

    def _steps_to_truncation(self, clock: list[Attribute], seed: int) -> int | None:
        hands, rng = Keeper(clock, self.fixed), Stream(seed)
        self.draws.sample(seed)
        self.world.reset()
        steps = 0
        for _ in range(LONGEST_CLOCK):
            time, columns = hands.snapshot(), allowed(self.world, self.actions)
            _, _, terminated, truncated = self.step(rng.choice(columns)) if columns else (0, 0, True, False)
            if terminated:  # take the step again, in a new episode
                self.world.reset()
                hands.restore(time)
            elif truncated:
                return steps + 1
            steps += not terminated
        return None

    def _is_markov(self) -> bool:
        """A check by trial that a step depends on the state and the draws alone."""
        kept = {attribute.path for attribute in self.state + self.clock}
        places = [snapshot for snapshot, ended in self.trial if not ended]
        for seed, (place, other) in enumerate(zip(places, reversed(places), strict=True)):
            self.keeper.restore(place)
            if columns := allowed(self.world, self.actions):
                column = columns[seed % len(columns)]
                expected = self._result(column, seed)
                self.keeper.restore(place)
                for attribute, value in zip(self.changing, self.keeper.values(other), strict=True):
                    if attribute.path not in kept:
                        attribute.set(value)
                try:
                    if self._result(column, seed) != expected:
                        return False
                except Exception:  # the attributes no longer fit together
                    return False
        return True

    def _result(self, column: int, seed: int) -> Any:
        self.draws.sample(seed)
        observation, reward, terminated, _ = self.step(column)
        return frozen(reward), terminated or self.key(observation)
