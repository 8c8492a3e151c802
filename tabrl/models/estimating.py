"""The model that a log's frequencies suggest."""

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.models import cells
from tabrl.models.episodes import stable_order
from tabrl.models.log import Log
from tabrl.models.outcomes import Outcomes
from tabrl.models.tables import PART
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


def thinned(rows: Transitions) -> Transitions:
    """Fewer rows, with weights, that say the same."""
    if len(rows.state) <= PART:
        return rows
    missing, parts = rows.after < 0, []
    for begin in range(0, len(missing), PART):
        part, cut = rows.take(slice(begin, begin + PART)), missing[begin : begin + PART]
        apart = np.cumsum(cut & ~part.terminated) * (cut & ~part.terminated)  # each of these borrows its own next state
        parts.append(_pooled(part, apart)[0])
    return Transitions.joined(parts)


def estimate(rows: Transitions, start: Floats | int, episodes: int) -> tuple[Outcomes, Log]:
    shape, pair = (len(rows.states), len(rows.choices)), rows.pairs()
    missing = ~rows.terminated & ~rows.acted()[rows.after]
    counts = np.bincount(pair, rows.weight, shape[0] * shape[1]).astype(np.int64).reshape(shape)
    followed = counts - np.bincount(pair[missing], rows.weight[missing], counts.size).astype(np.int64).reshape(shape)
    unknown = missing & (rows.after >= 0)
    if missing.any():
        borrowed = _borrowed(rows.take(missing), rows.take(~missing & ~rows.terminated))
        unknown[missing] |= borrowed < 0
        rows.after[missing] = np.where(borrowed < 0, counts.sum(axis=1).argmax(), borrowed)
    rows, examples = _pooled(rows, unknown)
    rows.weight = rows.weight / counts[rows.state, rows.action]
    return rows.outcomes(start), Log(counts, followed, unknown[examples], episodes)


def _pooled(rows: Transitions, apart: AnyArray) -> tuple[Transitions, Integers]:
    """Rows that differ only by a little noise as one, in order of their pairs, and one example of each."""
    pair = rows.pairs()
    counts = np.maximum(np.bincount(pair, rows.weight), 1)
    errors = rows.reward - (np.bincount(pair, rows.weight * rows.reward) / counts)[pair]
    spread = np.sqrt(np.bincount(pair, rows.weight * errors**2) / counts)
    level = np.rint(errors * (GRAIN / np.where(spread > 0, spread, np.inf))[pair]).astype(np.int64)
    group = cells.combined([pair, rows.after + 1, rows.terminated, level - level.min(), apart])
    examples = cells.examples(group)
    pooled = rows.take(examples)
    pooled.weight = np.bincount(group, rows.weight)
    pooled.reward += np.bincount(group, rows.weight * (rows.reward - pooled.reward[group])) / pooled.weight
    return pooled, examples


def _borrowed(missing: Transitions, shown: Transitions) -> Integers:
    """A next state for each missing one, spread evenly over those that its action led to there; −1 if there is none.

    To drop these rows would lose their rewards, and a large loss is often the last thing that a log records.
    """
    order = stable_order(missing.pairs())
    wanted, shown = missing.pairs()[order], shown.take(stable_order(cells.combined([shown.pairs(), shown.after])))
    passed = np.append(0, np.cumsum(shown.weight))
    begin, end = passed[np.searchsorted(shown.pairs(), [wanted, wanted + 1])]
    first, last = np.searchsorted(wanted, [wanted, wanted + 1])
    picked = (
        np.searchsorted(passed, begin + (np.arange(len(wanted)) - first + 0.5) / (last - first) * (end - begin)) - 1
    )
    found = np.full(len(wanted), -1)
    found[order[end > begin]] = shown.after[picked[end > begin]]
    return found
