"""What `solve` returns."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from tabrl.core import archive
from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError, whole
from tabrl.core.files import FilePath
from tabrl.core.numbers import counted, figure
from tabrl.planning.objective import Objective
from tabrl.planning.optimum import Optimum
from tabrl.policies.listing import PolicyTable
from tabrl.policies.result import Result
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.model_env import Observed
from tabrl.problems.origin import Origin
from tabrl.problems.problem import Problem
from tabrl.states.terms import Terms

MOST_STAGED = 200_000_000  # actions kept, for each state and each step of a horizon


class Solution(Result):
    """Optimal values and actions, in the problem's own unit: costs, if it is stated in costs.

    start_value: the value from the start; `gain`, a step, where the objective is the average.
    values, q, policy, tied: arrays with a row for each state of `model`; `row(state)` finds it. `policy` holds columns,
        and `tied` marks every best one. Within a horizon they are for the first step. For the average, `values` is
        the bias and `gains` has each state's gain.
    converged, error_bound: no value is further than the bound from the truth.
    history: the `residual`, `changed` actions and `seconds` of each iteration.

    >>> best = tabrl.solve("CliffWalking-v1")
    >>> best.start_value, best.act(36), best.converged
    (-13.0, 0, True)
    """

    if TYPE_CHECKING:  # `solve` may return a LogSolution, and a type checker cannot tell when
        practice: Any
        practice_interval: Any
        advantage: Any
        advantage_interval: Any
        counts: Any

    def __init__(
        self, optimum: Optimum, objective: Objective, problem: Problem | None, origin: Origin | None = None
    ) -> None:
        super().__init__(problem, origin, origin.seed if origin else problem.seed if problem else 0)
        self.optimum, self.objective, self.model = optimum, objective, optimum.model
        self.gamma, self.horizon, self._sign = objective.gamma, objective.horizon, -1 if self.model.costs else 1
        self.policy, self.history = optimum.policy, optimum.history
        self.method, self.iterations = optimum.method, optimum.iterations
        self.converged, self.error_bound = optimum.converged, optimum.error_bound
        self.is_optimal = True  # False for the values of a given policy

    def on(self, problem: Problem) -> "Solution":
        """This solution, with a problem that its file could not rebuild."""
        self._problem = problem
        vars(self).pop("terms", None)
        return self

    def _signed(self, values: Any) -> Any:
        return values if self._sign > 0 else 0.0 - values

    @functools.cached_property
    def values(self) -> Floats:
        return self._signed(self.optimum.values)

    @functools.cached_property
    def q(self) -> Floats:
        """Infinitely bad where an action is not available."""
        return self._signed(self.optimum.q)

    @property
    def tied(self) -> Flags:
        return self.optimum.tied

    @property
    def start_value(self) -> float:
        return self._signed(self.optimum.start_value)

    @property
    def gains(self) -> Floats:
        if self.optimum.gains is None:
            raise TabrlError(f"the {self.objective} has no gain; ask for one with average=True")
        return self._signed(self.optimum.gains)

    @property
    def gain(self) -> float:
        return self.model.from_start(self.gains)

    @property
    def bias(self) -> Floats:
        return self.values + 0 * self.gains

    @property
    def interval(self) -> tuple[float, float]:
        """Where the true value from the start lies."""
        return self.start_value - self.error_bound, self.start_value + self.error_bound

    @functools.cached_property
    def _observed(self) -> Observed:
        ours = self._problem and not self._origin
        return self.problem.observed if ours else Observed(self.model)

    @functools.cached_property
    def terms(self) -> Terms:  # type: ignore[override]
        observed = self._observed
        if self._problem and (self.problem.world or self.problem.mdp):
            return self.problem.terms(observed.states, observed.actions)
        return observed.terms

    def _states(self, state: Any) -> Integers:
        """The model's states that show this one."""
        row = self.terms.row(state)
        states = np.flatnonzero(self._observed.rows == row) if self._observed.hides else np.array([row])
        if not self.model.allowed[states].any():
            raise TabrlError(self._no_actions(state))
        return states

    def _no_actions(self, state: Any) -> str:
        return f"the state {state!r} has no actions: an episode ends there"

    def row(self, state: Any) -> int:
        """The state's place in `values`, `q` and `policy`; the first, if it hides several."""
        return int(self._observed.examples[self.terms.row(state)])

    def act(self, observation: Any, steps_left: int | None = None) -> Any:
        """The best action, as the problem takes it. Within a horizon it can change with the `steps_left`."""
        states = self._states(observation)
        if steps_left is not None:
            q = self.objective.q_with(self.model, whole("steps_left", steps_left, 1))
            return self._action(int(q[states].sum(axis=0).argmax()), observation)
        if len(states) == 1:
            return self._action(int(self.policy[states[0]]), observation)
        if not self.best_actions(observation):
            raise TabrlError(f"no one action is best for {observation!r}: it does not show enough of the state")
        return self._action(int(self._chosen[self.terms.row(observation)]), observation)

    def best_actions(self, observation: Any) -> list[Any]:
        """Every action that is optimal, to within the error bound."""
        best = self.tied[self._states(observation)].all(axis=0)
        return [self._action(int(column), observation) for column in np.flatnonzero(best)]

    @functools.cached_property
    def _shared(self) -> Flags:
        """For each row, the actions that are best in all its states."""
        return ~self._observed.any_of(~self.tied)

    @functools.cached_property
    def _chosen(self) -> Integers:
        return self._for_rows(self.optimum.q, self.policy)

    def _for_rows(self, q: Floats, policy: Integers) -> Integers:
        """Where states look alike, the action that loses least over them all; among ties, the most often chosen."""
        observed = self._observed
        if not observed.hides:
            return policy
        with np.errstate(invalid="ignore"):
            losses = np.nan_to_num(q.max(axis=1, keepdims=True) - q, posinf=1e200)
        losses = observed.total(np.where(losses > 2 * self.error_bound, losses, 0))
        votes = observed.total(policy[:, None] == np.arange(q.shape[1]))
        return np.where(losses == losses.min(axis=1, keepdims=True), votes, -1).argmax(axis=1)

    def _by_age(self) -> Integers:
        horizon = self.horizon or 1
        if horizon * len(self._chosen) > MOST_STAGED:
            raise TabrlError(
                f"{horizon:,} steps of {len(self._chosen):,} states are too many to play; shorten the horizon"
            )
        stages = np.empty((horizon, len(self._chosen)), np.uint16)
        for left in range(1, horizon + 1):
            q = self.objective.q_with(self.model, left)
            stages[-left] = self._for_rows(q, q.argmax(axis=1))
        return stages

    def as_policy(self) -> TablePolicy:
        """It plays a horizon by the clock."""
        return self._policy

    @functools.cached_property
    def _policy(self) -> TablePolicy:
        q, allowed, observed = self.optimum.q, self.model.allowed, self._observed
        q, allowed = (q[observed.examples], observed.any_of(allowed)) if observed.hides else (q, allowed)
        timed = self._by_age if self.horizon and self.is_optimal else None
        return TablePolicy(self.terms, q, allowed, self._chosen, by_age=timed)

    def policy_table(self) -> PolicyTable:
        observed = self._observed
        rows = np.flatnonzero(observed.any_of(self.model.live))
        values = observed.total(self.values) / np.bincount(observed.rows) if observed.hides else self.values
        return PolicyTable(self.terms, rows, self._chosen[rows], values[rows], self._shared[rows], self._extras(rows))

    def _extras(self, rows: Integers) -> dict[str, Any]:
        varies = self.optimum.gains is not None and np.ptp(self.optimum.gains[self.model.live]) > 2 * self.error_bound
        return {"gain": self.gains[self._observed.examples[rows]]} if varies else {}

    @functools.cached_property
    def per_step(self) -> float | None:
        """The policy's mean reward or cost a step, in a problem that never ends."""
        if self.model.terminated.any():
            return None
        if self.objective.average or self.horizon:
            return self.start_value / (self.horizon or 1) if self.gamma == 1 else None
        gains = Objective(average=True).value(self.model, self.policy, 10**9) if self.is_optimal else None
        return None if gains is None else self._signed(self.model.from_start(gains))

    @functools.cached_property
    def value_on_observations(self) -> float | None:
        """Where the optimum needs state that the observation hides, what this policy earns without it."""
        if not (self.is_optimal and self._observed.hides) or self._shared.any(axis=1).all():
            return None
        values = self.objective.value(self.model, self._chosen[self._observed.rows], 10**10)
        return None if values is None else self._signed(self.model.from_start(values))

    def facts(self) -> dict[str, str]:
        value = figure(self.start_value, digits=6 if self.converged else 3)
        ending = (
            f"{'converged' if self.converged else 'DID NOT CONVERGE'} after {counted(self.iterations, 'iteration')}"
        )
        facts = self._about() | {
            "optimum" if self.is_optimal else "value": f"{value} from the start ({self.objective})",
            "method": f"{self.method} {ending}; error at most {self.error_bound:.1g}",
        }
        if not self.objective.average and self.per_step is not None:
            facts["a step"] = f"{figure(self.per_step)}, as this problem never ends"
        if (blind := self.value_on_observations) is not None:
            facts["note"] = (
                "This optimum uses state that the observation hides. "
                f"Acting on the observation alone, as `to_frame` and `evaluate` do, gives {figure(blind)}."
            )
        return facts

    def _about(self) -> dict[str, str]:
        about = {
            "problem": f"{self.name}, {counted(self.model.states, 'state')} × {counted(self.model.actions, 'action')}"
        }
        return about | ({"source": " ".join(self.model.notes)} if self.model.notes else {})

    def save(self, path: FilePath) -> None:
        archive.write(path, archive.SOLUTION, self._members())

    def _members(self) -> archive.Members:
        optimum, names = self.optimum, ("q", "values", "policy", "tied", "gains")
        return {
            **self.origin.to_members(),
            **archive.filed("model", self.model.to_data()),
            **{name: getattr(optimum, name) for name in (*names, "method", "error_bound", "converged", "iterations")},
            **archive.filed("history", optimum.history._asdict()),
            "objective": vars(self.objective),
            "actions": self.terms.actions.to_data(),
            "derived": self.origin.model is None,
            "optimal": self.is_optimal,
        }
