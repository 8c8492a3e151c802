"""The columns of a CSV file, however it was saved."""

import csv
import difflib
import io
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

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
    columns: dict[str, Column]
    lines: Integers  # where each row is in the file
    delimiter: str

    def line_of(self, name: str, code: int) -> int:
        return int(self.lines[np.argmax(self.columns[name].codes == code)])


def read(text: str, spellings: Mapping[str, Sequence[str]], required: Sequence[str]) -> Sheet:
    """The columns whose headings are among `spellings`. Other columns, a title and empty rows are passed over."""
    delimiter, skipped, headings = _header(text, spellings, required)
    places = {name: at for at, name in enumerate(headings) if name in spellings}
    width, pick = len(headings), operator.itemgetter(*places.values())
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False)
    lines: list[int] = []

    def rows() -> Iterator[tuple[str, ...]]:
        for row in reader:
            if reader.line_num <= skipped:
                continue
            if len(row) != width or not row[0]:
                filled = [at for at, cell in enumerate(row) if cell.strip()]
                if not filled or row[0].startswith("#"):
                    continue
                if filled[-1] >= width:
                    raise TabrlError(
                        f"line {reader.line_num} has {filled[-1] + 1} values, but the header has {width}; "
                        f"put quotes round any value that holds {delimiter!r}"
                    )
                row += [""] * width
            lines.append(reader.line_num)
            yield pick(row)

    numbering: list[dict[str, int]] = [defaultdict(itertools.count().__next__) for _ in places]
    pieces: list[list[Integers]] = [[] for _ in places]
    try:
        source = rows()
        while batch := list(itertools.islice(source, 500)):  # small batches stay in the cache
            for cells, numbers, piece in zip(zip(*batch, strict=True), numbering, pieces, strict=True):
                piece.append(np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells)))
    except csv.Error as error:
        raise TabrlError(f"line {reader.line_num} cannot be read ({error}); look for a stray quote") from None
    if not lines:
        raise TabrlError("there is a header but no rows")
    columns = {
        name: Column([text.strip() for text in numbers], np.concatenate(piece))
        for name, numbers, piece in zip(places, numbering, pieces, strict=True)
    }
    return Sheet(columns, np.array(lines), delimiter)


def _header(text: str, spellings: Mapping[str, Sequence[str]], required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, the header's last line, and the name of each column."""
    names = {spelling: name for name, known in spellings.items() for spelling in known}
    nearest: list[str] = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        for row in itertools.islice(reader, TITLE_LINES):
            words = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.casefold()) for cell in row]
            headings = [names.get(word, word) for word in words]
            if set(required) <= set(headings):
                _check_headings(reader.line_num, row, headings, spellings)
                last = max(at for at, cell in enumerate(row) if cell.strip())
                return delimiter, reader.line_num, headings[: last + 1]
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
