"""Lowers a user's function so that it raises wherever it would go on unlike Python, and reports the line."""

import math
import operator
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, errors, ir, types

from tabrl.core import guards, lines, rows, stand_ins
from tabrl.core.aliasing import holds_array
from tabrl.core.auditing import is_narrow
from tabrl.core.borrowing import BorrowingLower
from tabrl.core.kinds import Maybe, Numbers, Row
from tabrl.core.statements import callee, field
from tabrl.core.storage import WORD, present

_DOUBLE = llvm.DoubleType()
_CHECKED = {operator.add: "sadd_with_overflow", operator.sub: "ssub_with_overflow", operator.mul: "smul_with_overflow"}
_TO_WHOLE = stand_ins.whole, int, round, math.floor, math.ceil, math.trunc
_TOO_LARGE = OverflowError, "a whole number needs more than 64 bits"
_TOO_NARROW = OverflowError, "a whole number does not fit its NumPy type"
_INEXACT = OverflowError, "a whole number is too large for an attribute that is a float"
_INEXACT_POWER = OverflowError, "a power is too large to be exact"  # older versions of Numba go through a float
_NOT_REAL = ValueError, "the result is not a finite real number"


class GuardedLower(BorrowingLower):
    def lower_inst(self, statement: Any) -> None:
        first, count = self.builder.block, len(self.function.blocks)
        try:
            if isinstance(statement, ir.SetItem | ir.StaticSetItem):
                self._guard_setitem(statement)
            if isinstance(statement, ir.SetAttr):
                self._set_attribute(statement)
            elif not self._set_slice(statement):
                super().lower_inst(statement)
        except NotImplementedError as error:
            raise errors.TypingError(f"Numba cannot compile this ({error})", loc=statement.loc) from error
        if not isinstance(statement, ir.Return) and not self._calls_guarded(statement):
            for block in first, *self.function.blocks[count:]:
                if isinstance(block.terminator, llvm.Ret):
                    self._report(block, statement.loc.line)

    def _calls_guarded(self, statement: Any) -> bool:
        """Whether this calls another of the user's functions, which reports a line of its own."""
        return isinstance(statement, ir.Assign) and hasattr(callee(statement.value, self.fndesc.typemap), "returns")

    def _report(self, block: Any, line: int) -> None:
        builder = llvm.IRBuilder(block)
        builder.position_before(block.terminator)
        report = cgutils.get_or_insert_function(self.module, llvm.FunctionType(llvm.VoidType(), [WORD]), lines.SYMBOL)
        report.attributes.add("cold")
        builder.call(report, [WORD(lines.place(self.func_ir.func_id.func.original.__code__, line))])

    def _raise_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, error, (message,))

    def _type(self, variable: Any) -> Any:
        return present(types.unliteral(self.typeof(variable.name)))

    def _as(self, variable: Any, wanted: Any) -> Any:
        return self._cast_var(variable, wanted)

    def _run(self, function: Any, *variables: Any, result: Any = types.none, extra: tuple[Any, ...] = ()) -> Any:
        """Call one of `guards`. `extra` holds further arguments, each as its type and value."""
        arguments = [*((self._type(item), self._as(item, self._type(item))) for item in variables), *extra]
        given, values = zip(*arguments, strict=True)
        return self.context.compile_internal(self.builder, function, result(*given), values)

    def _below(self, value: Any, bound: float) -> Any:
        size = self.builder.call(self.module.declare_intrinsic("llvm.fabs", [_DOUBLE]), [value])
        return self.builder.fcmp_ordered("<", size, _DOUBLE(bound))

    def _require_within(self, value: Any, dtype: Any) -> None:
        if isinstance(dtype, types.Integer) and (dtype.bitwidth < 64 or not dtype.signed):
            low, high = WORD(dtype.minval), WORD(min(dtype.maxval, 2**63 - 1))
            outside = self.builder.or_(
                self.builder.icmp_signed("<", value, low), self.builder.icmp_signed(">", value, high)
            )
            self._raise_if(outside, *_TOO_NARROW)

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        left, right = self._type(expression.lhs), self._type(expression.rhs)
        plain = field(expression, "immutable_fn", operation)
        if plain in (operator.eq, operator.ne) and (compared := self._compare_with_none(result_type, expression)):
            return compared
        if expression.op == "inplace_binop" and isinstance(left, types.Array) and isinstance(right, types.Array):
            updated = self._run(guards.UPDATES[plain], expression.lhs, expression.rhs, result=left)
            return self.context.cast(self.builder, updated, left, result_type)
        if isinstance(left, types.Array) and isinstance(right, types.Integer) and expression.op == "inplace_binop":
            self._require_within(self._as(expression.rhs, types.int64), left.dtype)
        returned = self.fndesc.calltypes[expression].return_type
        if plain is operator.pow and isinstance(returned, types.Float | types.Integer):
            power = self._power(expression, returned)
            if power is not None:
                return self.context.cast(self.builder, power, returned, result_type)
        elif isinstance(returned, types.Integer) and types.uint64 not in (left, right):
            self._guard_whole(expression, plain)
        return super().lower_binop(result_type, expression, operation)

    def _compare_with_none(self, result_type: Any, expression: Any) -> Any:
        """Numba raises where one side of `==` turns out to be None. Returns nothing unless just one side may be."""
        sides = [
            side for side in (expression.lhs, expression.rhs) if isinstance(self.typeof(side.name), types.Optional)
        ]
        if len(sides) != 1 or result_type != types.boolean or types.none in map(self._type, expression.list_vars()):
            return None
        maybe = self.context.make_helper(self.builder, self.typeof(sides[0].name), self.loadvar(sides[0].name))
        result = cgutils.alloca_once_value(self.builder, llvm.IntType(1)(expression.fn is operator.ne))
        with self.builder.if_then(cgutils.as_bool_bit(self.builder, maybe.valid)):
            self.builder.store(super().lower_binop(result_type, expression, expression.fn), result)
        return self.builder.load(result)

    def _guard_whole(self, expression: Any, operation: Any) -> None:
        builder = self.builder
        if operation not in (*_CHECKED, operator.lshift, operator.rshift):
            return
        a, b = self._as(expression.lhs, types.int64), self._as(expression.rhs, types.int64)
        if operation in _CHECKED:
            exact, overflowed = cgutils.unpack_tuple(builder, getattr(builder, _CHECKED[operation])(a, b), 2)
            self._raise_if(overflowed, *_TOO_LARGE)
        else:
            self._raise_if(builder.icmp_unsigned(">", b, WORD(63)), *_TOO_LARGE)
            if operation is operator.rshift:
                return
            exact = builder.shl(a, b)
            self._raise_if(builder.icmp_signed("!=", builder.ashr(exact, b), a), *_TOO_LARGE)
        dtypes = {self.metadata["numpy"].get(variable.name) for variable in (expression.lhs, expression.rhs)}
        for dtype in dtypes:
            self._require_within(exact, dtype)

    def _power(self, expression: Any, returned: Any) -> Any:
        """A float's power as Python computes it, or None once a whole one is known to be safe."""
        builder = self.builder
        a, b = self._as(expression.lhs, types.float64), self._as(expression.rhs, types.float64)
        power = builder.call(self.module.declare_intrinsic("llvm.pow", [_DOUBLE]), [a, b])
        if isinstance(returned, types.Integer):
            self._raise_if(builder.fcmp_ordered("<", b, _DOUBLE(0)), ValueError, "a whole number has a negative power")
            dtype = self.metadata["numpy"].get(expression.lhs.name)
            most = dtype.maxval + 1.0 if isinstance(dtype, types.Integer) else math.inf
            self._raise_if(builder.not_(self._below(power, min(most, 2.0**53))), *_INEXACT_POWER)
            return None
        self._raise_if(builder.and_(builder.not_(self._below(power, math.inf)), self._below(a, math.inf)), *_NOT_REAL)
        return self.context.cast(builder, power, types.float64, returned)

    def lower_call(self, result_type: Any, expression: Any) -> Any:
        builder, called = self.builder, self.typeof(expression.func.name)
        function, returned = getattr(called, "typing_key", None), self.fndesc.calltypes[expression].return_type
        first = expression.args[0] if expression.args else None
        number = self._type(first) if first else None
        if isinstance(number, types.Float) and isinstance(returned, types.Integer):
            if function in _TO_WHOLE or isinstance(called, types.NumberClass):
                self._raise_if(builder.not_(self._below(self._as(first, types.float64), 9e18)), *_TOO_LARGE)
        elif function is round and isinstance(number, types.Float) and len(expression.args) == 2:
            self._run(guards.require_no_near_tie, *expression.args)
        elif function is sum and isinstance(returned, types.Integer) and not isinstance(number, types.IteratorType):
            self._run(guards.require_small_sum, first)
        result = super().lower_call(result_type, expression)
        if function is abs and result_type == types.int64:
            self._raise_if(builder.icmp_signed("<", result, WORD(0)), *_TOO_LARGE)
        from_math = getattr(function, "__module__", None) == "math"
        if from_math and returned == result_type == types.float64 and isinstance(number, types.Number):
            unbounded = builder.not_(self._below(result, math.inf))
            stays_infinite = builder.fcmp_ordered("==", result, self._as(first, types.float64))
            self._raise_if(builder.and_(unbounded, builder.not_(stays_infinite)), *_NOT_REAL)
        return result

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        if expression.op in ("getitem", "static_getitem"):
            self._guard_index(expression.value, field(expression, "index_var", expression.index))
        elif expression.op == "unary" and expression.fn is operator.not_ and result_type == types.boolean:
            if isinstance(given := self.typeof(expression.value.name), types.Optional):  # Numba would raise for None
                return self.builder.not_(self.context.is_true(self.builder, given, self.loadvar(expression.value.name)))
        elif expression.op == "unary" and expression.fn is operator.neg and isinstance(result_type, types.Integer):
            value = self.builder.neg(self._as(expression.value, types.int64))
            self._raise_if(self.builder.icmp_signed("==", value, WORD(-(2**63))), *_TOO_LARGE)
            self._require_within(value, self.metadata["numpy"].get(expression.value.name))
        return super().lower_expr(result_type, expression)

    def _guard_index(self, array: Any, index: Any) -> None:
        """Numba checks no bounds once an index holds an array."""
        if index is None or not isinstance(self._type(array), types.Array):
            return
        given = self._type(index)
        items = list(given) if isinstance(given, types.BaseTuple) else [given]
        if all(
            isinstance(item, types.Integer | types.SliceType | types.EllipsisType | types.NoneType) for item in items
        ):
            return
        arrays = [item for item in items if isinstance(item, types.Array)]
        simple = all(isinstance(item, types.Integer | types.SliceType | types.Array) for item in items)
        sliced = any(isinstance(item, types.SliceType) for item in items)
        if not simple or len(arrays) > 1 or arrays[0].ndim != 1 or (sliced and len(items) > 2):
            raise NotImplementedError("such an index")
        value = self._as(index, given)
        values = (
            cgutils.unpack_tuple(self.builder, value, len(items)) if isinstance(given, types.BaseTuple) else [value]
        )
        for axis, (item, value) in enumerate(zip(items, values, strict=True)):
            if not isinstance(item, types.SliceType):
                check: Any = guards.require_index if isinstance(item, types.Integer) else guards.require_indices
                check = guards.require_mask if getattr(item, "dtype", None) == types.boolean else check
                self._run(check, array, extra=((types.int64, WORD(axis)), (item, value)))

    def _guard_setitem(self, statement: Any) -> None:
        self._guard_index(statement.target, field(statement, "index_var", statement.index))
        array, given = self._type(statement.target), self._type(statement.value)
        if isinstance(array, types.Array) and isinstance(array.dtype, types.Integer) and given != array.dtype:
            if isinstance(given, types.Float):
                self._raise_if(
                    self.builder.not_(self._below(self._as(statement.value, types.float64), 9e18)), *_TOO_LARGE
                )
            if isinstance(given, types.Number) and (is_narrow(array.dtype) or array.dtype.bitwidth < 64):
                self._require_within(self._as(statement.value, types.int64), array.dtype)

    def _set_slice(self, statement: Any) -> bool:
        """`a[1:] = b`, if that is what this is. Numba's own takes seconds to compile the message for a misfit."""
        if not isinstance(statement, ir.SetItem | ir.StaticSetItem) or not self.func_ir.func_id.func.falls_back:
            return False
        index = field(statement, "index_var", statement.index)
        array, given = self._type(statement.target), self._type(statement.value)
        if index is None or not (isinstance(array, types.Array) and isinstance(given, types.Array)):
            return False
        if holds_array(self._type(index)):
            return False
        view = self.context.typing_context.resolve_function_type(operator.getitem, (array, self._type(index)), {})
        if getattr(view.return_type, "ndim", None) != given.ndim:
            return False
        target = self.lower_getitem(view.return_type, None, statement.target, index, view)
        self._run(guards.fill, statement.value, extra=((view.return_type, target),))
        self.decref(view.return_type, target)
        return True

    def _set_attribute(self, statement: Any) -> None:
        """Numba would first cast the value to the attribute's type, which it cannot do for a named tuple."""
        part, given, name = self._type(statement.target), self._type(statement.value), statement.attr
        block = self._as(statement.target, part)
        kind = part.layout.kinds.get(name)
        if kind is None or not (isinstance(given, types.Array) or isinstance(kind, Row)):
            if given == types.int64 and kind == Numbers("float64"):
                self._raise_if(
                    self.builder.not_(self._below(self._as(statement.value, types.float64), 2.0**53)), *_INEXACT
                )
            given = self.typeof(statement.value.name) if isinstance(kind, Maybe) else given
            setter = self.context.get_setattr(name, types.none(part, given))
            setter(self.builder, (block, self._as(statement.value, given)))
        elif statement.value.name not in self.metadata["updates"]:
            old = self.context.get_getattr(part, name)(self.context, self.builder, part, block, name)
            replace: Any = guards.require_same if name in part.layout.aliased else guards.fill
            replace = rows.replace if isinstance(kind, Row) else replace
            self._run(replace, statement.value, extra=((self.context.typing_context.resolve_getattr(part, name), old),))
