"""Forms of Python's and NumPy's functions that Numba lacks, or is slow to compile. Imported only to compile."""

import operator
from typing import Any

import numpy as np
from numba.core import cgutils, errors, types
from numba.core.imputils import impl_ret_borrowed, lower_builtin
from numba.extending import intrinsic, overload, overload_method, type_callable

from tabrl.core import sequences
from tabrl.core.storage import SequenceType, present


def _inlined(builtin: Any, generate: Any, context: Any, *given: Any) -> Any:
    """Numba compiles `int`, `min` and the like as whole functions, for each set of types. Numbers need none."""
    plain = [present(types.unliteral(item)) for item in given]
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
    """What NumPy makes of a list. Anything else stays as it is."""
    if not isinstance(given, SequenceType | types.List):
        return given(given), lambda context, builder, _, args: impl_ret_borrowed(context, builder, given, args[0])
    made = typing_context.resolve_function_type(typing_context.resolve_value_type(array), (given,), {}).return_type
    return made(given), lambda context, builder, *call: context.compile_internal(builder, _array, *call)


def _array(items: Any) -> Any:
    return array(items)


@overload_method(types.Array, "tolist")
def _tolist(items):  # type: ignore[no-untyped-def]
    python = {types.Integer: int, types.Float: float}.get(type(items.dtype), bool)
    return (lambda items: [python(item) for item in items]) if items.ndim == 1 else None


def array(object: Any, dtype: Any = None) -> Any:
    """Stands for `np.array`, which Numba has only for sequences."""


_as_draws = sequences.sealer(np.ndarray)  # no array can hold the draws of a world whose model is being derived


@overload(array)
def _any_array(object, dtype=None):  # type: ignore[no-untyped-def]
    if isinstance(object, SequenceType) and isinstance(object.dtype, SequenceType):
        return lambda object, dtype=None: np.array([list(row) for row in object], dtype)
    if isinstance(object, SequenceType):
        return lambda object, dtype=None: np.array(list(object), dtype)
    if getattr(getattr(object, "dtype", None), "is_draw", False):
        return lambda object, dtype=None: _as_draws(object)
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


STAND_INS: dict[Any, Any] = {
    np.array: array,
    np.clip: clip,
    tuple: sequences.as_tuple,
    any: sequences.any_of,
    all: sequences.all_of,
}


@type_callable(bool)
def _truth_type(context):  # type: ignore[no-untyped-def]
    return lambda maybe: types.boolean if isinstance(maybe, types.Optional) else None


@lower_builtin(bool, types.Optional)
def _truth(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    maybe = context.make_helper(builder, signature.args[0], args[0])
    result = cgutils.alloca_once_value(builder, cgutils.false_bit)
    with builder.if_then(cgutils.as_bool_bit(builder, maybe.valid)):
        builder.store(context.is_true(builder, signature.args[0].type, maybe.data), result)
    return builder.load(result)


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
