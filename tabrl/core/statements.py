"""Reading Numba's intermediate form. Imported only to compile."""

from typing import Any

from numba.core import ir


def field(node: Any, name: str, default: Any = None) -> Any:
    """As `getattr`, which on an expression raises KeyError."""
    return node._kws.get(name, default) if isinstance(node, ir.Expr) else getattr(node, name, default)


def operation(value: Any) -> str | None:
    """What kind of expression this is, such as "call" or "getattr"."""
    return value.op if isinstance(value, ir.Expr) else None


def reads(statement: Any) -> list[Any]:
    """The variables that a statement uses."""
    value = statement.value if isinstance(statement, ir.Assign) else statement
    return [value] if isinstance(value, ir.Var) else value.list_vars() if isinstance(value, ir.Inst) else []


def callee(value: Any, typemap: Any) -> Any:
    """The function that an expression calls, if it is one that we compile."""
    dispatcher = getattr(typemap[value.func.name], "dispatcher", None) if operation(value) == "call" else None
    return dispatcher and dispatcher.py_func
