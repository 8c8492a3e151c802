"""The policy as it stood along the way."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import whole
from tabrl.policies.tabular import TablePolicy

MAX_CHECKPOINTS = 100_000
MOST_KEPT = 100_000  # values of a table, beyond which a checkpoint is scored at once rather than copied

Marks = tuple[float, float, float]  # value, regret and the error in Q


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """The greedy policy at even intervals of a run, the last being its end.

    steps, episodes: how far the run had come.
    values: the policy's value, by `measure`: exact where there is a model, else the mean of some test episodes.
    regret: how far that is from the optimum. None without a model, as is `q_error`.
    q_error: the root mean square error of `run.q`, over the states that can be reached.

    >>> run = tabrl.train("CliffWalking-v1", tabrl.QLearning(), steps=100_000, checkpoints=4)
    >>> run.checkpoints.steps.tolist(), float(run.checkpoints.regret[-1])
    ([25000, 50000, 75000, 100000], 0.0)
    """

    measure: str
    steps: Integers
    episodes: Integers
    values: Floats
    regret: Floats | None
    q_error: Floats | None

    def __len__(self) -> int:
        return len(self.steps)


def checkpoint_count(given: Any) -> int:
    return 0 if given is None else whole("checkpoints", given, 1, MAX_CHECKPOINTS)


class Checkpointer:
    """Takes `count` checkpoints over a run of `length` steps or episodes.

    With no length, it takes them ever further apart, and keeps enough to choose that many even ones at the end.
    `score` is called as late as it can be, since scoring may have to step the very environment that is in use.
    """

    def __init__(self, count: int, length: int | None, score: Callable[[TablePolicy], Marks], may_score: bool) -> None:
        self.seconds = 0.0  # spent on checkpoints, and so not on training
        self.count, self.length, self.score, self.may_score = min(count, length or count), length, score, may_score
        self.gap = 1
        self.taken: list[tuple[int, int, TablePolicy | Marks]] = []

    @property
    def due(self) -> int:
        """How far into the run the next one is."""
        number = len(self.taken) + 1
        return -(-number * self.length // self.count) if self.length else number * self.gap

    def take(self, steps: int, episodes: int, policy: TablePolicy) -> None:
        if self.may_score and policy.q.size > MOST_KEPT:
            self.taken.append((steps, episodes, self.score(policy)))
        else:
            copies: Any = {name: value.copy() for name, value in vars(policy).items() if isinstance(value, np.ndarray)}
            self.taken.append((steps, episodes, dataclasses.replace(policy, **copies)))
        if not self.length and len(self.taken) == 2 * self.count:
            self.taken, self.gap = self.taken[1::2], 2 * self.gap

    def finish(self, steps: int, episodes: int, policy: TablePolicy, measure: str) -> Checkpoints:
        taken = [*(entry for entry in self.taken if entry[0] < steps), (steps, episodes, policy)]
        places = np.unique(np.ceil(np.linspace(0, len(taken), self.count + 1)[1:]).astype(int)) - 1
        steps_at, episodes_at, held = zip(*(taken[place] for place in places), strict=True)
        values, *others = np.array([self.score(item) if isinstance(item, TablePolicy) else item for item in held]).T
        regret, q_error = (None if np.isnan(column).all() else column for column in others)
        return Checkpoints(measure, np.array(steps_at), np.array(episodes_at), values, regret, q_error)
