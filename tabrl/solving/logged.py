"""Decisions from a log: depart from logged practice only where the data can bear it.

The aim is that of safe policy improvement (Laroche, Trichelair and Tachet des Combes, 2019). The policy is chosen with
caution, and then valued on the log's own frequencies, less the luck that went into choosing it.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.models.mdp import MDP
from tabrl.planning.objective import Objective
from tabrl.solving.caution import FEW, Choice, choose
from tabrl.solving.evidence import Evidence

CLEARLY = 0.05  # the share by which a policy is clearly worse
Z = 2.25  # standard errors; more than the normal 1.96, since rare events skew the errors and hide from their estimates


class Bounded(NamedTuple):
    """An estimate, and its 95% interval."""

    value: float
    low: float
    high: float


class Improvement(NamedTuple):
    """In rows, columns and rewards. For the average objective, the three estimates are a step, and values a bias."""

    policy: Integers  # the one action recommended in each state; everything else here is about always taking it
    q: Floats  # minus infinity for an action that the log never takes there
    values: Floats
    counts: Integers  # the rows behind each state's recommendation
    start: Bounded  # the policy's value from the start
    practice: Bounded  # that of logged practice
    advantage: Bounded  # the difference, which is often surer than either


def improve(mdp: MDP, objective: Objective, seed: int = 0) -> Improvement:
    """The best policy that a log can vouch for, and what it is worth."""
    assert mdp.log is not None
    if objective == Objective(costs=objective.costs) and not mdp.terminated.any():
        raise TabrlError(
            "no episode of the log is marked as ended, so there is no total; "
            "give terminated= or terminal=, or ask for a gamma below 1, a horizon or the average"
        )
    if objective.average and mdp.terminated.any():
        raise TabrlError(
            "episodes of this log end, so it has no average in the long run; "
            "ask for a gamma or a horizon, or name the column in truncated= if they were only cut short"
        )
    log, states = mdp.log, np.arange(mdp.states)
    practice = Evidence(mdp, objective, log.shares)
    choice, plain, wary = _chosen(mdp, practice, np.random.default_rng(seed))
    luck = _luck(wary, choice)
    unlucky = dataclasses.replace(plain.mdp, reward=plain.mdp.reward - luck[plain.pair // mdp.actions])
    fair = min(objective.evaluate(unlucky, plain.shares), wary.result, key=lambda result: result.start_value)
    # The truth is likely to lie between the log's own claim and that with every allowance made.
    spared = (wary.hazard() * (1 - log.shares))[states, choice.policy]
    pooling = max(plain.value - wary.value, 0)  # the allowance for thin rows is itself a guess, so it is made twice
    lowest = wary.value - pooling - float(wary.visits @ (luck + spared))
    claims = Bounded(fair.start_value, min(lowest, fair.start_value), plain.value)
    usual = Bounded(*[practice.value] * 3)
    return Improvement(
        choice.policy,
        fair.q,
        fair.values,
        log.counts[states, choice.policy],
        _widened(claims, wary),
        _widened(usual, practice, variance=_mixing(practice)),
        _widened(Bounded(*(claim - practice.value for claim in claims)), wary, practice, _mixing(practice)),
    )


def _chosen(mdp: MDP, practice: Evidence, rng: np.random.Generator) -> tuple[Choice, Evidence, Evidence]:
    """The choice, what the log says of it, and what it says when each departure is pooled with a little practice."""
    counts, objective = practice.log.counts, practice.objective

    def shares_of(choice: Choice) -> Floats:
        return (choice.policy[:, None] == np.arange(mdp.actions)) * mdp.allowed * 1.0

    def wary_of(choice: Choice) -> Evidence:
        """A departure's rows may have missed a turn that practice's show, so a few of those are counted with them."""
        rows = np.take_along_axis(counts, choice.policy[:, None], axis=1)
        pooled = FEW / (rows + FEW) * (1 - rows / np.maximum(counts.max(axis=1, keepdims=True), 1))
        return Evidence(mdp, objective, (1 - pooled) * shares_of(choice) + pooled * practice.shares)

    # What is in doubt depends on the policy, so look again with a first choice in hand. If that is clearly worse than
    # practice, then practice owes its worth to its mix, and keeping to its habits is no safe course.
    wary = wary_of(choose(practice, practice, rng, bold=False))
    for bold in False, True:
        choice = choose(practice, wary, rng, bold)
        plain, wary = Evidence(mdp, objective, shares_of(choice)), wary_of(choice)
        if plain.value >= practice.value - CLEARLY * abs(practice.value):
            break
    return choice, plain, wary


def _luck(now: Evidence, choice: Choice) -> Floats:
    """The winner's curse in each state: the mean error in the chosen action's value, given that it beat each rival."""
    from scipy.special import ndtr

    variance, scores, policy = now.variance(), now.q - choice.charge, choice.policy
    state, _ = rival = np.nonzero(now.mdp.allowed & (policy[:, None] != np.arange(now.mdp.actions)))
    winner = state, policy[state]
    spread = np.sqrt(variance[winner] + variance[rival]) + 1e-100
    trust = np.maximum(choice.trust[winner], choice.trust[rival]) + 1e-9
    lead = np.clip((scores[winner] - scores[rival]) / (trust * spread), 0, 40)
    each = variance[winner] / spread * np.exp(-(lead**2) / 2) / math.sqrt(2 * math.pi) / ndtr(lead)
    most = np.sqrt(variance[np.arange(len(policy)), policy] * np.log1p(np.bincount(state, minlength=len(policy))))
    return np.minimum(np.bincount(state, each, len(policy)), most)


def _mixing(practice: Evidence) -> float:
    """The variance in practice's value from knowing its shares only by their counts."""
    q, shares = np.where(practice.mdp.allowed, practice.q, 0), practice.shares
    spread = (shares * (q - (shares * q).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
    return float(practice.visits**2 @ (spread / np.maximum(practice.log.counts.sum(axis=1), 1)))


def _widened(claims: Bounded, one: Evidence, other: Evidence | None = None, variance: float = 0.0) -> Bounded:
    """The interval for a policy's value, or its lead over another's. An error counts each time its action is taken."""
    taken, values = np.zeros(one.shares.shape), np.zeros(one.mdp.states)
    for sign, side in [(1, one)] + ([(-1, other)] if other else []):
        taken += sign * side.visits[:, None] * side.shares
        values += sign * (side.values if side.result.gains is None else side.result.gains)
    variance += one.mdp.from_start((values - one.mdp.from_start(values)) ** 2) / max(one.log.episodes - 1, 1)
    unseen = (abs(taken) * np.minimum(one.unseen, 2 * one.ordinary)).sum()  # this is no noise, and does not cancel
    margin = math.hypot(Z * math.sqrt(variance + (taken**2 * one.variance()).sum()), unseen)
    unknown, (down, up) = taken * one.mean(one.log.unknown), one.unknown_range()
    more, less = float(unknown.clip(min=0).sum()), -float(unknown.clip(max=0).sum())
    below, above = margin + more * down + less * up, margin + more * up + less * down
    return Bounded(claims.value, claims.low - below, claims.high + above)
