"""The user's own rule, as a policy."""

import collections
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream
from tabrl.policies.policy import Choices, Policy, checked_shares, seen_in
from tabrl.policies.tabular import TablePolicy
from tabrl.problems.problem import Problem
from tabrl.problems.seeding import Generators
from tabrl.states.choice import choose_map
from tabrl.states.terms import Terms


class FunctionPolicy(Policy):
    """A function of the state, which returns an action, an action's name, or a dict of probabilities by action."""

    def __init__(self, function: Callable[[Any], Any], terms: Terms | None) -> None:
        self.function, self.terms, self.rng = function, terms, Stream(0)
        self.samples = 0  # how often to ask a function that draws, if it may be valued from a sample
        self.drew = False

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        action, terms = self.function(state), self.terms
        if isinstance(action, Mapping):
            action = list(action)[self.rng.pick(_checked_chances(action, state))]
        if terms is None:
            return action
        column = self._column(terms, action, state)
        if mask is not None and not mask[column]:
            raise TabrlError(f"the policy chose {action!r} in the state {state!r}, where that is not available")
        return terms.actions.action(column)

    def on_model(self, problem: Problem) -> Choices:
        observed, mdp, states = problem.observed, problem.model(), seen_in(problem)
        rows = np.flatnonzero(observed.any_of(mdp.live)).tolist()
        shares = np.zeros((len(states), mdp.actions))
        with Generators(self.function).seeded(self.rng.state) as drew:
            answers = [[self.function(states[row])] for row in rows]
            self.drew = drew()
            if self.drew:
                if not self.samples:
                    raise TabrlError(
                        "the policy draws random numbers, so it has no exact value; "
                        "have it return a dict of probabilities by action, or use tabrl.evaluate"
                    )
                answers = [[self.function(states[row]) for _ in range(self.samples)] for row in rows]
        for row, given in zip(rows, answers, strict=True):
            for column, chance in self._shares(observed.terms, given, states[row]).items():
                shares[row, column] = chance
        return checked_shares(problem, shares[observed.rows])

    def as_table(self, problem: Problem) -> TablePolicy:
        """For a world with few enough observations to ask about each, so that it can be played compiled."""
        states, actions = choose_map(problem.spaces[0], None, None), problem.action_map(None)
        q = np.eye(len(actions.choices))[
            [actions.column(self.function(states.observation(row))) for row in range(states.count)]
        ]
        return TablePolicy(Terms(states, actions), q, np.ones(q.shape, np.bool_))

    def _shares(self, terms: Terms, answers: list[Any], state: Any) -> dict[int, float]:
        shares: dict[int, float] = collections.defaultdict(float)
        for answer in answers:
            mixed = isinstance(answer, Mapping)
            for action, chance in zip(answer, _checked_chances(answer, state), strict=True) if mixed else [(answer, 1)]:
                shares[self._column(terms, action, state)] += chance / len(answers)
        return shares

    @staticmethod
    def _column(terms: Terms, action: Any, state: Any) -> int:
        try:
            return terms.column(action)
        except TabrlError as error:
            raise TabrlError(f"in the state {state!r} the policy fails: {error}") from None


def _checked_chances(chances: Mapping[Any, float], state: Any) -> Floats:
    values = np.array([*chances.values()], float)
    if not ((values >= 0).all() and abs(values.sum() - 1) < 1e-6):
        raise TabrlError(f"in the state {state!r} the policy's probabilities {dict(chances)} do not sum to 1")
    return values / values.sum()
