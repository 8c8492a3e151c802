"""What the cells of a column mean: numbers, flags or names, as people and spreadsheets write them."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.errors import TabrlError
from tabrl.models.tables import Table

TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "x", 1], True) | dict.fromkeys(
    ["false", "f", "no", "n", 0, None], False
)
_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})((?:\.[0-9]+)?(?:[eE][-+][0-9]{1,2})?)")  # 007 and 1e5 may be codes
_MISSING = re.compile(r"nan|na|n/a|<na>|null|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s]\d{3})+"


def numbers(table: Table, columns: Sequence[int]) -> list[Floats]:
    """Each column's numbers, with NaN for an empty cell. The columns share one decimal mark."""
    with contextlib.suppress(TypeError, ValueError):
        plain = [table.column(at).to_numpy(float) for at in columns]
        doubtful = np.isinf if table.typed else lambda column: ~np.isfinite(column)
        if table.delimiter != ";" and not any(doubtful(column).any() for column in plain):
            return plain
    distinct = [table.distinct(at) for at in columns]
    mark = _decimal_mark(table, distinct)
    found = []
    for at, (codes, cells) in zip(columns, distinct, strict=True):
        found.append(np.array([*(_number(cell, mark) for cell in cells), math.nan])[codes])
        if (wrong := np.isinf(found[-1])).any():
            text = str(cells[codes[wrong.argmax()]]).strip()
            raise TabrlError(
                f"{table.place(wrong.argmax())}: the {table.headings[at]} {text!r} is not a finite number; "
                "write it in digits, with no unit or currency sign"
            )
    return found


def _decimal_mark(table: Table, distinct: list[tuple[Integers, Any]]) -> str:
    """The mark that some cell proves to be in use. 1,234 proves nothing, and nor does 1.234 among semicolons."""
    proofs: dict[str, str] = {}
    doubt = None
    for codes, cells in distinct:
        for code, cell in enumerate(cells):
            if isinstance(cell, str) and (marks := re.findall("[.,]", cell)):
                if not re.fullmatch(_GROUPED % marks[-1] + " ?%?", cell.strip()):
                    proofs.setdefault(marks[-1], cell.strip())
                elif doubt is None and (marks[-1] == "," or table.delimiter == ";"):
                    doubt = f"{table.place(np.argmax(codes == code))}: {cell.strip()!r}"
    if len(proofs) == 2:
        raise TabrlError(
            f"both {proofs['.']!r} and {proofs[',']!r} occur; write every number with the same decimal mark"
        )
    if doubt and not proofs:
        raise TabrlError(
            f"{doubt} could hold a decimal mark or a thousands separator; "
            "remove the separator, or add a 0 after the decimals"
        )
    return next(iter(proofs), ".")


def _number(cell: Any, mark: str) -> float:
    """The value of a number, a percentage or a fraction; NaN if the cell is empty, and infinity if it is no number."""
    try:
        if isinstance(cell, str):
            text, other = cell.strip().replace("−", "-"), ".,".replace(mark, "")
            if not text:
                return math.nan
            if whole := re.match(_GROUPED % rf"{other}\s'’" + r"(?!\d)", text):
                text = re.sub(r"[^-\d]", "", whole[0]) + text[whole.end() :]
            top, _, bottom = text.replace(other, "?").replace(mark, ".").replace("%", "/100").partition("/")
            cell = float(top) / float(bottom if _ else 1)
        return math.inf if math.isnan(cell) else float(cell)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.inf


def flags(table: Table, columns: Sequence[int]) -> Flags:
    """The column's flags, which are all false if there is no column."""
    for at in columns:
        codes, cells = table.distinct(at)
        truths = [TRUTHS.get(label(cell.casefold() if isinstance(cell, str) else cell)) for cell in cells]
        if None in truths:
            code = truths.index(None)
            place = table.place(np.argmax(codes == code))
            raise TabrlError(f"{place}: {table.headings[at]} is {label(cells[code])!r}; write true or false")
        return np.array([*truths, False])[codes]
    return np.zeros(len(table.frame), np.bool_)


def label(cell: Any, keep_text: bool = False) -> Hashable:
    """A state or an action as the user would write it in Python. An empty cell is None."""
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(cell, tuple):
        return tuple(label(part, keep_text) for part in cell)
    if isinstance(cell, int | float):
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    text = unicodedata.normalize("NFC", " ".join(str(cell).split()))
    if not keep_text and (numeral := _NUMERAL.fullmatch(text)):
        return label(float(text)) if numeral[1] else int(text)
    if not keep_text and text.casefold() in ("true", "false"):
        return text.casefold() == "true"
    return text or None


def labels(table: Table, columns: Sequence[int]) -> tuple[list[Integers], list[Any]]:
    """Number the values that these columns share: numbers in order, then text as first met. An empty cell is −1."""
    distinct = [table.distinct(at) for at in columns]
    keep_text = table.typed and table.column(columns[0]).dtype.kind == "O"
    found = [[label(cell, keep_text) for cell in cells.tolist()] for _, cells in distinct]
    met = dict.fromkeys(value for values in found for value in values if value is not None)
    counted = sorted(value for value in met if isinstance(value, int | float))
    others = [value for value in met if not isinstance(value, int | float)]
    if counted and not keep_text:  # among numbers, NA is a gap and not North America
        others = [value for value in others if not _MISSING.fullmatch(str(value))]
    ordered: list[Any] = [*counted, *others]
    fractions = (
        cell.strip()
        for (_, cells), values in zip(distinct, found, strict=True)
        for cell, value in zip(cells, values, strict=True)
        if isinstance(value, float) and isinstance(cell, str)
    )
    _refuse_twins(table.headings[columns[0]], [*(value for value in others if isinstance(value, str)), *fractions])
    number = {value: code for code, value in enumerate(ordered)}
    pairs = zip(distinct, found, strict=True)
    return [
        np.array([*(number.get(value, -1) for value in values), -1], np.int32)[codes] for (codes, _), values in pairs
    ], ordered


def _refuse_twins(heading: str, names: Sequence[str]) -> None:
    """Idle and idle, or 1.1 and 1.10, are usually one name typed two ways, but may not be."""
    seen: dict[Hashable, str] = {}
    for name in names:
        plain = re.sub(r"(?<=[a-z]{2})\.$", "", unicodedata.normalize("NFKC", name).casefold())
        if (
            other := seen.setdefault(float(plain) if "." in plain and _NUMERAL.fullmatch(plain) else plain, name)
        ) != name:
            raise TabrlError(
                f"in {heading}, {other!r} and {name!r} differ only in case or spelling; "
                "write them alike if they are the same, or rename one"
            )


def combined(parts: Sequence[AnyArray]) -> Integers:
    """Number the distinct rows of these columns of codes, in order."""
    key, size = np.zeros(len(parts[0]), np.int64), 1
    for part in parts:
        width = int(part.max(initial=0)) + 1
        if size * width >= 2**63:
            key, size = _numbered(key, size).astype(np.int64), len(key)
        if width > 1:
            key *= width
            key += part
            size *= width
    return _numbered(key, size)


def _numbered(key: Integers, size: int) -> Integers:
    import pandas as pd

    if size > 4 * len(key):
        return pd.factorize(key, sort=True)[0]
    present = np.zeros(size, np.bool_)
    present[key] = True
    return (np.cumsum(present, dtype=np.int32) - 1)[key]


def examples(codes: Integers) -> Integers:
    """A row that holds each code."""
    rows = np.empty(codes.max() + 1, np.int32)
    rows[codes] = np.arange(len(codes), dtype=np.int32)
    return rows
