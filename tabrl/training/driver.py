"""What the compiled path and the Python path have in common: they run a Step in short stretches."""

import time
from collections.abc import Callable

from tabrl.core.state import Snapshot
from tabrl.learners.schedules import NEVER, Budget
from tabrl.policies.playing import STRETCH_SECONDS
from tabrl.states.base import StateMap
from tabrl.training.step import Step, Stores

LONGEST_STRETCH = 4_000_000


class Driver:
    def __init__(self, states: StateMap, step: Step) -> None:
        self.stores, self.step = Stores(states, step), step
        self.stretch, self.longest = 64, LONGEST_STRETCH

    def play(self, budget: Budget, report: Callable[[], object] | None = None) -> None:
        """Go on for this many more steps or episodes. If both are given, stop at whichever comes first."""
        recorder = self.step.recorder
        steps, episodes = recorder.steps, recorder.episodes
        last_step, last_episode = steps + (budget.steps or NEVER), episodes + (budget.episodes or NEVER)
        while steps < last_step and episodes < last_episode:
            room = self.stores.make_room(min(self.stretch, last_step - steps), last_episode - episodes)
            began = time.perf_counter()
            self.run(*room)
            pace = (recorder.steps - steps) / max(time.perf_counter() - began, 1e-6)
            self.stretch = int(min(max(pace * STRETCH_SECONDS, 1), 16 * self.stretch, self.longest))
            steps, episodes = recorder.steps, recorder.episodes
            if report:
                report()

    def run(self, steps: int, episodes: int) -> None:
        """One stretch, for which the stores have room."""
        raise NotImplementedError

    def reseed(self, seed: int) -> None:
        """Draw from this seed from the next episode on."""
        raise NotImplementedError

    def place(self) -> Callable[[], Snapshot]:
        """Gives where the problem stands, so that another driver can go on from here. Few runs are ever asked."""
        raise NotImplementedError

    def go_to(self, place: Snapshot) -> None:
        raise NotImplementedError
