"""The sentence or two that open a report: how good, compared with what, and how sure."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.numbers import figure, percent, with_interval
from tabrl.core.statistics import estimate
from tabrl.experiments.study import Study
from tabrl.planning.objective import Objective, uniform_shares
from tabrl.policies.evaluation import as_policy
from tabrl.policies.playing import episode_seeds
from tabrl.policies.scores import score
from tabrl.solving.exact import ExactScorer
from tabrl.solving.log_solution import LogSolution
from tabrl.solving.solution import Solution
from tabrl.views.summary import Summary

DIGITS = 4
MOST_WORK = 2 * 10**9


def of_run(summary: Summary, against: Mapping[str, Any]) -> str:
    run, exact, played = summary.run, summary.exact, summary.score
    costs = run.terms.costs
    if run.predicts:
        return f"This run estimates the values of a given policy, from {run.steps:,} steps."
    if run.scorer and exact and exact.policy is not None:
        text = f"The learned policy {_earns(exact.policy, run.scorer.objective)}"
        if exact.optimum is not None:
            best = "the best that could be done seeing the hidden state too" if exact.sees_more else "the best possible"
            share = f" ({percent(exact.shortfall_share)})" if exact.shortfall_share else ""
            behind = f"{figure(exact.shortfall or 0, digits=2)}{share} {'more' if costs else 'less'} than "
            text += f", which is {behind}{best}, {_round(exact.optimum)}" if exact.shortfall else f", which is {best}"
        return f"{text}. {_beside(run.scorer, exact.policy, against, exact.random)} These values are exact."
    if not played:
        return f"The policy was trained for {run.steps:,} steps, and has not been scored."
    verb = "costs" if costs else "earns"
    text = f"The learned policy {verb} {with_interval(played.mean, *played.interval)} an episode"
    seeds, steps = episode_seeds(1, played.episodes.count), played.episodes.lengths.sum()
    others = {
        name: score(run.problem, as_policy(policy, run.problem, run.terms.actions), seeds, enough=4 * steps)
        for name, policy in (against or {"random play": "random"}).items()
    }
    for name, other in (others | dict([summary.reference] if summary.reference else [])).items():
        lead = estimate(run.terms.sign * (played.episodes.returns[: len(other.episodes)] - other.episodes.returns))
        sure = "no sure difference" if not lead.low * lead.high > 0 else "worse" if lead.mean > 0 else "better"
        gap = f" by {with_interval(abs(lead.mean), *sorted(np.abs(lead[1:3])))}" if against and sure[0] != "n" else ""
        text += f"; {name} {verb} {figure(other.mean, other.interval[1] - other.mean)} ({sure}{gap})"
    return f"{text}. That is over {played.episodes.count:,} test episodes; the best possible is not known."


def of_solution(solution: Solution, against: Mapping[str, Any]) -> str:
    if isinstance(solution, LogSolution):
        return _of_log(solution)
    objective, value = solution.objective, solution.start_value
    text = f"{'The best possible' if solution.is_optimal else 'This'} policy {_earns(value, objective)}."
    values = objective.value(solution.model, uniform_shares(solution.model), MOST_WORK)
    random = None if values is None else solution.terms.sign * solution.model.from_start(values)
    scorer = ExactScorer(solution.problem, objective) if against else None
    sure = "These values are exact." if solution.converged else "The solver did not converge, so this may be wrong."
    return " ".join(filter(None, [text, _beside(scorer, value, against, random, objective.costs), sure]))


def _of_log(solution: LogSolution) -> str:
    log, costs, (low, high) = solution.model.log, solution.model.costs, solution.advantage_interval
    assert log
    decided = solution.counts > 0
    changed = np.count_nonzero((solution.policy != log.counts.argmax(axis=1)) & decided)
    value, practice = (
        figure(value, (interval[1] - interval[0]) / 2)
        for value, interval in (
            (solution.start_value, solution.interval),
            (solution.practice, solution.practice_interval),
        )
    )
    gain = f"{'a saving' if costs else 'a gain'} of {with_interval(solution.advantage, low, high)}"
    sure = "" if low > 0 else ", so the log does not prove that it is better"
    return (
        f"The recommended policy should {'cost' if costs else 'earn'} about {value} {_span(solution.objective)}, "
        f"against {practice} for the logged practice: {gain}{sure}. This is an estimate from {log.rows:,} logged "
        f"decisions, and it changes the usual choice in {changed:,} of {np.count_nonzero(decided):,} states."
    )


def of_study(study: Study) -> str:
    first, *rest = study.ranking()
    text = f"“{first.name}” {'does best, and ' * bool(rest)}scores {with_interval(*first.score[:3])}"
    text += "" if study.optimum is None else f", where the best possible is {_round(study.optimum)}"
    if rest:
        second, (lead, low, high, _) = f"“{rest[0].name}”", rest[0].behind
        sure = f"It beats {second} by" if low > 0 else f"It is not surely better than {second}: the difference is"
        text += f". {sure} {with_interval(lead, low, high)}"
    return f"{text}. Each score is the {study.measure}, over {len(study.seeds):,} seeds."


def _beside(
    scorer: ExactScorer | None, value: float, against: Mapping[str, Any], random: float | None, costs: bool = False
) -> str:
    costs = scorer.objective.costs if scorer else costs
    verb, sentences = "costs" if costs else "earns", []
    for name, policy in against.items():
        assert scorer
        if (other := scorer.value(as_policy(policy, scorer.problem))) is None:
            raise TabrlError(f"the model is too large beside this run to value {name} exactly; use tabrl.evaluate")
        lead = (other - value) * (1 if costs else -1)
        share = f" ({percent(abs(lead / other))})" if other and np.isfinite(other) else ""
        change = ("saves" if costs else "gains") if lead >= 0 else "loses"
        amount = f"{change} {figure(abs(lead), digits=3)}{share}"
        sentences.append(f"{name[:1].upper()}{name[1:]} {verb} {_round(other)}, so switching {amount}.")
    return " ".join(sentences) or ("" if random is None else f"Choosing at random {verb} {_round(random)}.")


def _earns(value: float, objective: Objective) -> str:
    return f"{'costs' if objective.costs else 'earns'} {_round(value)} {_span(objective)}"


def _span(objective: Objective) -> str:
    if objective.average:
        return "a step, in the long run"
    within = f"within {objective.horizon:,} steps" if objective.horizon else "in all"
    return within + f" (each later step counting {objective.gamma:g} of the one before)" * (objective.gamma < 1)


def _round(value: float) -> str:
    return figure(value, digits=DIGITS)
