"""Playing a policy without learning. Compiled and from Python, the same seed gives the same episodes."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.fingerprint import is_ours
from tabrl.core.part import Part, clone
from tabrl.core.primitives import first_observation, transition, vector
from tabrl.core.streams import Stream, derive
from tabrl.policies.policy import Policy
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.problem import CompiledWorldError, Problem
from tabrl.problems.seeding import Generators
from tabrl.problems.simulators import EnvSimulator, Simulator
from tabrl.states.actions import EMPTY_MASK, ActionMap
from tabrl.states.base import INVALID, UNSEEN, StateMap
from tabrl.states.direct import Direct
from tabrl.states.listed import Labelled
from tabrl.states.named import Named
from tabrl.worlds.world import World

STRETCH_SECONDS = 0.03  # between two looks at the keyboard and the progress bar
NONE_ALLOWED = -3
RETURN, LENGTH, TERMINATED, METRICS = range(4)  # the columns of an episode's record

Report = Callable[[float], object]


class Move(NamedTuple):
    """One step. The first of each episode only shows where it starts: it has age 0, and no action or reward."""

    episode: int
    age: int
    state: Any
    action: Any
    reward: float
    after: Any
    terminated: bool
    truncated: bool


def episode_seeds(seed: int, count: int) -> Integers:
    """Each episode has its own, so that policies which use up different draws still meet the same episodes."""
    return np.random.default_rng(derive(seed, "episodes")).integers(2**62, size=count)


@contextlib.contextmanager
def moves(simulator: Simulator, policy: Policy, seeds: Iterable[int], cap: int) -> Iterator[Iterator[Move]]:
    """Gives the moves of an episode for each seed, one by one."""
    generators = Generators(*simulator.generators.all, getattr(policy, "function", None))

    def each() -> Iterator[Move]:
        for episode, seed in enumerate(seeds):
            if isinstance(simulator, EnvSimulator) or not episode:  # which is slow, and a world seldom needs it
                generators.seed(seed)
            policy.rng.state = ~seed & (2**62 - 1)
            state, mask = simulator.reset(seed)
            yield Move(episode, 0, None, None, 0.0, state, False, False)
            for age in range(1, cap + 1):
                action = policy.act(state, mask, age - 1)
                after, reward, terminated, truncated, mask = simulator.step(action)
                truncated = not terminated and (truncated or age == cap)
                yield Move(episode, age, state, action, _finite(reward), after, bool(terminated), bool(truncated))
                if terminated or truncated:
                    break
                state = after

    with generators.seeded(0):
        yield each()


def _finite(reward: Any) -> float:
    value = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    if not abs(value) < math.inf:
        raise TabrlError(f"a reward is {reward!r}; rewards must be finite numbers")
    return value


def play(
    problem: Problem, policy: Policy, seeds: Integers, report: Report, enough: float, original: bool = False
) -> Floats:
    """The record of an episode for each seed. It stops early, with the episode that brings the steps to `enough`."""
    records = np.zeros((len(seeds), METRICS + len(problem.metrics)))
    player = None if original else _player(problem, policy, seeds, records)
    if player is None:
        simulator, steps, total = problem.simulator(0, original), 0, 0.0
        with moves(simulator, policy, seeds.tolist(), problem.cap) as played:
            for episode, age, _, _, reward, _, terminated, truncated in played:
                total = total + reward if age else 0.0
                if terminated or truncated:
                    records[episode] = total, age, terminated, *(simulator.measure() if problem.metrics else ())
                    report((episode + 1) / len(seeds))
                    if (steps := steps + age) >= enough:
                        break
        return records[: episode + 1]
    stretch = 1024
    while player.episode < len(seeds) and (player.steps < enough or player.age):
        began = time.perf_counter()
        _run(player, stretch, enough)
        stretch = int(min(stretch * STRETCH_SECONDS / max(time.perf_counter() - began, 1e-6) + 1, 16 * stretch))
        report(player.episode / len(seeds))
    if not np.isfinite(records[:, RETURN]).all():
        raise TabrlError("a reward is NaN or infinite; rewards must be finite numbers")
    return records[: player.episode]


def _run(player: "Player", steps: int, enough: float) -> None:
    try:
        fault = compiled(player.run, int, float, long=True)(steps, float(enough))
    except Exception as error:
        if is_ours(type(player.world)):
            raise
        raise CompiledWorldError from error
    if fault == INVALID:
        raise player.states.complaint()
    if fault:
        raise TabrlError(EMPTY_MASK)


def _player(problem: Problem, policy: Policy, seeds: Integers, records: Floats) -> "Player | None":
    """None unless both the problem and the policy can run compiled."""
    if not isinstance(policy, TablePolicy) or problem.why_python:
        return None
    states, actions = policy.terms.states, policy.terms.actions
    if mdp := problem.mdp:
        policy, states, actions = policy.for_model(problem), Direct(mdp.states), ActionMap(range(mdp.actions))
    elif states.__class__ in (Named, Labelled) or not (actions.dtype or problem.has_actions(actions)):
        return None
    return Player(problem, policy, clone(states), actions, seeds, records)


class Player(Part):
    """`TablePolicy.column` and the loop of `moves`, compiled."""

    sign: float
    total: float

    def __init__(
        self,
        problem: Problem,
        policy: TablePolicy,
        states: StateMap,
        actions: ActionMap,
        seeds: Integers,
        records: Floats,
    ) -> None:
        self.world: World = problem.new_world(0)
        self.states, self.actions, self.seeds, self.records = states, actions, seeds.astype(np.int64), records
        self.q = np.ascontiguousarray(policy.q)
        self.stages = np.ascontiguousarray(policy.stages).ravel()
        self.chances = np.zeros(0) if policy.chances is None else np.ascontiguousarray(policy.chances).ravel()
        self.fallback, self.masked, self.cap, self.rng = policy.fallback, problem.masked, problem.cap, Stream(0)
        self.sign, self.total = -1.0 if self.world.costs else 1.0, 0.0
        self.episode = self.age = self.steps = self.column = 0

    def run(self, steps: int, enough: float) -> int:
        """Returns 0, INVALID for an observation, or NONE_ALLOWED for a mask."""
        world, last = self.world, self.steps + steps
        while self.steps < last and self.episode < len(self.seeds):
            if not self.age:
                if self.steps >= enough:
                    break
                world.rng.state, self.rng.state = self.seeds[self.episode], ~self.seeds[self.episode] & (2**62 - 1)
                self.total, self.column = 0.0, self.choose(self.states.known_row(first_observation(world.reset())))
            if self.column < 0:
                return self.column
            observation, reward, terminated, truncated = transition(world.step(self.actions.decode(self.column)))
            self.total, self.age, self.steps = self.total + self.sign * reward, self.age + 1, self.steps + 1
            if terminated or truncated or self.age >= self.cap:
                self.record(terminated, vector(world.measure()))
            else:
                self.column = self.choose(self.states.known_row(observation))
        return 0

    def record(self, terminated: bool, metrics: Any) -> None:
        records, episode = self.records, self.episode
        records[episode, RETURN], records[episode, LENGTH] = self.total, self.age
        records[episode, TERMINATED] = terminated
        for at in range(METRICS, records.shape[1]):
            records[episode, at] = metrics[at - METRICS]
        self.episode, self.age = episode + 1, 0

    def allows(self, column: int) -> bool:
        return not self.masked or bool(self.world.allows(column))

    def choose(self, row: int) -> int:
        if row == INVALID:
            return INVALID
        rows = len(self.q)
        row = row if row < rows else UNSEEN
        if len(self.chances):
            return self.draw(row)
        wanted = self.fallback if row < 0 else -1
        if row >= 0 and len(self.stages):
            wanted = int(self.stages[min(self.age, len(self.stages) // rows - 1) * rows + row])
        return wanted if wanted >= 0 and self.allows(wanted) else self.best(row)

    def best(self, row: int) -> int:
        chosen, best = NONE_ALLOWED, -math.inf
        for column in range(self.q.shape[1]):
            value = self.states.value(self.q, row, column) if row >= 0 else 0.0
            if (value > best or chosen < 0) and self.allows(column):
                chosen, best = column, value if value == value else -math.inf
        return chosen

    def draw(self, row: int) -> int:
        """By the chances of the allowed actions; evenly, if those are all 0 or the state has no row."""
        width, total, count, chosen = self.q.shape[1], 0.0, 0, NONE_ALLOWED
        for column in range(width):
            if self.allows(column):
                total, count = total + (self.chances[row * width + column] if row >= 0 else 0.0), count + 1
        left = self.rng.random() * (total if total else count)
        for column in range(width):
            chance = self.chances[row * width + column] if total else 1.0
            if left >= 0 and chance > 0 and self.allows(column):
                left, chosen = left - chance, column
        return chosen
