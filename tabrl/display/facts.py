"""Headings and lines, as text or as a table for a notebook."""

import html
from collections.abc import Mapping


def as_text(facts: Mapping[str, str]) -> str:
    width = max(map(len, facts), default=0)
    return "\n".join(f"{heading:{width}}  {line}" for heading, line in facts.items())


def as_html(facts: Mapping[str, str]) -> str:
    cells = ((html.escape(heading), html.escape(line)) for heading, line in facts.items())
    rows = (
        f'<tr><th style="text-align:left">{heading}</th><td style="text-align:left">{line}</td></tr>'
        for heading, line in cells
    )
    return f"<table>{''.join(rows)}</table>"
