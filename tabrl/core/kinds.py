"""The kinds of value that compiled code can hold, and how each is stored in 8-byte words."""

import dataclasses
import enum
import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import Integers
from tabrl.core.fingerprint import fingerprint

DTYPES = "bool", "int64", "float64"  # each can hold the values of those before it
FIXED_WIDTH = 8  # up to this many columns are a compile-time constant, which unrolls loops over actions

_FORMATS = {"bool": "?7x", "uint32": "I4x", "int64": "q", "uint64": "Q", "float64": "d"}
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


class Array(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    columns: int | None
    strided: bool = False
    writable: bool = True


@dataclasses.dataclass(frozen=True)
class Constant:
    """None, text or a function. It takes no memory: the code is compiled for it. A method is bound to the part."""

    source: str
    value: Any = dataclasses.field(compare=False, repr=False)
    is_method: bool = False


Value = Numbers | Record | Member
numbers = functools.cache(Numbers)


def is_value(kind: Any) -> bool:
    """Whether this kind lies whole in its part's block, where compiled code may replace it."""
    return type(kind) in (Numbers, Record, Member)


def kind_of(value: Any, declared: str | None = None) -> Value | Items | None:
    """None for what cannot be stored in words. `declared` overrides a number's own type."""
    cls = type(value)
    if cls in _NUMBERS:
        return numbers(declared or _NUMBERS[cls]) if declared or cls is not int or -(2**63) <= value < 2**63 else None
    if isinstance(value, np.generic):
        return kind_of(value.item(), declared) if value.dtype.kind in "biuf" and value.itemsize <= 8 else None
    if isinstance(value, enum.Enum):
        return Member(cls, fingerprint(cls)) if isinstance(value, int) or not isinstance(value, enum.Flag) else None
    if cls is list and value:
        item = functools.reduce(_common, map(kind_of, value))
        return item and Items(item)
    if (cls is tuple or (isinstance(value, tuple) and hasattr(cls, "_fields"))) and value:
        items = tuple(map(kind_of, value))
        return record(items, cls) if all(map(is_value, items)) else None
    return None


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


def _common(a: Any, b: Any) -> Any:
    """The kind that holds the values of both, or None."""
    if a == b:
        return a
    if type(a) is type(b) is Items:
        item = _common(a.item, b.item)
        return item and Items(item)
    if type(a) is type(b) is Numbers and a.length == b.length:
        return numbers(max(a.dtype, b.dtype, key=DTYPES.index), a.length)
    cls = getattr(a, "cls", tuple)
    if len(items_of(a)) == len(items_of(b)) > 0 and cls is getattr(b, "cls", tuple):
        items = tuple(map(_common, items_of(a), items_of(b)))
        return record(items, cls) if all(items) else None
    return None


def holds(kind: Any, value: Any) -> bool:
    """Whether a value of this kind can be given `value` with no loss."""
    given = kind_of(value)
    if type(kind) is Numbers and kind.dtype not in DTYPES:
        return isinstance(value, int | np.integer)
    if type(kind) is Member and issubclass(kind.cls, int):
        return isinstance(value, int | np.integer)
    return bool(_common(kind, numbers("int64") if isinstance(value, int) and type(given) is Member else given) == kind)


def array_kind(value: Any) -> Array | None:
    if type(value) is not np.ndarray or value.ndim == 0 or value.dtype.char not in "?bBhHiIlLqQfd":
        return None
    if not (value.dtype.isnative and value.flags.aligned):
        return None
    strided = not value.flags.c_contiguous
    fixed = value.ndim > 1 and value.shape[-1] <= FIXED_WIDTH and not strided
    return Array(value.dtype, value.ndim, value.shape[-1] if fixed else None, strided)


def format_of(kind: Any) -> str:
    """For `struct`. Whatever is not a value or a constant begins with an address."""
    if type(kind) is Numbers:
        return _FORMATS[kind.dtype] * (kind.length or 1)
    if type(kind) is Record:
        return "".join(map(format_of, kind.items))
    if type(kind) is Array:
        return "Q" + "q" * kind.ndim * (1 + kind.strided)
    return {Member: "q", Constant: ""}.get(type(kind), "Q")


def width_of(kind: Value | Items) -> int:
    """The words that one item of a list takes. An inner list is the position of its first item, and its length."""
    return 2 if type(kind) is Items else struct.calcsize("=" + format_of(kind)) // 8


def flattened(kind: Any, value: Any) -> tuple[Any, ...]:
    """A value as the numbers that `format_of` describes."""
    if type(kind) is Numbers:
        return tuple(value) if kind.length else (value,)
    if type(kind) is Member:
        return (value if issubclass(kind.cls, int) else list(kind.cls).index(value),)
    return tuple(number for item, inner in zip(kind.items, value, strict=True) for number in flattened(item, inner))


def rebuilt(kind: Any, flat: Iterator[Any]) -> Any:
    """The reverse of `flattened`."""
    if type(kind) is Member:
        number = next(flat)
        return kind.cls._value2member_map_.get(number, number) if issubclass(kind.cls, int) else list(kind.cls)[number]
    items = [rebuilt(item, flat) for item in items_of(kind)]
    return tuple.__new__(getattr(kind, "cls", tuple), items) if items else next(flat)


def words(kind: Value | Items, value: Any) -> Integers:
    """A value or list in memory of its own, where it is the first item."""
    memory = bytearray(8 * width_of(kind))

    def put(kind: Any, values: Any, start: int) -> None:
        if type(kind) is not Items:
            flat = [number for value in values for number in flattened(kind, value)]
            struct.pack_into("=" + format_of(kind) * len(values), memory, 8 * start, *flat)
            return
        for index, inner in enumerate(values):
            first = len(memory) // 8
            struct.pack_into("=qq", memory, 8 * (start + 2 * index), first, len(inner))
            memory.extend(bytes(8 * width_of(kind.item) * len(inner)))
            put(kind.item, inner, first)

    put(kind, [value], 0)
    return np.frombuffer(bytes(memory), np.int64)
