"""Teaches Numba to use parts: to read and write their blocks, and to call their methods. Imported only to compile."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, register_model

from tabrl.core.fingerprint import is_ours
from tabrl.core.kinds import Array, Constant, Held, Maybe, Row, is_value
from tabrl.core.part import Layout
from tabrl.core.pipeline import jitted
from tabrl.core.storage import WORD, PartType, array_type, load, store, type_of, widened, word


class _Method(types.BoundFunction):
    """A draw is its `several` where it is given `size` or a sequence."""

    def __init__(self, method: Any, part: PartType) -> None:
        self.dispatcher, self.several = _compilable(part, method), getattr(method, "several", None)
        super().__init__(type("Method", (AbstractTemplate,), {"key": self.dispatcher}), part)

    @property
    def key(self) -> Any:
        return self.dispatcher, self.this

    def _function(self, batch: bool) -> Any:
        return types.Dispatcher(_compilable(self.this, self.several()) if self.several and batch else self.dispatcher)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        sized = "size" in kws or len(args) >= self.dispatcher.py_func.__code__.co_argcount
        function = self._function(sized or not all(isinstance(kind, _SCALARS) for kind in (*args, *kws.values())))
        passed = types.unliteral if self.dispatcher.py_func.falls_back else widened  # the audit follows narrow types
        given = (self.this, *map(passed, args))
        signature = function.get_call_type(context, given, {name: passed(kws[name]) for name in kws})
        return signature and signature.as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self._function(isinstance(signature.return_type, types.IterableType)).get_overload(signature)


_SCALARS = types.Number, types.Boolean, types.NoneType
register_model(_Method)(lambda manager, method: manager[method.this])


def _compilable(part: PartType, function: FunctionType) -> Any:
    return jitted(function, part.checked or part.layout.cls.checked, part.layout.cls)


def _member(part: PartType, name: str) -> Any:
    """An attribute that is not in the block: a constant of the instance, or else whatever the class has."""
    kind = part.layout.kinds.get(name)
    if kind is None:
        return None if name in part.layout.hidden else inspect.getattr_static(part.layout.cls, name, None)
    return staticmethod(kind.value) if callable(kind.value) and not kind.is_method else kind.value


def _accessor(part: PartType, function: FunctionType, *arguments: Any) -> Any:
    """The compiled getter or setter of a property."""
    dispatcher = _compilable(part, function)
    dispatcher.compile((part, *arguments))
    if getattr(dispatcher.py_func, "replaces", None):
        raise errors.TypingError("a property cannot replace an array in compiled code")
    return dispatcher.overloads[part, *arguments]


@infer_getattr
class _PartAttributes(AttributeTemplate):
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:
        kind = part.layout.kinds.get(name)
        if isinstance(kind, Layout):
            return PartType(kind, part.checked)
        if isinstance(kind, Held):
            return type_of(kind.kind)
        if kind and not isinstance(kind, Constant):
            return array_type(kind) if isinstance(kind, Array) else type_of(kind)
        member = _member(part, name)
        if isinstance(member, FunctionType):
            return _Method(member, part)
        if isinstance(member, staticmethod) and isinstance(member.__func__, FunctionType):
            return types.Dispatcher(_compilable(part, member.__func__))
        if isinstance(member, property) and isinstance(member.fget, FunctionType):
            return types.unliteral(_accessor(part, member.fget).signature.return_type)
        if kind:
            return types.none if member is None else types.Tuple(())
        raise errors.TypingError(
            f"{name} is not among what compiled code can use: numbers, text, tuples, enums, NumPy arrays, lists, "
            "constant dicts and sets, and plain objects, set in __init__ or reset"
        )


def _call(context: Any, builder: Any, result: Any, arguments: list[Any]) -> Any:
    context.add_linking_libs([result.library])
    return context.call_internal(builder, result.fndesc, result.signature, arguments)


def _slot(builder: Any, block: Any, layout: Layout, name: str, item: int = 0, stored: Any = WORD) -> Any:
    return word(builder, block, layout.slots[name][1] // 8 + item, stored)


@lower_getattr_generic(PartType)
def _get(context: Any, builder: Any, part: PartType, block: Any, name: str) -> Any:
    layout, kind = part.layout, part.layout.kinds.get(name)
    if is_value(kind):
        return load(context, builder, kind, _slot(builder, block, layout, name))
    if isinstance(kind, Layout | Held):
        address = builder.load(_slot(builder, block, layout, name, 0, block.type))
        return address if isinstance(kind, Layout) else load(context, builder, kind.kind, address, address)
    if isinstance(kind, Array):
        return _array(context, builder, kind, _slot(builder, block, layout, name))
    member = _member(part, name)
    if isinstance(member, property):
        result = _accessor(part, member.fget)  # type: ignore[arg-type]
        returned = result.signature.return_type
        return context.cast(builder, _call(context, builder, result, [block]), returned, types.unliteral(returned))
    return context.make_tuple(builder, types.Tuple(()), []) if member == () else context.get_dummy_value()


def _array(context: Any, builder: Any, kind: Array, slot: Any) -> Any:
    sizes = [builder.load(word(builder, slot, 1 + at)) for at in range(kind.ndim * (1 + kind.strided))]
    shape, strides = sizes[: kind.ndim], sizes[kind.ndim :]
    if kind.columns is not None:
        shape[-1] = WORD(kind.columns)
    if not kind.strided:
        strides = [WORD(kind.dtype.itemsize)]
        for size in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(array_type(kind))(context, builder)
    data = builder.load(word(builder, slot, 0, array.data.type))
    # No meminfo: the part owns its arrays, so compiled code counts no references to them.
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=kind.dtype.itemsize, meminfo=None)
    return array._getvalue()


@lower_setattr_generic(PartType)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    (part, given), (block, value) = signature.args, args
    kind, member = part.layout.kinds.get(name), inspect.getattr_static(part.layout.cls, name, None)
    if is_value(kind):
        store(context, builder, kind, _slot(builder, block, part.layout, name), given, value)
    elif kind is None and isinstance(member, property) and isinstance(member.fset, FunctionType):
        _call(context, builder, _accessor(part, member.fset, given), [block, value])
    else:
        raise errors.TypingError(f"{name} cannot be replaced in compiled code")


@contextlib.contextmanager
def _on_stack(context: Any, builder: Any, block: Any, layout: Layout) -> Iterator[Any]:
    """Work on a private copy of a part. No array can overlap the copy, so LLVM keeps its numbers in registers."""
    local = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(WORD, layout.size // 8)), block.type)

    def copy(source: Any, target: Any, name: str) -> None:
        kind = layout.kinds[name]
        if isinstance(kind, Row | Maybe):
            ends = (_slot(builder, end, layout, name) for end in (target, source))
            cgutils.raw_memcpy(builder, *ends, WORD(layout.slots[name][0].size), 1)
            return
        value = load(context, builder, kind, _slot(builder, source, layout, name))
        store(context, builder, kind, _slot(builder, target, layout, name), type_of(kind), value)

    with contextlib.ExitStack() as afterwards:
        for name, kind in layout.kinds.items():
            if is_value(kind):
                copy(block, local, name)
                afterwards.callback(copy, local, block, name)
                continue
            for item in range(layout.slots[name][0].size // 8):
                stored = WORD if item else block.type
                value = builder.load(_slot(builder, block, layout, name, item, stored))
                if isinstance(kind, Layout) and name not in layout.aliased:
                    value = afterwards.enter_context(_on_stack(context, builder, value, kind))
                builder.store(value, _slot(builder, local, layout, name, item, stored))
        yield local


def method_entry(layout: Layout, name: str, argument_types: tuple[Any, ...], long: bool) -> Callable[..., Any]:
    """A function of (address, *arguments) that calls one method of the part at that address."""
    # What a world returns is checked before it is used. A user's learner hands indices to our code as they are.
    part = PartType(layout, _holds_untrusted(layout))
    method = _compilable(part, _member(part, name))
    _, folded = method.fold_argument_types((part, *argument_types), {})  # with any that have defaults
    method.compile(tuple(folded))
    result = method.overloads[tuple(folded)]

    @intrinsic
    def call(typing_context: Any, address: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            block = builder.inttoptr(values[0], WORD.as_pointer())
            with _on_stack(context, builder, block, layout) if long else contextlib.nullcontext(block) as this:
                given = [this, *cgutils.unpack_tuple(builder, values[1], len(argument_types))]
                return _call(context, builder, result, given + [None] * (len(folded) - len(given)))

        return result.signature.return_type(address, arguments), generate

    return _with_arity(len(argument_types), "call(address, ({}))", call)


def _holds_untrusted(layout: Layout) -> bool:
    return any(not is_ours(inner.cls) and not inner.cls.falls_back for inner in layout.tree())


def function_entry(function: FunctionType, argument_types: tuple[Any, ...]) -> Callable[..., Any]:
    """A function of the same form that calls a plain function, and has no use for the address."""
    return _with_arity(len(argument_types), "call({})", jitted(function))


def _with_arity(count: int, body: str, call: Any) -> Callable[..., Any]:
    """Numba's raw entry points do not gather *arguments, so they are spelt out."""
    names = "".join(f"argument{index}, " for index in range(count))
    scope = {"call": call, "__name__": "tabrl.core"}  # with no module named, Numba would pickle the scope
    entry: Callable[..., Any] = eval(f"lambda address, {names}: {body.format(names)}", scope)
    return entry
