"""An attribute is laid out by its first value, and again if it turns out to hold more: `self.total = 0` as 0.0.

What a layout lacked is noted in the cache, so that later parts take the wider one at once.
"""

import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from tabrl.core import cache
from tabrl.core.fingerprint import is_ours
from tabrl.core.kinds import DTYPES, Constant, Maybe, Numbers, Row, Text, common, items_of, kind_of_all, numbers, record
from tabrl.core.part import Layout

LEAST_ROOM, LONGEST_ROW = 32, 2000


class Need(NamedTuple):
    name: str
    dtype: str  # one of DTYPES, "text", or "" if the kind of item stays as it is
    size: int | None = None  # if the item is a tuple of these
    path: Sequence[int] = ()  # the way to the number, within a tuple
    none: bool = False
    room: int = 0  # the capacity of a row whose length varies


def widen(layout: Layout, needs: list[Need]) -> bool:
    """Returns False if that has been tried already."""
    fresh = bool(needs) and not noted(layout)
    if fresh:
        cache.note(_key(layout), json.dumps(needs))
    return fresh


def noted(layout: Layout) -> list[Need]:
    return [Need(*need) for need in json.loads(cache.noted(_key(layout)) or "[]")]


@functools.cache
def _key(layout: Layout) -> str:
    """Our own inner parts are left out, as a world needs the same with any random stream."""
    own = [
        (name, _key(kind) if type(kind) is Layout else kind)
        for name, kind in layout.kinds.items()
        if not _is_ours(kind)
    ]
    return repr((layout.cls.__module__, layout.cls.__qualname__, layout.source, own))


def _is_ours(kind: Any) -> bool:
    return type(kind) is Layout and is_ours(kind.cls)


def widened(kind: Any, need: Need) -> Any:
    item = Text() if need.dtype == "text" else need.dtype and numbers(need.dtype, need.size)
    if type(kind) is Row:
        length, capacity = (None, need.room) if need.room else (kind.length, kind.capacity)
        return Row(kind.cls, item or kind.item, length, capacity, kind.maxlen)
    if need.none:
        return Maybe(item or kind)
    if type(kind) is Maybe:
        return Maybe(widened(kind.kind, need))
    if not need.path:
        return numbers(max(kind.dtype, need.dtype, key=DTYPES.index))
    items = list(items_of(kind))
    items[need.path[0]] = widened(items[need.path[0]], need._replace(path=need.path[1:]))
    return record(tuple(items), getattr(kind, "cls", tuple))


def may_need(kind: Any) -> bool:
    return type(kind) in (Row, Numbers, Text) or kind == Constant("None", None)


def need_of(name: str, kind: Any, seen: list[Any]) -> Need | None:
    """What an attribute lacks to hold the values that it has had in play, as to None or the items of a row."""
    if type(kind) is Row:
        seen = [values for values in seen if type(values) is kind.cls]
        item, lengths = kind_of_all(item for values in seen for item in values), set(map(len, seen))
        need = Need(name, *_spelt(item if kind.length == 0 else common(item, kind.item)))
        varies = kind.length is not None and lengths - {kind.length}
        endless = max(lengths, default=0) > 100 and all(len(a) <= len(b) for a, b in itertools.pairwise(seen))
        if endless:  # a log of all that has happened, which no room would hold
            return None
        if varies or (kind.length is None and 2 * max(lengths, default=0) > kind.capacity and kind.maxlen is None):
            most = max(4 * max(lengths), LEAST_ROOM) if kind.maxlen is None else kind.maxlen
            need = need._replace(room=min(most, LONGEST_ROW) + 1)
        return need if widened(kind, need) != kind else None
    others = [value for value in seen if value is not None]
    if type(kind) is not Constant:
        return Need(name, "", none=True) if len(others) < len(seen) else None
    need = Need(name, *_spelt(kind_of_all(others)), none=True)
    return need if need.dtype else None


def _spelt(kind: Any) -> tuple[str, int | None]:
    return (kind.dtype, kind.length) if type(kind) is Numbers else ("text" if type(kind) is Text else "", None)
