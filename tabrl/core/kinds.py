"""The kinds of value that compiled code can hold. `packing` stores them."""

import dataclasses
import enum
import functools
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.fingerprint import fingerprint
from tabrl.core.plain import plain_atoms

DTYPES = "bool", "int64", "float64"  # each can hold the values of those before it
FIXED_WIDTH = 8  # up to this many columns are a compile-time constant, which unrolls loops over actions
MOST_FIELDS = 100

_NUMBERS = {bool: "bool", int: "int64", float: "float64"}


class Numbers(NamedTuple):
    """One number, or a tuple of `length` numbers of one type."""

    dtype: str
    length: int | None = None


class Record(NamedTuple):
    """Any other tuple, or a named one."""

    items: tuple[Any, ...]
    cls: Any = tuple
    fields: tuple[str, ...] = ()


class Member(NamedTuple):
    """A member of an enum. It is stored as its value if it is an int, and otherwise as its position."""

    cls: Any
    source: str


class Items(NamedTuple):
    """A list that compiled code only reads."""

    item: Any


@dataclasses.dataclass(frozen=True)
class Text:
    """A string. It is compared by a code, and its characters can be read only where it is a constant."""


@dataclasses.dataclass(frozen=True)
class Lookup:
    """A dict or set that compiled code only reads. `value` is the kind that holds every value, if there is one.

    A dict of settings may have none, so each of its `fields` also keeps its own.
    """

    cls: type
    key: Any
    value: Any = None
    fields: tuple[tuple[str, Any], ...] = ()


@dataclasses.dataclass(frozen=True)
class Held:
    """A constant that lies in memory of its own, so its size is no part of the layout."""

    kind: Any


@dataclasses.dataclass(frozen=True)
class Row:
    """A list or deque that changes. It has `length` items between steps, or any number up to `capacity` if None."""

    cls: type
    item: Any
    length: int | None
    capacity: int
    maxlen: int | None = None


@dataclasses.dataclass(frozen=True)
class Maybe:
    """An attribute that is None at times."""

    kind: Any


