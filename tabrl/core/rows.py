"""Changing an attribute that is a list or a deque, in compiled code. Imported only to compile."""

# mypy: disable-error-code="no-untyped-def"

import operator
from collections import deque
from typing import Any, NamedTuple

from numba.core import cgutils, errors, types
from numba.extending import intrinsic, overload, overload_method, register_jitable

from tabrl.core.kinds import Row
from tabrl.core.packing import width_of
from tabrl.core.sequences import checked_index, class_of
from tabrl.core.storage import WORD, RowType, misfits, store

A_LIST, UNBOUNDED = -2, -1


class Made(NamedTuple):
    """`[]` or `deque(...)`, on its way straight into an attribute."""

    items: Any
    maxlen: int  # or one of the two above


def takes(kind: Row, given: Any) -> bool:
    """Whether the row can be replaced by a copy of this. A constant list would become the row itself in Python."""
    if getattr(given, "instance_class", None) is Made:
        return True
    return isinstance(given, types.List | RowType) and class_of(given) is kind.cls


@intrinsic
def _put(typing_context: Any, row: Any, index: Any, item: Any) -> Any:
    item = types.unliteral(item)
    if any(True for _ in misfits(row.kind.item, item, [])) or getattr(item, "bitwidth", 64) < 64:
        raise errors.TypingError(f"a {row.cls.__name__} of {row.dtype} is given {item}")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = row.address(builder, args[0], checked_index(context, builder, row, args[0], args[1]))
        store(context, builder, row.kind.item, address, item, args[2])
        return context.get_dummy_value()

    return types.none(row, types.int64, item), generate


@intrinsic
def _resize(typing_context: Any, row: Any, length: Any) -> Any:
    """The words past the end are kept at 0, so that equal rows are one state."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", args[1], WORD(row.kind.capacity))):
            message = f"the {row.cls.__name__} has grown past the {row.kind.capacity} items that it has room for"
            context.call_conv.return_user_exc(builder, OverflowError, (message,))
        with cgutils.for_range_slice(builder, args[1], builder.load(args[0]), WORD(1)) as (index, _):
            cgutils.memset(builder, row.address(builder, args[0], index), WORD(8 * width_of(row.kind.item)), 0)
        builder.store(args[1], args[0])
        return context.get_dummy_value()

    return types.none(row, types.int64), generate


def replace(new: Any, row: Any) -> None:
    _replace(new, row)


def _replace(new: Any, row: Any) -> None:
    """`self.row = new`."""


@overload(_replace)
def _replacing(new, row):
    maxlen = A_LIST if row.cls is list else UNBOUNDED if row.kind.maxlen is None else row.kind.maxlen
    made = isinstance(new, types.BaseNamedTuple)
    empty = made and getattr(new[0], "count", 1) == 0

    def copy(new, row):
        _resize(row, len(new))
        for at in range(len(new)):
            _put(row, at, new[at])

    def make(new, row):
        if new.maxlen != maxlen:
            raise ValueError("it becomes another kind of list or deque")
        if empty:
            row.clear()
        else:
            items = list(new.items)  # they may be the row itself
            row.clear()
            row.extend(items)

    return make if made else copy


@overload(operator.setitem)
def _set(row, index, item):
    def set_slice(row, index, item):
        items = list(row)
        items[index] = list(item)
        _replace(items, row)

    if isinstance(row, RowType) and isinstance(index, types.SliceType):
        return set_slice if getattr(item, "dtype", None) == row.dtype else None
    if isinstance(row, RowType) and isinstance(index, types.Integer | types.Boolean):
        return lambda row, index, item: _put(row, index, item)
    return None


@register_jitable
def _take(row, index):
    item = row[index]
    for at in range(index + len(row) * (index < 0), len(row) - 1):
        _put(row, at, row[at + 1])
    _resize(row, len(row) - 1)
    return item


@register_jitable
def _insert(row, index, item):
    _resize(row, len(row) + 1)
    for at in range(len(row) - 1, index, -1):
        _put(row, at, row[at - 1])
    _put(row, index, item)


@overload(operator.delitem)
def _delete(row, index):
    def delete(row, index):
        _take(row, index)

    return delete if isinstance(row, RowType) and isinstance(index, types.Integer) else None


@overload(operator.iadd)
def _extended(row, items):
    def extended(row, items):
        row.extend(items)
        return row

    return extended if isinstance(row, RowType) else None


def _most(row: RowType) -> int:
    return row.kind.capacity if row.kind.maxlen is None else row.kind.maxlen


@overload_method(RowType, "append")
def _append(row, item):
    most = _most(row)

    def append(row, item):
        _insert(row, len(row), item)
        if len(row) > most:
            _take(row, 0)

    return append


@overload_method(RowType, "appendleft")
def _appendleft(row, item):
    most = _most(row)

    def appendleft(row, item):
        _insert(row, 0, item)
        _resize(row, min(len(row), most))

    return appendleft if row.cls is deque else None


@overload_method(RowType, "insert")
def _insert_at(row, index, item):
    def insert(row, index, item):
        _insert(row, min(max(index + len(row) * (index < 0), 0), len(row)), item)

    return insert if row.kind.maxlen is None and isinstance(index, types.Integer) else None


@overload_method(RowType, "extend")
def _extend(row, items):
    def extend(row, items):
        for item in list(items):  # they may be the row itself
            row.append(item)

    return extend


@overload_method(RowType, "pop")
def _pop(row, index=-1):
    return lambda row, index=-1: _take(row, index)


@overload_method(RowType, "popleft")
def _popleft(row):
    return (lambda row: _take(row, 0)) if row.cls is deque else None


@overload_method(RowType, "remove")
def _remove(row, item):
    def remove(row, item):
        _take(row, row.index(item))

    return remove


@overload_method(RowType, "clear")
def _clear(row):
    return lambda row: _resize(row, 0)


@overload_method(RowType, "reverse")
def _reverse(row):
    return lambda row: _replace(list(row)[::-1], row)


@overload_method(RowType, "sort")
def _sort(row, reverse=False):
    return lambda row, reverse=False: _replace(sorted(row, reverse=reverse), row)


@overload_method(RowType, "rotate")
def _rotate(row, n=1):
    def rotate(row, n=1):
        items = list(row)
        for at in range(len(items)):
            _put(row, (at + n) % len(items), items[at])

    return rotate if row.cls is deque else None
