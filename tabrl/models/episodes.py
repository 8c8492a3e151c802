"""Putting a log's rows in order, to find what followed each and where episodes begin."""

import contextlib
from collections.abc import Sequence

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Integers
from tabrl.core.errors import TabrlError
from tabrl.models import cells
from tabrl.models.headings import Roles, listed
from tabrl.models.tables import Table
from tabrl.models.transitions import Transitions


def stable_order(codes: AnyArray) -> Integers:
    """A stable argsort of whole numbers below 2³¹. NumPy sorts values many times faster than it sorts indices."""
    keys = codes.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(codes), dtype=np.uint32)
    keys.sort()
    keys &= 2**32 - 1
    return keys


def linked(table: Table, roles: Roles, rows: Transitions, final: Flags) -> tuple[Transitions, Flags]:
    """The rows that take an action, each with its next state if the log shows it, and which of them begin an episode.

    `final` marks the states that the user calls terminal.
    """
    by_next_row = not roles["next_state"]
    if by_next_row and not roles["episode"] and "episode" not in roles.named:
        _refuse_hidden_episodes(table, roles)
    order, joined, adjacent = _arranged(table, roles)
    rows = rows if order is None else rows.take(order)
    acts = rows.action >= 0  # a row with no action gives only the state in which an episode stopped
    joined &= acts[:-1] & ~rows.terminated[:-1] & ~(rows.truncated[:-1] & acts[1:])
    if by_next_row:
        np.copyto(rows.after[:-1], rows.state[1:], where=joined & adjacent)
    elif not roles["episode"]:
        joined &= rows.after[:-1] == rows.state[1:]
    rows.terminated[:-1] |= joined & rows.terminated[1:] & ~acts[1:]
    rows.terminated |= final[rows.after]
    begins = np.append(True, ~joined | rows.terminated[:-1])
    kept = acts & ~final[rows.state] & (rows.weight > 0)
    if not kept.any():
        raise TabrlError("no row takes an action")
    return (rows, begins) if kept.all() else (rows.take(kept), begins[kept])


def _refuse_hidden_episodes(table: Table, roles: Roles) -> None:
    """Reading the rows of many machines or customers as one run would join what never followed."""
    repeating = [table.headings[at] for at in roles.unused() if 1 < len(table.distinct(at)[1]) < len(table.frame)]
    if repeating:
        raise TabrlError(
            f"nothing says what followed each row; give episode= or next_state= (perhaps {listed(repeating)}), "
            "or episode=False if each row follows the one above"
        )


def _arranged(table: Table, roles: Roles) -> tuple[Integers | None, Flags, Flags]:
    """The rows' order (None: as they are); whether each is in the next one's episode; and if no step is between."""
    ids = [_ids(table, at) for at in roles["episode"]] or [np.zeros(len(table.frame), np.int8)]
    episode = ids[0] if len(ids) == 1 else cells.combined(ids)
    order = stable_order(episode) if (episode[1:] < episode[:-1]).any() else None
    joined = np.diff(episode if order is None else episode[order]) == 0
    named, candidates = "order" in roles.named, roles["order"]
    roles["order"] = []
    for columns in [candidates] if named and candidates else [[at] for at in candidates]:
        times = _times(table, columns, named)
        if times is None:
            continue
        steps = np.diff(times if order is None else times[order])
        if (steps[joined] < 0).any():
            by_time = stable_order(times)
            by_time = by_time[stable_order(episode[by_time])]
            resorted = np.diff(times[by_time])
            if (resorted[joined] > 0).all() or (named and roles["next_state"]):
                order, steps = by_time, resorted
            elif not roles["episode"] and (steps != 0).all() and len(np.unique(times[1:][steps < 0])) == 1:
                joined = steps > 0  # a count of steps that starts again with each episode
            elif named:
                raise TabrlError(
                    f"{table.place(by_time[np.argmax(joined & (resorted == 0)) + 1])} has the same "
                    f"{table.headings[columns[0]]} as another row of its episode; give episode=, or a finer order="
                )
            else:
                continue  # such as the day of the week
        elif not named and not (steps[joined] > 0).all():
            continue
        roles["order"] = columns
        counts = (
            times.dtype.kind == "i" and len(columns) == 1 and np.count_nonzero(steps[joined] == 1) > 0.9 * joined.sum()
        )
        return order, joined, steps <= 1 if counts else joined
    return order, joined, joined


def _ids(table: Table, at: int) -> Integers:
    codes, values = table.distinct(at)
    blank = np.append(values == "" if values.dtype.kind == "O" else np.zeros(len(values), np.bool_), True)
    table.refuse(blank[codes], f"has no {table.headings[at]}; fill it in on every row")
    return codes


def _times(table: Table, columns: Sequence[int], named: bool) -> AnyArray | None:
    """Whole numbers from 0, in the order of time. They are floats if they are only ranks, whose gaps mean nothing."""
    import pandas as pd

    parts = []
    for at in columns:
        codes, values = table.distinct(at)
        times = pd.to_numeric(values, errors="coerce") if values.dtype.kind not in "mM" else values
        if times.isna().all():
            with contextlib.suppress(TypeError, ValueError):
                times = pd.to_datetime(values, errors="coerce", format="ISO8601", utc=True)
        wrong = np.append(times.isna(), True)[codes]
        if wrong.any() and not named:
            return None
        table.refuse(wrong, f"has a {table.headings[at]} that is neither a number nor a date such as 2024-01-31")
        counts = times.dtype.kind in "iuf" and (times % 1 == 0).all() and times.max() - times.min() < 2**31
        ranks = np.asarray(times - times.min(), np.int32) if counts else times.factorize(sort=True)[0].astype(float)
        parts.append(ranks[codes])
    return parts[0] if len(parts) == 1 else cells.combined([part.astype(np.int64) for part in parts])
