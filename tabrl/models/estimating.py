"""The model that a log's frequencies suggest."""

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.models import cells
from tabrl.models.episodes import stable_order
from tabrl.models.log import Log
from tabrl.models.outcomes import Outcomes
from tabrl.models.transitions import Transitions

HABIT = 10  # rows; what happens so often, and never otherwise, is no accident
GRAIN = 8  # rewards are pooled at their mean if they are within 1/8 of their action's standard deviation


def always_last(rows: Transitions) -> Flags:
    """The rows at which the log stops by habit: it never goes on from that next state, state or action."""
    found = dead_ends(rows, HABIT)[rows.after]
    if (cut := (rows.after < 0) & ~rows.terminated).any():
        for group in rows.state, rows.action, rows.pairs():
            stops = np.bincount(group[cut], rows.weight[cut], group.max() + 1)
            found |= ((stops >= HABIT) & (stops == np.bincount(group, rows.weight)))[group]
    return found


def dead_ends(rows: Transitions, least: float) -> Flags:
    """The states that are reached at least so often, with no ending marked, and never left. −1 is none of them."""
    arrivals = np.bincount(rows.after + 1, rows.weight * ~rows.terminated, len(rows.states) + 1)
    return np.append(arrivals[1:] >= least, False) & ~rows.acted()


def estimate(rows: Transitions, start: Floats | int, episodes: int) -> tuple[Outcomes, Log]:
    states, actions, pair = len(rows.states), len(rows.choices), rows.pairs()
    missing = ~rows.terminated & ~rows.acted()[rows.after]
    counts = np.bincount(pair, rows.weight, states * actions)
    followed = counts - np.bincount(pair[missing], rows.weight[missing], len(counts))
    after, unknown = np.where(rows.after < 0, rows.state, rows.after), missing & (rows.after >= 0)
    if missing.any():
        borrowed = _borrowed(pair, after, missing, ~missing & ~rows.terminated, states)
        unknown[missing] |= borrowed < 0
        after[missing] = np.where(borrowed < 0, counts.reshape(states, actions).sum(axis=1).argmax(), borrowed)

    # Rows that differ by a little noise become one outcome, so that the model stops growing with the log.
    shares = rows.weight / counts[pair]
    errors = rows.reward - np.bincount(pair, shares * rows.reward)[pair]
    spread = np.sqrt(np.bincount(pair, shares * errors**2))
    level = np.rint(errors * (GRAIN / np.where(spread > 0, spread, np.inf))[pair]).astype(np.int64)
    outcome = cells.combined([pair * states + after, (level - level.min()) * 4 + 2 * unknown + rows.terminated])
    example = np.empty(outcome.max() + 1, np.int64)
    example[outcome] = np.arange(len(outcome))
    weight, reward = np.bincount(outcome, rows.weight), rows.reward[example]
    reward += np.bincount(outcome, rows.weight * (rows.reward - reward[outcome])) / weight  # exact where they agree
    pair, after, terminated = pair[example], after[example], rows.terminated[example]
    log = Log(
        *(column.astype(np.int64).reshape(states, actions) for column in (counts, followed)), unknown[example], episodes
    )
    return Outcomes(states, actions, pair, after, reward, weight / counts[pair], terminated, start), log


def _borrowed(pair: Integers, after: Integers, missing: Flags, shown: Flags, states: int) -> Integers:
    """A next state for each missing one, spread evenly over those that its action led to there; −1 if there is none.

    To drop these rows would lose their rewards, and a large loss is often the last thing that a log records.
    """
    seen, wanted = np.sort(pair[shown] * states + after[shown]), pair[missing]
    order = stable_order(wanted)
    wanted = wanted[order]
    begin, end = np.searchsorted(seen, [wanted * states, (wanted + 1) * states])
    first, last = np.searchsorted(wanted, [wanted, wanted + 1])
    picked = begin + ((np.arange(len(wanted)) - first + 0.5) / (last - first) * (end - begin)).astype(np.int64)
    found = np.full(len(wanted), -1)
    found[order[end > begin]] = seen[picked[end > begin]] % states
    return found
