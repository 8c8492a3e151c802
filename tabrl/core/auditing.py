"""Refuses what Numba would compile in a user's code, but unlike Python or without checking its bounds."""

import builtins
import dis
import inspect
import math
import operator
from types import CodeType
from typing import Any

import numpy as np
from numba.core import errors, ir, types

from tabrl.core import aliasing, rows, stand_ins
from tabrl.core.kinds import Array, Row, is_value
from tabrl.core.part import Layout
from tabrl.core.statements import callee, field, operation, reads
from tabrl.core.storage import MemberType, PartType, misfits, rank
from tabrl.core.widening import Need

_BUILTINS = """abs bool divmod enumerate float hasattr int len list max min print range round slice sorted sum zip"""
_NUMPY = """all allclose amax amin any append arange argmax argmin argwhere array array_equal asarray bincount
column_stack concatenate copy count_nonzero cumprod cumsum diff digitize dot empty empty_like eye flatnonzero flip
fliplr flipud full full_like hstack identity interp isclose linspace max mean min nonzero ones ones_like outer
prod ravel reshape roll rot90 round searchsorted sort stack std sum trace transpose unique var vstack where zeros
zeros_like"""
_ARRAY_MEMBERS = """T all any argmax argmin astype copy cumsum dot dtype fill flatten item max mean min ndim nonzero
prod ravel reshape shape size sort std sum tolist transpose var"""
_FUNCTIONS = {
    *(getattr(builtins, name) for name in _BUILTINS.split()),
    *(getattr(np, name) for name in _NUMPY.split()),
    *(function for function in vars(math).values() if callable(function)),
    np.linalg.norm,
}
_BYTECODE = {
    "PUSH_EXC_INFO": "try or with",
    "DELETE_FAST": "del",
    "YIELD_VALUE": "a generator",
    "IMPORT_NAME": "import",
}
_BYTECODE |= {"STORE_GLOBAL": "setting a global"}
_COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge, operator.contains


class NarrowError(errors.TypingError):
    """Attributes start as whole numbers or flags, but are given more than those can hold."""

    def __init__(self, message: str, loc: Any, layout: Layout, needs: list[Need]) -> None:
        super().__init__(message, loc=loc)
        self.layout, self.needs = layout, needs


def audit_bytecode(code: CodeType) -> None:
    for instruction in dis.get_instructions(code):
        line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
        if what := _BYTECODE.get(instruction.opname):
            raise errors.TypingError(f"{what} does not compile", loc=ir.Loc(code.co_filename, line))
        if isinstance(instruction.argval, CodeType):
            audit_bytecode(instruction.argval)


def require_known(value: Any, loc: Any) -> None:
    """Of all the functions that Numba has, a user's code may call those known to check their bounds and to agree."""
    module = getattr(value, "__module__", None) or ""
    source = type(getattr(value, "__self__", value)).__module__
    if any(name in ("random", "_random") or name.startswith("numpy.random") for name in (module, source)):
        raise errors.TypingError("it draws from another generator than self.rng", loc=loc)
    if not callable(value):
        if not _is_data(value):
            raise errors.TypingError(f"it uses a {type(value).__name__}", loc=loc)
        return
    if type(value).__module__.startswith("numba."):  # Numba's own doing, or ours
        return
    if isinstance(value, type) and (issubclass(value, np.generic | Exception) or hasattr(value, "_fields")):
        return
    if not isinstance(value, np.ufunc) and not any(value is function for function in _FUNCTIONS):
        raise errors.TypingError(f"it calls {getattr(value, '__name__', type(value).__name__)}", loc=loc)


def _is_data(value: Any, arrays: bool = True) -> bool:
    """Numba makes a constant array read-only, unless it is in a named tuple or is an argument's default."""
    if isinstance(value, tuple):
        return all(_is_data(item, arrays and type(value) is tuple) for item in value)
    return (arrays and type(value) is np.ndarray) or isinstance(value, np.generic | np.dtype | int | float | str | None)


def audit(state: Any) -> None:
    """With the types known."""
    function, typemap = state.func_id.func, state.typemap
    if not _is_data(function.__defaults__, arrays=False):
        raise errors.TypingError("a default is not a number, a tuple or None", loc=state.func_ir.loc)
    statements = [statement for block in state.func_ir.blocks.values() for statement in block.body]
    numpy = state.metadata["numpy"] = _numpy_scalars(statements, typemap) if function.falls_back else {}
    _audit_attributes([item for item in statements if isinstance(item, ir.SetAttr)], typemap, numpy)
    for statement in statements:
        if _is_rounded(statement, typemap):
            raise errors.TypingError("a list of whole numbers meets a fraction; start it with 0.0", loc=statement.loc)
        if isinstance(statement, ir.Assign):
            reason = _unsafe(statement, typemap) or (function.falls_back and _unlike(statement.value, typemap, numpy))
            if reason:
                raise errors.TypingError(reason, loc=statement.loc)
    aliasing.audit(state)


