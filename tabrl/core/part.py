"""Parts: plain objects whose methods run both as Python and as compiled code.

Worlds, state maps, tables and learners are all parts. When one is first handed to compiled code, its numbers move into
a block of memory, beside pointers to its arrays and inner parts. Python and compiled code then read and write that
same block, so there is nothing to keep in step, and a call passes one address however much state there is.
"""

import ctypes
import functools
import hashlib
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from tabrl.core.fingerprint import fingerprint

# Annotating an attribute with one of these, or with `float`, fixes how it is stored.
Index = Annotated[int, "uint32"]  # known not to be negative, so indexing with it needs no wrap-around test
Bits = Annotated[int, "uint64"]

AnyPart = TypeVar("AnyPart", bound="Part")

FIXED_WIDTH = 8  # up to this many columns are a compile-time constant, which unrolls loops over actions

_ANNOTATIONS = {Index: "uint32", Bits: "uint64", float: "float64", "float": "float64"}
_FORMATS = {"bool": "?7x", "uint32": "I4x", "int64": "q", "uint64": "Q", "float64": "d"}  # 8 bytes each
_NUMBERS = {bool: "bool", int: "int64", float: "float64"}


class Numbers(NamedTuple):
    """One number, or a tuple of `length` numbers."""

    dtype: str
    length: int | None = None


