"""The Numba type of each kind of value, and the code that loads and stores it. Imported only to compile."""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython import listobj
from numba.extending import intrinsic, models, register_model

from tabrl.core.kinds import DTYPES, Array, Items, Lookup, Maybe, Member, Row, Text, items_of
from tabrl.core.packing import parts_of, width_of, words
from tabrl.core.part import Layout, Part, block_of

WORD = ir.IntType(64)


class PartType(types.Type):
    """If `checked`, even our own methods check array bounds, in this part and in those inside it."""

    def __init__(self, layout: Layout, checked: bool = False, frozen: bool = False) -> None:
        self.layout, self.checked, self.frozen = layout, checked, frozen
        super().__init__(layout.key + "_checked" * checked + "_frozen" * frozen)

    @property
    def key(self) -> Any:
        return self.layout, self.checked, self.frozen


class MemberType(types.EnumMember):
    """Numba compares members by what they hold, which here is their position."""

    def __init__(self, kind: Member) -> None:
        super().__init__(kind.cls, types.int64)


class SequenceType(types.IterableType):
    """A `cls` of Python's, such as a list. Only what `sequences` teaches about these compiles."""

    def __init__(self, cls: type, dtype: Any, name: str, kind: Any = None) -> None:
        self.cls, self.dtype, self.kind = cls, dtype, kind
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self.name, self.kind

    @property
    def iterator_type(self) -> Any:
        return SequenceIterator(self)

    def length(self, context: Any, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 2)

    def item(self, context: Any, builder: Any, value: Any, index: Any) -> Any:
        raise NotImplementedError


class ListType(SequenceType):
    """A constant list: its memory, the position there of its first item, and its length."""

    def __init__(self, kind: Items) -> None:
        item = type_of(kind.item)
        super().__init__(list, item, f"constant list of {item} ({width_of(kind.item)} words each)", kind)

    def item(self, context: Any, builder: Any, value: Any, index: Any) -> Any:
        memory, first = builder.extract_value(value, 0), builder.extract_value(value, 1)
        at = builder.add(first, builder.mul(index, WORD(width_of(self.kind.item))))
        return load(context, builder, self.kind.item, word(builder, memory, at), memory)


class TextType(SequenceType):
    """The address of its characters, its code, and its length, which is −1 once it has been stored in a block."""

    def __init__(self) -> None:
        super().__init__(str, self, "text")

    def length(self, context: Any, builder: Any, value: Any) -> Any:
        length = builder.extract_value(value, 2)
        with cgutils.if_unlikely(builder, builder.icmp_signed("<", length, WORD(0))):
            context.call_conv.return_user_exc(builder, ValueError, ("text that changes can only be compared",))
        return length

    def item(self, context: Any, builder: Any, value: Any, index: Any) -> Any:
        address = word(builder, builder.extract_value(value, 0), index)
        return cgutils.make_anonymous_struct(builder, [address, builder.load(address), WORD(1)])


class RowType(SequenceType):
    """The address of a row in its part's block: its length, and then its items."""

    mutable = True

    def __init__(self, kind: Row) -> None:
        item = type_of(kind.item)
        name = f"changing {kind.cls.__name__}({item}) of {kind.length} in {kind.capacity}, at most {kind.maxlen}"
        super().__init__(kind.cls, item, name, kind)

    def length(self, context: Any, builder: Any, value: Any) -> Any:
        return builder.load(value)

    def address(self, builder: Any, value: Any, index: Any) -> Any:
        return word(builder, value, builder.add(WORD(1), builder.mul(index, WORD(width_of(self.kind.item)))))

    def item(self, context: Any, builder: Any, value: Any, index: Any) -> Any:
        return load(context, builder, self.kind.item, self.address(builder, value, index))


class TupleType(SequenceType):
    """A tuple whose length is known only as the code runs. It lies in a list of Numba's that nothing else holds."""

    def __init__(self, dtype: Any, cls: type = tuple) -> None:
        self.list = types.List(dtype)
        super().__init__(cls, dtype, f"{cls.__name__} of {dtype}", dtype)

    def length(self, context: Any, builder: Any, value: Any) -> Any:
        return listobj.ListInstance(context, builder, self.list, value).size

    def item(self, context: Any, builder: Any, value: Any, index: Any) -> Any:
        return listobj.ListInstance(context, builder, self.list, value).getitem(index)


