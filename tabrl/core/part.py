"""Parts: plain objects whose methods run both as Python and as compiled code.

Worlds, state maps, tables and learners are all parts. When one is first handed to compiled code, its numbers move into
a block of memory, beside pointers to its arrays and inner parts. Python and compiled code then read and write that
same block, so there is nothing to keep in step, and a call passes one address however much state there is.
"""

import ctypes
import functools
import hashlib
import struct
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np

from tabrl.core import kinds, packing
from tabrl.core.copying import independent
from tabrl.core.fingerprint import fingerprint, is_ours
from tabrl.core.kinds import FIXED_WIDTH as FIXED_WIDTH
from tabrl.core.kinds import Array as Array
from tabrl.core.kinds import Constant, Held, Member
from tabrl.core.kinds import Numbers as Numbers
from tabrl.core.kinds import is_value as is_value

# Annotating an attribute with one of these, or with `float`, fixes how it is stored.
Index = Annotated[int, "uint32"]  # known not to be negative, so indexing with it needs no wrap-around test
Bits = Annotated[int, "uint64"]

AnyPart = TypeVar("AnyPart", bound="Part")

_ANNOTATIONS = {Index: "uint32", Bits: "uint64", float: "float64", "float": "float64"}


class Part:
    """Attributes that are numbers, tuples, enums, arrays or other parts are visible to compiled methods.

    In a user's class, so are the lists, dicts, sets, text and functions that its methods use.
    """

    checked: ClassVar[bool] = False  # whether our own compiled methods check array bounds; a user's always do
    falls_back: ClassVar[bool] = False  # whether it can run from Python, and so is compiled only where that is the same

    def saved(self) -> tuple[str, ...]:
        """The attributes that change during a run and so go into its file. Inner parts answer for themselves."""
        return ()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if block := state.pop("_block", None):
            state |= {name: getattr(self, name) for name, kind in block.layout.kinds.items() if is_value(kind)}
        return state


