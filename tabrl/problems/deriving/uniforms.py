"""The value of `random()` in compiled code: offset + scale × a uniform draw, which branches when it is compared.

Whatever else a world does with it fails to compile, and the world is then listed from Python.
"""

import math
import operator
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_jitable, register_model

from tabrl.core.primitives import batch_item, batch_size
from tabrl.problems.deriving.draws import floor_of

_floor_of = register_jitable(floor_of)


class UniformType(types.Type):
    is_draw = True

    def __init__(self, draws: Any) -> None:
        self.draws = draws
        super().__init__(f"Uniform({draws})")


@register_model(UniformType)
class _UniformModel(models.StructModel):
    def __init__(self, manager: Any, kind: UniformType) -> None:
        members = [("draws", kind.draws), ("number", types.int64), ("scale", types.float64), ("offset", types.float64)]
        super().__init__(manager, kind, members)


for _member in "draws", "number", "scale", "offset":
    make_attribute_wrapper(UniformType, _member, _member)


@intrinsic
def uniform(typing_context: Any, draws: Any, number: Any, scale: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        value.draws, value.number, value.scale, value.offset = args
        return value._getvalue()

    return UniformType(draws)(draws, types.int64, types.float64, types.float64), generate


def _is_below(u: Any, x: Any) -> Any:
    if u.scale == 0:
        raise ZeroDivisionError  # it is a plain number, which may tie
    return u.draws.is_below(u.number, (x - u.offset) / u.scale) == (u.scale > 0)


def _define(operations: list[Any], forward: Any, backward: Any = None) -> None:
    """Give operations a meaning between a draw and a number, and between a number and a draw."""

    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, UniformType) and isinstance(b, types.Number | types.Boolean):
            return forward
        return backward if isinstance(b, UniformType) and isinstance(a, types.Number | types.Boolean) else None

    choose.__annotations__ = {}  # Numba wants the very signature of the implementation
    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(choose)


def _define_unary(operation: Any, implementation: Any) -> None:
    overload(operation)(lambda u: implementation if isinstance(u, UniformType) else None)


_below = register_jitable(forceinline=True)(_is_below)
_define([operator.lt, operator.le], lambda a, b: _below(a, b), lambda a, b: not _below(b, a))
_define([operator.gt, operator.ge], lambda a, b: not _below(a, b), lambda a, b: _below(b, a))
_define(
    [operator.add, operator.iadd], lambda a, b: uniform(a.draws, a.number, a.scale, a.offset + b), lambda a, b: b + a
)
_define([operator.sub, operator.isub], lambda a, b: a + -1.0 * b, lambda a, b: b * -1.0 + a)
_define(
    [operator.mul, operator.imul],
    lambda a, b: uniform(a.draws, a.number, a.scale * b, a.offset * b),
    lambda a, b: b * a,
)
_define([operator.truediv, operator.itruediv], lambda a, b: a * (1.0 / b))
_define_unary(math.floor, lambda u: _floor_of(u, u.offset + min(u.scale, 0.0), u.offset + max(u.scale, 0.0)))
_define_unary(int, lambda u: math.floor(u) + (u < 0))


def _define_for_arrays(operation: Any) -> None:
    def compare(a, b):  # type: ignore[no-untyped-def]
        return np.array([operation(a[at], batch_item(b, at)) for at in range(batch_size(len(a), b))])  # type: ignore[arg-type]

    overload(operation)(lambda a, b: compare if getattr(a, "cls", None) is np.ndarray else None)


for _comparison in operator.lt, operator.le, operator.gt, operator.ge:
    _define_for_arrays(_comparison)


@overload(np.searchsorted)
def _searchsorted(a, v, side="left"):  # type: ignore[no-untyped-def]
    def search(a, v, side="left"):  # type: ignore[no-untyped-def]
        at = 0
        while at < len(a) and v > a[at]:
            at += 1
        return at

    return search if isinstance(v, UniformType) else None
