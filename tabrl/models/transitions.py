"""The rows of a table as numbered transitions, whether it is a model or a log."""

import dataclasses
import functools
import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.errors import unknown
from tabrl.models import cells
from tabrl.models.headings import Roles
from tabrl.models.outcomes import Outcomes
from tabrl.models.tables import Table
from tabrl.states.base import check_size

ENDINGS = {"dead", "done", "end", "exit", "goal", "lose", "lost", "sold", "stop", "win", "won"}  # never slips


@dataclasses.dataclass
class Transitions:
    """Each array has an entry for each row. A state or an action is −1 where the table does not give it."""

    states: list[Any]
    choices: list[Any]
    state: Integers
    action: Integers
    after: Integers
    reward: Floats
    weight: AnyArray  # a probability or a count
    terminated: Flags
    truncated: Flags

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Transitions":
        states, state, after = _states(table, roles)
        (action,), choices = cells.labels(table, roles["action"])
        check_size(len(states), len(choices))
        pay, *weights = cells.numbers(table, roles["reward"] + roles["cost"] + roles["probability"] + roles["count"])
        weight = weights[0] if weights else np.ones(len(pay), np.uint8)
        table.refuse(
            ~(weight >= 0) & (action >= 0), f"has no {'count' if roles['count'] else 'probability'}, or a negative one"
        )
        terminated, truncated, done = (cells.flags(table, roles[role]) for role in ("terminated", "truncated", "done"))
        if roles["terminated"]:
            truncated |= done & ~terminated
        else:
            terminated = done & ~truncated  # a time-out is no ending
        return cls(states, choices, state, action, after, -pay if roles["cost"] else pay, weight, terminated, truncated)

    @staticmethod
    def joined(parts: list["Transitions"]) -> "Transitions":
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in [*vars(parts[0])][2:]
        }
        return dataclasses.replace(parts[0], **columns)

    def take(self, rows: Any) -> "Transitions":
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in [*vars(self)][2:]})

    def pairs(self) -> Integers:
        return self.state.astype(np.int64) * len(self.choices) + self.action

    def acted(self) -> Flags:
        """The states in which some row takes an action. One more entry, which is false, is there for −1."""
        acted = np.zeros(len(self.states) + 1, np.bool_)
        acted[self.state[self.action >= 0]] = True
        return acted

    def outcomes(self, start: Any) -> Outcomes:
        after = np.where(self.after < 0, self.state, self.after)
        size = len(self.states), len(self.choices)
        return Outcomes(*size, self.pairs(), after, self.reward, self.weight, self.terminated, start)

    def number(self, option: str, given: Any) -> int:
        """The state that an option names. The command line gives text, with commas between a state's parts."""
        parts = given.strip("()[] ").split(",") if isinstance(given, str) else given
        whole = tuple(parts) if isinstance(parts, list) else parts
        for state in cells.label(given, True), cells.label(given), cells.label(whole), str(given):
            if state in self.states:
                return self.states.index(state)
        raise unknown(f"{option} state", given, map(str, self.states[:10_000]))

    def named(self, option: str, given: Any) -> Flags:
        """The states that an option lists. One more entry, which is false, is there for −1."""
        if isinstance(given, str) and given not in self.states:
            given = given.split(";" if isinstance(self.states[0], tuple) else ",")
        elif not isinstance(given, list | set | tuple) or given in self.states:
            given = [] if given is None or given is False else [given]
        found = np.zeros(len(self.states) + 1, np.bool_)
        found[[self.number(option, state) for state in given]] = True
        return found

    def refuse_slips(self, table: Table, suspects: Flags, column: Integers, remedy: str) -> None:
        """Refuse a suspect state whose name is one slip of the fingers from that of a state that is no suspect."""
        if not suspects.any():
            return
        sound = {part for state in np.flatnonzero(self.acted()[:-1] & ~suspects) for part in _texts(self.states[state])}
        near: dict[str, set[str]] = {}
        for name in sound:
            for shorter in _shortened(name):
                near.setdefault(shorter, set()).add(name)
        for state in np.flatnonzero(suspects):
            for name in set(_texts(self.states[state])) - sound - ENDINGS:
                close = {other for shorter in _shortened(name) for other in near.get(shorter, ())}
                if len(close) == 1 and _is_slip(name, meant := close.pop()):
                    table.refuse(column == state, f"has {name!r}, which looks like a slip for {meant!r}; {remedy}")


def _states(table: Table, roles: Roles) -> tuple[list[Any], Integers, Integers]:
    rows, parts, values = len(table.frame), [], []
    for at, column in enumerate(roles["state"]):
        sides, found = cells.labels(table, [column, *roles["next_state"][at : at + 1]])
        table.refuse(sides[0] < 0, f"has no {table.headings[column]}")
        parts.append(np.concatenate(sides) if roles["next_state"] else sides[0])
        values.append(found)
    if len(parts) == 1:
        states, codes = values[0], parts[0]
    else:
        blank = functools.reduce(np.minimum, parts) < 0
        if blank.any():
            parts = [np.where(blank, part[0], part) for part in parts]
        codes = cells.combined(parts)
        example = cells.examples(codes)
        columns = (map(found.__getitem__, part[example].tolist()) for found, part in zip(values, parts, strict=True))
        states = [*zip(*columns, strict=True)]
        codes[blank] = -1
    return states, codes[:rows], codes[rows:] if roles["next_state"] else np.full(rows, -1, codes.dtype)


def _texts(state: Hashable) -> list[str]:
    return [part for part in (state if isinstance(state, tuple) else [state]) if isinstance(part, str)]


def _shortened(name: str) -> Iterator[str]:
    """Two names share one of these if a letter was dropped, added, changed or swapped with its neighbour."""
    if len(name) < 60:
        yield name
        yield from (name[:at] + name[at + 1 :] for at in range(len(name)))


def _is_slip(name: str, meant: str) -> bool:
    """Names that differ in their first letter, a number or a lone letter are more likely a family: room A, room B."""
    marks = [re.findall(r"^.|\d+|[A-Z]|(?<![^\W_])\w(?![^\W_])|[^\w\s]", one) for one in (name, meant)]
    return max(len(name), len(meant)) > 3 and marks[0] == marks[1]
