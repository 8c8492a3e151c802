"""What the compiled path and the Python path have in common: they run a Step in short stretches."""

import time
from collections.abc import Callable

from tabrl.core.snapshots import Snapshot
from tabrl.learners.schedules import NEVER, Budget
from tabrl.states.base import StateMap
from tabrl.training.step import Step, Stores

STRETCH_SECONDS = 0.03  # between two looks at the keyboard and the progress bar
LONGEST_STRETCH = 4_000_000


class Driver:
    def __init__(self, states: StateMap, step: Step) -> None:
        self.stores, self.step = Stores(states, step), step
        self.stretch, self.longest = 64, LONGEST_STRETCH

    def play(self, budget: Budget, report: Callable[[float], object] | None = None) -> None:
        """Go on for this many more steps or episodes. If both are given, stop at whichever comes first."""
        recorder = self.step.recorder
        first_step, first_episode = steps, episodes = recorder.steps, recorder.episodes
        last_step, last_episode = steps + (budget.steps or NEVER), episodes + (budget.episodes or NEVER)
        while steps < last_step and episodes < last_episode:
            allowed = self.stores.reserve(min(self.stretch, last_step - steps))
            began = time.perf_counter()
            self.run(allowed, min(recorder.room(), last_episode) - episodes)
            pace = (recorder.steps - steps) / max(time.perf_counter() - began, 1e-6)
            self.stretch = int(min(max(pace * STRETCH_SECONDS, 1), 16 * self.stretch, self.longest))
            steps, episodes = recorder.steps, recorder.episodes
            if report:
                by_steps = (steps - first_step) / (last_step - first_step)
                report(max(by_steps, (episodes - first_episode) / (last_episode - first_episode)))

    def episode(self) -> float:
        """Play one episode with the least overhead, where no store grows. Returns its total reward."""
        step = self.step
        self.run(self.stretch, 1)
        if step.running:
            self.play(Budget(episodes=1))
        return step.recorder.total

    def run(self, steps: int, episodes: int) -> None:
        """One stretch, for which the stores have room."""
        raise NotImplementedError

    def place(self) -> Snapshot:
        """Where the problem stands, so that another driver can go on from here."""
        raise NotImplementedError

    def go_to(self, place: Snapshot) -> None:
        raise NotImplementedError
