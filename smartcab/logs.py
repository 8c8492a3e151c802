"""The files that the course of 2017 plots and marks."""

import csv
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tabrl.core.files import FilePath, replacing

COLUMNS = "trial", "testing", "parameters", "initial_deadline", "final_deadline", "net_reward", "actions", "success"


def log_name(learning: bool, optimized: bool) -> str:
    """The path of both files, but for the suffix."""
    return f"logs/sim_{'no' if not learning else 'improved' if optimized else 'default'}-learning"


def write_trials(path: FilePath, rows: Sequence[Mapping[str, Any]]) -> None:
    # Unlike tabrl's other tables it has no byte order mark, which students' own readers would not expect.
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def write_table(path: FilePath, q: Mapping[Any, Any]) -> None:
    with replacing(path) as temporary:
        temporary.write_text("".join(f"{line}\n" for line in _listing(q)), "utf-8")


def _listing(q: Mapping[Any, Any]) -> Iterator[str]:
    for state, values in q.items():
        yield str(state)
        if isinstance(values, Mapping):
            yield from (f" -- {action} : {_rounded(value)}" for action, value in values.items())
        else:
            yield f" -- {_rounded(values)}"
        yield ""


def _rounded(value: object) -> str:
    return f"{float(value):.2f}" if isinstance(value, numbers.Real) else str(value)
