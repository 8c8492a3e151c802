"""The unit that is written once: given a state, a reward and an ending, learn, record and choose the next action."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import Index, Part, walk
from tabrl.core.primitives import rarely, vector
from tabrl.core.state import MisfitError, Snapshot, counter, kept, reserver, resize, restore, scalar, snapshot
from tabrl.learners.agent import Agent
from tabrl.learners.learner import Learner, Setup, refuse_aliases
from tabrl.learners.schedules import Budget, Clock, clock_for
from tabrl.learners.table import GuardedTable, Table, filled
from tabrl.learners.tiled_table import TiledTable
from tabrl.planning.objective import Objective
from tabrl.states.actions import EMPTY_MASK
from tabrl.states.base import StateMap
from tabrl.states.tiled import Tiled
from tabrl.training.recorder import KEPT_EPISODES, Recorder

# What compiled code answers where it has no action to give.
OVER, BAD_STATE, BAD_MASK, BAD_REWARD = -1, -2, -3, -4


class Step(Part):
    """An episode is truncated after `limit` steps, or when its return reaches `cutoff`.

    For each state that does not end an episode, a driver calls `enter`, and passes the row that it returns to `begin`
    or `advance`. `chosen` is then the action to take. `source` is whatever knows the current mask (`allows`) and the
    episode's metrics (`measure`).
    """

    learner: Learner = kept(name="")
    recorder: Recorder = kept(name="episodes")
    clock: Clock = kept(name="")
    running: bool = scalar(False)
    next_event: int = scalar(0)  # the step at which a schedule moves or this episode is cut off: one test serves both
    cutoff: float

    def __init__(self, learner: Learner, recorder: Recorder, limit: int, cutoff: float = math.inf) -> None:
        self.learner, self.recorder, self.limit, self.cutoff = learner, recorder, limit, cutoff
        self.clock = clock_for(learner)

    def width(self) -> int:
        """The number of actions."""
        return self.learner.table.width()

    def enter(self, states: StateMap, row: int, source: Any) -> int:
        """Take note of the state that was just mapped to `row`. Returns the learner's row for it, or BAD_MASK."""
        table, any_allowed = self.learner.table, False
        row = table.admit(states, row)
        for action in range(table.blocked.shape[1]):
            any_allowed |= source.allows(action)
        if any_allowed:
            for action in range(table.blocked.shape[1]):
                table.blocked[row, action] = not source.allows(action)
            table.refresh(row)
        return row if any_allowed or table.blocked.shape[1] == 0 else BAD_MASK

    def chosen(self) -> int:
        return self.learner.table.vetted(self.learner.row, self.learner.action)

    def begin(self, row: int) -> None:
        self.learner.start(row)
        self.learner.row, self.learner.action = row, self.learner.choose(row)
        self.recorder.open()
        self.next_event = min(self.clock.next_stair, self.recorder.steps + self.limit)
        self.running = True

    def advance(self, row: int, reward: float, terminated: bool, truncated: bool, source: Any) -> bool:
        """Returns whether the episode goes on."""
        learner, recorder = self.learner, self.recorder
        learner.table.count(learner.row, learner.action)
        learner.action = learner.next_action(row, learner.learn(reward, row, terminated))
        learner.row = row
        recorder.add(reward)
        if rarely(recorder.steps >= self.next_event):
            truncated |= self.keep_time()
        if rarely(terminated) or rarely(truncated) or rarely(recorder.total >= self.cutoff) or learner.wants_reset():
            self.end(terminated, source)
            return False
        return True

    def keep_time(self) -> bool:
        """Move the schedules on. Returns whether the episode has reached its limit."""
        clock, steps, deadline = self.clock, self.recorder.steps, self.recorder.began + self.limit
        if steps >= clock.next_stair:
            clock.next_stair = clock.follow_steps(self.learner, steps)
        self.next_event = min(clock.next_stair, deadline)
        return steps >= deadline

    def end(self, terminated: bool, source: Any) -> None:
        self.learner.finish(terminated)
        self.recorder.close(terminated, vector(source.measure()))
        self.clock.follow_episodes(self.learner, self.recorder.episodes)
        self.running = False