class SequenceIterator(types.SimpleIteratorType):
    def __init__(self, items: SequenceType) -> None:
        self.items = items
        super().__init__(f"iter({items})", items.dtype)

    @property
    def key(self) -> Any:
        return self.items


class LookupType(types.IterableType):
    """A constant dict or set. It is the tuple of its `parts`."""

    def __init__(self, kind: Lookup) -> None:
        self.kind, self.parts = kind, types.Tuple([type_of(part) for part in parts_of(kind)])
        super().__init__(f"constant {kind.cls.__name__} of {[name for name, _ in kind.fields]} {self.parts}")

    @property
    def key(self) -> Any:
        return self.kind

    @property
    def iterator_type(self) -> Any:
        return self.parts[1].iterator_type


_SPAN = [("memory", types.CPointer(types.int64)), ("first", types.int64), ("length", types.int64)]
for _address in PartType, RowType:
    register_model(_address)(lambda manager, given: models.PrimitiveModel(manager, given, WORD.as_pointer()))
for _span in ListType, TextType:
    register_model(_span)(lambda manager, given: models.StructModel(manager, given, _SPAN))
register_model(MemberType)(lambda manager, member: models.PrimitiveModel(manager, member, WORD))
register_model(TupleType)(lambda manager, given: manager[given.list])
register_model(LookupType)(lambda manager, given: manager[given.parts])
register_model(SequenceIterator)(
    lambda manager, iterator: models.StructModel(
        manager, iterator, [("items", iterator.items), ("index", types.EphemeralPointer(types.int64))]
    )
)

TEXT = TextType()


def widened(given: Any) -> Any:
    """Passing every narrow integer as int64 compiles each method once."""
    given = types.unliteral(given)
    return types.int64 if isinstance(given, types.Integer) and given.bitwidth < 64 else given


def present(given: Any) -> Any:
    """The type of what may be None, when it is not. Casting a None to it raises."""
    return given.type if isinstance(given, types.Optional) else given


def type_of(kind: Any) -> Any:
    if container := {Items: ListType, Row: RowType, Lookup: LookupType}.get(type(kind)):
        return container(kind)
    if isinstance(kind, Text):
        return TEXT
    if isinstance(kind, Maybe):
        return types.Optional(type_of(kind.kind))
    if isinstance(kind, Member):
        return types.int64 if issubclass(kind.cls, int) else MemberType(kind)
    if items := items_of(kind):
        return types.BaseTuple.from_types([type_of(item) for item in items], getattr(kind, "cls", None))
    return widened(_stored_type(kind))


def array_type(kind: Array) -> Any:
    return types.Array(numba.from_dtype(kind.dtype), kind.ndim, "A" if kind.strided else "C", not kind.writable)


def _stored_type(kind: Any) -> Any:
    return types.int64 if isinstance(kind, Member) else numba.from_dtype(np.dtype(kind.dtype))


def rank(dtype: Any) -> int:
    """Its place among `DTYPES`."""
    return 0 if isinstance(dtype, types.Boolean) else 1 if isinstance(dtype, types.Integer) else 2


def misfits(kind: Any, given: Any, path: list[int]) -> Iterator[tuple[list[int], str] | None]:
    """For each number that would not fit, the way to it and the type that it needs. None where no type would do."""
    given = present(given)
    if isinstance(kind, Maybe):
        if given != types.none:
            yield from misfits(kind.kind, given, path)
    elif items := items_of(kind):
        fields = tuple(getattr(given, "fields", ()))
        if isinstance(given, TupleType):  # its length is checked when it is stored
            given = types.UniTuple(given.dtype, len(items))
        if isinstance(given, types.BaseTuple) and (len(given), fields) == (len(items), getattr(kind, "fields", ())):
            for at, item in enumerate(items):
                yield from misfits(item, given[at], [*path, at])
        else:
            yield None
    elif isinstance(kind, Member | Text):
        if types.unliteral(given) != type_of(kind):
            yield None
    elif not isinstance(given, types.Boolean | types.Integer | types.Float):
        yield None
    elif rank(given) > rank(type_of(kind)):
        yield (path, DTYPES[rank(given)]) if kind.dtype in DTYPES else None


def word(builder: Any, memory: Any, index: Any, stored: Any = WORD) -> Any:
    """The address of a word, as that of the type stored there."""
    address = builder.gep(memory, [WORD(index) if isinstance(index, int) else index], inbounds=True)
    return builder.bitcast(address, stored.as_pointer())


