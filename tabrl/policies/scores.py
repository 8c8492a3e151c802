"""Finished episodes, and what they say of a policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.numbers import figure, with_interval
from tabrl.core.statistics import student
from tabrl.policies.playing import LENGTH, METRICS, RETURN, TERMINATED, play
from tabrl.policies.policy import Policy
from tabrl.problems.problem import Problem

QUANTILES = 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99


@dataclass(frozen=True, eq=False)
class Episodes:
    """Finished episodes, oldest first; of a run, the latest million. `count` is how many there have been in all."""

    returns: Floats  # total costs, for a problem that is stated in costs
    lengths: Integers
    metrics: dict[str, Floats]
    count: int

    def __len__(self) -> int:
        return len(self.returns)


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """What `evaluate` returns: the returns, or total costs, of some episodes.

    mean, interval: their mean, and its 95% confidence interval.
    spread, quantiles: their standard deviation, and a dict such as {0.05: ..., 0.5: ..., 0.95: ...}.
    per_step: the mean for one step, which is what matters in a problem that never ends.
    metrics, grades: means per episode of the problem's own metrics, and any marks that it gives for them.
    truncated: how many were cut off, at `limit` steps or by the problem, and did not terminate.

    >>> score = tabrl.evaluate("FrozenLake-v1", lambda state: 1, episodes=100)
    >>> score.interval[0] <= score.mean <= score.interval[1], score.quantiles[0.5]
    (True, 0.0)
    """

    mean: float
    interval: tuple[float, float]
    spread: float
    quantiles: dict[float, float]
    per_step: float
    metrics: dict[str, float]
    grades: dict[str, str]
    truncated: int
    limit: int
    costs: bool
    episodes: Episodes

    @property
    def unit(self) -> str:
        return "cost" if self.costs else "return"

    def __repr__(self) -> str:
        count, mean = self.episodes.count, with_interval(self.mean, *self.interval)
        text = f"mean {self.unit} {mean} over {count:,} episodes, {self.truncated:,} cut off"
        if self.truncated == count:
            text += f"; {figure(self.per_step, (self.interval[1] - self.mean) / self.episodes.lengths.mean())} a step"
        if self.spread > 0:
            low, high = (figure(self.quantiles[level], digits=4) for level in (0.05, 0.95))
            text += f"; spread {figure(self.spread, digits=3)}, 90% of episodes from {low} to {high}"
        return text


def score(
    problem: Problem,
    policy: Policy,
    seeds: Integers,
    report: Callable[[float], object] = lambda share: None,
    enough: float = math.inf,
    original: bool = False,
) -> Score:
    """Play an episode for each seed, or only as many as take `enough` steps."""
    records = problem.falling_back(lambda problem: play(problem, policy, seeds, report, enough, original))
    returns, count = records[:, RETURN] * (-1 if problem.costs else 1) + 0.0, len(records)
    metrics = dict(zip(problem.metrics, records[:, METRICS:].T.copy(), strict=True))
    episodes = Episodes(returns, records[:, LENGTH].astype(np.int64), metrics, count)
    mean, spread = float(returns.mean()), float(returns.std(ddof=1)) if count > 1 else math.nan
    margin = student(count - 1) * spread / math.sqrt(count) if count > 1 else math.inf
    means = {name: float(values.mean()) for name, values in metrics.items()}
    return Score(
        mean=mean,
        interval=(mean - margin, mean + margin),
        spread=spread,
        quantiles=dict(zip(QUANTILES, np.quantile(returns, QUANTILES).tolist(), strict=True)),
        per_step=float(returns.sum() / episodes.lengths.sum()),
        metrics=means,
        grades=problem.declared("grades", lambda _: {})(means) if means and problem.world else {},
        truncated=count - int(records[:, TERMINATED].sum()),
        limit=problem.cap,
        costs=problem.costs,
        episodes=episodes,
    )