def _is_rounded(statement: Any, typemap: Any) -> bool:
    """Numba casts what is put in a local list, or sought in one, to the type of its items."""
    value = field(statement, "value")
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        items, given = typemap[statement.target.name], typemap[value.name]
    elif isinstance(value, ir.Expr) and field(value, "fn") is operator.contains:
        items, given = typemap[value.lhs.name], typemap[value.rhs.name]
    else:
        return False
    given = types.unliteral(given)
    pair = getattr(items, "dtype", None), given.dtype if isinstance(given, types.Sequence | types.Array) else given
    numbers = all(isinstance(kind, types.Number | types.Boolean) for kind in pair)
    return isinstance(items, types.List) and numbers and rank(pair[0]) < rank(pair[1])


def _unsafe(statement: Any, typemap: Any) -> str | None:
    value, result = statement.value, typemap[statement.target.name]
    if isinstance(result, types.RecursiveCall | types.MakeFunctionLiteral):
        return "recursion, and passing a local function, do not compile"
    if isinstance(result, types.Dispatcher) and not hasattr(result.dispatcher.py_func, "original"):
        return "passing a local function does not compile"
    if isinstance(result, types.Set | types.DictType | types.LiteralStrKeyDict):
        return "it makes a set or a dict that is not a constant"
    form = operation(value)
    if form == "getattr" and isinstance(array := types.unliteral(typemap[value.value.name]), types.Array):
        copies = value.attr == "ravel" and array.layout == "A"  # where NumPy may give a view
        return f"it uses an array's {value.attr}" if copies or value.attr not in _ARRAY_MEMBERS.split() else None
    if form == "inplace_binop" and isinstance(array := typemap[value.lhs.name], types.Array) and not array.mutable:
        return "it changes an array that is not the object's own"
    if form == "call":
        called = getattr(typemap[value.func.name], "typing_key", None)
        most = called.nin if isinstance(called, np.ufunc) else 2 if called in (np.round, np.dot, np.outer) else math.inf
        if called is np.power and isinstance(getattr(result, "dtype", result), types.Integer):
            return "np.power of whole numbers does not compile; use **"
        if len(value.args) > most or "out" in dict(value.kws) or (value.vararg and most < math.inf):
            return "it gives NumPy an `out` array"
    return None


def is_narrow(dtype: Any) -> bool:
    """Whether NumPy's arithmetic in this type soon wraps round or rounds off. Numba's would be done in 64 bits."""
    if isinstance(dtype, types.Integer):
        return bool(dtype.bitwidth < 32 or not dtype.signed)
    return bool(dtype == types.float32)


def _unlike(value: Any, typemap: Any, numpy: dict[str, Any]) -> str | None:
    if operation(value) in ("call", "cast"):
        passed = value.list_vars() if operation(value) == "cast" or callee(value, typemap) else []
        lost = [item for item in passed if is_narrow(numpy.get(item.name)) and numpy[item.name] != typemap[item.name]]
        summed = operation(value) == "call" and getattr(typemap[value.func.name], "typing_key", None) is sum
        if lost or (summed and is_narrow(getattr(typemap[value.args[0].name], "dtype", None))):
            return "NumPy would keep this in its narrow type; use int() or float()"
    if operation(value) not in ("binop", "inplace_binop", "unary"):
        return None
    names = [value.value.name] if value.op == "unary" else [value.lhs.name, value.rhs.name]
    given = [types.unliteral(typemap[name]) for name in names]
    dtypes = [kind.dtype if isinstance(kind, types.Array) else kind for kind in given]
    function = field(value, "immutable_fn", value.fn)
    if function in (operator.is_, operator.is_not):
        fine = types.none in given or any(isinstance(kind, MemberType | types.Integer) for kind in given)
        return None if fine else "`is` compiles only for None and enums"
    if types.float32 in dtypes and len(set(dtypes)) > 1:
        return "NumPy would round this to float32; use float64"
    if function in _COMPARISONS or function is operator.not_:
        return None
    if any(isinstance(kind, types.Array) for kind in given):
        in_place = value.op == "inplace_binop" and isinstance(given[0], types.Array)
        if in_place and rank(dtypes[0]) < max(rank(dtypes[1]), 2 * (function is operator.truediv)):
            return "the array cannot hold the result"
        wraps = len(set(dtypes)) > 1 and any(map(is_narrow, dtypes)) and all(rank(dtype) < 2 for dtype in dtypes)
        return "NumPy would keep this in the array's narrow type; use int64" if wraps and not in_place else None
    if types.uint64 in dtypes:
        return "it computes with unsigned numbers"
    # Python's True + True is 2 and its ~True is -2. NumPy's are True and False.
    doubtful = function in (operator.add, operator.sub, operator.neg) and all(name in numpy for name in names)
    if set(dtypes) == {types.boolean} and (doubtful or function is operator.invert):
        return "arithmetic on True and False differs between Python and NumPy; use int() or `not`"
    return None


