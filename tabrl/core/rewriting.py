"""Passes over a function before its types are known, which put ordinary Python in a form that Numba takes."""

import collections
import dis
import enum
import inspect
import operator
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.ir_utils import build_definitions

from tabrl.core import intrinsics, storage
from tabrl.core.adopting import frozen_part, is_helper
from tabrl.core.auditing import require_known
from tabrl.core.fingerprint import closure_of, is_library, is_ours, python_source
from tabrl.core.kinds import Numbers, kind_of
from tabrl.core.part import Part
from tabrl.core.statements import field, operation, reads

_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_large_constants: list[Any] = []  # Numba compiles in their addresses


def without_super(function: FunctionType, owner: Any) -> CodeType:
    """The function's code with each `super().method` as the function that it means for this class, given `self`."""
    code, home = function.__code__, closure_of(function).get("__class__")
    if "super" not in code.co_names or home not in getattr(owner, "__mro__", ()):
        return code
    content, constants = bytearray(code.co_code), list(code.co_consts)
    instructions = [item for item in dis.get_instructions(code) if item.opname not in ("PRECALL", "PUSH_NULL")]
    for at, first in enumerate(instructions[:-4]):
        if (first.opname, first.argval) != ("LOAD_GLOBAL", "super") or code.co_varnames[0] in code.co_cellvars:
            continue
        last, after = instructions[at + 2 : at + 4] if sys.version_info < (3, 12) else instructions[at + 3 : at + 5]
        if last.opname != "LOAD_METHOD" and (last.opname != "LOAD_SUPER_ATTR" or last.arg & 3 != 1):  # type: ignore[operator]
            continue
        bases = owner.__mro__[owner.__mro__.index(home) + 1 :]
        method = next((vars(base)[last.argval] for base in bases if last.argval in vars(base)), None)
        if isinstance(method, FunctionType):
            high, low = divmod(len(constants), 256)
            new = [dis.EXTENDED_ARG, high, dis.opmap["LOAD_CONST"], low, dis.opmap["LOAD_FAST"], 0]
            padding = [dis.opmap["NOP"], 0] * ((after.offset - first.offset - len(new)) // 2)
            content[first.offset : after.offset] = bytes(new + padding)
            constants.append(method)
    return code.replace(co_code=bytes(content), co_consts=tuple(constants))


class _Editor:
    """Finds a function's assignments, and puts new statements before old ones."""

    def __init__(self, state: Any) -> None:
        self.ir, self.function = state.func_ir, state.func_id.func
        self.blocks = [self.ir.blocks[label] for label in sorted(self.ir.blocks)]
        self.scope = self.blocks[0].scope
        self.before: dict[int, list[Any]] = collections.defaultdict(list)
        self.definitions = build_definitions(self.ir.blocks)

    def statements(self, kind: Any = ir.Stmt) -> Iterator[Any]:
        return (statement for block in self.blocks for statement in block.body if isinstance(statement, kind))

    def expressions(self, *operations: str) -> Iterator[Any]:
        return (item for item in self.statements(ir.Assign) if operation(item.value) in operations)

    def definition(self, variable: Any) -> Any:
        found = self.definitions.get(variable.name, ())
        return found[0] if len(found) == 1 else None

    def value(self, statement: Any, value: Any) -> Any:
        """A new variable, which is given `value` just before `statement`."""
        variable = self.scope.redefine("$rewritten", statement.loc)
        self.before[id(statement)].append(ir.Assign(value, variable, statement.loc))
        return variable

    def call(self, statement: Any, function: Any, *arguments: Any) -> Any:
        callee = self.value(statement, ir.Global("rewritten", function, statement.loc))
        return ir.Expr.call(callee, arguments, (), statement.loc)

    def finish(self) -> None:
        for block in self.blocks:
            block.body = [item for statement in block.body for item in (*self.before[id(statement)], statement)]
        self.before.clear()
        self.ir._definitions = self.definitions = build_definitions(self.ir.blocks)


def resolve_constants(state: Any) -> None:
    """Look up each global, and each attribute of one, and put in a form of it that compiles."""
    editor = _Editor(state)
    known: dict[str, Any] = {}
    for statement in editor.statements(ir.Assign):
        name, value = statement.target.name, statement.value
        if isinstance(value, ir.Global | ir.FreeVar | ir.Const) and editor.definition(statement.target):
            known[name] = value.value
        elif isinstance(value, ir.Var) and value.name in known and editor.definition(statement.target):
            known[name] = known[value.name]
            statement.value = ir.Global("constant", known[name], statement.loc)
        elif operation(value) == "getattr" and _has_constant(known.get(value.value.name), value.attr):
            statement.value = ir.Global("constant", getattr(known[value.value.name], value.attr), statement.loc)
            if editor.definition(statement.target):
                known[name] = statement.value.value
    for statement in editor.expressions("call"):
        _name_dtypes(editor, statement, known)
        _adapt_call(editor, statement, known.get(statement.value.func.name))
    editor.finish()
    read = {variable.name for statement in editor.statements() for variable in reads(statement)}
    for statement in editor.statements(ir.Assign):
        if isinstance(statement.value, ir.Global | ir.FreeVar | ir.Const):
            if statement.target.name in read:
                _convert(editor, statement, python_source(statement.value.value))
            else:
                statement.value = ir.Const(None, statement.loc)
    editor.finish()
    state.typingctx.refresh()  # to take in the intrinsics just made


def _name_dtypes(editor: _Editor, statement: Any, known: dict[str, Any]) -> None:
    """`dtype=int` as `dtype=np.int64`."""

    def named(argument: Any) -> Any:
        value = known.get(argument.name)
        dtype = _DTYPES.get(value) if isinstance(value, type) else None
        return editor.value(statement, ir.Global("dtype", dtype, statement.loc)) if dtype else argument

    call = statement.value
    call.args, call.kws = (
        [*map(named, call.args)],
        [(name, named(argument)) for name, argument in dict(call.kws).items()],
    )


def _adapt_call(editor: _Editor, statement: Any, function: Any) -> None:
    call = statement.value
    if not callable(function) or call.vararg:
        return
    text = any(isinstance(field(editor.definition(item), "value"), str) for item in call.args)  # float("inf")
    if (
        function in (int, float, min, max)
        and not (call.kws or text)
        and (quick := intrinsics.BUILTINS.get((function, len(call.args))))
    ):
        statement.value = editor.call(statement, quick, *call.args)
    elif getattr(np, getattr(function, "__name__", ""), None) is function and not is_ours(editor.function.original):
        stored = [
            operation(made) in ("getattr", "getitem") or isinstance(field(made, "value"), list)
            for made in map(editor.definition, call.args)
        ]
        call.args = [
            editor.value(statement, editor.call(statement, intrinsics.as_array, argument)) if may_be_list else argument
            for argument, may_be_list in zip(call.args, stored, strict=True)
        ]


def _has_constant(thing: Any, name: str) -> bool:
    """Whether this attribute is only data. Nothing compiled can change it, since `thing` itself cannot be compiled."""
    if isinstance(thing, ModuleType | type | enum.Enum):
        return hasattr(thing, name)
    plain = isinstance(thing, SimpleNamespace) or not (is_library(type(thing)) or isinstance(thing, Part))
    stored = inspect.getattr_static(thing, name, property())
    return plain and not isinstance(stored, property | FunctionType)


def _convert(editor: _Editor, statement: Any, value: Any) -> None:
    loc = statement.loc
    if isinstance(value, enum.EnumType):
        value = _finder(value)
    if isinstance(value, FunctionType) and not is_library(value):
        statement.value = ir.Global("function", intrinsics.INTRINSICS.get(value) or editor.function.jitted(value), loc)
    elif any(value is function for function in intrinsics.STAND_INS):
        statement.value = ir.Global("function", intrinsics.STAND_INS[value], loc)
    elif isinstance(value, enum.Enum) and isinstance(value, int):
        statement.value = ir.Const(int(value), loc)
    elif _holds_list_or_member(value) and (kind := kind_of(value)):
        statement.value = editor.call(statement, storage.constant(kind, value))
    elif isinstance(value, np.ndarray) and value.nbytes > 10**6:
        _large_constants.append(value.copy())
        statement.value = ir.Global("constant", _large_constants[-1], loc)
    elif is_helper(value, editor.function.original):
        statement.value = editor.call(statement, storage.constant_part(frozen_part(value)))
    elif not is_ours(editor.function.original):
        require_known(value, loc)


def _holds_list_or_member(value: Any) -> bool:
    return any(map(_holds_list_or_member, value)) if isinstance(value, tuple) else isinstance(value, list | enum.Enum)


def _finder(cls: Any) -> Any:
    """What calling an enum does."""
    members = list(cls)
    values = [member.value for member in members]
    return lambda value: members[values.index(value)]


def rewrite_idioms(state: Any) -> None:
    editor = _Editor(state)
    for rewrite in _simplify_raises, _drop_info, _replace_fields, _allow_negative_powers, _guard_unset_locals:
        rewrite(editor)
        editor.finish()


def _simplify_raises(editor: _Editor) -> None:
    """An error's message is often formatted, which is slow to compile if it can be. Its line is quoted instead."""
    for block in editor.blocks:
        last = block.terminator
        call = editor.definition(last.exception) if isinstance(last, ir.Raise) and last.exception else None
        if call is None or operation(call) != "call":
            continue
        plain = all(isinstance(editor.definition(argument), ir.Const) for argument in call.args)
        cls = field(editor.definition(call.func), "value", None)
        if not plain and isinstance(cls, type) and issubclass(cls, Exception):
            arguments = [item for item in block.body if isinstance(field(item, "value", None), ir.Arg)]
            built_in = next(base for base in cls.__mro__ if base.__module__ == "builtins")
            block.body = [*arguments, ir.StaticRaise(built_in, (), last.loc)]


def _drop_info(editor: _Editor) -> None:
    """A dictionary that is only filled and returned is Gymnasium's `info`, which nothing reads. It becomes None."""
    if "TimeLimit.truncated" in repr(editor.function.__code__.co_consts):
        return
    for made in list(editor.expressions("build_map")):
        names = {made.target.name}
        for item in editor.statements(ir.Assign):
            if isinstance(item.value, ir.Var) and item.value.name in names:
                names.add(item.target.name)
        uses = [item for item in editor.statements() if any(variable.name in names for variable in reads(item))]
        fills = [item for item in uses if isinstance(item, ir.SetItem) and item.target.name in names]
        passes = [item for item in uses if isinstance(item, ir.Assign) and _passes_on(item.value)]
        if len(fills) + len(passes) == len(uses):
            made.value = ir.Const(None, made.loc)
            for block in editor.blocks:
                block.body = [item for item in block.body if not any(item is fill for fill in fills)]


def _passes_on(value: Any) -> bool:
    return isinstance(value, ir.Var) or value.op in ("build_tuple", "cast")


def _replace_fields(editor: _Editor) -> None:
    """A named tuple's `_replace`."""
    for statement in editor.expressions("call"):
        call, method = statement.value, editor.definition(statement.value.func)
        if field(method, "attr", None) == "_replace" and call.kws and not call.args:
            names, values = zip(*call.kws, strict=True)
            changes = editor.value(statement, ir.Expr.build_tuple(list(values), statement.loc))
            statement.value = editor.call(statement, intrinsics.replacer(names), call.func, changes)
            next(item for item in editor.expressions("getattr") if item.value is method).value = method.value


def _allow_negative_powers(editor: _Editor) -> None:
    """`2 ** -n` is a fraction, but Numba gives whole numbers a whole power."""
    for statement in editor.expressions("binop"):
        power, exponent = statement.value, editor.definition(statement.value.rhs)
        constant = isinstance(exponent, ir.Const) and kind_of(exponent.value) == Numbers("int64")
        if power.fn is operator.pow and (
            field(exponent, "fn", None) is operator.neg or (constant and exponent.value < 0)
        ):
            one = editor.value(statement, ir.Const(1.0, statement.loc))
            power.lhs = editor.value(statement, ir.Expr.binop(operator.mul, one, power.lhs, statement.loc))


def _guard_unset_locals(editor: _Editor) -> None:
    """Numba reads a local that was never set as 0. Each that may not have been gets a flag, which its uses test."""
    blocks, graph = editor.ir.blocks, compute_cfg_from_blocks(editor.ir.blocks)
    local = {name for name in editor.definitions if not name.startswith("$")}
    sets = {label: {item.target.name for item in block.find_insts(ir.Assign)} for label, block in blocks.items()}
    unset = {label: set(local) if label == min(blocks) else set() for label in blocks}
    pending = [min(blocks)]
    while pending:
        label = pending.pop()
        for after, _ in graph.successors(label):
            if new := unset[label] - sets[label] - unset[after]:
                unset[after] |= new
                pending.append(after)
    flags: dict[str, Any] = {}
    for label, block in blocks.items():
        for statement in block.body:
            for name in sorted({variable.name for variable in reads(statement)} & unset[label]):
                flag = flags[name] = flags.get(name) or editor.scope.redefine("$is_set", statement.loc)
                editor.value(statement, editor.call(statement, intrinsics.require_set, flag))
            if isinstance(statement, ir.Assign):
                unset[label].discard(statement.target.name)
    for statement in editor.statements(ir.Assign):
        if flag := flags.get(statement.target.name):
            editor.before[id(statement)].append(ir.Assign(ir.Const(True, statement.loc), flag, statement.loc))
    first = editor.blocks[0].body[0]
    editor.before[id(first)][:0] = [ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in flags.values()]
