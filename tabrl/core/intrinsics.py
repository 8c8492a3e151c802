"""The compiled forms of `primitives`. Imported only to compile."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

from tabrl.core import primitives
from tabrl.core.storage import ListType


def _ravel(array: Any) -> Any:
    return array.ravel()


@intrinsic
def _vector(typing_context: Any, given: Any) -> Any:
    if isinstance(given, types.Sequence) or (isinstance(given, types.Array) and given.ndim == 1):
        return given(given), lambda context, builder, _, args: impl_ret_borrowed(context, builder, given, args[0])
    if isinstance(given, types.Array):
        flat = types.Array(given.dtype, 1, "C")
        return flat(given), lambda context, builder, *call: context.compile_internal(builder, _ravel, *call)
    is_tuple = isinstance(given, types.BaseTuple)
    items = list(given) if is_tuple else [given]
    if not all(isinstance(item, types.Integer | types.Float | types.Boolean) for item in items):
        raise errors.TypingError(f"expected a number, a tuple of numbers or an array, not {given}")
    dtype = types.float64 if any(isinstance(item, types.Float) for item in items) else types.int64
    result = types.UniTuple(dtype, max(1, len(items)))  # padded, as Numba cannot index an empty tuple

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[0], len(items)) if is_tuple else args
        cast = [context.cast(builder, value, item, dtype) for value, item in zip(values, items, strict=True)]
        return context.make_tuple(builder, result, cast or [context.get_constant(dtype, 0)])

    return result(given), generate


def _present(given: Any) -> Any:
    """A function whose `if` has no `else` may return None. Casting that to this type raises."""
    return given.type if isinstance(given, types.Optional) else given


@intrinsic
def _transition(typing_context: Any, given: Any) -> Any:
    returned, given = given, _present(given)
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


def _inlined(builtin: Any, generate: Any, context: Any, *given: Any) -> Any:
    """Numba compiles `int`, `min` and the like as whole functions, for each set of types. Numbers need none."""
    plain = [types.unliteral(item) for item in given]
    if not all(isinstance(item, types.Integer | types.Float | types.Boolean) for item in plain):
        function = context.resolve_value_type(builtin)
        signature = function.get_call_type(context, tuple(plain), {})
        return signature, lambda target, builder, _, args: target.get_function(function, signature)(builder, args)
    common = context.unify_types(*plain)
    result = types.int64 if builtin is int and not isinstance(common, types.Integer) else common
    return (types.float64 if builtin is float else result)(*[common] * len(plain)), generate


def _conversion(builtin: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], signature.return_type)

    return intrinsic(lambda typing_context, x: _inlined(builtin, generate, typing_context, x))


def _extreme(builtin: Any, better: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = context.get_function(better, types.boolean(*signature.args))
        return builder.select(compare(builder, args[::-1]), args[1], args[0])

    return intrinsic(lambda typing_context, a, b: _inlined(builtin, generate, typing_context, a, b))


whole, fractional = _conversion(int), _conversion(float)
# By the built-in function and the number of its arguments.
BUILTINS = {
    (int, 1): whole,
    (float, 1): fractional,
    (min, 2): _extreme(min, operator.lt),
    (max, 2): _extreme(max, operator.gt),
}


@intrinsic
def as_array(typing_context: Any, given: Any) -> Any:
    """What NumPy makes of a constant list. Anything else stays as it is."""
    if not isinstance(given, ListType):
        return given(given), lambda context, builder, _, args: impl_ret_borrowed(context, builder, given, args[0])
    made = typing_context.resolve_function_type(typing_context.resolve_value_type(np.array), (given,), {}).return_type
    return made(given), lambda context, builder, *call: context.compile_internal(builder, _array, *call)


def _array(items: Any) -> Any:
    return np.array(items)


def array(object: Any, dtype: Any = None) -> Any:
    """Stands for `np.array`, which Numba has only for sequences."""


@overload(array)
def _any_array(object, dtype=None):  # type: ignore[no-untyped-def]
    if not isinstance(object, types.Array):
        return lambda object, dtype=None: np.array(object, dtype)
    if dtype is None or isinstance(dtype, types.NoneType | types.Omitted):
        return lambda object, dtype=None: object.copy()
    return lambda object, dtype=None: object.astype(dtype)


def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    """Stands for `np.clip`, which Numba has only for arrays."""


@overload(clip)
def _clip(a, a_min, a_max):  # type: ignore[no-untyped-def]
    if a_min == types.none:
        return lambda a, a_min, a_max: np.minimum(a, a_max)
    if a_max == types.none:
        return lambda a, a_min, a_max: np.maximum(a, a_min)
    return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


STAND_INS = {np.array: array, np.clip: clip}


@intrinsic
def require_set(typing_context: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(args[0])):
            context.call_conv.return_user_exc(builder, UnboundLocalError, ("a local is read before it is set",))
        return context.get_dummy_value()

    return types.none(types.boolean), generate


def replacer(names: tuple[str, ...]) -> Any:
    """A named tuple's `_replace` for these fields, as a function of the tuple and a tuple of their new values."""

    def replace(typing_context: Any, old: Any, changes: Any) -> Any:
        if not set(names) <= set(getattr(old, "fields", ())):
            raise errors.TypingError(f"{old} lacks one of the fields {', '.join(names)}")
        changes = types.BaseTuple.from_types([types.unliteral(change) for change in changes])
        items = [changes[names.index(field)] if field in names else old[at] for at, field in enumerate(old.fields)]
        result = types.BaseTuple.from_types(items, old.instance_class)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = dict(zip(old.fields, cgutils.unpack_tuple(builder, args[0], len(old)), strict=True))
            values.update(zip(names, cgutils.unpack_tuple(builder, args[1], len(names)), strict=True))
            return impl_ret_borrowed(context, builder, result, context.make_tuple(builder, result, values.values()))

        return result(old, changes), generate

    return intrinsic(replace)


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
}
