"""Reading lists, deques, tuples and text in compiled code. Imported only to compile."""

# mypy: disable-error-code="no-untyped-def"
# Numba wants an overload and its implementation to have the very same signature, annotations included.

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl, lower_builtin
from numba.extending import intrinsic, overload, overload_method, register_jitable, type_callable

from tabrl.core.packing import CHARACTERS
from tabrl.core.storage import TEXT, WORD, RowType, SequenceIterator, SequenceType, TupleType, unpacked


def class_of(given: Any) -> type | None:
    """What a sequence would be in Python, whether its type is Numba's or ours."""
    if isinstance(given, SequenceType):
        return given.cls
    return list if isinstance(given, types.List) else tuple if isinstance(given, types.BaseTuple) else None


def _both(cls: type, a: Any, b: Any) -> bool:
    return class_of(a) is class_of(b) is cls and (isinstance(a, SequenceType) or isinstance(b, SequenceType))


def checked_index(context: Any, builder: Any, items: SequenceType, value: Any, index: Any) -> Any:
    length = items.length(context, builder, value)
    index = builder.select(builder.icmp_signed("<", index, WORD(0)), builder.add(index, length), index)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
        context.call_conv.return_user_exc(builder, IndexError, (f"{items.cls.__name__} index out of range",))
    return index


@type_callable(len)
def _length_type(context):
    return lambda items: types.int64 if isinstance(items, SequenceType) else None


@lower_builtin(len, SequenceType)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return signature.args[0].length(context, builder, args[0])


@type_callable(operator.getitem)
def _item_type(context):
    whole = types.Integer | types.Boolean
    return lambda items, index: items.dtype if isinstance(items, SequenceType) and isinstance(index, whole) else None


@lower_builtin(operator.getitem, SequenceType, types.Boolean)
@lower_builtin(operator.getitem, SequenceType, types.Integer)
def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    items, index = signature.args[0], context.cast(builder, args[1], signature.args[1], types.int64)
    item = items.item(context, builder, args[0], checked_index(context, builder, items, args[0], index))
    return impl_ret_borrowed(context, builder, items.dtype, item)


@lower_builtin("getiter", SequenceType)
def _getiter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    iterator = cgutils.make_anonymous_struct(builder, [args[0], cgutils.alloca_once_value(builder, WORD(0))])
    return impl_ret_borrowed(context, builder, signature.return_type, iterator)


