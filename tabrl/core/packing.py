"""How each kind of value is stored in 8-byte words."""

import functools
import hashlib
import struct
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from tabrl.core.arrays import Integers
from tabrl.core.fingerprint import texts
from tabrl.core.kinds import (
    Array,
    Constant,
    Items,
    Lookup,
    Maybe,
    Member,
    Numbers,
    Record,
    Row,
    Text,
    items_of,
    numbers,
)

CHARACTERS = 0x110000  # the code of a single character is its own number, and so below this

_FORMATS = {"bool": "?7x", "uint32": "I4x", "int64": "q", "uint64": "Q", "float64": "d"}
_WHOLE = numbers("int64")
_spellings: dict[int, str] = {}


def format_of(kind: Any) -> str:
    """For `struct`. Whatever is not a value or a constant begins with an address."""
    if type(kind) is Numbers:
        return _FORMATS[kind.dtype] * (kind.length or 1)
    if parts := parts_of(kind):
        return "".join(map(format_of, parts))
    if type(kind) is Row:
        return "q" + format_of(kind.item) * kind.capacity
    if type(kind) is Maybe:
        return "q" + format_of(kind.kind)
    if type(kind) is Array:
        return "Q" + "q" * kind.ndim * (1 + kind.strided)
    return {Member: "q", Text: "q", Items: "qq", Constant: ""}.get(type(kind), "Q")


def width_of(kind: Any) -> int:
    return struct.calcsize("=" + format_of(kind)) // 8


def parts_of(kind: Any) -> tuple[Any, ...]:
    """What lies side by side in a tuple; or in a dict, which is a hash table, its keys, its values and its fields."""
    if type(kind) is not Lookup:
        return items_of(kind)
    return Items(_WHOLE), Items(kind.key), Items(kind.value or _WHOLE), *(field for _, field in kind.fields)


def code_of(text: str) -> int:
    """The same in every process, as compiled code is kept."""
    if len(text) == 1:
        return ord(text)
    code = int.from_bytes(hashlib.blake2b(ascii(text).encode(), digest_size=8).digest()) >> 2 | 1 << 62
    _spellings[code] = text
    return code


def _text_of(code: int) -> str:
    while code >= CHARACTERS and code not in _spellings:  # only cached code has named it so far
        code_of(texts.pop())
    return chr(code) if code < CHARACTERS else _spellings[code]


def mixed(hashed: int, word: int) -> int:
    """A key's hash, a word at a time. These bits of the product are the same whether or not it wraps at 64."""
    return (hashed + word) * 0x2545F4914F6CDD1D >> 32 & 0x7FFFFFFF


def flattened(kind: Any, value: Any) -> tuple[Any, ...]:
    """A value as the numbers that `format_of` describes. Equal values have equal words."""
    if type(kind) is Numbers:
        return tuple(value) if kind.length else (value,)
    if type(kind) is Member:
        return (value if issubclass(kind.cls, int) else list(kind.cls).index(value),)
    if type(kind) is Text:
        return (code_of(value),)
    if type(kind) is Maybe:
        return (0,) * width_of(kind) if value is None else (1, *flattened(kind.kind, value))
    if type(kind) is Row:
        flat = [number for item in value for number in flattened(kind.item, item)]
        return len(value), *flat, *[0] * (width_of(kind) - 1 - len(flat))
    return tuple(number for item, inner in zip(kind.items, value, strict=True) for number in flattened(item, inner))


def rebuilt(kind: Any, flat: Iterator[Any]) -> Any:
    """The reverse of `flattened`."""
    if type(kind) is Member:
        number = next(flat)
        return kind.cls._value2member_map_.get(number, number) if issubclass(kind.cls, int) else list(kind.cls)[number]
    if type(kind) is Text:
        return _text_of(next(flat))
    if type(kind) is Maybe:
        return rebuilt(kind.kind, flat) if next(flat) else None
    if type(kind) is Row:
        items = [rebuilt(kind.item, flat) for _ in range(next(flat))]
        return items if kind.cls is list else deque(items, kind.maxlen)
    items = [rebuilt(item, flat) for item in items_of(kind)]
    return tuple.__new__(getattr(kind, "cls", tuple), items) if items else next(flat)


def words(kind: Any, value: Any) -> Integers:
    """A constant, first in memory of its own.

    A list is there as the position of its first item, and its length. Text is the position of its code, which its
    length and its characters follow.
    """
    memory = bytearray()

    def put(kind: Any, values: Any) -> int:
        flat = [number for value in values for number in numbers_of(kind, value)] if kind != _WHOLE else values
        memory.extend(struct.pack("=" + format_of(kind) * len(values), *flat))
        return len(memory) // 8 - width_of(kind) * len(values)

    def numbers_of(kind: Any, value: Any) -> Any:
        if type(kind) is Items:
            return put(kind.item, value), len(value)
        if type(kind) is Text:
            return [put(_WHOLE, [code_of(value), len(value), *map(ord, value)])]
        if type(kind) in (Record, Lookup):
            parts = _tabled(kind, value) if type(kind) is Lookup else value
            return [number for pair in zip(parts_of(kind), parts, strict=True) for number in numbers_of(*pair)]
        return flattened(kind, value)

    memory.extend(bytes(8 * width_of(kind)))
    struct.pack_into("=" + format_of(kind), memory, 0, *numbers_of(kind, value))
    return np.frombuffer(bytes(memory), np.int64)


def _tabled(kind: Lookup, table: Any) -> tuple[Any, ...]:
    """Each slot holds the position of a key, or −1. A set's own order differs from process to process."""
    keys = list(table) if kind.cls is dict else sorted(table, key=functools.partial(flattened, kind.key))
    slots = [-1] * (1 << (2 * len(keys)).bit_length())
    for position, key in enumerate(keys):
        slot = functools.reduce(mixed, map(int, flattened(kind.key, key)), 0)
        while slots[slot % len(slots)] >= 0:
            slot += 1
        slots[slot % len(slots)] = position
    return slots, keys, list(table.values()) if kind.value else [], *(table[name] for name, _ in kind.fields)
