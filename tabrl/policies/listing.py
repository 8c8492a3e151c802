"""A policy in the problem's own words: as lines to read, and as a table to use."""

import html
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.files import FilePath, write_csv
from tabrl.core.numbers import figure
from tabrl.display.facts import as_columns
from tabrl.states.named import key_of
from tabrl.states.terms import Terms

if TYPE_CHECKING:
    import pandas as pd

SHOWN = 40


class PolicyRow(NamedTuple):
    state: str
    action: str
    value: float
    equally_good: str  # other actions that tie with this one


@dataclass(frozen=True, eq=False, repr=False)
class PolicyTable:
    """Iterate over it for its rows. Printed, it shows the first few. The arrays have an entry for each of `rows`."""

    terms: Terms
    rows: Integers
    columns: Integers
    values: Floats  # in the user's own unit
    tied: Flags
    extras: Mapping[str, AnyArray] = field(default_factory=dict)  # further columns, such as visits

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[PolicyRow]:
        for at, (row, column) in enumerate(zip(self.rows, self.columns, strict=True)):
            name = self.terms.action_name(column)
            yield PolicyRow(self.terms.state_name(int(row)), name, float(self.values[at]), self._others(at))

    def _others(self, at: int) -> str:
        others = (column for column in np.flatnonzero(self.tied[at]).tolist() if column != self.columns[at])
        return ", ".join(map(self.terms.action_name, others))

    def head(self, count: int = SHOWN) -> list[PolicyRow]:
        return list(itertools.islice(self, count))

    def to_frame(self) -> "pd.DataFrame":
        """A column for each dimension of the state, and then `action`, as the problem takes it, and `value`."""
        import pandas as pd

        return pd.DataFrame(self._data())

    def to_csv(self, path: FilePath) -> None:
        """The same table as `to_frame`."""
        data = self._data()
        columns = (column.tolist() if isinstance(column, np.ndarray) else column for column in data.values())
        write_csv(path, [*data], zip(*columns, strict=True))

    def _data(self) -> dict[str, Any]:
        terms, columns = self.terms, self.columns.tolist()
        actions = [bare(key_of(choice) if terms.actions.dtype else choice) for choice in terms.actions.choices]
        ours: dict[str, Any] = {"action": [actions[column] for column in columns]}
        if terms.action_names and [*terms.action_names] != [*map(str, actions)]:
            ours["action_name"] = [terms.action_names[column] for column in columns]
        ours |= {"value": self.values, **self.extras}
        ours["equally_good"] = [""] * len(self)
        for at in np.flatnonzero(self.tied.sum(axis=1) > 1).tolist():
            ours["equally_good"][at] = self._others(at)
        if terms.has_words(self.rows):
            ours["description"] = [terms.state_name(row) for row in self.rows.tolist()]
        places = {name: values[self.rows] for name, values in terms.coordinates.items()}
        return around({}, terms.parts(self.rows) | places, ours)

    def __repr__(self) -> str:
        counts = self.extras.get("count")
        lines = [
            [
                f"{row.state} → {row.action}" + (row.equally_good and f" (or {row.equally_good})"),
                f"{figure(row.value):>10}",
                "" if counts is None else f"from {counts[at]:,} rows",
            ]
            for at, row in enumerate(self.head())
        ]
        return as_columns(lines) + f"\n… and {len(self) - SHOWN:,} more states" * (len(self) > SHOWN)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def around(before: dict[str, Any], dimensions: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Our columns round the user's. A dimension may be called `step` or `value` too, and then ours gives way."""

    def ours(columns: dict[str, Any]) -> dict[str, Any]:
        return {name + "_" * (name in dimensions): values for name, values in columns.items()}

    return ours(before) | dimensions | ours(after)


def bare(action: Any) -> Any:
    """An array of one number is written as that number."""
    return action[0] if type(action) is tuple and len(action) == 1 else action
