"""A pass before types are known, which puts the constants that a function names in a form that compiles."""

import collections
import enum
import inspect
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba.core import ir

from tabrl.core import intrinsics, lookups, rows, stand_ins, storage
from tabrl.core.adopting import frozen_part, is_helper, is_narrow
from tabrl.core.auditing import require_known
from tabrl.core.fingerprint import is_library, is_ours, python_source
from tabrl.core.kinds import kind_of
from tabrl.core.members import finder
from tabrl.core.part import Part
from tabrl.core.statements import Editor, field, operation, reads

_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_DISPLAYS: dict[Any, Any] = {"build_list": list, "build_map": dict, "build_set": set, "build_tuple": tuple}
_large_constants: list[Any] = []  # Numba compiles in their addresses


def resolve_constants(state: Any) -> None:
    """Look up each global, and each attribute of one, and put in a form of it that compiles."""
    editor = Editor(state)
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
    users = not is_ours(editor.function.original)
    if users:
        _resolve_containers(editor, known)
    for statement in editor.expressions("call"):
        _name_dtypes(editor, statement, known)
        _adapt_call(editor, statement, known.get(statement.value.func.name))
    editor.finish()
    read = {variable.name for statement in editor.statements() for variable in reads(statement)}
    options = _given_to_libraries(editor, known)
    for statement in editor.statements(ir.Assign):
        if isinstance(statement.value, ir.Global | ir.FreeVar | ir.Const):
            name, value = statement.target.name, statement.value.value
            if name not in read:
                statement.value = ir.Const(None, statement.loc)
            elif type(value) is not str or (users and name not in options):
                _convert(editor, statement, python_source(value))
    editor.finish()
    state.typingctx.refresh()  # to take in the intrinsics just made


def _resolve_containers(editor: Editor, known: dict[str, Any]) -> None:
    """A display of constants is made once, and a constant key is looked up as the code is compiled."""
    readers = collections.defaultdict(list)
    for statement in editor.statements():
        for variable in reads(statement):
            readers[variable.name].append(statement)
    for statement in editor.statements(ir.Assign):
        name, value, form = statement.target.name, statement.value, operation(statement.value)
        reader = readers[name][0] if len(readers[name]) == 1 else None
        stored = isinstance(reader, ir.SetAttr)
        if form in _DISPLAYS and value.items and all(item.name in known for item in reads(statement)):
            items = (
                [(known[key.name], known[item.name]) for key, item in value.items]
                if form == "build_map"
                else [known[item.name] for item in value.items]
            )
            made = _DISPLAYS[form](items)
            if editor.definition(statement.target) and (form != "build_list" or _only_reads(editor, reader, known)):
                known[name] = made
                if form != "build_tuple" and kind_of(made):
                    statement.value = ir.Global("constant", made, statement.loc)
        elif form == "getitem" and type(key := known.get(value.index.name)) is str:
            statement.value = editor.call(statement, lookups.field(key), value.value, value.index)
        elif stored and form == "build_list" and not value.items:
            _make_row(editor, statement, {"maxlen": editor.value(statement, ir.Const(rows.A_LIST, statement.loc))})
        elif stored and form == "call" and known.get(value.func.name) is collections.deque and not value.vararg:
            _make_row(editor, statement, dict(zip(["iterable", "maxlen"], value.args, strict=False)) | dict(value.kws))
    editor.finish()


def _only_reads(editor: Editor, statement: Any, known: dict[str, Any]) -> bool:
    """Whether this neither changes nor keeps the list that it is given."""
    value = field(statement, "value")
    if operation(value) == "call":
        return (
            known.get(value.func.name) in (enumerate, zip) or field(editor.definition(value.func), "attr") == "choice"
        )
    return operation(value) in ("getitem", "static_getitem", "build_map") or (
        operation(value) == "getattr" and value.attr == "index"
    )