@lower_builtin("iternext", SequenceIterator)
@iternext_impl(RefType.BORROWED)
def _iternext(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    items, (value, counter) = signature.args[0].items, cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(counter)
    more = builder.icmp_signed("<", index, items.length(context, builder, value))
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(items.item(context, builder, value, index))
        builder.store(builder.add(index, WORD(1)), counter)


@overload(operator.getitem)
def _slice(items, index):
    if isinstance(items, SequenceType) and items.cls in (list, tuple) and isinstance(index, types.SliceType):
        if items.cls is tuple:
            return lambda items, index: as_tuple(list(items)[index])
        return lambda items, index: [items[at] for at in range(*index.indices(len(items)))]
    return None


@type_callable(bool)
def _truth_type(context):
    return lambda items: types.boolean if isinstance(items, SequenceType) else None


@lower_builtin(bool, SequenceType)
def _truth(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.is_not_null(builder, _length(context, builder, signature, args))


@overload(operator.not_)
def _not(items):
    return (lambda items: len(items) == 0) if isinstance(items, SequenceType) else None


@intrinsic
def code_of(typing_context: Any, text: Any) -> Any:
    return types.int64(TEXT), lambda context, builder, _, args: builder.extract_value(args[0], 1)


@register_jitable
def _position(items, wanted):
    at = 0
    for item in items:
        if item == wanted:
            return at
        at += 1  # noqa: SIM113 (enumerate is slow to compile)
    return -1


@overload(operator.contains)
def _contains(items, wanted):
    def in_text(items, wanted):
        if code_of(wanted) >= CHARACTERS:
            raise ValueError("only a single character can be sought in text")
        return _position(items, wanted) >= 0

    if items == TEXT:
        return in_text if wanted == TEXT else None
    return (lambda items, wanted: _position(items, wanted) >= 0) if isinstance(items, SequenceType) else None


@overload(sum)
def _sum(iterable):
    def total(iterable):
        total = 0
        for item in iterable:
            total += item
        return total

    return total if isinstance(iterable, SequenceType) else None


@overload_method(SequenceType, "index")
def _index(items, wanted):
    def index(items, wanted):
        at = _position(items, wanted)
        if at < 0:
            raise ValueError("the item is not there")
        return at

    return index


@overload_method(SequenceType, "count")
def _count(items, wanted):
    def count(items, wanted):
        total = 0
        for item in items:
            total += item == wanted
        return total

    return None if items == TEXT else count


@overload_method(SequenceType, "copy")
def _copy(items):
    return (lambda items: list(items)) if items.cls is list else None


@type_callable(operator.eq)
@type_callable(operator.ne)
def _comparison_type(context):
    return lambda a, b: types.boolean if a == b == TEXT else None


for _operation, _sign in (operator.eq, "=="), (operator.ne, "!="):
    lower_builtin(_operation, TEXT, TEXT)(
        lambda context, builder, _, args, sign=_sign: builder.icmp_signed(
            sign, *(builder.extract_value(text, 1) for text in args)
        )
    )


@overload(operator.eq)
def _equal(a, b):
    def equal(a, b):
        same = len(a) == len(b)
        for at in range(len(a) * same):
            same &= a[at] == b[at]
        return same

    return equal if _both(list, a, b) or _both(tuple, a, b) else None


@overload(operator.ne)
def _unequal(a, b):
    return (lambda a, b: not a == b) if _both(list, a, b) or _both(tuple, a, b) else None  # noqa: SIM201


@overload(operator.add)
def _joined(a, b):
    if _both(tuple, a, b) and not all(getattr(items, "count", 1) for items in (a, b)):
        return (lambda a, b: a) if isinstance(a, SequenceType) else lambda a, b: b
    if _both(tuple, a, b):
        return lambda a, b: _sealed(list(a) + list(b))
    return (lambda a, b: list(a) + list(b)) if _both(list, a, b) else None


@overload(operator.mul)
def _repeated(items, times):
    return (lambda items, times: list(items) * times) if _both(list, items, items) else None


def sealer(cls: type) -> Any:
    """A function that makes a fresh list pass for a `cls` that cannot be changed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return impl_ret_borrowed(context, builder, signature.args[0], args[0])

    return intrinsic(lambda _, items: (TupleType(items.dtype, cls)(items), generate))


_sealed = sealer(tuple)


@intrinsic
def _steady(typing_context: Any, row: Any) -> Any:
    result = types.UniTuple(row.dtype, row.kind.length)
    return result(row), lambda context, builder, _, args: unpacked(context, builder, row, args[0], row.kind.length)


def as_tuple(items: Any) -> Any:
    """Stands for `tuple`, which Numba has only for what is one already."""


@overload(as_tuple)
def _as_tuple(items):
    if isinstance(items, types.BaseNamedTuple):
        return lambda items: items[:]
    if class_of(items) is tuple:
        return lambda items: items
    if isinstance(items, RowType) and items.kind.length is not None:
        return (lambda items: _steady(items)) if items.kind.length else lambda items: _no_items(items)
    return lambda items: _sealed(list(items))


@register_jitable
def _no_items(row):
    if len(row):
        raise ValueError("it is no longer empty")
    return ()


def any_of(items: Any) -> Any:
    """Stands for `any`."""
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_of(items: Any) -> Any:
    """Stands for `all`."""
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


register_jitable(any_of), register_jitable(all_of)
