"""The cells of a table, from a DataFrame or a file, and where each row is for a message."""

import csv
import io
import itertools
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Flags, Integers
from tabrl.core.errors import TabrlError, require, unknown
from tabrl.core.files import read_text

EXCEL, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
DELIMITERS = ",;\t|"
PART = 2**18  # rows; work on a long table goes a part at a time, which suits the cache
TITLE_LINES = 100  # how far down the header may be

Score = Callable[[Sequence[str]], int]  # how much a row looks like the header


class Table(NamedTuple):
    headings: list[str]
    frame: Any  # its index says where each row is
    unit: str  # "line" or "row"
    typed: bool = False  # a cell that is text is meant as text, even if it spells a number
    delimiter: str = ""

    def column(self, at: int) -> Any:
        return self.frame.iloc[:, at]

    def distinct(self, at: int) -> tuple[Integers, Any]:
        """Row i holds `values[codes[i]]`, so each value is examined once. An empty cell may have the code −1."""
        column = self.column(at)
        if len(column) and isinstance(column.iloc[0], list | np.ndarray):  # as observations are often logged
            column = column.map(lambda cell: tuple(np.ravel(cell).tolist()), na_action="ignore")
        parts = [column.iloc[begin : begin + PART] for begin in range(0, len(column) or 1, PART)]
        codes, found = np.empty(len(column), np.int32), []
        pieces = np.split(codes, range(PART, len(codes), PART))
        try:
            for piece, part in zip(pieces, parts, strict=True):
                piece[:], values = part.factorize()
                found.append(values)
        except TypeError as error:
            raise TabrlError(f"the column {self.headings[at]!r} must hold numbers, text or tuples ({error})") from None
        renumbered, values = found[0].append(found[1:]).factorize()
        for piece, own in zip(pieces, np.split(renumbered, np.cumsum([*map(len, found)])[:-1]), strict=True):
            piece[:] = np.append(own, -1)[piece]
        return codes, values

    def place(self, row: Any) -> str:
        return f"{self.unit} {self.frame.index[row]}"

    def refuse(self, wrong: Flags, complaint: str) -> None:
        if wrong.any():
            raise TabrlError(f"{self.place(wrong.argmax())} {complaint}")


def load(source: Any, score: Score, sheet: str | int | None) -> Table:
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return _of_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise TabrlError(f"a table must be a pandas DataFrame or the path of a file, not a {type(source).__name__}")
    suffix = Path(source).suffix.lower()
    if suffix in (".xls", ".ods"):
        raise TabrlError("this kind of spreadsheet is not read; save it as .xlsx or .csv")
    if suffix not in EXCEL + PARQUET:
        return _of_text(read_text(source), score)
    require("openpyxl" if suffix in EXCEL else "pyarrow", "tables")
    try:
        with open(source, "rb") as file:  # given a name, pandas would also fetch a URL
            return _of_workbook(file, score, sheet) if suffix in EXCEL else _of_frame(pd.read_parquet(file))
    except TabrlError:
        raise
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or no {suffix} file"
        raise TabrlError(f"it cannot be read: {cause}") from error


def _of_frame(frame: Any) -> Table:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return Table([*map(str, frame.columns)], frame, "row", typed=True)


def _of_workbook(file: Any, score: Score, sheet: str | int | None) -> Table:
    import pandas as pd

    with pd.ExcelFile(file, engine="openpyxl") as book:
        names = [*map(str, book.sheet_names)]
        if sheet is not None and str(sheet) not in names:
            raise unknown("sheet", sheet, names)
        options = {"header": None, "dtype": object, "na_filter": False}
        found = {}
        for name in names if sheet is None else [str(sheet)]:
            top = pd.read_excel(book, name, nrows=TITLE_LINES, **options).to_numpy()
            found[name] = _header([[*map(str, row)] for row in top], score)
        best = [name for name in found if found[name][0] == max(found.values())[0]]
        if len(best) > 1 and found[best[0]][0]:
            raise TabrlError(f"the sheets {best[0]!r} and {best[1]!r} both hold a table; choose one with sheet=")
        return _below(pd.read_excel(book, best[0], **options), -found[best[0]][2], "row")


def _of_text(text: str, score: Score) -> Table:
    import pandas as pd

    top = text[:100_000].split("\n")[:TITLE_LINES]
    headers = {
        mark: _header([next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in top], score)
        for mark in DELIMITERS
    }
    delimiter = max(headers, key=headers.__getitem__)
    title = -headers[delimiter][2]
    # One column more than the header has shows a row that is too long, and lets a row end with the delimiter.
    width = top[title].count(delimiter) + 2
    body = text.split("\n", title)[-1]
    if "\0" in body:
        raise TabrlError(f"line {text.count(chr(10), 0, text.index(chr(0))) + 1} is not text; save it again as CSV")
    try:
        frame = pd.read_csv(
            io.StringIO(body),
            sep=delimiter,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_long(int(long[1]) + title, int(long[2]), delimiter) from None
        opened = re.search(r"at row (\d+)", str(error))
        where = f"line {int(opened[1]) + title + 1}" if opened else "a line"
        raise TabrlError(f"{where} opens a quote that is never closed; remove it, or close it") from None
    frame.index += title
    table = _below(frame, 0, "line")._replace(delimiter=delimiter)
    if len(frame) <= body.count("\n") - body.endswith("\n"):
        _refuse_swallowed_rows(table)
    for at in range(len(table.headings), width):
        if (long := table.column(at).to_numpy() != "").any():
            raise _too_long(table.frame.index[long.argmax()], at + 1, delimiter)
    return table


def _too_long(line: int, values: int, delimiter: str) -> TabrlError:
    return TabrlError(
        f"line {line} has {values} values, more than the header; put quotes round any value that holds {delimiter!r}"
    )


def _refuse_swallowed_rows(table: Table) -> None:
    """Between two stray quotes, such as ditto marks, whole rows pass for one cell."""
    mark = re.escape(table.delimiter)
    row = re.compile(rf"\n(?:[^\n{mark}]*{mark}){{{max(len(table.headings) - 2, 2)}}}")
    for at in range(table.frame.shape[1]):
        codes, cells = table.distinct(at)
        swallows = np.array([bool(row.search(cell)) for cell in cells], np.bool_)
        table.refuse(swallows[codes], "opens a quote that takes in the next line; remove it, or close it")


def _header(rows: Sequence[Sequence[str]], score: Score) -> tuple[int, int, int]:
    """The best row's score, its width if that is all there is to go by, and minus its number: the first best wins."""
    scores = ((score(row), sum(map(bool, row)), -number) for number, row in enumerate(rows))
    return max(((points, 0 if points else width, at) for points, width, at in scores), default=(0, 0, 0))


def _below(frame: Any, header: int, unit: str) -> Table:
    """What lies under the header, without empty rows and comments."""
    headings = [str(cell).strip() for cell in frame.iloc[header]] if len(frame) else []
    headings = [*itertools.dropwhile(lambda heading: not heading, headings[::-1])][::-1]
    frame = frame.iloc[header + 1 :].set_axis(frame.index[header + 1 :] + 1)
    empty = np.arange(len(frame))
    for at in range(1, frame.shape[1]):
        empty = empty[frame.iloc[:, at].to_numpy()[empty] == ""]
    empty = empty[[str(frame.iat[row, 0]).strip()[:1] in ("", "#") for row in empty]]
    return Table(headings, frame.drop(frame.index[empty]) if len(empty) else frame, unit)
