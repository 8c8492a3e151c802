"""Reading constant dicts and sets in compiled code. Imported only to compile."""

# mypy: disable-error-code="no-untyped-def"

import functools
import operator
from typing import Any

from numba.core import cgutils, errors, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, overload, overload_method, register_jitable

from tabrl.core.packing import mixed
from tabrl.core.storage import TEXT, WORD, LookupType, MemberType, TupleType, unpacked

SLOTS, KEYS, VALUES, FIELDS = range(4)


def _part(at: int, table: LookupType) -> Any:
    return table.parts[at](table), lambda context, builder, _, args: builder.extract_value(args[0], at)


_slots = intrinsic(lambda _, table: _part(SLOTS, table))
_keys = intrinsic(lambda _, table: _part(KEYS, table))
_values = intrinsic(lambda _, table: _part(VALUES, table))


def _words(context: Any, builder: Any, wanted: Any, given: Any, value: Any) -> list[Any]:
    """As `packing.flattened` gives them."""
    if isinstance(wanted, types.BaseTuple):
        if isinstance(given, TupleType):
            given, value = [given.dtype] * len(wanted), unpacked(context, builder, given, value, len(wanted))
        items = zip(wanted, given, cgutils.unpack_tuple(builder, value, len(wanted)), strict=True)
        return [word for item in items for word in _words(context, builder, *item)]
    if given == TEXT:
        return [builder.extract_value(value, 1)]
    return [value if isinstance(given, MemberType) else context.cast(builder, value, given, types.int64)]


def _is_key(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, types.BaseTuple):
        items = [given.dtype] * len(wanted) if isinstance(given, TupleType) else given
        return (
            isinstance(items, types.BaseTuple | list) and len(items) == len(wanted) and all(map(_is_key, wanted, items))
        )
    whole = types.Integer | types.Boolean
    return given == wanted or (isinstance(wanted, whole) and isinstance(given, whole))


@intrinsic
def _hash(typing_context: Any, table: Any, key: Any) -> Any:
    key, wanted = types.unliteral(key), table.parts[KEYS].dtype
    if not _is_key(wanted, key):
        raise errors.TypingError(f"a {table.kind.cls.__name__} whose keys are {wanted} is asked for {key}")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def mix(*pair: Any) -> Any:
            return context.compile_internal(builder, mixed, types.int64(types.int64, types.int64), pair)

        return functools.reduce(mix, _words(context, builder, wanted, key, args[1]), WORD(0))

    return types.int64(table, key), generate


@register_jitable
def _position(table, key):
    """That of the key, or −1."""
    slots, keys, slot = _slots(table), _keys(table), _hash(table, key)
    while True:
        position = slots[slot & (len(slots) - 1)]
        if position < 0 or keys[position] == key:
            return position
        slot += 1


def _has_values(table: Any) -> bool:
    if isinstance(table, LookupType) and table.kind.value is None:
        raise errors.TypingError("the dict's values are not all of one kind")
    return isinstance(table, LookupType)


@overload(operator.contains)
def _contains(table, key):
    return (lambda table, key: _position(table, key) >= 0) if isinstance(table, LookupType) else None


@overload(len)
def _length(table):
    return (lambda table: len(_keys(table))) if isinstance(table, LookupType) else None


@overload(operator.getitem)
def _item(table, key):
    def item(table, key):
        position = _position(table, key)
        if position < 0:
            raise KeyError("the key is not there")
        return _values(table)[position]

    return item if _has_values(table) else None


@overload_method(LookupType, "get")
def _get(table, key, default=None):
    def get(table, key, default=None):
        position = _position(table, key)
        return default if position < 0 else _values(table)[position]

    return get if _has_values(table) else None


@overload_method(LookupType, "keys")
def _all_keys(table):
    return lambda table: _keys(table)


@overload_method(LookupType, "values")
def _all_values(table):
    return (lambda table: _values(table)) if _has_values(table) else None


@overload_method(LookupType, "items")
def _all_items(table):
    return (lambda table: list(zip(_keys(table), _values(table)))) if _has_values(table) else None  # noqa: B905


@lower_builtin("getiter", LookupType)
def _getiter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table = signature.args[0]
    if table.kind.cls is set:
        raise NotImplementedError("a set has no order")
    over_keys = context.get_function("getiter", signature.return_type(table.parts[KEYS]))
    return over_keys(builder, [builder.extract_value(args[0], KEYS)])


def field(name: str) -> Any:
    """`table[key]` where the key is always `name`, which gives the value in its own kind."""

    def read(typing_context: Any, table: Any, key: Any) -> Any:
        names = [known for known, _ in table.kind.fields] if isinstance(table, LookupType) else []
        if name in names:
            signature, generate = _part(FIELDS + names.index(name), table)
            return signature.return_type(table, key), generate
        getitem = typing_context.resolve_value_type(operator.getitem)
        item = getitem.get_call_type(typing_context, (table, key), {})
        return item, lambda context, builder, _, args: context.get_function(getitem, item)(builder, args)

    return intrinsic(read)