class Array(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    columns: int | None
    strided: bool = False
    writable: bool = True


@dataclasses.dataclass(frozen=True)
class Constant:
    """None, an empty container or a function, which the code is compiled for. A method is bound to the part."""

    source: str
    value: Any = dataclasses.field(compare=False, repr=False)
    is_method: bool = False


numbers = functools.cache(Numbers)


def is_value(kind: Any) -> bool:
    """Whether this kind lies whole in its part's block, where compiled code may replace it."""
    return is_made_of(kind, Numbers, Member, Text, Row, Maybe)


def is_made_of(kind: Any, *allowed: Any) -> bool:
    """Whether this is one of the allowed classes of kind, or a tuple of them."""
    return type(kind) in allowed or (type(kind) is Record and all(is_made_of(item, *allowed) for item in kind.items))


def kind_of(value: Any, declared: str | None = None) -> Any:
    """None for what cannot be stored in words. `declared` overrides a number's own type."""
    cls = type(value)
    if cls in _NUMBERS:
        return numbers(declared or _NUMBERS[cls]) if declared or cls is not int or -(2**63) <= value < 2**63 else None
    if isinstance(value, np.generic):
        return kind_of(value.item(), declared) if value.dtype.kind in "biuf" and value.itemsize <= 8 else None
    if isinstance(value, enum.Enum):
        return Member(cls, fingerprint(cls)) if isinstance(value, int) or not isinstance(value, enum.Flag) else None
    if cls is str:
        return Text()
    if cls is list:
        return (item := kind_of_all(value)) and Items(item)
    if cls in (dict, set, frozenset):
        return _lookup(value)
    if (cls is tuple or (isinstance(value, tuple) and hasattr(cls, "_fields"))) and value:
        items = tuple(map(kind_of, value))
        return record(items, cls) if all(items) else None
    return None


def kind_of_all(values: Any) -> Any:
    """The kind that holds each of them, or None."""
    values = list(values)
    if (atoms := plain_atoms(values)) and all(abs(atom) < 2**63 for atom in atoms if type(atom) is int):
        shapes = {(tuple(map(type, item)) if type(item) is tuple else type(item)): item for item in values}
        values = values if any(type(shape) is tuple and tuple in shape for shape in shapes) else shapes.values()
    found = dict.fromkeys(map(kind_of, values))
    return functools.reduce(common, found) if found else None


def _lookup(table: Any) -> Lookup | None:
    key = kind_of_all(table)
    if not is_made_of(key, Numbers, Member, Text) or "dtype='float64'" in repr(key):
        return None
    if type(table) is not dict:
        return Lookup(set, key)
    named = table.items() if type(key) is Text and len(table) <= MOST_FIELDS else ()
    fields = tuple((name, kind) for name, value in named if (kind := kind_of(value)))
    return Lookup(dict, key, kind_of_all(table.values()), fields)


def row_of(values: list[Any] | deque[Any]) -> Row | None:
    """With room for an item to be added before another is taken away. An empty one is taken to be for whole numbers."""
    item = kind_of_all(values) if values else numbers("int64")
    return (
        Row(type(values), item, len(values), len(values) + 1, getattr(values, "maxlen", None))
        if is_value(item)
        else None
    )


def record(items: tuple[Any, ...], cls: Any = tuple) -> Numbers | Record:
    first = items[0]
    if cls is tuple and type(first) is Numbers and not first.length and items.count(first) == len(items):
        return numbers(first.dtype, len(items))
    return Record(items, cls, getattr(cls, "_fields", ()))


def items_of(kind: Any) -> tuple[Any, ...]:
    """The kinds in a tuple, or none if this is no tuple."""
    if type(kind) is Numbers:
        return (numbers(kind.dtype),) * (kind.length or 0)
    return kind.items if type(kind) is Record else ()


def common(a: Any, b: Any) -> Any:
    """The kind that holds the values of both, or None."""
    if a == b:
        return a
    if type(a) is type(b) is Items:
        return (item := common(a.item, b.item)) and Items(item)
    if type(a) is type(b) is Lookup and a.cls is b.cls:
        others = dict(b.fields)
        fields = tuple((name, both) for name, kind in a.fields if (both := common(kind, others.get(name))))
        return (key := common(a.key, b.key)) and Lookup(a.cls, key, common(a.value, b.value), fields)
    if type(a) is type(b) is Numbers and a.length == b.length:
        return numbers(max(a.dtype, b.dtype, key=DTYPES.index), a.length)
    cls = getattr(a, "cls", tuple)
    if len(items_of(a)) == len(items_of(b)) > 0 and cls is getattr(b, "cls", tuple):
        items = tuple(map(common, items_of(a), items_of(b)))
        return record(items, cls) if all(items) else None
    return None


def holds(kind: Any, value: Any) -> bool:
    """Whether a value of this kind can be given `value` with no loss."""
    if type(kind) in (Held, Maybe):
        return (value is None and type(kind) is Maybe) or holds(kind.kind, value)
    if type(kind) is Row:
        alike = (type(value), getattr(value, "maxlen", None)) == (kind.cls, kind.maxlen)
        return alike and len(value) <= kind.capacity and all(holds(kind.item, item) for item in value)
    given = kind_of(value)
    if type(kind) is Numbers and kind.dtype not in DTYPES:
        return isinstance(value, int | np.integer)
    if type(kind) is Member and issubclass(kind.cls, int):
        return isinstance(value, int | np.integer)
    return bool(common(kind, numbers("int64") if isinstance(value, int) and type(given) is Member else given) == kind)


def array_kind(value: Any) -> Array | None:
    if type(value) is not np.ndarray or value.ndim == 0 or value.dtype.char not in "?bBhHiIlLqQfd":
        return None
    if not (value.dtype.isnative and value.flags.aligned):
        return None
    strided = not value.flags.c_contiguous
    fixed = value.ndim > 1 and value.shape[-1] <= FIXED_WIDTH and not strided
    return Array(value.dtype, value.ndim, value.shape[-1] if fixed else None, strided)
