"""Teaches Numba to use parts: to read and write their blocks, and to call their methods. Imported only to compile."""

import contextlib
from collections.abc import Callable, Iterator
from types import CellType, FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.compiler import Compiler
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

from tabrl.core.fingerprint import fingerprint, is_library, is_ours, referenced
from tabrl.core.inlining import InlineOnly
from tabrl.core.intrinsics import INTRINSICS
from tabrl.core.part import Array, Layout, Numbers

SLOT = ir.IntType(64)

_dispatchers: dict[tuple[FunctionType, bool, str], Any] = {}


class PartType(types.Type):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        super().__init__(layout.key)


@register_model(PartType)
class _PartModel(models.PrimitiveModel):
    def __init__(self, manager: Any, part: PartType) -> None:
        super().__init__(manager, part, SLOT.as_pointer())


def jitted(function: FunctionType, checked: bool = False) -> Any:
    """A compilable copy of `function`, in which the plain functions that it calls are compilable too."""
    function = getattr(function, "compiles_as", function)
    checked = checked or not is_ours(function)
    key = function, checked, fingerprint(function)
    if key not in _dispatchers:
        # Numba imports a function's module, and a user's may exist only in the process that sent it here.
        scope = function.__globals__ | ({} if is_ours(function) else {"__name__": "tabrl"})
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
        _dispatchers[key] = numba.njit(
            copy,
            boundscheck=checked,
            error_model="numpy" if is_ours(function) else "python",
            pipeline_class=InlineOnly if is_ours(function) else Compiler,
            forceinline=True,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )

        def convert(value: Any) -> Any:
            if not isinstance(value, FunctionType) or is_library(value):
                return value
            return INTRINSICS.get(value) or jitted(value, checked)

        scope.update({name: convert(value) for name, value in referenced(function).items()})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = convert(original.cell_contents)
    return _dispatchers[key]


class _Method(types.BoundFunction):
    def __init__(self, dispatcher: Any, part: PartType) -> None:
        self.function = types.Dispatcher(dispatcher)
        super().__init__(type("Method", (AbstractTemplate,), {"key": dispatcher}), part)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        given = (self.this, *map(_widened, args))
        signature = self.function.get_call_type(context, given, {name: _widened(kws[name]) for name in kws})
        audit(self.function.dispatcher)
        return signature and signature.as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self.function.get_overload(signature)


register_model(_Method)(lambda manager, method: manager[method.this])


def _widened(kind: Any) -> Any:
    """Passing every narrow integer as int64 compiles each method once."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


def audit(dispatcher: Any) -> None:
    """Refuse two things in a user's code that Numba accepts but that would silently behave unlike Python."""
    if is_ours(dispatcher.py_func):
        return
    for result in dispatcher.overloads.values():
        typed = result.type_annotation
        for statement in (statement for block in typed.blocks.values() for statement in block.body):
            if not isinstance(statement, numba.core.ir.Assign | numba.core.ir.SetAttr):
                continue
            target = typed.typemap[statement.target.name]
            if isinstance(target, types.Dispatcher) and target.dispatcher is not dispatcher:
                audit(target.dispatcher)
            source = getattr(target, "pymod", None) or getattr(target, "typing_key", None)
            if source is not None and _is_global_random(source):
                message = "the seed cannot reach the global random generators; draw from self.rng"
                raise errors.TypingError(message, loc=statement.loc)
            if isinstance(statement, numba.core.ir.SetAttr) and isinstance(target, PartType):
                _audit_assignment(target.layout, statement, typed.typemap[statement.value.name])


def _is_global_random(source: Any) -> bool:
    owner = getattr(source, "__self__", source)
    name = owner.__name__ if isinstance(owner, type(np)) else type(owner).__module__
    return bool(name == "random" or name.startswith("numpy.random"))


def _audit_assignment(layout: Layout, statement: Any, value: Any) -> None:
    kind, name = layout.kinds[statement.attr], f"self.{statement.attr}"
    if not isinstance(kind, Numbers):
        raise errors.TypingError(f"{name} cannot be replaced; fill it in place: {name}[:] = ...", loc=statement.loc)
    for item in value if isinstance(value, types.BaseTuple) else [value]:
        if isinstance(item, types.Float) and kind.dtype != "float64":
            message = f"{name} starts as a whole number but is given a fraction; start it as a float, such as 0.0"
            raise errors.TypingError(message, loc=statement.loc)
        if isinstance(item, types.Integer) and kind.dtype == "bool":
            raise errors.TypingError(f"{name} starts as True or False but is given a number", loc=statement.loc)


def _type_of(kind: Numbers | Array | Layout) -> Any:
    if isinstance(kind, Layout):
        return PartType(kind)
    dtype = numba.from_dtype(np.dtype(kind.dtype))
    if isinstance(kind, Array):
        return types.Array(dtype, kind.ndim, "C")
    return types.UniTuple(dtype, kind.length) if kind.length else _widened(dtype)


@infer_getattr
class _PartAttributes(AttributeTemplate):
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:
        if name in part.layout.kinds:
            return _type_of(part.layout.kinds[name])
        method = getattr(part.layout.cls, name, None)
        if isinstance(method, FunctionType):
            return _Method(jitted(method, part.layout.cls.checked), part)
        raise errors.TypingError(
            f"self.{name} is not a method, nor a number, tuple of numbers or NumPy array set in __init__ or reset"
        )


