"""Choosing a policy from a log: each departure from habit is charged for the doubt in it."""

from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.models.mdp import MDP
from tabrl.models.outcomes import Outcomes
from tabrl.planning.objective import Objective
from tabrl.solving.evidence import PEERS, Evidence

CAUTION = 0.5  # standard errors; ordinary noise cancels over many states, and large losses are charged apart
FEW = 5  # with no more rows than this, no lead is enough to depart from a firm habit
ELSEWHERE = 0.2  # what a row of the same departure in another state counts for, at most
COMMON = 0.25  # of the habit's rows
SLACK = 0.3  # standard errors that are added to the spread of a group's leads, since a few may agree by chance


class Choice(NamedTuple):
    policy: Integers
    charge: Floats  # what was taken from each action's value
    trust: Floats  # the weight that was given to its own rows, as against those of the same departure elsewhere


def choose(practice: Evidence, now: Evidence, rng: np.random.Generator, bold: bool) -> Choice:
    """The optimum of the model with charges, which are judged by the values of the policy that is `now` in hand.

    If `bold`, an action that is a common part of practice is not doubted, however few its rows.
    """
    counts, shares, habit, actions = now.log.counts, now.log.shares, now.habit, now.mdp.actions
    own, hazard = now.variance(PEERS), now.hazard() + 2 * now.unseen
    state, action = here = np.nonzero(now.mdp.allowed & (habit[:, None] != np.arange(actions)))
    usual = state, habit[state]
    lead, variance = now.q[here] - now.q[usual], own[here] + own[usual] + now.inherited(own, rng)[here]
    departure = np.unique(habit[state] * actions + action, return_inverse=True)[1]
    likely, variance, weight = _shrunk(lead, variance, 1 / (1 / counts[here] + 1 / counts[usual]), departure)
    # Where practice is evenly mixed, either action departs from it as much as the other, so neither is favoured.
    firmness = (shares[usual] - shares[here]) / (shares[usual] + shares[here])
    support = counts[here] + ELSEWHERE * (1 - weight) * (np.bincount(departure, counts[here])[departure] - counts[here])
    doubt = CAUTION * np.sqrt(variance) + np.maximum(likely, 0) * FEW / support
    charge, trust = (1 - shares) * hazard, np.zeros(shares.shape)
    charge[here] += firmness * doubt
    if bold:
        charge[shares >= COMMON * shares.max(axis=1, keepdims=True)] = 0
    charge[here] += lead - likely
    trust[here] = weight
    # A state's best action goes free. Charges that piled up along the way would make ending early look good.
    best = (now.q - charge).argmax(axis=1)[:, None]
    extra = np.maximum(charge - np.take_along_axis(charge, best, axis=1), 0)
    return Choice(_best(_charged(practice, extra), now.objective), charge, trust)


def _best(mdp: MDP, objective: Objective) -> Integers:
    """The policy has no clock, and what is best with a whole horizon left may be to put off the reward for ever."""
    policy = objective.solve(mdp).policy
    if objective.horizon is None:
        return policy
    impatient = Objective(objective.gamma * (1 - 1 / objective.horizon)).solve(mdp).policy
    return max(policy, impatient, key=lambda candidate: objective.evaluate(mdp, candidate).start_value)


def _shrunk(leads: Floats, variance: Floats, weight: Floats, group: Integers) -> tuple[Floats, Floats, Floats]:
    """Each lead drawn towards its group's mean, its variance then, and the weight that it kept.

    This is a random-effects model: leads are drawn together only as far as they differ by no more than noise.
    """

    def total(amounts: Floats) -> Any:
        return np.bincount(group, amounts)[group]

    weight = weight / total(weight)
    centre, rest = total(weight * leads), np.maximum(1 - total(weight**2), 1e-9)
    noise = total(weight * (1 - weight) * variance) / rest
    spread = np.maximum(total(weight * (leads - centre) ** 2) / rest - noise, 0)
    spread += SLACK * noise * np.sqrt(2 * (1 - rest) / rest)
    pull = np.where(rest > 1e-9, variance / np.maximum(variance + spread, 1e-300), 0)
    left = (1 - pull) * variance + pull**2 * total(weight**2 * (variance + spread))
    return leads + pull * (centre - leads), np.minimum(variance, left), 1 - pull


def _charged(practice: Evidence, charge: Floats) -> MDP:
    """The model to choose by, in which the unknown is as bad as it may be.

    A few lucky rows can form a loop that seems to pay for ever. So an action that pays more than practice does falls
    back on practice, with a chance that fades quickly with its count.
    """
    mdp, objective, pair, values = practice.mdp, practice.objective, practice.pair, practice.values
    reward = mdp.reward - charge.ravel()[pair] - practice.log.unknown * practice.unknown_range()[0]
    gain = practice.value if objective.average else 0.0
    tempts = mdp.allowed & (practice.mean(reward) > gain + (1 - objective.gamma) * values[:, None])
    tempts &= practice.mean(mdp.terminated) == 0
    chance = (tempts / (practice.log.counts + 1.0) ** 2).ravel() * (objective.horizon is None)
    leaks = np.flatnonzero(chance)
    worth = values[leaks // mdp.actions] + (gain - values[practice.hub]) * objective.average - charge.ravel()[leaks]
    old = pair, mdp.after, reward, mdp.probability * (1 - chance[pair]), mdp.terminated
    new = leaks, np.full(len(leaks), practice.hub), worth, chance[leaks], np.full(len(leaks), not objective.average)
    columns: Any = map(np.concatenate, zip(old, new, strict=True))
    return MDP.of(Outcomes(mdp.states, mdp.actions, *columns, mdp.start))  # type: ignore[call-arg]
