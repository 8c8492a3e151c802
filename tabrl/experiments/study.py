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
from tabrl.core.statistics import Estimate, estimate
from tabrl.display.facts import as_columns, as_html, as_text
from tabrl.learners.agent import Agent


class Standing(NamedTuple):
    name: str
    score: Estimate
    online: Estimate
    behind: Estimate  # the best agent's score less this one's, run by run


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Arrays are (agents, runs), with NaN for a run that failed. Run i has `seeds[i]` for every agent.

    scores: the value of each run's final greedy policy, by `measure`.
    online: its mean return per episode while it was learning, exploration included; `metrics` likewise.
    curves: (agents, runs, points), the online return in the stretch that ends at each of `curve_steps`.
    sweeps: for each agent of a sweep, the name of its family and the values that set it apart.
    """

    problem: str
    names: list[str]
    agents: list[Agent]
    steps: int
    seeds: list[int]
    measure: str
    optimum: float | None
    random: float | None
    scores: Floats
    online: Floats
    metrics: dict[str, Floats]
    curves: Floats
    curve_steps: Integers
    sweeps: dict[str, tuple[str, dict[str, Any]]]
    failures: dict[tuple[str, int], str]
    reused: int
    command: str

    def difference(self, first: str, second: str) -> Estimate:
        """How much better the first agent scores than the second, over paired runs."""
        return estimate(self.scores[self._index(first)] - self.scores[self._index(second)])

    def ranking(self) -> list[Standing]:
        """Best first."""
        scores = dict(zip(self.names, map(estimate, self.scores), strict=True))
        order = sorted(self.names, key=lambda name: math.inf if math.isnan(scores[name].mean) else -scores[name].mean)
        return [
            Standing(name, scores[name], estimate(self.online[self._index(name)]), self.difference(order[0], name))
            for name in order
        ]

    def to_csv(self, path: FilePath) -> None:
        """One row for each run."""
        settings = list(dict.fromkeys(name for agent in self.agents for name in agent.settings()))
        columns = [self.scores, self.online, *self.metrics.values()]

        def rows() -> Iterator[Sequence[object]]:
            for at, (name, agent) in enumerate(zip(self.names, self.agents, strict=True)):
                fixed = [name, agent.name, *map(agent.to_data().get, settings), self.steps]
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
            ["agent", "learner", *settings, "steps", "run", "seed", "score", "online_return", *self.metrics, "error"],
            rows(),
        )

    def facts(self) -> dict[str, str]:
        reused = f" ({self.reused:,} runs were already done)" if self.reused else ""
        known = {"optimum": self.optimum, "random policy": self.random}
        facts = {
            "problem": self.problem,
            "runs": f"{len(self.seeds):,} for each agent, of {self.steps:,} steps{reused}",
            "score": "; ".join(
                [
                    f"the final greedy policy's {self.measure}",
                    *(f"{name} {value:.6g}" for name, value in known.items() if value is not None),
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
        header = ["agent", "score [95% interval]", "spread", "behind the best (paired)", "online return"]
        return [header] + [
            [name, str(score), f"{score.spread:.5g}", str(behind) if place else "", str(online)]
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
