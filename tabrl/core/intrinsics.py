"""The compiled forms of `primitives`. Imported only to compile."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

from tabrl.core import primitives
from tabrl.core.storage import SequenceType, present


def _ravel(array: Any) -> Any:
    return array.ravel()


@intrinsic
def _vector(typing_context: Any, given: Any) -> Any:
    if isinstance(given, types.Sequence | SequenceType) or (isinstance(given, types.Array) and given.ndim == 1):
        return given(given), lambda context, builder, _, args: impl_ret_borrowed(context, builder, given, args[0])
    if isinstance(given, types.Array):
        flat = types.Array(given.dtype, 1, "C")
        return flat(given), lambda context, builder, *call: context.compile_internal(builder, _ravel, *call)
    is_tuple = isinstance(given, types.BaseTuple)
    items = list(given) if is_tuple else [given]
    if not all(isinstance(item, types.Integer | types.Float | types.Boolean) for item in map(present, items)):
        raise errors.TypingError(f"expected a number, a tuple of numbers or an array, not {given}")
    dtype = types.float64 if any(isinstance(present(item), types.Float) for item in items) else types.int64
    result = types.UniTuple(dtype, max(1, len(items)))  # padded, as Numba cannot index an empty tuple

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[0], len(items)) if is_tuple else args
        cast = [context.cast(builder, value, item, dtype) for value, item in zip(values, items, strict=True)]
        return context.make_tuple(builder, result, cast or [context.get_constant(dtype, 0)])

    return result(given), generate


@intrinsic
def _transition(typing_context: Any, given: Any) -> Any:
    returned, given = given, present(given)
    if not isinstance(given, types.BaseTuple) or not 3 <= len(given) <= 5:
        raise errors.TypingError(primitives.STEP_RETURNS)
    result = types.Tuple([given[0], given[1], types.boolean, types.boolean])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, context.cast(builder, args[0], returned, given), len(given))
        flags = [
            context.is_true(builder, given[at], values[at])
            if at < len(given) and given[at] != types.none
            else cgutils.false_bit
            for at in (2, 3)
        ]
        return impl_ret_borrowed(context, builder, result, context.make_tuple(builder, result, values[:2] + flags))

    return result(returned), generate


@intrinsic
def _first_observation(typing_context: Any, given: Any) -> Any:
    has_info = isinstance(given, types.BaseTuple) and len(given) == 2 and given[1] == types.none
    result = given[0] if has_info else given

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return impl_ret_borrowed(context, builder, result, builder.extract_value(args[0], 0) if has_info else args[0])

    return result(given), generate


@overload(primitives.option_count)
def _option_count(options):  # type: ignore[no-untyped-def]
    return (lambda options: options) if isinstance(options, types.Integer) else lambda options: len(options)


@overload(primitives.option)
def _option(options, index):  # type: ignore[no-untyped-def]
    if isinstance(options, types.Integer):
        return lambda options, index: index
    if isinstance(options, types.Tuple):  # numbers of several types
        return lambda options, index: _vector(options)[index]
    if isinstance(options, types.RangeType):
        return lambda options, index: options.start + index * options.step
    return (lambda options, index: options[index]) if getattr(options, "ndim", 1) == 1 else None


def _is_scalar(given: Any) -> bool:
    return isinstance(given, types.Number | types.Boolean | types.NoneType | types.Omitted)


@overload(primitives.batch_size)
def _batch_size(size, argument):  # type: ignore[no-untyped-def]
    def same(size, argument):  # type: ignore[no-untyped-def]
        if size != len(argument):
            raise ValueError("the draw's arguments differ in length")
        return size

    if _is_scalar(argument):
        return lambda size, argument: size
    return same if isinstance(size, types.Integer) else lambda size, argument: len(argument)


@overload(primitives.batch_item)
def _batch_item(argument, index):  # type: ignore[no-untyped-def]
    if _is_scalar(argument):
        return lambda argument, index: argument
    return (lambda argument, index: argument[index]) if getattr(argument, "ndim", 1) == 1 else None


@overload(primitives.swap)
def _swap(items, i, j):  # type: ignore[no-untyped-def]
    def swap(items, i, j):  # type: ignore[no-untyped-def]
        items[i], items[j] = items[j], items[i]

    return swap if getattr(items, "ndim", 1) == 1 else None


@overload(operator.getitem)
def _mixed_item(items, index):  # type: ignore[no-untyped-def]
    """Numba can index `(0, -1.5)` only with a constant."""
    if isinstance(items, types.Tuple) and type(index) is types.Integer and len(items) > 0:
        numbers = all(isinstance(item, types.Integer | types.Float | types.Boolean) for item in items)
        return (lambda items, index: _vector(items)[index]) if numbers else None
    return None


@intrinsic
def _rarely(typing_context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        truth = context.is_true(builder, condition, args[0])
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [truth.type], ir.FunctionType(truth.type, [truth.type] * 2)
        )
        return builder.call(expect, [truth, cgutils.false_bit])

    return types.boolean(condition), generate


@intrinsic
def _prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view, word = context.make_array(array)(context, builder, args[0]), ir.IntType(32)
        offset = builder.mul(args[1], builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        hint = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        to_read, keep_near, as_data = word(0), word(3), word(1)
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(function, [address, to_read, keep_near, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic
def _folded_product(typing_context: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide, half = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in args))
        return builder.xor(builder.trunc(builder.lshr(product, wide(64)), half), builder.trunc(product, half))

    return types.uint64(types.uint64, types.uint64), generate


INTRINSICS: dict[Any, Any] = {
    primitives.vector: _vector,
    primitives.transition: _transition,
    primitives.first_observation: _first_observation,
    primitives.rarely: _rarely,
    primitives.prefetch: _prefetch,
    primitives.folded_product: _folded_product,
    **{overloaded: overloaded for overloaded in (primitives.option_count, primitives.option, primitives.swap)},
    **{overloaded: overloaded for overloaded in (primitives.batch_size, primitives.batch_item)},
}