def _slot(builder: Any, block: Any, layout: Layout, name: str, item: int = 0, stored: Any = SLOT) -> Any:
    pointer = builder.gep(block, [SLOT(layout.slots[name][1] // 8 + item)], inbounds=True)
    return builder.bitcast(pointer, stored.as_pointer())


def _numbers(context: Any, builder: Any, block: Any, layout: Layout, name: str) -> Iterator[tuple[Any, Any]]:
    """The type and address of each number in an attribute."""
    kind = layout.kinds[name]
    assert isinstance(kind, Numbers)
    dtype = numba.from_dtype(np.dtype(kind.dtype))
    for item in range(kind.length or 1):
        yield dtype, _slot(builder, block, layout, name, item, context.get_data_type(dtype))


@lower_getattr_generic(PartType)
def _get(context: Any, builder: Any, part: PartType, block: Any, name: str) -> Any:
    layout, kind = part.layout, part.layout.kinds[name]
    result = _type_of(kind)
    if isinstance(kind, Layout):
        return builder.load(_slot(builder, block, layout, name, 0, block.type))
    if isinstance(kind, Numbers):
        values = [
            context.cast(builder, context.unpack_value(builder, dtype, pointer), dtype, _widened(dtype))
            for dtype, pointer in _numbers(context, builder, block, layout, name)
        ]
        return context.make_tuple(builder, result, values) if kind.length else values[0]
    shape = [builder.load(_slot(builder, block, layout, name, 1 + axis)) for axis in range(kind.ndim)]
    if kind.columns is not None:
        shape[-1] = SLOT(kind.columns)
    strides = [SLOT(kind.dtype.itemsize)]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(result)(context, builder)
    data = builder.load(_slot(builder, block, layout, name, 0, array.data.type))
    # No meminfo: the part owns its arrays, so compiled code counts no references to them.
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=kind.dtype.itemsize, meminfo=None)
    return array._getvalue()


@lower_setattr_generic(PartType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (part, given), (block, value) = signature.args, args
    if not isinstance(part.layout.kinds[name], Numbers):
        return  # `audit` reports this with the user's line
    values = cgutils.unpack_tuple(builder, value) if isinstance(given, types.UniTuple) else [value]
    for (dtype, pointer), item in zip(_numbers(context, builder, block, part.layout, name), values, strict=True):
        context.pack_value(builder, dtype, context.cast(builder, item, _widened(dtype), dtype), pointer)


@contextlib.contextmanager
def _on_stack(context: Any, builder: Any, block: Any, layout: Layout) -> Iterator[Any]:
    """Work on a private copy of a part. No array can overlap the copy, so LLVM keeps its numbers in registers."""
    local = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(SLOT, layout.size // 8)), block.type)

    def copy_numbers(source: Any, target: Any, name: str) -> None:
        sources, targets = (_numbers(context, builder, side, layout, name) for side in (source, target))
        for (_, read), (_, write) in zip(sources, targets, strict=True):
            builder.store(builder.load(read), write)

    with contextlib.ExitStack() as afterwards:
        for name, kind in layout.kinds.items():
            if isinstance(kind, Numbers):
                copy_numbers(block, local, name)
                afterwards.callback(copy_numbers, local, block, name)
                continue
            pointer = builder.load(_slot(builder, block, layout, name, 0, block.type))
            if isinstance(kind, Layout):
                pointer = afterwards.enter_context(_on_stack(context, builder, pointer, kind))
            builder.store(pointer, _slot(builder, local, layout, name, 0, block.type))
            for item in range(1, 1 + kind.ndim if isinstance(kind, Array) else 0):
                size = builder.load(_slot(builder, block, layout, name, item))
                builder.store(size, _slot(builder, local, layout, name, item))
        yield local


def method_entry(layout: Layout, name: str, argument_types: tuple[Any, ...], long: bool) -> Callable[..., Any]:
    """A function of (address, *arguments) that calls one method of the part at that address."""
    part = PartType(layout)
    method = jitted(getattr(layout.cls, name), layout.cls.checked)
    method.compile((part, *argument_types))
    audit(method)
    result = method.overloads[part, *argument_types]

    @intrinsic
    def call(typing_context: Any, address: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([result.library])
            block = builder.inttoptr(values[0], SLOT.as_pointer())
            with _on_stack(context, builder, block, layout) if long else contextlib.nullcontext(block) as this:
                given = [this, *cgutils.unpack_tuple(builder, values[1], len(argument_types))]
                return context.call_internal(builder, result.fndesc, result.signature, given)

        return result.signature.return_type(address, arguments), generate

    return _with_arity(len(argument_types), "call(address, ({}))", call)


def function_entry(function: FunctionType, argument_types: tuple[Any, ...]) -> Callable[..., Any]:
    """A function of the same form that calls a plain function, and has no use for the address."""
    return _with_arity(len(argument_types), "call({})", jitted(function))


def _with_arity(count: int, body: str, call: Any) -> Callable[..., Any]:
    """Numba's raw entry points do not gather *arguments, so they are spelt out."""
    names = "".join(f"argument{index}, " for index in range(count))
    scope = {"call": call, "__name__": "tabrl.core"}  # with no module named, Numba would pickle the scope
    entry: Callable[..., Any] = eval(f"lambda address, {names}: {body.format(names)}", scope)
    return entry
