from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError, whole
from tabrl.models.mdp import MDP
from tabrl.planning.dynamics import condense
from tabrl.planning.induction import values_within
from tabrl.policies.table import PolicyRow, PolicyTable


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Optimal values and actions. With a horizon, they are those with the whole of it left.

    No value is further than `error_bound` from the truth. At γ = 1 with no horizon that is the last Bellman error times
    the longest expected episode of `policy`, which bounds the distance to that policy's own values.
    """

    name: str
    model: MDP
    gamma: float
    horizon: int | None
    method: str
    q: Floats  # minus infinity where an action is not available
    values: Floats
    policy: Integers
    tied: Flags  # the best actions of each state
    error_bound: float
    iterations: int
    converged: bool

    @property
    def start_value(self) -> float:
        return self.model.from_start(self.values)

    def act(self, observation: Any, steps_left: int | None = None) -> Any:
        """An optimal action. A state given by name gets its action by name.

        Within a horizon the best action can change as time runs out; `steps_left` plans afresh for that.
        """
        states = self._states(observation)
        if steps_left is not None:
            dynamics = condense(self.model)
            later = values_within(dynamics, self.gamma, whole("steps_left", steps_left, 1) - 1)
            assert later is not None
            return self._named(int(dynamics.q(self.gamma, later)[states].sum(axis=0).argmax()), observation)
        if len(states) == 1:
            return self._named(int(self.policy[states[0]]), observation)
        if not (shared := self.best_actions(observation)):
            raise TabrlError(f"no one action is best for {observation!r}: it does not show enough of the state")
        return shared[0]

    def best_actions(self, observation: Any) -> list[Any]:
        """Every action that is optimal, to within the error bound."""
        best = self.tied[self._states(observation)].all(axis=0)
        return [self._named(int(action), observation) for action in np.flatnonzero(best)]

    def policy_table(self) -> PolicyTable:
        def row(state: int) -> PolicyRow:
            others = (name(action) for action in np.flatnonzero(self.tied[state]) if action != self.policy[state])
            label = self.model.state_name(state)
            return PolicyRow(label, name(self.policy[state]), float(self.values[state]), ", ".join(others))

        name = self.model.action_name
        return PolicyTable(np.flatnonzero(self.model.live).tolist(), row)

    def _states(self, observation: Any) -> Integers:
        if self.model.observations is None:
            return np.array([self.model.state_number(observation)])
        fits = np.size(observation) == self.model.observations.shape[1]
        states = np.flatnonzero(fits and (self.model.observations == np.ravel(observation)).all(axis=1))
        if not len(states):
            raise TabrlError(f"the observation {observation!r} never occurs in {self.name}")
        return states

    def _named(self, action: int, observation: Any) -> Any:
        return self.model.action_name(action) if isinstance(observation, str) else action

    def __repr__(self) -> str:
        measure = f"gamma {self.gamma:g}" + (f", within {self.horizon:,} steps" if self.horizon else "")
        ending = "converged" if self.converged else "DID NOT CONVERGE"
        return (
            f"{self.name}: optimal value from the start {self.start_value:.9g} ({measure})\n"
            f"{self.method} {ending} after {self.iterations:,} iterations; error at most {self.error_bound:.1g}"
        )
