"""Headings and lines, as text or as a table for a notebook."""

import html
from collections.abc import Mapping, Sequence


def as_text(facts: Mapping[str, str]) -> str:
    return as_columns(list(facts.items()))


def as_columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_html(facts: Mapping[str, str]) -> str:
    cells = ((html.escape(heading), html.escape(line)) for heading, line in facts.items())
    rows = (
        f'<tr><th style="text-align:left">{heading}</th><td style="text-align:left">{line}</td></tr>'
        for heading, line in cells
    )
    return f"<table>{''.join(rows)}</table>"