def _make_row(editor: Editor, statement: Any, given: dict[str, Any]) -> None:
    """Numba has no deque, and cannot tell the type of an empty list."""
    items: Any = editor.definition(given["iterable"]) if "iterable" in given else None
    if operation(items) == "build_list" and not items.items:
        del given["iterable"]
        next(item for item in editor.statements(ir.Assign) if item.value is items).value = ir.Const(None, items.loc)
    defaults = {"iterable": (), "maxlen": rows.UNBOUNDED}
    arguments = [
        given.get(name) or editor.value(statement, ir.Const(defaults[name], statement.loc)) for name in defaults
    ]
    statement.value = editor.call(statement, rows.Made, *arguments)


def _given_to_libraries(editor: Editor, known: dict[str, Any]) -> set[str]:
    """Text here is a message or an option, such as `side="right"`, which Numba must see as it is."""
    calls = [
        item.value
        for item in editor.expressions("call")
        if field(editor.definition(item.value.func), "attr") == "astype"
        or _takes_options(known.get(item.value.func.name))
    ]
    return {variable.name for call in calls for variable in call.list_vars()}


def _takes_options(called: Any) -> bool:
    if isinstance(called, type) and issubclass(called, BaseException):
        return True
    return callable(called) and is_library(called) and called not in (len, list, tuple, enumerate, zip)


def _name_dtypes(editor: Editor, statement: Any, known: dict[str, Any]) -> None:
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


def _adapt_call(editor: Editor, statement: Any, function: Any) -> None:
    call = statement.value
    if not callable(function) or call.vararg:
        return
    text = any(isinstance(field(editor.definition(item), "value"), str) for item in call.args)  # float("inf")
    if (
        function in (int, float, min, max)
        and not (call.kws or text)
        and (quick := stand_ins.BUILTINS.get((function, len(call.args))))
    ):
        statement.value = editor.call(statement, quick, *call.args)
    elif _takes_arrays(function) and not is_ours(editor.function.original):
        stored = [
            operation(made) in ("getattr", "getitem", "build_list") or isinstance(field(made, "value"), list)
            for made in map(editor.definition, call.args)
        ]
        call.args = [
            editor.value(statement, editor.call(statement, stand_ins.as_array, argument)) if may_be_list else argument
            for argument, may_be_list in zip(call.args, stored, strict=True)
        ]


def _takes_arrays(function: Any) -> bool:
    return function is not np.array and getattr(np, getattr(function, "__name__", ""), None) is function


def _has_constant(thing: Any, name: str) -> bool:
    """Whether this attribute is only data. Nothing compiled can change it, since `thing` itself cannot be compiled."""
    if isinstance(thing, ModuleType | type | enum.Enum):
        return hasattr(thing, name)
    plain = isinstance(thing, SimpleNamespace) or not (is_library(type(thing)) or isinstance(thing, Part))
    stored = inspect.getattr_static(thing, name, property())
    return plain and not isinstance(stored, property | FunctionType)


def _convert(editor: Editor, statement: Any, value: Any) -> None:
    loc = statement.loc
    if isinstance(value, enum.EnumType):
        value = finder(value)
    if isinstance(value, FunctionType) and not is_library(value):
        statement.value = ir.Global("function", intrinsics.INTRINSICS.get(value) or editor.function.jitted(value), loc)
    elif any(value is function for function in stand_ins.STAND_INS):
        statement.value = ir.Global("function", stand_ins.STAND_INS[value], loc)
    elif isinstance(value, enum.Enum) and isinstance(value, int):
        statement.value = ir.Const(int(value), loc)
    elif _needs_packing(value) and not is_narrow(value) and (kind := kind_of(value)):
        statement.value = editor.call(statement, storage.constant(kind, value))
    elif isinstance(value, np.ndarray) and value.nbytes > 10**6:
        _large_constants.append(value.copy())
        statement.value = ir.Global("constant", _large_constants[-1], loc)
    elif is_helper(value, editor.function.original):
        statement.value = editor.call(statement, storage.constant_part(frozen_part(value)))
    elif not is_ours(editor.function.original):
        require_known(value, loc)


def _needs_packing(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_needs_packing, value))
    return isinstance(value, list | enum.Enum | dict | set | frozenset | str)
