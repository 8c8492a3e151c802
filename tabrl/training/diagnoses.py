"""The usual ways in which a run goes wrong, in plain words."""

from typing import TYPE_CHECKING

import numpy as np

from tabrl.core.numbers import percent
from tabrl.learners import RandomAgent

if TYPE_CHECKING:
    from tabrl.training.run import Run

POOR = 0.1  # a shortfall of this share of the optimum, or of its lead over random play, is worth a warning
SMALL_MODEL, STEPS_AN_OUTCOME = 200_000, 50  # judging a policy exactly takes about as long as this many steps
FEW_TRIES = 30


def diagnose(run: "Run", quick: bool = False) -> list[str]:
    """A `quick` one does not solve a model where that would take longer than the training did."""
    if isinstance(run.agent, RandomAgent):
        return []
    found = _worthless(run)
    if run.predicts:
        return found
    if not found and (why := run.unsettled):
        found.append(f"The policy has not settled: {why.rstrip('.')}. Train for longer.")
    mdp = run.problem.mdp if quick and run.has_problem else None
    if mdp and len(mdp.after) > SMALL_MODEL + run.steps * run.agent.step_cost / STEPS_AN_OUTCOME:
        return found or _hardly_tried(run)
    return found + _judged(run)


def _hardly_tried(run: "Run") -> list[str]:
    tries = run.visits[run.visits > 0]
    if 2 * np.count_nonzero(tries < FEW_TRIES) <= len(tries):
        return []
    return [
        f"Most actions were tried under {FEW_TRIES} times, so the policy may be poor; run.exact tells how good it is."
    ]


def _worthless(run: "Run") -> list[str]:
    found, recorder, states = [], run.step.recorder, run.states
    undiscounted = run.agent.gamma == 1 and not (run.agent.average or run.settings.why_agent)
    if recorder.steps and not recorder.magnitude and run.q.shape[1] > 1:
        advice = "" if run.settings.why_agent else ", or explore more: raise epsilon or initial_q"
        found.append(f"No reward was ever seen, so nothing was learned. Train for longer{advice}.")
    if not (run.q < np.inf).all():
        found.append("The values diverged: some overflowed. Scale the rewards down, or lower gamma.")
    elif undiscounted and recorder.magnitude and recorder.episodes and not (run.terminates and recorder.terminations):
        found.append("The values diverge: at gamma 1 they grow without bound unless episodes terminate. Lower gamma.")
    if states.grows and recorder.steps >= 1000 and states.count > 0.8 * recorder.steps:
        found.append(
            "Nearly every state was met only once, so little was learned. "
            "Make states coarser, with states=tabrl.Bins() or a function."
        )
    return found


def never_terminated(run: "Run") -> list[str]:
    """Many problems never should, so this is only a note."""
    recorder = run.step.recorder
    if recorder.terminations or not recorder.steps or not run.terminates or run.unsettled == "":
        return []
    return [
        f"No episode ever terminated (the limit is {run.settings.cap:,} steps). "
        f"If one should have, train for longer, explore more or raise the limit."
    ]


def _judged(run: "Run") -> list[str]:
    scorer, exact = run.scorer, run.exact_at_hand()
    if not (scorer and exact) or exact.shortfall == 0:
        return []
    mdp = scorer.mdp
    lingering_pays = bool((mdp.reward[~mdp.terminated] > 0).any())
    if mdp.terminated.any() and not lingering_pays and (share := scorer.endless_share(run.as_policy()) or 0) >= 0.001:
        return [f"The greedy policy loops: {percent(share)} of its episodes never end. Train for longer."]
    closed = 1 if exact.gap_closed is None else exact.gap_closed
    poor = closed < 1 - POOR or (exact.shortfall_share or 0) > POOR
    if not poor or (exact.sees_more and closed > POOR):
        return []
    return [f"The policy is {exact.verdict()}. Train for longer; tabrl.solve gives the optimal one."]
