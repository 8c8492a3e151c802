"""The compiled path: a world, a state map and a step, with no Python between them."""

import math

from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.part import Part, clone
from tabrl.core.primitives import rarely
from tabrl.core.snapshots import MisfitError, Snapshot, restore, snapshot
from tabrl.core.streams import derive
from tabrl.states.actions import ActionMap
from tabrl.states.base import StateMap
from tabrl.training.driver import Driver
from tabrl.training.step import BAD_MASK, BAD_REWARD, BAD_STATE, Step
from tabrl.worlds.world import World


class Loop(Part):
    def __init__(self, world: World, states: StateMap, actions: ActionMap, step: Step) -> None:
        self.world, self.states, self.actions, self.step = world, states, actions, step

    def run(self, steps: int, episodes: int) -> int:
        """Returns 0, or the code of a fault."""
        world, step, recorder = self.world, self.step, self.step.recorder
        last_step, last_episode = recorder.steps + steps, recorder.episodes + episodes
        while recorder.steps < last_step and recorder.episodes < last_episode:
            if not step.running:
                row = self.states.row(world.reset())
                if rarely(row < 0):
                    return BAD_STATE
                if rarely(not step.restrict(row, world)):
                    return BAD_MASK
                step.begin(row)
            while True:
                result = world.step(self.actions.decode(step.learner.action))
                terminated, truncated = bool(result[2]), len(result) == 4 and bool(result[-1])
                row = step.learner.row  # what is seen at the very end is never used, so it need not be valid
                if not rarely(terminated):
                    row = self.states.row(result[0])
                    if rarely(row < 0):
                        return BAD_STATE
                    if rarely(not step.restrict(row, world)):
                        return BAD_MASK
                if rarely(not step.advance(row, 1.0 * result[1], terminated, truncated, world)):
                    break
                if rarely(recorder.steps >= last_step):
                    break
        return 0 if recorder.magnitude < math.inf else BAD_REWARD


class CompiledDriver(Driver):
    def __init__(self, world: World, states: StateMap, actions: ActionMap, step: Step, seed: int) -> None:
        super().__init__(states, step)
        self.loop = Loop(clone(world), states, actions, step)
        self.loop.world.rng.state = derive(seed, "world")
        self._run = compiled(self.loop.run, int, int, long=True)
        self.stores.refresh()

    def reseed(self, seed: int) -> None:
        self.loop.world.rng.state = derive(seed, "world")
        self.step.learner.reseed(seed)

    def run(self, steps: int, episodes: int) -> None:
        try:
            fault = self._run(steps, episodes)
        except Exception as error:
            name = type(self.loop.world).__name__
            raise TabrlError(
                f"{name} raised {type(error).__name__} ({error}); call its reset and step from Python to see the line"
            ) from error
        if fault:
            raise self.stores.error(fault)

    def place(self) -> Snapshot:
        return snapshot(self.loop.world)

    def go_to(self, place: Snapshot) -> None:
        try:
            restore(self.loop.world, place, may_grow=False)
        except MisfitError as error:
            raise TabrlError(f"cannot resume: the problem's {error} is not as it was when the run was saved") from None
