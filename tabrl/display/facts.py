"""Headings and lines, as text or as a table for a notebook. On a narrow terminal, text breaks only between words."""

import html
import os
import shutil
import textwrap
from collections.abc import Mapping, Sequence

GAP = "  "
CONTINUED = " ^" if os.name == "nt" else " \\"  # ends a line of a command that goes on


def _width() -> int:
    return shutil.get_terminal_size((10**6, 0)).columns


def wrapped(text: str, first: str = "", joint: str = "") -> str:
    """`first` opens the first line, and the rest hang under the text. `joint` ends every line but the last."""
    width = max(_width() - len(first) - len(joint), 20)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) if len(text) > width else [text]
    return first + f"{joint}\n{' ' * len(first)}".join(lines)


def as_text(facts: Mapping[str, str]) -> str:
    width = max(map(len, facts), default=0)
    return "\n".join(
        wrapped(line, heading.ljust(width) + GAP, CONTINUED * line.startswith("tabrl "))
        for heading, line in facts.items()
    )


def as_columns(rows: Sequence[Sequence[str]]) -> str:
    """Columns that do not fit go into a further table, under the first column again."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    fitting = next(
        (at for at in range(2, len(widths)) if sum(widths[: at + 1]) + at * len(GAP) > _width()), len(widths)
    )
    table = "\n".join(GAP.join(map(str.ljust, row[:fitting], widths)).rstrip() for row in rows)
    return table if fitting >= len(widths) else f"{table}\n\n{as_columns([[row[0], *row[fitting:]] for row in rows])}"


def as_html(facts: Mapping[str, str]) -> str:
    cells = ((html.escape(heading), html.escape(line)) for heading, line in facts.items())
    rows = (
        f'<tr><th style="text-align:left">{heading}</th><td style="text-align:left">{line}</td></tr>'
        for heading, line in cells
    )
    return f"<table>{''.join(rows)}</table>"
