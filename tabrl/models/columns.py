"""The columns of a CSV file, however it was saved."""

import csv
import difflib
import io
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Integers
from tabrl.core.errors import TabrlError

DELIMITERS = ",;\t|"
TITLE_LINES = 100  # how far down the header may be


class Column(NamedTuple):
    """Row i holds `texts[codes[i]]`, so each distinct text is examined once."""

    texts: list[str]
    codes: Integers


class Sheet(NamedTuple):
    words: dict[str, Column]
    numerals: dict[str, list[str]]  # these seldom repeat, so each row keeps its own
    lines: Integers  # where each row is in the file; a quoted line break does not count, as in a spreadsheet
    delimiter: str


def read(text: str, spellings: Mapping[str, Sequence[str]], required: Sequence[str], numeric: Sequence[str]) -> Sheet:
    """The columns whose headings are among `spellings`. Other columns, a title and empty rows are passed over."""
    delimiter, line, headings = _header(text, spellings, required)
    numerals: dict[str, list[str]] = {name: [] for name in headings if name in numeric}
    numbering: dict[str, dict[str, int]] = {
        name: defaultdict(itertools.count().__next__) for name in headings if name in spellings.keys() - numeric
    }
    codes: dict[str, list[int]] = {name: [] for name in numbering}
    lines: list[int] = []
    reader = _reader(text, delimiter)
    try:
        rows = itertools.islice(reader, line, None)
        while batch := list(itertools.islice(rows, 500)):  # small batches stay in the cache
            places: Sequence[int] = range(line + 1, line + 1 + len(batch))
            line += len(batch)
            if set(map(len, batch)) != {len(headings)} or not all(map(operator.itemgetter(0), batch)):
                places, batch = _tidied(places, batch, len(headings), delimiter)
            lines += places
            for name, cells in zip(headings, zip(*batch, strict=True), strict=False):
                if name in numerals:
                    numerals[name] += cells
                elif name in codes:
                    codes[name] += map(numbering[name].__getitem__, cells)
    except csv.Error as error:
        raise TabrlError(f"line {reader.line_num} cannot be read ({error}); look for a stray quote") from None
    if not lines:
        raise TabrlError("there is a header but no rows")
    words = {name: Column([*map(str.strip, numbering[name])], np.array(codes[name])) for name in codes}
    return Sheet(words, numerals, np.array(lines), delimiter)


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _tidied(lines: Sequence[int], rows: list[list[str]], width: int, delimiter: str) -> tuple[list[int], list[Any]]:
    """Without empty rows and comments, and with every row as wide as the header."""
    kept = {}
    for line, row in zip(lines, rows, strict=True):
        if "".join(row).strip() and (len(row) == width or not row[0].startswith("#")):
            if "".join(row[width:]).strip():
                raise TabrlError(
                    f"line {line} has {len(row)} values, but the header has {width}; "
                    f"put quotes round any value that holds {delimiter!r}"
                )
            kept[line] = (row + [""] * width)[:width]
    return [*kept], [*kept.values()]


def _header(text: str, spellings: Mapping[str, Sequence[str]], required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line, and the name of each column."""
    names = {spelling: name for name, known in spellings.items() for spelling in known}
    nearest: list[str] = []
    for delimiter in DELIMITERS:
        for line, row in enumerate(itertools.islice(_reader(text[:100_000], delimiter), TITLE_LINES), 1):
            words = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.casefold()) for cell in row]
            headings = [names.get(word, word) for word in words]
            if set(required) <= set(headings):
                _check_headings(line, row, headings, spellings)
                last = max(at for at, cell in enumerate(row) if cell.strip())
                return delimiter, line, headings[: last + 1]
            nearest = max(nearest, [name for name in required if name in headings], key=len)
    missing = ", ".join(name for name in required if name not in nearest)
    raise TabrlError(f"no header with the column {missing} was found; it needs {', '.join(required)}")


def _check_headings(line: int, cells: list[str], headings: list[str], spellings: Mapping[str, Sequence[str]]) -> None:
    absent = [name for name in spellings if name not in headings]
    for cell, heading in zip(cells, headings, strict=True):
        if heading in spellings and headings.count(heading) > 1:
            raise TabrlError(f"line {line} has two {heading} columns")
        if heading not in spellings and (meant := difflib.get_close_matches(heading, absent, 1, 0.75)):
            raise TabrlError(
                f"line {line} has a column {cell.strip()!r}; call it {meant[0]!r} if it is that, or remove it"
            )
