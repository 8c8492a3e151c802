"""The usual ways in which a run goes wrong, in plain words."""

import numpy as np

from tabrl.solving.yardstick import ExactValues, Yardstick
from tabrl.training.policy import Policy
from tabrl.training.recorder import Recorder


def alarms(policy: Policy, recorder: Recorder, terminates: bool) -> list[str]:
    """Signs that the table is worthless. They cost nothing to look for."""
    found, q, steps = [], policy.table.q, recorder.steps
    if steps and not recorder.magnitude:
        found.append(
            "No reward was ever seen, so nothing was learned. "
            "Train for longer, or explore more: raise epsilon or initial_q."
        )
    if not np.isfinite(q.max() - q.min()):
        found.append("The values diverged: some overflowed. Scale the rewards down, or lower gamma.")
    elif (
        policy.plan.agent.gamma == 1
        and recorder.magnitude
        and recorder.episodes
        and not (terminates and recorder.terminations)
    ):
        found.append("The values diverge: at gamma 1 they grow without bound unless episodes terminate. Lower gamma.")
    if policy.states.grows and steps >= 1000 and policy.states.count > 0.8 * steps:
        found.append(
            "Nearly every state was met only once, so little was learned. "
            "Make states coarser, with states=tabrl.Bins() or a function."
        )
    return found


def never_terminated(recorder: Recorder, cap: int) -> list[str]:
    if recorder.terminations or not recorder.steps:
        return []
    return [
        f"No episode ever terminated (the limit is {cap:,} steps). "
        f"If one should have, train for longer, explore more or raise the limit."
    ]


def looping(policy: Policy, yardstick: Yardstick, exact: ExactValues) -> list[str]:
    mdp = yardstick.mdp
    lingering_pays = bool((mdp.reward[~mdp.terminated] > 0).any())
    if (
        policy.rng
        or exact.policy is None
        or lingering_pays
        or not mdp.terminated.any()
        or (exact.gap_closed or 0) > 0.999
    ):
        return []
    share = yardstick.endless_share(policy.on_model(mdp)) or 0
    if share < 0.001:
        return []
    return [
        f"The greedy policy loops: {share:.1%} of its episodes never end. Train for longer, or let alpha fall further."
    ]