def _numpy_scalars(statements: list[Any], typemap: Any) -> dict[str, Any]:
    """The variables that in Python may hold NumPy's numbers, each with the type that NumPy would give it."""
    found: dict[str, Any] = {}
    for statement in [item for item in statements if isinstance(item, ir.Assign)] * 2:  # twice, for loops
        name, value = statement.target.name, statement.value
        result = types.unliteral(typemap[name])
        if not isinstance(result, types.Number | types.Boolean):
            continue
        if isinstance(value, ir.Arg) and (is_narrow(result) or result == types.boolean):
            found[name] = result
        form, sources = operation(value), reads(statement)
        inherited = [found[source.name] for source in sources if source.name in found]
        given = [typemap[source.name] for source in sources]
        if form == "call" and getattr(typemap[value.func.name], "typing_key", None) in _PYTHON_RESULTS:
            continue
        if field(value, "fn", None) in (operator.not_, operator.contains) or field(value, "attr", "") == "size":
            continue
        narrow = [dtype for dtype in inherited if is_narrow(dtype) and rank(dtype) == rank(result)]
        if narrow:
            found[name] = narrow[0]
        elif inherited or form == "pair_first" or any(map(_gives_numpy, given)) or is_narrow(result):
            found[name] = result
    return found


_PYTHON_RESULTS = stand_ins.whole, stand_ins.fractional, int, float, bool, len, round, math.floor, math.ceil


def _gives_numpy(given: Any) -> bool:
    if isinstance(given, PartType):
        return any(isinstance(kind, Array) for kind in given.layout.kinds.values())
    module = getattr(getattr(given, "typing_key", None), "__module__", None) or ""
    return aliasing.holds_array(given) or module.startswith("numpy") or isinstance(given, types.NumberClass)


def _audit_attributes(statements: list[Any], typemap: Any, numpy: dict[str, Any]) -> None:
    needed: list[tuple[Layout, Any, Need]] = []
    for statement in statements:
        part, name = typemap[statement.target.name], statement.attr
        if not isinstance(part, PartType) or part.frozen or _is_frozen(part.layout.cls):
            raise errors.TypingError(f"{name} cannot be set in compiled code", loc=statement.loc)
        given, kind = typemap[statement.value.name], part.layout.kinds.get(name)
        faults: list[Any]
        if isinstance(kind, Array):
            fits = isinstance(given, types.Array) and (given.ndim, str(given.dtype)) == (kind.ndim, str(kind.dtype))
            faults = [] if fits and kind.writable else [None]
        elif isinstance(kind, Row):
            faults = [] if rows.takes(kind, given) else [None]
        elif is_value(kind):
            faults = list(misfits(kind, given, []))
            if part.layout.cls.falls_back and is_narrow(numpy.get(statement.value.name, given)):
                faults.append(None)
        else:
            faults = [] if isinstance(inspect.getattr_static(part.layout.cls, name, None), property) else [None]
        if None in faults:
            raise errors.TypingError(f"{name} is given a type that it cannot hold in compiled code", loc=statement.loc)
        needed += [(part.layout, statement.loc, Need(name, fault[1], path=fault[0])) for fault in faults if fault]
    if needed:
        layout, loc, (name, dtype, *_) = needed[0]
        start = "a float, such as 0.0" if dtype == "float64" else "a whole number, such as 0"
        needs = [need for owner, _, need in needed if owner is layout]
        raise NarrowError(f"{name} is given more than it can hold; start it as {start}", loc, layout, needs)


def _is_frozen(cls: type) -> bool:
    return bool(getattr(getattr(cls, "__dataclass_params__", None), "frozen", False))
