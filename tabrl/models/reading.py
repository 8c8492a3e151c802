"""A table of transitions, read as a model or as a log, with notes that say how."""

import functools
import os
import re
from typing import Any

import numpy as np

from tabrl.core.arrays import Flags
from tabrl.core.errors import TabrlError, unknown
from tabrl.models import cells, episodes, estimating, headings, tables
from tabrl.models.estimating import HABIT
from tabrl.models.headings import Roles, listed
from tabrl.models.outcomes import TOLERANCE, Outcomes
from tabrl.models.transitions import Transitions

OPTIONS = [*headings.OPTIONS, "start", "terminal", "sheet"]


def read(source: Any, options: dict[str, Any], is_log: bool) -> tuple[Outcomes, dict[str, Any]]:
    """The outcomes, and an MDP's other fields. Unless `is_log`, the table itself shows which it is."""
    for name in options.keys() - {*OPTIONS}:
        raise unknown("option", name, OPTIONS)
    try:
        return _Reading(source, options, is_log).result()
    except TabrlError as error:
        if isinstance(source, str | os.PathLike) and os.fspath(source) not in str(error):
            raise TabrlError(f"{os.fspath(source)}: {error}") from None
        raise


class _Reading:
    def __init__(self, source: Any, options: dict[str, Any], is_log: bool) -> None:
        named = {role: options.get(role) for role in headings.OPTIONS}
        self.table = tables.load(source, functools.partial(headings.score, named=named), options.get("sheet"))
        self.roles = roles = Roles(self.table.headings, named)
        if not len(self.table.frame):
            raise TabrlError("there is a header but no rows")
        in_episodes = not roles["next_state"] or bool(roles["episode"] and "probability" not in roles.named)
        self.is_log = is_log or in_episodes
        if roles["probability"] and not (roles["next_state"] or roles["episode"] or is_log):
            raise TabrlError("there are probabilities but no next state; say which column it is with next_state=")
        counted = bool(roles["count"]) and "count" in roles.named
        if self.is_log or counted:
            roles["probability"] = []  # in a log, that is the chance of the action
        if (roles["probability"] or in_episodes) and not counted:
            roles["count"] = []
        roles.refuse_slips(["terminated", "truncated"] + ["probability"] * (not self.is_log))
        self._refuse_overlooked_endings()
        self.rows = Transitions.of(self.table, roles)
        self.start = None if options.get("start") is None else self.rows.number("start", options["start"])
        self.final = self.rows.named("terminal", options.get("terminal"))
        self.marks_endings = bool(roles["terminated"] or roles["done"]) or options.get("terminal") is not None
        self.notes: list[str] = []

    def result(self) -> tuple[Outcomes, dict[str, Any]]:
        rows, roles, table = self.rows, self.roles, self.table
        as_log = self.is_log or self._repeats()
        acts = rows.action >= 0
        pay = table.headings[(roles["reward"] + roles["cost"])[0]]
        table.refuse(acts & np.isnan(rows.reward), f"has no {pay}; write 0 if there was none")
        table.refuse(
            ~acts & ((rows.reward > 0) | (rows.reward < 0) | (not as_log)),
            "has no action; fill it in, or remove the row",
        )
        stranded = np.zeros_like(self.final)
        if roles["next_state"]:
            stranded[rows.after[~rows.terminated]] = True
            stranded &= ~rows.acted() & ~self.final
        remedy = "correct it, or if episodes end there, name it in terminal="
        rows.refuse_slips(table, stranded[:-1], rows.after, remedy)
        outcomes, log = self._log() if as_log else (self._model(stranded), None)
        if not as_log:
            roles["order"] = []
        if unused := roles.unused():
            self.notes.append(f"Columns not used: {listed([table.headings[at] for at in unused])}.")
        used = "; ".join(f"{role} = {', '.join(roles.names(role))}" for role in headings.USUAL if self._renamed(role))
        self.notes += [f"Columns: {used}."] * bool(used)
        dimensions = roles.names("state")
        if len(dimensions) == 1 and (isinstance(rows.states[0], tuple) or not self._renamed("state")):
            dimensions = []
        fields = {"observations": rows.states, "choices": rows.choices, "dimensions": dimensions, "log": log}
        return outcomes, fields | {"costs": bool(roles["cost"]), "notes": self.notes}

    def _refuse_overlooked_endings(self) -> None:
        for at in self.roles.unused() if self.roles.lacks("terminated") else []:
            if re.search(headings.ENDING, self.roles.words[at]):
                try:
                    cells.flags(self.table, [at])
                except TabrlError:
                    continue
                raise self.roles.unsure(at, "terminated")

    def _renamed(self, role: str) -> bool:
        return bool(self.roles[role]) and [*map(headings.word, self.roles.names(role))] != [headings.word(role)]

    def _repeats(self) -> bool:
        """Whether a table that could be either is a log: it has no probabilities, and repeats a state and action."""
        rows, roles = self.rows, self.roles
        if roles["probability"] or (rows.weight % 1 > 0).any():
            return False
        pair = rows.pairs()[rows.action >= 0]
        if not roles["count"] and np.bincount(pair, minlength=1).max() < 2:
            return bool(rows.truncated.any())
        roles.refuse_more_state()
        for at in roles.unused() if len(pair) == len(rows.state) else []:
            try:
                (shares,) = cells.numbers(self.table, [at])
            except TabrlError:
                continue
            sums = np.bincount(pair, shares)[pair]
            if roles.lacks("probability") and any(np.allclose(sums, whole, rtol=0.02) for whole in (1, 100)):
                raise roles.unsure(at, "probability")
            if roles.lacks("count") and re.fullmatch("n|weights?|times", roles.words[at]):
                raise roles.unsure(at, "count")
        return True

    def _model(self, stranded: Flags) -> Outcomes:
        rows, table = self.rows, self.table
        table.refuse((rows.after < 0) & ~rows.terminated, "has no next state, and is not marked as terminated")
        start = int(rows.state[0]) if self.start is None else self.start
        unreached = rows.acted()[:-1] & (np.bincount(rows.after + 1, minlength=len(rows.states) + 1)[1:] == 0)
        unreached[start] = False
        rows.refuse_slips(table, unreached, rows.state, "correct it, or rename one of them")
        pair = rows.pairs()
        sums = np.bincount(pair, rows.weight)[pair]
        percent = np.allclose(sums, 100, rtol=TOLERANCE)
        if (wrong := abs(sums - 1) > TOLERANCE if self.roles["probability"] and not percent else sums == 0).any():
            at = wrong.argmax()
            raise TabrlError(
                f"{table.place(at)}: the probabilities of action {rows.choices[rows.action[at]]!r} in state "
                f"{rows.states[rows.state[at]]!r} sum to {sums[at]:.9g}, not 1 (fractions such as 1/3 are understood)"
            )
        rows.weight, rows.reward = rows.weight / sums, rows.reward.copy()  # it may be a view of the user's frame
        outcomes = rows.outcomes(start)
        absorbing = outcomes.absorbing()
        weighted = self.roles["probability"] or self.roles["count"]
        self.notes.append("Read as a model." if weighted else "Read as a certain model: no state and action repeat.")
        self._note_terminal(stranded[:-1] | (absorbing & rows.acted()[:-1]))
        self._note_first(start)
        return outcomes._replace(terminated=rows.terminated | (absorbing | self.final[:-1])[outcomes.after])

    def _log(self) -> tuple[Outcomes, Any]:
        roles, first = self.roles, int(self.rows.state[0])
        if roles["count"]:
            self.table.refuse(self.rows.weight % 1 > 0, "has a count that is not a whole number")
        rows, begins = episodes.linked(self.table, roles, self.rows, self.final)
        total, count = int(rows.weight.sum()), int(begins.sum())
        if total >= 1000 and len(rows.states) > 0.8 * total:
            raise TabrlError(
                f"{len(rows.states):,} states in {total:,} rows are too many to learn from; "
                "round or bin the state's columns (pandas.cut does that), or use fewer"
            )
        # Without episodes, rows that seldom follow one another say nothing of where things start.
        in_runs = count >= HABIT and 2 * (count - np.count_nonzero(rows.terminated)) < len(begins)
        sampled = self.start is None and bool(roles["episode"] or not roles["next_state"] or in_runs)
        within = f" in {count:,} episode{'s' * (count > 1)}" if sampled else ""
        self.notes.append(f"Read as a log of {total:,} rows{within}, so results are estimates.")
        if not roles["next_state"]:
            by = f"by {', '.join(roles.names('order'))}" if roles["order"] else "in the table's order"
            self.notes.append(f"The next state is that of the episode's next row, {by}.")
        if sampled:
            start: Any = np.bincount(rows.state[begins], rows.weight[begins], len(rows.states))
            start /= start.sum()
        else:
            self._note_first(start := first if self.start is None else self.start)
        lengths = np.diff(np.flatnonzero(begins), append=len(begins))
        if np.count_nonzero(rows.terminated) == count >= HABIT and lengths.min() == lengths.max() > 1:
            self.notes.append(
                f"Every episode ends after {lengths[0]:,} rows; if that is only a time limit, "
                "name the column in truncated=."
            )
        rows = estimating.thinned(rows)
        self._infer_endings(rows, total)
        outcomes, log = estimating.estimate(rows, start, count * sampled)
        if cut := total - int(log.followed.sum()):
            self.notes.append(
                f"The log stops after {cut:,} of its rows with no ending marked. That is taken as missing data"
                + ("." if self.marks_endings else "; if episodes do end, give terminated= or terminal=.")
            )
        return outcomes, log

    def _infer_endings(self, rows: Transitions, total: int) -> None:
        often = np.append(np.bincount(rows.state, rows.weight, len(rows.states)) >= HABIT, False)
        ends = often & np.append(rows.outcomes(0).absorbing(), False) & (rows.after >= 0).any()
        if not (self.marks_endings or self.is_log or self.roles["truncated"]):
            ends |= estimating.dead_ends(rows, min(HABIT, total / 20))  # a bare list of transitions, like a model's
        self._note_terminal(ends[:-1])
        rows.terminated = rows.terminated | ends[rows.after]
        if not self.marks_endings and rows.reward @ rows.weight > 0:  # where steps pay, an ending is no free exit
            last = estimating.always_last(rows) & ~rows.terminated
            rows.terminated |= last
            note = f"Taken as endings, as the log never goes on from there: {rows.weight[last].sum():,.0f} rows."
            self.notes += [note] * bool(last.any())

    def _note_terminal(self, states: Flags) -> None:
        if states.any():
            self.notes.append(f"Taken as terminal: {listed([self.rows.states[at] for at in np.flatnonzero(states)])}.")

    def _note_first(self, start: int) -> None:
        if self.start is None:
            self.notes.append(f"The start is the first state, {self.rows.states[start]!r}.")
