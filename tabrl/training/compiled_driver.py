"""The compiled path: a world, a state map and a step, with no Python between them."""

import functools
import math
from collections.abc import Callable

from tabrl.core.compiling import compiled, explained
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import Part
from tabrl.core.primitives import first_observation, rarely, transition
from tabrl.core.state import Snapshot
from tabrl.core.streams import derive
from tabrl.problems.place import RNG, place_of, put_back
from tabrl.problems.problem import CompiledWorldError, Problem
from tabrl.states.actions import ActionMap
from tabrl.states.base import StateMap
from tabrl.states.direct import Direct
from tabrl.states.listed import Labelled, Merged
from tabrl.training.driver import Driver
from tabrl.training.feed import Feed
from tabrl.training.step import BAD_REWARD, BAD_STATE, Step
from tabrl.worlds.world import World


class Loop(Part):
    def __init__(self, world: World, states: StateMap, actions: ActionMap, step: Step) -> None:
        self.world, self.states, self.actions, self.step = world, states, actions, step

    def reward(self, paid: float) -> float:
        return 1.0 * paid

    def run(self, steps: int, episodes: int) -> int:
        """Returns 0, or the code of a fault."""
        world, states, step, recorder = self.world, self.states, self.step, self.step.recorder
        last_step, last_episode = recorder.steps + steps, recorder.episodes + episodes
        while recorder.steps < last_step and recorder.episodes < last_episode:
            if not step.running:
                row = states.row(first_observation(world.reset()))
                row = BAD_STATE if rarely(row < 0) else step.enter(states, row, world)
                if rarely(row < 0):
                    return row
                step.begin(row)
            while True:
                observation, paid, terminated, truncated = transition(world.step(self.actions.decode(step.chosen())))
                row = step.learner.row  # what is seen at the very end is never used, so it need not be valid
                if not rarely(terminated):
                    row = states.row(observation)
                    if rarely(row < 0):
                        return BAD_STATE
                    row = step.enter(states, row, world)
                    if rarely(row < 0):
                        return row
                if rarely(not step.advance(row, self.reward(paid), terminated, truncated, world)):
                    break
                if rarely(recorder.steps >= last_step):
                    break
        return 0 if recorder.magnitude < math.inf else BAD_REWARD


class CostLoop(Loop):
    def reward(self, paid: float) -> float:
        return 0.0 - paid


class CompiledDriver(Driver):
    def __init__(self, problem: Problem, states: StateMap, actions: ActionMap, step: Step, seed: int) -> None:
        super().__init__(states, step)
        world = problem.new_world(seed, fresh=True)
        self.pristine = problem.world or world
        if problem.mdp:  # it is played by its numbers, whatever the user calls its states and actions
            actions = ActionMap(range(problem.mdp.actions))
            if isinstance(states, Labelled):
                states = Merged(problem.observed.rows) if problem.observed.hides else Direct(states.count)
        self.loop = (CostLoop if world.costs else Loop)(world, states, actions, step)
        try:
            self._run = compiled(self.loop.run, int, int, long=True)
        except TabrlError as error:
            raise self._blamed(error) from error
        self.stores.refresh()

    def reseed(self, seed: int) -> None:
        self.loop.world.rng.state = derive(seed, "world")
        self.step.learner.reseed(seed)

    def run(self, steps: int, episodes: int) -> None:
        try:
            fault = self._run(steps, episodes)
        except Exception as error:
            raise self._blamed(error) from error
        if fault:
            raise self.stores.error(fault)

    def _blamed(self, error: Exception) -> Exception:
        """If the world is the user's, the Python path will tell whether it or their learner is at fault."""
        return TabrlError(explained(error)) if is_ours(type(self.loop.world)) else CompiledWorldError()

    def place(self) -> Callable[[], Snapshot]:
        return functools.partial(place_of, self.loop.world, self.pristine)

    def go_to(self, place: Snapshot) -> None:
        if RNG in place:
            put_back(self.loop.world, place)
        else:  # it stopped on the Python path
            Feed(self.stores).abandon()
