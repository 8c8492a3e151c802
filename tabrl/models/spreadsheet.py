"""A model, or a log of transitions, in a CSV file."""

import itertools
import os
import re
import unicodedata

import numpy as np

from tabrl.core.arrays import Flags, Floats, Integers
from tabrl.core.errors import TabrlError, unknown
from tabrl.core.files import FilePath, read_text
from tabrl.models import columns, numerals
from tabrl.models.columns import Sheet
from tabrl.models.outcomes import TOLERANCE, Outcomes
from tabrl.states.base import check_size

SPELLINGS = {
    "state": ["state"],
    "action": ["action"],
    "next_state": ["nextstate", "next", "newstate"],
    "reward": ["reward"],
    "probability": ["probability", "prob", "p", "chance", "likelihood"],
    "terminated": ["terminated", "terminal", "done"],
}
REQUIRED = "state", "action", "next_state", "reward"
NUMERIC = "reward", "probability"
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "x"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0", ""], False
)


def read(path: FilePath, start: str | None) -> tuple[Outcomes, list[str], list[str]]:
    """The outcomes, and the names of the states and of the actions, each in the order first met."""
    text = read_text(path)
    try:
        return _model(columns.read(text, SPELLINGS, REQUIRED, NUMERIC), start)
    except TabrlError as error:
        raise TabrlError(f"{os.fspath(path)}: {error}") from None


def _model(sheet: Sheet, start: str | None) -> tuple[Outcomes, list[str], list[str]]:
    terminated = _flags(sheet)
    states: dict[str, int] = {}
    actions: dict[str, int] = {}
    state, action = _numbered(sheet, "state", states), _numbered(sheet, "action", actions)
    after = _numbered(sheet, "next_state", states)
    for name, missing in ("state", state < 0), ("action", action < 0), ("next_state", (after < 0) & ~terminated):
        if missing.any():
            raise TabrlError(f"line {sheet.lines[missing.argmax()]} has no {name}")
    _refuse_twins("states", states)
    _refuse_twins("actions", actions)
    check_size(len(states), len(actions))
    pair, after, mark = state * len(actions) + action, np.where(after < 0, state, after), _decimal_mark(sheet)
    reward = _numbers(sheet, "reward", mark)
    if "probability" in sheet.numerals:
        probability = _numbers(sheet, "probability", mark)
        if (probability < 0).any():
            raise TabrlError(f"line {sheet.lines[probability.argmin()]} has a negative probability")
        sums = np.bincount(pair, probability)[pair]
        if (wrong := abs(sums - 1) > TOLERANCE).any():
            at = wrong.argmax()
            raise TabrlError(
                f"line {sheet.lines[at]}: the probabilities of action {list(actions)[action[at]]!r} in state "
                f"{list(states)[state[at]]!r} sum to {sums[at]:.9g}, not 1 (fractions such as 1/3 are understood)"
            )
    else:
        kept, counts = _distinct(pair, after * 2 + terminated, reward)
        probability = counts / np.bincount(pair)[pair[kept]]
        pair, after, reward, terminated = pair[kept], after[kept], reward[kept], terminated[kept]
    first = 0 if start is None else states.get(unicodedata.normalize("NFC", str(start).strip()))
    if first is None:
        raise unknown("start state", start, states)
    return (
        Outcomes(len(states), len(actions), pair, after, reward, probability, terminated, first),
        [*states],
        [*actions],
    )


def _numbered(sheet: Sheet, column: str, numbers: dict[str, int]) -> Integers:
    """The number of each row's name, or −1 where it is blank. New names are added to `numbers`."""
    texts, codes = sheet.words[column]
    names = (unicodedata.normalize("NFC", " ".join(text.split())) for text in texts)
    return np.array([numbers.setdefault(name, len(numbers)) if name else -1 for name in names])[codes]


def _refuse_twins(kind: str, names: dict[str, int]) -> None:
    """Idle and idle, or 3 and 3.0, are usually one name typed two ways, but may not be."""
    seen: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"^(-?\d+)\.0$", r"\1", name) if name.endswith(".0") else name.casefold()
        if seen.setdefault(plain, name) != name:
            raise TabrlError(
                f"the {kind} {seen[plain]!r} and {name!r} differ only in case or spelling; "
                "write them alike if they are the same, or rename one"
            )


def _flags(sheet: Sheet) -> Flags:
    if "terminated" not in sheet.words:
        return np.zeros(len(sheet.lines), np.bool_)
    texts, codes = sheet.words["terminated"]
    for code, text in enumerate(texts):
        if text.casefold() not in TRUTHS:
            raise TabrlError(
                f"line {sheet.lines[np.argmax(codes == code)]}: terminated is {text!r}; write true or false"
            )
    return np.array([TRUTHS[text.casefold()] for text in texts])[codes]


def _decimal_mark(sheet: Sheet) -> str:
    proofs = numerals.decimal_marks([*itertools.chain(*sheet.numerals.values())])
    if len(proofs) == 2:
        raise TabrlError(
            f"both {proofs['.']!r} and {proofs[',']!r} occur; write every number with the same decimal mark"
        )
    marks = ".," if sheet.delimiter == ";" else ","
    for texts in () if proofs else sheet.numerals.values():
        for text in dict.fromkeys(texts):
            if numerals.is_grouped(text, marks):
                raise TabrlError(
                    f"line {sheet.lines[texts.index(text)]}: {text.strip()!r} could hold a decimal mark or a "
                    "thousands separator; remove the separator, or add a 0 after the decimals"
                )
    return next(iter(proofs), ".")


def _numbers(sheet: Sheet, column: str, mark: str) -> Floats:
    texts = sheet.numerals[column]
    values = np.array(numerals.parse_all(texts, mark))
    if not np.isfinite(values).all():
        at = int(np.isfinite(values).argmin())
        raise TabrlError(f"line {sheet.lines[at]}: the {column} {texts[at].strip()!r} is not a finite number")
    return values


def _distinct(*keys: Integers | Floats) -> tuple[Integers, Integers]:
    """One row of each set of equal rows, sorted by the keys, and the size of its set."""
    order = np.lexsort(keys[::-1])
    changes = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    begins = np.flatnonzero(np.append(True, changes))
    return order[begins], np.diff(begins, append=len(order))
