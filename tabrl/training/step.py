"""The unit that is written once: given a state, a reward and an ending, learn, record and choose the next action."""

import math
from typing import Any

from tabrl.core.arrays import Floats
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.part import Part, walk
from tabrl.core.primitives import rarely, vector
from tabrl.learners.agent import Agent, Learner, Setup
from tabrl.learners.schedules import Budget
from tabrl.learners.table import Table, filled
from tabrl.states.base import StateMap
from tabrl.training.recorder import KEPT_EPISODES, Recorder

# What compiled code answers where it has no action to give.
OVER, BAD_STATE, BAD_MASK, BAD_REWARD = -1, -2, -3, -4


class Step(Part):
    """An episode is truncated after `limit` steps, or when its return reaches `cutoff`.

    `source` is whatever knows the current mask (`allows`) and the episode's metrics (`measure`).
    """

    cutoff: float

    def __init__(self, learner: Learner, recorder: Recorder, limit: int, cutoff: float = math.inf) -> None:
        self.learner, self.recorder, self.limit, self.cutoff = learner, recorder, limit, cutoff
        self.running = False
        self.next_stair = 1  # the step at which a schedule next moves
        self.next_event = 0  # that, or the step at which this episode is cut off: one test serves for both

    def saved(self) -> tuple[str, ...]:
        return "running", "next_stair", "next_event"

    def begin(self, row: int) -> None:
        self.learner.row, self.learner.action = row, self.learner.choose(row)
        self.recorder.open()
        self.next_event = min(self.next_stair, self.recorder.steps + self.limit)
        self.running = True

    def advance(self, row: int, reward: float, terminated: bool, truncated: bool, source: Any) -> bool:
        """Returns whether the episode goes on, in which case `learner.action` is the action to take."""
        learner, recorder = self.learner, self.recorder
        learner.table.visits[learner.row, learner.action] += 1
        learner.action = learner.learn(reward, row, terminated)
        learner.row = row
        recorder.add(reward)
        if rarely(recorder.steps >= self.next_event):
            truncated |= self.keep_time()
        if rarely(terminated) or rarely(truncated) or rarely(recorder.total >= self.cutoff):
            self.end(terminated, source)
            return False
        return True

    def keep_time(self) -> bool:
        """Move the schedules on. Returns whether the episode has reached its limit."""
        learner, steps, deadline = self.learner, self.recorder.steps, self.recorder.began + self.limit
        if steps >= self.next_stair:
            self.next_stair = min(learner.alpha.follow_steps(steps), learner.explorer.rate.follow_steps(steps))
        self.next_event = min(self.next_stair, deadline)
        return steps >= deadline

    def end(self, terminated: bool, source: Any) -> None:
        self.learner.finish(terminated)
        self.recorder.close(terminated, vector(source.measure()))
        self.learner.alpha.follow_episodes(self.recorder.episodes)
        self.learner.explorer.rate.follow_episodes(self.recorder.episodes)
        self.running = False

    def restrict(self, row: int, source: Any) -> bool:
        """Take note of the actions allowed in the state just entered. Returns whether there are any."""
        table, any_allowed = self.learner.table, False
        for action in range(table.blocked.shape[1]):
            any_allowed |= source.allows(action)
        if any_allowed:
            for action in range(table.blocked.shape[1]):
                table.blocked[row, action] = not source.allows(action)
            table.refresh(row)
        return any_allowed or table.blocked.shape[1] == 0


def new_step(
    agent: Agent,
    states: StateMap,
    actions: int,
    budget: Budget,
    seed: int,
    limit: int,
    *,
    masked: bool = False,
    metrics: int = 0,
    keep: int = KEPT_EPISODES,
    q: Floats | None = None,
    cutoff: float = math.inf,
) -> Step:
    """A step that has learned nothing yet, or that goes on in the caller's own `q`."""
    states.reserve(1)
    initial_q = agent.initial_q or 0.0
    table = Table(filled(states.capacity(), actions, initial_q) if q is None else q, masked)
    table.resize(states.capacity(), initial_q)
    return Step(agent.learner(Setup(agent, table, budget, seed)), Recorder(metrics, keep), limit, cutoff)


class Stores:
    """Keeps a step's growing stores ahead of it. Compiled code never allocates."""

    def __init__(self, states: StateMap, step: Step) -> None:
        self.states, self.step = states, step
        parts = [part for _, part in walk(step)]
        self.growing = [part for part in (states, *parts) if type(part).reserve is not Part.reserve]
        self.tables = [part for part in parts if isinstance(part, Table)]

    def refresh(self) -> None:
        """Take in any edit that the user has made to Q."""
        for table in self.tables:
            compiled(table.refresh_all)()

    def reserve(self, steps: int) -> int:
        for part in self.growing:
            steps = part.reserve(steps)
        if self.states.grows and self.states.capacity() > len(self.step.learner.table.q):
            self.step.learner.resize(self.states.capacity())
            self.refresh()
        return steps

    def error(self, code: int, reward: object = None) -> TabrlError:
        if code == BAD_STATE:
            return self.states.complaint()
        if code == BAD_MASK:
            return TabrlError("the action mask allows no action, in a state that does not end the episode")
        return TabrlError(
            f"a reward is {'NaN or infinite' if reward is None else repr(reward)}; rewards must be finite numbers"
        )