class Layout:
    """Where each attribute of a part lies in its block. Compiled code is specialised on the layout.

    `aliased` names the arrays and inner parts that can also be reached in another way. `hidden` names attributes that
    compiled code cannot see, and for which it must not take the class's either.
    """

    def __init__(
        self,
        cls: Any,
        attributes: tuple[tuple[str, Any], ...],
        source: str,
        aliased: tuple[str, ...] = (),
        hidden: tuple[str, ...] = (),
    ) -> None:
        self.cls, self.source, self.aliased, self.hidden = cls, source, aliased, hidden
        self.kinds = dict(attributes)
        self.slots: dict[str, tuple[struct.Struct, int]] = {}
        self.size = 0
        for name, kind in attributes:
            packer = struct.Struct("=" + packing.format_of(kind))
            self.slots[name] = packer, self.size
            self.size += packer.size
        self.packer = struct.Struct("=" + "".join(map(packing.format_of, self.kinds.values())))
        self.memory = ctypes.c_int64 * (self.size // 8)
        described = repr((cls.__module__, cls.__qualname__, attributes, source, aliased, hidden))
        self.key = f"{cls.__name__}_{hashlib.sha256(described.encode()).hexdigest()[:24]}"

    def __repr__(self) -> str:
        return self.key

    def tree(self) -> Iterator["Layout"]:
        yield self
        for kind in self.kinds.values():
            if isinstance(kind, Layout):
                yield from kind.tree()

    @functools.cached_property
    def view(self) -> type:
        """The class that a part takes on with its block. Until then, its attributes cost no more than any object's."""
        cls = self.cls
        members: dict[str, Any] = {
            name: (_Value if is_value(kind) else _Address)(self, name)
            for name, kind in self.kinds.items()
            if not isinstance(kind, Constant)
        }
        members |= {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
        members["__class__"] = property(lambda _: cls)
        members["__new__"] = lambda _, *arguments, **options: cls(*arguments, **options)
        if cls.__reduce__ is object.__reduce__ and cls.__reduce_ex__ is object.__reduce_ex__:
            members["__reduce_ex__"] = lambda part, _: (_blank, (cls,), part.__getstate__())
        return type(cls)(cls.__name__, (cls,), members)


_shared_layout = functools.cache(Layout)


def _blank(cls: type[AnyPart]) -> AnyPart:
    return object.__new__(cls)


class _Address:
    """An array, constant or inner part. Python reads it from the instance; a new one must enter the block too."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.cls, self.name, self.kind = layout.cls, name, layout.kinds[name]
        self.packer, self.offset = layout.slots[name]

    def __set__(self, part: Part, value: Any) -> None:
        if isinstance(self.kind, Array):
            same = kinds.array_kind(value) == self.kind._replace(writable=True)
        else:
            same = block_of(value).layout is self.kind if isinstance(value, Part) else kinds.holds(self.kind, value)
        if not same:
            raise self.misfit()
        vars(part)[self.name] = value
        vars(part)["_block"].write(self.name, value)

    def misfit(self) -> TypeError:
        return TypeError(f"{self.cls.__name__}.{self.name} cannot change its type once compiled")


class _Value(_Address):
    """A value, which lives in the block alone. Python is given a copy, even of a list."""

    def __init__(self, layout: Layout, name: str) -> None:
        super().__init__(layout, name)
        self.single = type(self.kind) is Numbers and not self.kind.length
        self.strict = not self.single or self.kind.dtype == "bool"  # elsewhere `struct` refuses what would not fit

    def __get__(self, part: Part | None, owner: type) -> Any:
        if part is None:
            return getattr(self.cls, self.name)
        flat = self.packer.unpack_from(part.__dict__["_block"].memory, self.offset)
        return (
            flat[0] if self.single else flat if type(self.kind) is Numbers else packing.rebuilt(self.kind, iter(flat))
        )

    def __set__(self, part: Part, value: Any) -> None:
        if self.strict and not (value in (0, 1) if self.single else kinds.holds(self.kind, value)):
            raise self.misfit()
        packed = self.packer.pack(value) if self.single else self.packer.pack(*packing.flattened(self.kind, value))
        part.__dict__["_block"].bytes[self.offset : self.offset + len(packed)] = packed


class Block:
    """The memory that a part shares with compiled code."""

    def __init__(self, layout: Layout, content: Any = None) -> None:
        self.layout = layout
        self.memory = layout.memory() if content is None else layout.memory.from_buffer_copy(content)
        self.bytes = memoryview(self.memory).cast("B") if layout.size else memoryview(bytearray())
        self.address = ctypes.addressof(self.memory)
        self.entries: dict[Any, Any] = {}  # compiled methods already bound to this address
        self.held: dict[str, Any] = {}  # what it points to

    def write(self, name: str, value: Any) -> None:
        packer, offset = self.layout.slots[name]
        packer.pack_into(self.memory, offset, *self.stored(name, self.layout.kinds[name], value))

    def stored(self, name: str, kind: Any, value: Any) -> tuple[Any, ...]:
        if type(kind) is Constant:
            return ()
        if is_value(kind):
            return packing.flattened(kind, value)
        if type(kind) is Layout:
            assert block_of(value).layout is kind, "compiled code would read it by another layout"
            return (block_of(value).address,)
        array = self.held[name] = packing.words(kind.kind, value) if type(kind) is Held else value
        address = array.__array_interface__["data"][0]
        return (address,) if type(kind) is Held else (address, *array.shape, *array.strides * kind.strided)


def block_of(part: Part) -> Block:
    state = vars(part)
    if "_block" not in state:
        cls = type(part)
        if is_ours(cls):
            values = _class_attributes(cls) | state
            lay_out(part, values, {name: attribute_kind(cls, name, value) for name, value in values.items()})
        else:
            from tabrl.core.adopting import adopt

            adopt(part)
    block: Block = state["_block"]
    return block


def attribute_kind(cls: type, name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return kinds.array_kind(value)
    if isinstance(value, Part):
        return block_of(value).layout
    kind = None if isinstance(value, list | dict | set | frozenset) else kinds.kind_of(value, _declared(cls).get(name))
    return kind if kinds.is_made_of(kind, Numbers, Member) else None


def layout_for(cls: type, found: Mapping[str, Any], *names: tuple[str, ...]) -> Layout:
    return _shared_layout(cls, tuple(item for item in found.items() if item[1]), fingerprint(cls), *names)


def lay_out(part: Part, values: Mapping[str, Any], found: Mapping[str, Any], *names: tuple[str, ...]) -> None:
    """Give a part its block, with those of its `values` for which a kind was `found`."""
    layout, state = layout_for(type(part), found, *names), vars(part)
    block, flat = Block(layout), list[Any]()
    for name, kind in layout.kinds.items():
        flat += block.stored(name, kind, values[name])
    layout.packer.pack_into(block.memory, 0, *flat)
    for name, kind in layout.kinds.items():
        if is_value(kind):
            state.pop(name, None)
        elif type(kind) is not Constant:
            state[name] = values[name]
    state["_block"] = block
    object.__setattr__(part, "__class__", layout.view)


def clone(part: AnyPart) -> AnyPart:
    """An independent copy. Read-only arrays are shared. Only a user's world is laid out again."""
    if part.falls_back and not is_ours(type(part)):
        return independent(part)
    original = block_of(part)
    block, twin = Block(original.layout, original.memory), object.__new__(type(part))
    block.held |= original.held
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


def walk(part: Part, path: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Part]]:
    """A part and every part inside it, once each, with its dotted path."""
    seen = seen or {id(part)}
    yield path, part
    for name, value in vars(part).items():
        if isinstance(value, Part) and id(value) not in seen:
            seen.add(id(value))
            yield from walk(value, f"{path}{name}.", seen)


def class_attributes(cls: type) -> dict[str, Any]:
    """What an instance reads from its class, but for methods and other descriptors."""
    members = {name: value for base in reversed(cls.__mro__[:-1]) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in members.items()
        if not name.startswith("__") and name not in vars(Part) and not hasattr(type(value), "__get__")
    }


@functools.cache
def _class_names(cls: type) -> list[str]:
    return [name for name, value in class_attributes(cls).items() if attribute_kind(cls, name, value)]


def _class_attributes(cls: type) -> dict[str, Any]:
    return {name: getattr(cls, name) for name in _class_names(cls)}


@functools.cache
def _declared(cls: type) -> dict[str, str]:
    annotations = [item for base in reversed(cls.__mro__) for item in getattr(base, "__annotations__", {}).items()]
    return {name: _ANNOTATIONS[annotation] for name, annotation in annotations if annotation in _ANNOTATIONS}
