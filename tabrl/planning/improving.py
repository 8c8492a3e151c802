"""Policy iteration for models that mix slowly: each round sweeps, improves the policy and solves for its values."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.planning.dynamics import Dynamics
from tabrl.planning.effort import Effort
from tabrl.planning.graph import Graph
from tabrl.planning.linear import LEVELS, Factors
from tabrl.planning.sweeps import Goal, sweep

SWEEPS = 4  # in each round
MOST_STALLS = 30  # rounds in a row that neither raise a value nor cut the Bellman error
MOST_SLOW = 200  # rounds in a row that hardly cut it, besides one for each state
LONGEST = 1e7  # the horizon beyond which a policy is made to end, rather than discounted


class Improved(NamedTuple):
    values: Floats
    policy: Integers
    q: Floats
    exact: bool  # the values are those of the policy, by exact elimination


def improve(
    dynamics: Dynamics,
    gamma: float,
    values: Floats,
    policy: Integers | None,
    goal: Goal,
    effort: Effort,
    relative: float = 0.0,
) -> Improved:
    """Improve until each Bellman error meets the goal, or is only rounding, or is that much `relative` to the value.

    The states must be in good order. At γ = 1 some policy must be sure to end, and any other must lose without limit.
    """
    values, evaluate, heading = values.copy(), _Evaluator(dynamics, gamma, effort), None
    if policy is None:  # where values do not yet tell actions apart, head for the first states: those nearest reward
        nearness = np.where(dynamics.ends, -math.inf, -dynamics.ahead(np.arange(float(dynamics.states))))
        policy = heading = dynamics.greedy(nearness)[1]
    sweep(dynamics, gamma, values, 0.0, SWEEPS, effort)
    progress, exact = _Progress(values), False
    while True:
        best, improved = dynamics.greedy(q := dynamics.q(gamma, values), policy)
        effort.spend(dynamics.work + len(q))
        changed, policy, aim = int(np.count_nonzero(improved != policy)), improved, goal(best)
        noise = (relative or 2 * dynamics.rounding) * (abs(values) + abs(dynamics.pay[policy]))
        errors, exact = abs(best - values), exact and not changed
        effort.record("inexact policy iteration", float(errors.max()), changed, aim)
        progress.note(values, excess := float((errors - noise).max()), aim + 8 * noise)
        if excess <= aim or exact or effort.exhausted or progress.stuck:
            return Improved(values, policy, q, exact)
        # While many actions change, a policy's values are soon out of date, and need not be found closely.
        reduction = min(0.01, max(1e-4, 10 * changed / dynamics.states)) * progress.caution
        if progress.rounds == 1 and heading is not None and dynamics.ends.any():
            policy, reduction = heading, 1e-3
        elif changed and progress.rounds > 1:
            if progress.crawling:
                # Better actions are spreading by a few states a round. Try heading for the best states from everywhere.
                top = values >= np.quantile(values, 0.999)
                leap = Graph(dynamics).heading_for(np.ones(len(q), np.bool_), top, policy)
                values = np.maximum(values, evaluate(leap, values, 1e-6, aim, noise)[0])
            sweep(dynamics, gamma, values, 0.0, SWEEPS, effort)
            policy = dynamics.greedy(dynamics.q(gamma, values), policy)[1]
            effort.spend(dynamics.work + len(q))
        values, policy, exact = evaluate(policy, values, reduction, aim, noise)


class _Progress:
    """Tells from the rounds so far whether they are stuck, slow or unsteady."""

    def __init__(self, values: Floats) -> None:
        self.highest, self.least, self.milestone, self.last = values.copy(), math.inf, math.inf, math.inf
        self.rounds = self.stalls = self.slow = self.setbacks = 0

    def note(self, values: Floats, residual: float, noise: Floats) -> None:
        self.rounds += 1
        self.setbacks, self.last = self.setbacks + (self.rounds > 2 and residual > 2 * self.last), residual
        self.stalls = 0 if residual < self.least or (values - self.highest > noise).any() else self.stalls + 1
        self.slow, self.milestone = (0, residual) if residual < self.milestone / 4 else (self.slow + 1, self.milestone)
        self.least, self.highest = min(self.least, residual), np.maximum(self.highest, values)

    @property
    def stuck(self) -> bool:
        """Values can also rise for ever, round a loop that loses less than rounding or slack adds to it."""
        return self.stalls > MOST_STALLS or self.slow > MOST_SLOW + len(self.highest)

    @property
    def caution(self) -> float:
        """Rough values can suggest a far worse policy. After such setbacks, they are found more closely."""
        return 0.2 ** min(self.setbacks, 3) * 0.5**self.stalls

    @property
    def crawling(self) -> bool:
        """True after 8, 16, 32... rounds that have hardly cut the Bellman error."""
        return self.slow >= 8 and self.slow.bit_count() == 1


def made_to_end(dynamics: Dynamics, policy: Integers) -> Integers:
    """`policy`, but heading for the states from which it can end wherever it cannot."""
    ending = Graph(chain := dynamics.chain(policy)).distances(np.ones(len(policy), np.bool_), chain.ends) >= 0
    return policy if ending.all() else Graph(dynamics).heading_for(np.ones(len(dynamics.pay), np.bool_), ending, policy)


class _Evaluator:
    """Moves values to those of one policy after another, and remembers what kind of elimination served.

    At γ = 1 a policy met on the way may never end. The move is then discounted (λ-policy iteration: Bertsekas and
    Ioffe, 1996), over a horizon that grows for as long as it holds the move back.
    """

    def __init__(self, dynamics: Dynamics, gamma: float, effort: Effort) -> None:
        self.dynamics, self.gamma, self.effort, self.level, self.horizon = dynamics, gamma, effort, 0, 1e4
        self.insisted = gamma < 1

    def __call__(
        self, policy: Integers, values: Floats, reduction: float, aim: float, noise: Floats
    ) -> tuple[Floats, Integers, bool]:
        """The new values, the policy that they are for, and whether they are exact."""
        doubtful = self.gamma == 1 and self.dynamics.has_choices
        if doubtful and self.horizon > LONGEST:
            policy, doubtful = made_to_end(self.dynamics, policy), False
        chain, damped = self.dynamics.chain(policy), 1 - 1 / self.horizon if doubtful else self.gamma
        factors = Factors(chain, self.gamma if Factors.is_exact(self.level) else damped, self.effort, self.level)
        if factors.exact:
            found = factors.solve(chain.pay)
            depth = 1e9 * float(abs(values).max() + abs(chain.pay).max()) if doubtful else math.inf
            if np.isfinite(found).all() and found.min() >= -depth:
                return found, policy, True
            damped = min(damped, 1 - 1 / self.horizon)
        if factors.gamma != damped:
            factors = Factors(chain, damped, self.effort, factors.level)
        residual = chain.q(self.gamma, values) - values
        residual[abs(residual) <= noise / 2] = 0  # the rounding of huge values must not drown the others
        move = factors.solve(residual, reduction, aim / 2)
        self.level = factors.level
        if not (doubtful or self.insisted) and abs(move).max() * chain.rounding > abs(chain.pay).max() / 100:
            # Values so large that a step's reward is lost in their rounding can be found only by exact elimination.
            self.level, self.insisted = len(LEVELS) - 1, True
            return self(policy, values, reduction, aim, noise)
        if doubtful and abs(move).max() > self.horizon * abs(residual).max() / 100:
            self.horizon *= 8
        return values + move, policy, False