class Array(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    columns: int | None


class Layout:
    """Where each attribute of a part lies in its block. Compiled code is specialised on the layout."""

    def __init__(self, cls: type["Part"], kinds: tuple[tuple[str, "Kind"], ...], source: str) -> None:
        self.cls, self.source = cls, source
        self.kinds = dict(kinds)
        self.slots: dict[str, tuple[struct.Struct, int]] = {}
        self.size = 0
        for name, kind in kinds:
            packer = struct.Struct("=" + _format(kind))
            self.slots[name] = packer, self.size
            self.size += packer.size
        self.packer = struct.Struct("=" + "".join(map(_format, self.kinds.values())))
        self.memory = ctypes.c_int64 * (self.size // 8)
        described = repr((cls.__module__, cls.__qualname__, kinds, source))
        self.key = f"{cls.__name__}_{hashlib.sha256(described.encode()).hexdigest()[:24]}"

    def __repr__(self) -> str:
        return self.key


Kind = Numbers | Array | Layout
_shared_layout, _number = functools.cache(Layout), functools.cache(Numbers)


class _Default:
    """A number set on the class. Left as it is, it would hide the instance's value in the block."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value

    def __get__(self, part: "Part | None", owner: type) -> Any:
        block = vars(part).get("_block") if part is not None else None
        return block.read(self.name) if block and self.name in block.layout.slots else self.value


class Part:
    """Attributes that are numbers, tuples of numbers, arrays or other parts are visible to compiled methods."""

    checked: ClassVar[bool] = False  # whether compiled methods check array bounds

    def __init_subclass__(cls) -> None:
        for name, value in list(vars(cls).items()):
            if not name.startswith("_") and not isinstance(value, Part) and isinstance(_kind(value, None), Numbers):
                setattr(cls, name, _Default(name, value))

    def saved(self) -> tuple[str, ...]:
        """The attributes that change during a run and so go into its file. Inner parts answer for themselves."""
        return ()

    def sound(self) -> bool:
        """Whether attributes restored from a file are safe for compiled code, which trusts every index."""
        return True

    def reserve(self, steps: int) -> int:
        """Grow any store that fills as the run goes on. Returns how many of `steps` there is now room for."""
        return steps

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if block := state.pop("_block", None):
            state |= {name: getattr(self, name) for name in block.layout.kinds}
        return state

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            block = self.__dict__.get("_block")
            if block is None or name not in block.layout.slots:
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return block.read(name)

        def __setattr__(self, name, value):
            state = self.__dict__
            if "_block" in state and name in state["_block"].layout.slots:
                state["_block"].replace(self, name, value)
            else:
                state[name] = value


class Block:
    """The memory that a part shares with compiled code."""

    def __init__(self, part: Part) -> None:
        cls: Any = type(part)
        state = vars(part)
        values, declared = {name: getattr(cls, name) for name in _class_attributes(cls)} | state, _declared(cls)
        kinds = []
        flat: list[Any] = []
        for name, value in values.items():
            if kind := _kind(value, declared.get(name)):
                kinds.append((name, kind))
                flat += _stored(value)
                if type(kind) is Numbers:
                    state.pop(name, None)
        self.layout = _shared_layout(cls, tuple(kinds), fingerprint(cls))
        self.take(self.layout.packer.pack(*flat))

    def take(self, content: Any) -> None:
        """Move to new memory, which holds a copy of `content`."""
        self.memory = self.layout.memory.from_buffer_copy(content)
        self.address = ctypes.addressof(self.memory)
        self.entries: dict[Any, Any] = {}  # compiled methods already bound to this address

    def read(self, name: str) -> Any:
        packer, offset = self.layout.slots[name]
        values = packer.unpack_from(self.memory, offset)
        return values if self.layout.kinds[name].length else values[0]  # type: ignore[union-attr]

    def replace(self, part: Part, name: str, value: Any) -> None:
        kind = self.layout.kinds[name]
        if not isinstance(kind, Numbers):
            if _kind(value, None) != kind:
                raise TypeError(f"{type(part).__name__}.{name} cannot change its type once compiled")
            vars(part)[name] = value
        self.write(name, value)

    def write(self, name: str, value: Any) -> None:
        packer, offset = self.layout.slots[name]
        packer.pack_into(self.memory, offset, *_stored(value))


def block_of(part: Part) -> Block:
    state = vars(part)
    if "_block" not in state:
        state["_block"] = Block(part)
    block: Block = state["_block"]
    return block


def clone(part: AnyPart) -> AnyPart:
    """An independent copy, made without laying the part out again. Read-only arrays are shared."""
    block, twin = object.__new__(Block), object.__new__(type(part))
    block.layout = block_of(part).layout
    block.take(block_of(part).memory)
    state = vars(twin)
    state.update(vars(part), _block=block)
    for name, value in state.items():
        if isinstance(value, Part) or (isinstance(value, np.ndarray) and value.flags.writeable):
            state[name] = clone(value) if isinstance(value, Part) else value.copy()
            if name in block.layout.slots:
                block.write(name, state[name])
        elif isinstance(value, list | dict):
            state[name] = value.copy()
    return twin


def walk(part: Part, path: str = "") -> Iterator[tuple[str, Part]]:
    """A part and every part inside it, each with its dotted path."""
    yield path, part
    for name, value in vars(part).items():
        if isinstance(value, Part):
            yield from walk(value, f"{path}{name}.")


def _stored(value: Any) -> tuple[Any, ...]:
    """What a block holds for a value."""
    if type(value) in _NUMBERS:
        return (value,)
    if isinstance(value, np.ndarray):
        return value.__array_interface__["data"][0], *value.shape
    if isinstance(value, Part):
        return (block_of(value).address,)
    return value if isinstance(value, tuple) else (value,)


def _kind(value: Any, declared: str | None) -> Kind | None:
    if type(value) in _NUMBERS:
        return _number(declared or _NUMBERS[type(value)])
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf" or not value.flags.c_contiguous or value.ndim == 0:
            return None
        fixed = value.ndim > 1 and value.shape[-1] <= FIXED_WIDTH
        return Array(value.dtype, value.ndim, value.shape[-1] if fixed else None)
    if isinstance(value, Part):
        return block_of(value).layout
    if isinstance(value, tuple):
        dtypes = {_dtype(item) for item in value}
        if not value or None in dtypes:
            return None
        return Numbers("float64" if "float64" in dtypes else "int64", len(value))
    dtype = _dtype(value)
    return Numbers(declared or dtype) if dtype else None


def _dtype(value: Any) -> str | None:
    return _NUMBERS.get(type(value.item() if isinstance(value, np.generic) else value))


def _format(kind: Kind) -> str:
    if isinstance(kind, Numbers):
        return _FORMATS[kind.dtype] * (kind.length or 1)
    return "Q" + "q" * (kind.ndim if isinstance(kind, Array) else 0)


@functools.cache
def _class_attributes(cls: type) -> list[str]:
    bases = reversed(cls.__mro__)
    return [name for base in bases for name, value in vars(base).items() if isinstance(value, _Default | np.ndarray)]


@functools.cache
def _declared(cls: type) -> dict[str, str]:
    annotations = [item for base in reversed(cls.__mro__) for item in getattr(base, "__annotations__", {}).items()]
    return {name: _ANNOTATIONS[annotation] for name, annotation in annotations if annotation in _ANNOTATIONS}
