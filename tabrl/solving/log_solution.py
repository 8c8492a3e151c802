"""What `solve` returns for a log."""

import functools
from typing import Any

import numpy as np

from tabrl.core import archive
from tabrl.core.arrays import Integers
from tabrl.core.numbers import with_interval
from tabrl.policies.listing import PolicyTable
from tabrl.policies.tabular import TablePolicy
from tabrl.solving.logged import Bounded
from tabrl.solving.solution import Solution


class LogSolution(Solution):
    """What `solve` returns for a log: a policy that departs from logged practice only where the data can bear it.

    start_value, interval: its estimated value from the start, and the 95% interval of that.
    practice, practice_interval: the same for logged practice.
    advantage, advantage_interval: by how much it is better, which is often surer than either.
    counts: the logged rows behind the recommendation in each state.

    >>> import pandas as pd
    >>> rows = {"state": "a", "action": ["x", "y"] * 100, "reward": [0, 1] * 100, "next_state": "a"}
    >>> best = tabrl.solve(tabrl.MDP.from_log(pd.DataFrame(rows)), gamma=0.5)
    >>> best.act("a"), round(best.start_value), round(best.practice)
    ('y', 2, 1)
    """

    counts: Integers
    estimates: tuple[Bounded, Bounded, Bounded]  # of the policy, of practice and of the difference, as rewards

    def _in_own_unit(self, estimate: Bounded) -> Bounded:
        return estimate if self._sign > 0 else Bounded(-estimate.value, -estimate.high, -estimate.low)

    @property
    def start_value(self) -> float:
        return self._in_own_unit(self.estimates[0]).value

    @property
    def interval(self) -> tuple[float, float]:
        return self._in_own_unit(self.estimates[0])[1:]

    @property
    def practice(self) -> float:
        return self._in_own_unit(self.estimates[1]).value

    @property
    def practice_interval(self) -> tuple[float, float]:
        return self._in_own_unit(self.estimates[1])[1:]

    @property
    def advantage(self) -> float:
        return self.estimates[2].value

    @property
    def advantage_interval(self) -> tuple[float, float]:
        return self.estimates[2][1:]

    def act(self, observation: Any, steps_left: int | None = None) -> Any:
        """The recommended action, which is the same at every step."""
        return super().act(observation)

    def _no_actions(self, state: Any) -> str:
        return f"the log holds no decision in the state {state!r}"

    @functools.cached_property
    def _policy(self) -> TablePolicy:
        """In a state that the log never shows, it takes the action that is most often logged."""
        assert self.model.log
        usual = int(self.model.log.counts.sum(axis=0).argmax())
        chosen = np.where(self.counts > 0, self.policy, usual)
        return TablePolicy(self.terms, self.optimum.q, np.ones_like(self.tied), chosen, fallback=usual)

    def policy_table(self) -> PolicyTable:
        assert self.model.log
        logged, rows = self.model.log.counts, np.flatnonzero(self.counts > 0)
        usual = [self.terms.actions.choices[column] for column in logged[rows].argmax(axis=1)]
        extras: dict[str, Any] = {"count": self.counts[rows], "usual_action": usual}
        return PolicyTable(self.terms, rows, self.policy[rows], self.values[rows], self.tied[rows], extras)

    def facts(self) -> dict[str, str]:
        return self._about() | {
            "policy": f"{with_interval(self.start_value, *self.interval)} from the start ({self.objective}), estimated",
            "practice": with_interval(self.practice, *self.practice_interval),
            "saving" if self.model.costs else "gain": with_interval(*self.estimates[2]),
        }

    def _members(self) -> archive.Members:
        return super()._members() | {"counts": self.counts, "estimates": np.array(self.estimates)}
