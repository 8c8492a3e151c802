"""The Numba type of each kind of value, and the code that loads and stores it. Imported only to compile."""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl, lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.cpython import slicing
from numba.extending import intrinsic, models, overload, overload_attribute, overload_method, register_model

from tabrl.core.kinds import Array, Items, Member, items_of, kind_of, width_of, words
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


class ListType(types.Sequence):
    """Not an array, since `+`, `*` and `==` mean other things for a list. What is not taught here does not compile."""

    def __init__(self, kind: Items) -> None:
        self.kind, self.dtype = kind, type_of(kind.item)
        super().__init__(f"list of {self.dtype} ({width_of(kind.item)} words each)")

    @property
    def key(self) -> Any:
        return self.kind

    @property
    def iterator_type(self) -> Any:
        return _ListIterator(self)


class _ListIterator(types.SimpleIteratorType):
    def __init__(self, items: ListType) -> None:
        self.items = items
        super().__init__(f"iter({items})", items.dtype)

    @property
    def key(self) -> Any:
        return self.items


_ADDRESS = types.CPointer(types.int64)
register_model(PartType)(lambda manager, part: models.PrimitiveModel(manager, part, WORD.as_pointer()))
register_model(MemberType)(lambda manager, member: models.PrimitiveModel(manager, member, WORD))
register_model(ListType)(
    lambda manager, items: models.StructModel(
        manager, items, [("memory", _ADDRESS), ("first", types.int64), ("length", types.int64)]
    )
)
register_model(_ListIterator)(
    lambda manager, iterator: models.StructModel(
        manager, iterator, [("items", iterator.items), ("index", types.EphemeralPointer(types.int64))]
    )
)


def widened(given: Any) -> Any:
    """Passing every narrow integer as int64 compiles each method once."""
    given = types.unliteral(given)
    return types.int64 if isinstance(given, types.Integer) and given.bitwidth < 64 else given


def type_of(kind: Any) -> Any:
    if isinstance(kind, Items):
        return ListType(kind)
    if isinstance(kind, Member):
        return types.int64 if issubclass(kind.cls, int) else MemberType(kind)
    if items := items_of(kind):
        return types.BaseTuple.from_types([type_of(item) for item in items], getattr(kind, "cls", None))
    return widened(_stored_type(kind))


def array_type(kind: Array) -> Any:
    return types.Array(numba.from_dtype(kind.dtype), kind.ndim, "A" if kind.strided else "C", not kind.writable)


def _stored_type(kind: Any) -> Any:
    return types.int64 if isinstance(kind, Member) else numba.from_dtype(np.dtype(kind.dtype))


def word(builder: Any, memory: Any, index: Any, stored: Any = WORD) -> Any:
    """The address of a word, as that of the type stored there."""
    address = builder.gep(memory, [WORD(index) if isinstance(index, int) else index], inbounds=True)
    return builder.bitcast(address, stored.as_pointer())


def _item_addresses(builder: Any, kind: Any, address: Any) -> list[tuple[Any, Any]]:
    items = items_of(kind)
    return [(item, word(builder, address, sum(map(width_of, items[:at])))) for at, item in enumerate(items)]


def load(context: Any, builder: Any, kind: Any, address: Any, memory: Any = None) -> Any:
    """A list's items are found from the start of its `memory`."""
    if isinstance(kind, Items):
        first, length = (builder.load(word(builder, address, at)) for at in range(2))
        return cgutils.make_anonymous_struct(builder, [memory, first, length])
    if items := _item_addresses(builder, kind, address):
        return context.make_tuple(builder, type_of(kind), [load(context, builder, *item) for item in items])
    stored = _stored_type(kind)
    value = context.unpack_value(builder, stored, word(builder, address, 0, context.get_data_type(stored)))
    return context.cast(builder, value, stored, widened(stored))


def store(context: Any, builder: Any, kind: Any, address: Any, given: Any, value: Any) -> None:
    if items := _item_addresses(builder, kind, address):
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


def _constant(context: Any, builder: Any, kind: Any, content: Any) -> Any:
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
        return type_of(kind)(), lambda context, builder, *_: _constant(context, builder, kind, content)

    return intrinsic(signature)


def _item(context: Any, builder: Any, items: ListType, value: Any, index: Any) -> Any:
    memory, first = builder.extract_value(value, 0), builder.extract_value(value, 1)
    at = builder.add(first, builder.mul(index, WORD(width_of(items.kind.item))))
    return load(context, builder, items.kind.item, word(builder, memory, at), memory)


@lower_builtin(len, ListType)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 2)


@lower_builtin(operator.getitem, ListType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    length, index = builder.extract_value(args[0], 2), context.cast(builder, args[1], signature.args[1], types.int64)
    index = builder.select(builder.icmp_signed("<", index, WORD(0)), builder.add(index, length), index)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
        context.call_conv.return_user_exc(builder, IndexError, ("list index out of range",))
    return _item(context, builder, signature.args[0], args[0], index)


@lower_builtin(operator.getitem, ListType, types.slice2_type)
def _getslice(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    memory, first, length = cgutils.unpack_tuple(builder, args[0], 3)
    bounds = context.make_helper(builder, signature.args[1], args[1])
    slicing.fix_slice(builder, bounds, length)
    first = builder.add(first, builder.mul(bounds.start, WORD(width_of(signature.args[0].kind.item))))
    return cgutils.make_anonymous_struct(builder, [memory, first, slicing.get_slice_length(builder, bounds)])


@lower_builtin("getiter", ListType)
def _getiter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [args[0], cgutils.alloca_once_value(builder, WORD(0))])


@lower_builtin("iternext", _ListIterator)
@iternext_impl(RefType.UNTRACKED)
def _iternext(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    value, counter = cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(counter)
    more = builder.icmp_signed("<", index, builder.extract_value(value, 2))
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(_item(context, builder, signature.args[0].items, value, index))
        builder.store(builder.add(index, WORD(1)), counter)


@overload(sum)
def _sum(iterable):  # type: ignore[no-untyped-def]
    return (lambda iterable: sum(list(iterable))) if isinstance(iterable, ListType) else None


@overload_method(ListType, "index")
def _index(items, wanted):  # type: ignore[no-untyped-def]
    def index(items, wanted):  # type: ignore[no-untyped-def]
        for at, item in enumerate(items):
            if item == wanted:
                return at
        raise ValueError("the item is not in the list")

    return index


@overload_attribute(types.Integer, "value")
def _own_value(member):  # type: ignore[no-untyped-def]
    """A member of an IntEnum is compiled as a plain integer."""
    return lambda member: member


def _values(member: MemberType) -> tuple[Any, list[Any]]:
    values = [item.value for item in member.instance_class]
    return kind_of(values), values


@infer_getattr
class _MemberAttributes(AttributeTemplate):
    key = MemberType

    def generic_resolve(self, member: MemberType, name: str) -> Any:
        kind, _ = _values(member)
        if name != "value" or kind is None:
            raise numba.core.errors.TypingError("compiled code can only compare members, or read a numeric value")
        return type_of(kind.item)


@lower_getattr_generic(MemberType)
def _get_value(context: Any, builder: Any, member: MemberType, position: Any, name: str = "value") -> Any:
    kind, values = _values(member)
    return _item(context, builder, ListType(kind), _constant(context, builder, kind, words(kind, values)), position)


numba.core.imputils.lower_getattr(MemberType, "value")(_get_value)  # or Numba's own would give the position