def _part_addresses(builder: Any, kind: Any, address: Any) -> Iterator[tuple[Any, Any]]:
    offset = 0
    for part in parts_of(kind):
        yield part, word(builder, address, offset)
        offset += width_of(part)


def load(context: Any, builder: Any, kind: Any, address: Any, memory: Any = None) -> Any:
    """From a block, or else from the `memory` of a constant, as `packing.words` laid it out."""
    if isinstance(kind, Row):
        return address
    if isinstance(kind, Maybe):
        maybe = context.make_helper(builder, type_of(kind))
        maybe.valid = cgutils.is_not_null(builder, builder.load(address))
        maybe.data = load(context, builder, kind.kind, word(builder, address, 1))
        return maybe._getvalue()
    if isinstance(kind, Items):
        first, length = (builder.load(word(builder, address, at)) for at in range(2))
        return cgutils.make_anonymous_struct(builder, [memory, first, length])
    if isinstance(kind, Text) and memory is None:
        return cgutils.make_anonymous_struct(builder, [address, builder.load(address), WORD(-1)])
    if isinstance(kind, Text):
        code, length, characters = (word(builder, word(builder, memory, builder.load(address)), at) for at in range(3))
        return cgutils.make_anonymous_struct(builder, [characters, builder.load(code), builder.load(length)])
    if parts := [load(context, builder, *part, memory) for part in _part_addresses(builder, kind, address)]:
        return context.make_tuple(builder, type_of(kind), parts)
    stored = _stored_type(kind)
    value = context.unpack_value(builder, stored, word(builder, address, 0, context.get_data_type(stored)))
    return context.cast(builder, value, stored, widened(stored))


def unpacked(context: Any, builder: Any, items: SequenceType, value: Any, length: int) -> Any:
    """As a tuple of Numba's, whose length is fixed."""
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", items.length(context, builder, value), WORD(length))):
        context.call_conv.return_user_exc(builder, ValueError, (f"it no longer has {length} items",))
    values = [items.item(context, builder, value, WORD(at)) for at in range(length)]
    return context.make_tuple(builder, types.UniTuple(items.dtype, length), values)


def store(context: Any, builder: Any, kind: Any, address: Any, given: Any, value: Any) -> None:
    if isinstance(kind, Maybe):
        maybe = context.make_helper(builder, type_of(kind), context.cast(builder, value, given, type_of(kind)))
        cgutils.memset(builder, address, WORD(8 * width_of(kind)), 0)
        with builder.if_then(cgutils.as_bool_bit(builder, maybe.valid)):
            builder.store(WORD(1), address)
            store(context, builder, kind.kind, word(builder, address, 1), type_of(kind.kind), maybe.data)
        return
    if isinstance(given, types.Optional):
        given, value = given.type, context.cast(builder, value, given, given.type)
    if isinstance(kind, Text):
        builder.store(builder.extract_value(value, 1), address)
        return
    if items := list(_part_addresses(builder, kind, address)):
        if isinstance(given, TupleType):
            given, value = [given.dtype] * len(items), unpacked(context, builder, given, value, len(items))
        for item, inner, number in zip(items, given, cgutils.unpack_tuple(builder, value, len(given)), strict=True):
            store(context, builder, *item, inner, number)
        return
    stored = _stored_type(kind)
    value = value if isinstance(given, MemberType) else context.cast(builder, value, given, stored)
    context.pack_value(builder, stored, value, word(builder, address, 0, context.get_data_type(stored)))


def _compiled_in(builder: Any, content: Any) -> Any:
    data = bytearray(content)
    variable = cgutils.global_constant(builder, ".tabrl.constant", ir.ArrayType(ir.IntType(8), len(data))(data))
    variable.align = 8
    return builder.bitcast(variable, WORD.as_pointer())


def load_constant(context: Any, builder: Any, kind: Any, content: Any) -> Any:
    memory = _compiled_in(builder, content.tobytes())
    return load(context, builder, kind, memory, memory)


def constant_part(part: Part) -> Any:
    """As `constant`, for a part that holds no addresses."""
    block = block_of(part)
    signature = PartType(block.layout, frozen=True)()
    return intrinsic(lambda _: (signature, lambda context, builder, *_: _compiled_in(builder, block.bytes)))


def constant(kind: Any, value: Any) -> Any:
    """A compiled function of no arguments that gives this value, for those which Numba cannot take as constants."""
    content = words(kind, value)

    def signature(typing_context: Any) -> Any:
        return type_of(kind)(), lambda context, builder, *_: load_constant(context, builder, kind, content)

    return intrinsic(signature)
