"""Reading and editing Numba's intermediate form. Imported only to compile."""

import collections
from collections.abc import Iterator
from typing import Any

from numba.core import ir
from numba.core.ir_utils import build_definitions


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


class Editor:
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
