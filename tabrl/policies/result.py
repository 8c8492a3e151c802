"""What a run and a solution have in common."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath
from tabrl.display.facts import as_html, as_text
from tabrl.display.progress import Progress, reporting
from tabrl.policies.evaluation import Seeds, chosen_seeds
from tabrl.policies.listing import PolicyTable
from tabrl.policies.scores import Score, score
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.origin import Origin
from tabrl.problems.problem import Problem
from tabrl.states.terms import Terms

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """A policy, with the problem that it is for. `origin` stands in for a problem that a loaded file cannot rebuild."""

    terms: Terms

    def __init__(self, problem: Problem | None, origin: Origin | None, seed: int) -> None:
        self._problem, self._origin, self.seed = problem, origin, seed
        self.name: str = origin.name if origin else problem.name if problem else ""

    @property
    def has_problem(self) -> bool:
        return self._problem is not None

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            raise TabrlError(f"a file cannot rebuild {self.name} by itself; give it, as in tabrl.load(path, env=...)")
        return self._problem

    @property
    def origin(self) -> Origin:
        if self._origin is None:
            self._origin = Origin.of(self.problem)
        return self._origin

    def as_policy(self) -> TablePolicy:
        raise NotImplementedError

    def policy_table(self) -> PolicyTable:
        """The action in each state, in the problem's own words."""
        raise NotImplementedError

    def save(self, path: FilePath) -> None:
        """Write it as data only, for `tabrl.load`. An older file at `path` stays whole until the new one is."""
        raise NotImplementedError

    def facts(self) -> dict[str, str]:
        """A short account, as headings and lines."""
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """The policy as a table: a column for each dimension of the state, then `action` and `value`."""
        return self.policy_table().to_frame()

    def evaluate(
        self,
        episodes: int | None = None,
        seed: Seeds = 1,
        *,
        seeds: Iterable[int] | None = None,
        max_episode_steps: int | None = None,
        env: Any = None,
        progress: Progress = False,
    ) -> Score:
        """As `tabrl.evaluate`, on its own problem or on `env`."""
        problem = self.problem if env is None else self.origin.adopt(env, self.terms.actions)
        starts, listed = chosen_seeds(episodes, seed, seeds, 1000)
        with reporting(progress, "evaluating") as report:
            return score(problem.limited(max_episode_steps), self.as_policy(), starts, report, original=listed)

    def _action(self, column: int, state: Any) -> Any:
        return column if self.terms.is_row_number(state) else self.terms.actions.action(column)

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return as_html(self.facts())
