"""Numbers as people and spreadsheets write them."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

_NOISE = re.compile(r"[\s$€£¥'’]")
_GROUPED = {mark: re.compile(rf"[-+(]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+[-)%]?") for mark in ".,"}


def decimal_marks(texts: Sequence[str]) -> dict[str, str]:
    """Each decimal mark that some text proves to be in use, with that text. 1,234 and 1.234 prove nothing."""

    def proofs(mark: str, other: str) -> Iterator[str]:
        return (
            text for text in texts if mark in text and text.rfind(mark) > text.rfind(other) and not is_grouped(text)
        )

    return {mark: text.strip() for mark, other in [(".", ","), (",", ".")] for text in islice(proofs(mark, other), 1)}


def is_grouped(text: str, marks: str = ".,") -> bool:
    """Whether the marks in this text could be separating thousands."""
    return any(_GROUPED[mark].fullmatch(_NOISE.sub("", text)) for mark in marks if mark in text)


def parse_all(texts: Sequence[str], decimal_mark: str) -> list[float]:
    """As `parse`, but many times quicker where the numbers are plain."""
    try:
        return [
            *map(float, texts if decimal_mark == "." else (text.replace(".", "?").replace(",", ".") for text in texts))
        ]
    except ValueError:
        return [*map(functools.cache(functools.partial(parse, decimal_mark=decimal_mark)), texts)]


def parse(text: str, decimal_mark: str) -> float:
    """The value of a number, percentage or fraction, or NaN if it is none of these."""
    text = _NOISE.sub("", text).replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    whole, mark, fraction = text.partition(decimal_mark)
    grouping = "," if decimal_mark == "." else "."
    if grouping in text and (grouping in fraction or not _GROUPED[grouping].fullmatch(whole)):
        return math.nan
    top, slash, bottom = (whole.replace(grouping, "") + ("." if mark else "") + fraction).partition("/")
    try:
        value = float(top[:-1]) / 100 if top.endswith("%") else float(top)
        return value / float(bottom) if slash else value
    except (ValueError, ZeroDivisionError):
        return math.nan
