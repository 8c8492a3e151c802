"""A policy in the problem's own words."""

import html
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tabrl.core.files import FilePath, write_csv

SHOWN = 40


class PolicyRow(NamedTuple):
    state: str
    action: str
    value: float
    equally_good: str  # other actions that tie with this one


class PolicyTable:
    """Iterate over it for its rows. Printed, it shows the first few."""

    def __init__(self, states: Sequence[int], row: Callable[[int], PolicyRow]) -> None:
        self._states, self._row = states, row

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[PolicyRow]:
        return map(self._row, self._states)

    def head(self, count: int = SHOWN) -> list[PolicyRow]:
        return list(itertools.islice(self, count))

    def to_csv(self, path: FilePath) -> None:
        write_csv(path, PolicyRow._fields, self)

    def __repr__(self) -> str:
        rows = self.head()
        choices = [f"{row.state} → {row.action}" + (row.equally_good and f" (or {row.equally_good})") for row in rows]
        width = max(map(len, choices), default=0)
        lines = [f"{choice:{width}}  {row.value:10.6g}" for choice, row in zip(choices, rows, strict=True)]
        return "\n".join(lines + [f"… and {len(self) - SHOWN:,} more states"] * (len(self) > SHOWN))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
