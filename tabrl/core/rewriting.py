"""Passes over a function before its types are known, which put ordinary Python in a form that Numba takes."""

import dis
import operator
import sys
from types import CodeType, FunctionType
from typing import Any

from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks

from tabrl.core import stand_ins
from tabrl.core.fingerprint import closure_of
from tabrl.core.kinds import Numbers, kind_of
from tabrl.core.statements import Editor, field, operation, reads


def without_super(code: CodeType, function: FunctionType, owner: Any) -> CodeType:
    """The function's code with each `super().method` as the function that it means for this class, given `self`."""
    home = closure_of(function).get("__class__")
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


def rewrite_idioms(state: Any) -> None:
    editor = Editor(state)
    for rewrite in _simplify_raises, _drop_info, _replace_fields, _allow_negative_powers, _guard_unset_locals:
        rewrite(editor)
        editor.finish()


def _simplify_raises(editor: Editor) -> None:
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


def _drop_info(editor: Editor) -> None:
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


def _replace_fields(editor: Editor) -> None:
    """A named tuple's `_replace`."""
    for statement in editor.expressions("call"):
        call, method = statement.value, editor.definition(statement.value.func)
        if field(method, "attr", None) == "_replace" and call.kws and not call.args:
            names, values = zip(*call.kws, strict=True)
            changes = editor.value(statement, ir.Expr.build_tuple(list(values), statement.loc))
            statement.value = editor.call(statement, stand_ins.replacer(names), call.func, changes)
            next(item for item in editor.expressions("getattr") if item.value is method).value = method.value


def _allow_negative_powers(editor: Editor) -> None:
    """`2 ** -n` is a fraction, but Numba gives whole numbers a whole power."""
    for statement in editor.expressions("binop"):
        power, exponent = statement.value, editor.definition(statement.value.rhs)
        constant = isinstance(exponent, ir.Const) and kind_of(exponent.value) == Numbers("int64")
        if power.fn is operator.pow and (
            field(exponent, "fn", None) is operator.neg or (constant and exponent.value < 0)
        ):
            one = editor.value(statement, ir.Const(1.0, statement.loc))
            power.lhs = editor.value(statement, ir.Expr.binop(operator.mul, one, power.lhs, statement.loc))


def _guard_unset_locals(editor: Editor) -> None:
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
                editor.value(statement, editor.call(statement, stand_ins.require_set, flag))
            if isinstance(statement, ir.Assign):
                unset[label].discard(statement.target.name)
    for statement in editor.statements(ir.Assign):
        if flag := flags.get(statement.target.name):
            editor.before[id(statement)].append(ir.Assign(ir.Const(True, statement.loc), flag, statement.loc))
    first = editor.blocks[0].body[0]
    editor.before[id(first)][:0] = [ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in flags.values()]
