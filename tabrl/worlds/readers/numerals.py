"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable

_NOISE = re.compile(r"[\s$€£¥'’]")
_GROUPED = {mark: re.compile(rf"[-+(]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+[-)%]?") for mark in ".,"}


def decimal_marks(texts: Iterable[str]) -> dict[str, str]:
    """Each decimal mark that some text proves to be in use, with that text. 1,234 and 1.234 prove nothing."""
    proofs: dict[str, str] = {}
    for text in texts:
        last = max(text.rfind("."), text.rfind(","))
        if last >= 0 and text[last] not in proofs and not is_grouped(text):
            proofs[text[last]] = text
    return proofs


def is_grouped(text: str, marks: str = ".,") -> bool:
    """Whether the marks in this text could be separating thousands."""
    return any(_GROUPED[mark].fullmatch(_NOISE.sub("", text)) for mark in marks if mark in text)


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
