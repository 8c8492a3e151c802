"""The results of `compare`."""

import collections
import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import unknown
from tabrl.core.files import FilePath, write_csv
from tabrl.core.numbers import figure
from tabrl.core.statistics import Estimate, estimate
from tabrl.display.facts import as_columns, as_html, as_text
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.training.checkpoints import Checkpoints


class Standing(NamedTuple):
    name: str
    score: Estimate
    online: Estimate
    behind: Estimate  # the best agent's score less this one's, run by run


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `compare` returns. Arrays are (agents, runs), with NaN for a run that failed. Run i has `seeds[i]` for all.

    scores: the value of each run's final greedy policy, or of a fixed policy, by `measure`.
    online: its mean return per episode while it was learning, exploration included; `metrics` likewise.
    curves: (agents, runs, points), the online return in the stretch that ends at each of `curve_steps`, which count
        episodes if the budget does; `metric_curves` likewise.
    checkpoints: if asked for; its values, regret and q_error are (agents, runs, checkpoints).
    sweeps: for each agent of a sweep, the name of its family and the values that set it apart.

    >>> study = tabrl.compare("FrozenLake-v1", tabrl.QLearning(alpha=[0.1, 0.5]), runs=3, steps=1000)
    >>> study.names, study.scores.shape
    (['q-learning alpha=0.1', 'q-learning alpha=0.5'], (2, 3))
    """

    problem: str
    names: list[str]
    agents: list[Agent | None]  # None for a fixed policy
    budget: Budget
    seeds: list[int]
    measure: str
    objective: Objective | None  # where scores are exact
    costs: bool
    optimum: float | None
    random: float | None
    scores: Floats
    online: Floats
    metrics: dict[str, Floats]
    curves: Floats
    metric_curves: dict[str, Floats]
    curve_steps: Integers
    checkpoints: Checkpoints | None
    sweeps: dict[str, tuple[str, dict[str, Any]]]
    failures: dict[tuple[str, int], str]
    reused: int
    command: str

    @property
    def steps(self) -> int:
        """Of each run; 0 if the budget is in episodes."""
        return self.budget.steps

    @property
    def unit(self) -> str:
        return "steps" if self.budget.steps else "episodes"

    def difference(self, first: str, second: str) -> Estimate:
        """How much better the first scores than the second, over paired runs: how much less, if scores are costs."""
        lead = self.scores[self._index(first)] - self.scores[self._index(second)]
        return estimate(0.0 - lead if self.costs else lead)

    def ranking(self) -> list[Standing]:
        """Best first."""
        scores, sign = dict(zip(self.names, map(estimate, self.scores), strict=True)), 1 if self.costs else -1
        order = sorted(
            self.names, key=lambda name: math.inf if math.isnan(scores[name].mean) else sign * scores[name].mean
        )
        return [
            Standing(name, scores[name], estimate(self.online[self._index(name)]), self.difference(order[0], name))
            for name in order
        ]

    def to_csv(self, path: FilePath) -> None:
        """One row for each run."""
        settings = list(dict.fromkeys(name for agent in self.agents if agent for name in agent.settings()))
        columns = [self.scores, self.online, *self.metrics.values()]

        def rows() -> Iterator[Sequence[object]]:
            for at, (name, agent) in enumerate(zip(self.names, self.agents, strict=True)):
                data = agent.to_data() if agent else {}
                fixed = [name, data.get("name"), *map(data.get, settings), agent and max(self.budget)]
                for run, (seed, *values) in enumerate(
                    zip(self.seeds, *(column[at].tolist() for column in columns), strict=True)
                ):
                    yield (
                        *fixed,
                        run,
                        seed,
                        *("" if math.isnan(value) else value for value in values),
                        self.failures.get((name, run)),
                    )

        write_csv(
            path,
            ["agent", "learner", *settings, self.unit, "run", "seed", "score", "online_return", *self.metrics, "error"],
            rows(),
        )

    def facts(self) -> dict[str, str]:
        reused = f" ({self.reused:,} runs were already done)" if self.reused else ""
        known = {"optimum": self.optimum, "random policy": self.random}
        facts = {
            "problem": self.problem,
            "runs": f"{len(self.seeds):,} for each agent, of {max(self.budget):,} {self.unit}{reused}",
            "score": "; ".join(
                [
                    f"the final greedy policy's {self.measure}",
                    *(f"{name} {figure(value)}" for name, value in known.items() if value is not None),
                ]
            ),
        }
        if self.failures:
            reasons = collections.Counter(self.failures.values()).most_common(3)
            facts["FAILED"] = f"{len(self.failures):,} runs, left out of the means: " + "; ".join(
                f"{why} (×{count})" for why, count in reasons
            )
        return facts

    def table(self) -> list[list[str]]:
        """The ranking as cells of text, under a header."""
        header = ["agent", "score [95% interval]", "spread", "behind the best (paired)", "online"]
        return [header] + [
            [name, str(score), figure(score.spread, digits=2), str(behind) if place else "", str(online)]
            for place, (name, score, online, behind) in enumerate(self.ranking())
        ]

    def _index(self, name: str) -> int:
        if name not in self.names:
            raise unknown("agent", name, self.names)
        return self.names.index(name)

    def __repr__(self) -> str:
        return f"{as_text(self.facts())}\n\n{as_columns(self.table())}"

    def _repr_html_(self) -> str:
        return f"{as_html(self.facts())}<pre>{html.escape(as_columns(self.table()))}</pre>"