class PredictionStep(Step):
    """Follows a given policy. The learner sees a problem with one action, so its one column holds state values.

    `target` has the probabilities of the actions for each row, or a single row that holds wherever the next `enter`
    leads. They are shared out among the actions that the mask allows.
    """

    action: Index = counter(below=lambda step, *_: step.target.shape[1], name="target_action")
    target: Floats

    def width(self) -> int:
        return int(self.target.shape[1])

    def enter(self, states: StateMap, row: int, source: Any) -> int:
        at, total = row if len(self.target) > 1 else 0, 0.0
        for action in range(self.width()):
            total += self.target[at, action] * source.allows(action)
        left = total * self.learner.random()
        for action in range(self.width()):
            if left >= 0 and self.target[at, action] * source.allows(action) > 0:
                left -= self.target[at, action]
                self.action = action
        return self.learner.table.admit(states, row) if total > 0 else BAD_MASK

    def chosen(self) -> int:
        return self.action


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
    objective: Objective | None = None,
    target: Floats | None = None,
    may_reset: bool = True,
) -> Step:
    """A step that has learned nothing yet, or that goes on in the caller's own `q`. `target` is a policy to predict."""
    states.reserve(1)
    rows = states.capacity()
    if target is not None:
        if np.shape(target) != (1, actions) and (states.grows or np.shape(target) != (rows, actions)):
            raise TabrlError(f"the policy to evaluate needs {actions} probabilities for each of {rows:,} states")
        actions, masked = 1, False
    table = _new_table(agent, states, actions, masked, q)
    learner = agent.learner(Setup(agent, table, budget, seed, objective, may_reset))
    resize(learner, *table.q.shape)  # the parts that it made for itself
    if not is_ours(agent.learner):
        refuse_aliases(learner)
    step = (Step if target is None else PredictionStep)(learner, Recorder(metrics, keep), limit, cutoff)
    if target is not None:
        step.target = np.array(target, float, order="C")  # type: ignore[attr-defined]
    return step


def _new_table(agent: Agent, states: StateMap, actions: int, masked: bool, q: Floats | None) -> Table:
    initial_q, ours = agent.initial_q or 0.0, is_ours(agent.learner)
    if isinstance(states, Tiled):
        if agent.tile_defaults is None or not ours:
            raise TabrlError(f"{agent.name} cannot learn on tiles; use one of the TD learners, or states=tabrl.Bins()")
        return TiledTable(states, actions, masked, initial_q)
    values = filled(states.capacity(), actions, initial_q) if q is None else q
    table = (Table if ours else GuardedTable)(values, masked, initial_q)
    resize(table, states.capacity(), actions)
    return table


class Stores:
    """A step and its state map, as Python sees them. It keeps what grows ahead, since compiled code never allocates."""

    def __init__(self, states: StateMap, step: Step) -> None:
        self.states, self.step = states, step
        self.reserve = reserver(step)
        self.stale = step.recorder.steps > 0  # its values may have been loaded or edited since it last ran
        self.tables = [part for _, part in walk(step) if isinstance(part, Table)]

    def refresh(self) -> None:
        """Take in any edit that the user has made to Q."""
        for table in self.tables:
            compiled(table.refresh_all)()
        self.stale = False

    def make_room(self, steps: int, episodes: int) -> tuple[int, int]:
        """How many of these steps and episodes can now be played: at least one of each."""
        recorder, steps = self.step.recorder, self.reserve(self._grow_table(steps))
        if self.stale:
            self.refresh()
        return self.step.learner.reserve(steps), min(recorder.room() - recorder.episodes, episodes)

    def _grow_table(self, steps: int) -> int:
        if self.states.grows:
            steps = self.states.reserve(steps)
            if self.states.capacity() > len(self.step.learner.table.q):
                self.step.learner.resize(self.states.capacity())
                self.stale = True
        return steps

    def stands_at(self, observation: Any) -> bool:
        """Whether the learner is in this state."""
        learner = self.step.learner
        return learner.table.holds(learner.row, self.states, self.states.find(observation))

    def snapshot(self) -> Snapshot:
        """All that changes as the run goes on. Arrays are not copied."""
        return snapshot(self.step) | {f"states/{name}": value for name, value in snapshot(self.states).items()}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Put a snapshot into a new step and map. It may come from a file; one that does not fit raises MisfitError."""
        inner = {name.removeprefix("states/"): value for name, value in saved.items() if name.startswith("states/")}
        restore(self.states, inner)
        if np.shape(saved.get("q", ()))[:1] != (self.states.capacity(),):
            raise MisfitError("q")
        table = self.step.learner.table
        restore(self.step, saved, table.rows_for(self.states.capacity()), table.width())
        self._grow_table(1)  # a map builds its index again

    def error(self, code: int, reward: object = None) -> TabrlError:
        if code == BAD_STATE:
            return self.states.complaint()
        if code == BAD_MASK:
            return TabrlError(EMPTY_MASK)
        return TabrlError(
            f"a reward is {'NaN or infinite' if reward is None else repr(reward)}; rewards must be finite numbers"
        )
