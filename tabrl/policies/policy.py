"""What to do in each state."""

from typing import Any

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.core.streams import Stream
from tabrl.problems.model_env import observation_of
from tabrl.problems.problem import Problem
from tabrl.states.terms import Terms

Choices = Integers | Floats  # a column for each state, or (states, actions) probabilities


class Policy:
    """Anything that says what to do in each state. Every function that asks for a policy turns it into one of these.

    >>> policy = tabrl.solve("CliffWalking-v1").as_policy()
    >>> isinstance(policy, tabrl.Policy), policy.act(36)
    (True, 0)
    """

    rng: Stream
    is_same_everywhere = False

    def act(self, state: Any, mask: Any = None, age: int = 0) -> Any:
        """The action, as the problem takes it, in a state that an episode has reached after `age` steps."""
        raise NotImplementedError

    def on_model(self, problem: Problem) -> Choices:
        """What it does in each state of the problem's model."""
        raise NotImplementedError

    def chances_in(self, state: Any, terms: Terms) -> Floats:
        """The probability of each of these terms' actions."""
        return np.eye(1, len(terms.actions.choices), terms.column(self.act(state)))[0]

    def chances_by_row(self, problem: Problem, terms: Terms) -> Floats:
        """Probabilities for each row of a fixed table of known states; else one row, for the caller to keep filling."""
        states, width = terms.states, len(terms.actions.choices)
        if self.is_same_everywhere or not (problem.mdp and problem.observed.owns(states)):
            return np.full((1, width), 1 / width)
        choices: Any = self.on_model(problem)[problem.observed.examples]
        return choices if choices.ndim == 2 else np.eye(width)[choices]


def seen_in(problem: Problem) -> list[Any]:
    """Each observation of the problem's model once, just as the problem gives it."""
    if "seen" not in problem.memo:
        mdp = problem.model()
        seen = [observation_of(mdp, state) for state in problem.observed.examples.tolist()]
        derived = problem.mdp is None and isinstance(mdp.observations, np.ndarray)
        problem.memo["seen"] = [*map(problem.shown, seen)] if derived else seen
    return problem.memo["seen"]


def checked_shares(problem: Problem, shares: Floats) -> Floats:
    """Probabilities for each state of the model, which must lie on its available actions."""
    mdp = problem.model()
    valid = ((shares * mdp.allowed == shares) & (shares >= 0)).all(axis=1) & (abs(shares.sum(axis=1) - 1) < 1e-6)
    if (wrong := mdp.live & ~valid).any():
        state = seen_in(problem)[problem.observed.rows[wrong.argmax()]]
        raise TabrlError(f"in state {state!r} the policy's probabilities over the available actions do not sum to 1")
    return among(shares * mdp.live[:, None], mdp.allowed)


def or_else(first: Any, second: Any) -> Any:
    return np.where(first.any(axis=-1, keepdims=True), first, second)


def among(chances: Floats, allowed: Flags) -> Floats:
    """Chances shared out among the allowed actions; evenly, if they lay wholly on others."""
    weights = or_else(chances * allowed, allowed * 1.0)
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
