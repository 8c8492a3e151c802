"""Generator expressions, which Numba lacks, as loops and lists. Imported only to compile."""

import ast
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

# What comes before the loop, within it and after it. `any` and `all` must stop where Python's do, as items may draw.
_LOOPS = {
    "any": ("pass", "if ITEM: return True", "return False"),
    "all": ("pass", "if not ITEM: return False", "return True"),
    "sum": ("_total = 0", "_total = _total + ITEM", "return _total"),
}
_TAKE_ALL = "list", "max", "min", "sorted", "tuple"


def without_generators(function: FunctionType) -> CodeType:
    """The function's code, with those that go straight into a built-in function rewritten, if its source is at hand."""
    code = function.__code__
    if not any(inner.co_name == "<genexpr>" or "map" in inner.co_names for inner in _codes(code)):
        return code
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        before = _same_place(code, tree)
    except SyntaxError:
        return code
    if before != [code]:  # the file has been edited since
        return code
    own = {name for inner in _codes(code) for name in (*inner.co_varnames, *inner.co_cellvars, *inner.co_freevars)}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            _Rewriter(own | function.__globals__.keys()).rewrite(node, _bound(node))
    [after] = _same_place(code, ast.fix_missing_locations(tree))
    return after if after.co_freevars == code.co_freevars else code


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _same_place(code: CodeType, tree: ast.Module) -> list[CodeType]:
    found = _codes(compile(tree, code.co_filename, "exec", dont_inherit=True))
    return [
        inner for inner in found if (inner.co_qualname, inner.co_firstlineno) == (code.co_qualname, code.co_firstlineno)
    ]


def _bound(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


class _Rewriter(ast.NodeTransformer):
    def __init__(self, shadowed: set[str]) -> None:
        self.shadowed, self.local, self.loops = shadowed, set[str](), list[ast.stmt]()

    def rewrite(self, function: ast.FunctionDef, local: set[str]) -> None:
        self.local = local
        body = [self.visit(statement) for statement in function.body]
        function.body = [*self.loops, *body]

    def _name(self, call: Any) -> str:
        name = getattr(call.func, "id", "") if isinstance(call, ast.Call) and not call.keywords else ""
        return "" if name in self.shadowed else name

    def visit_Call(self, call: ast.Call) -> ast.AST:
        name = self._name(call) if len(call.args) == 1 else ""
        given: Any = call.args[0] if name in _LOOPS or name in _TAKE_ALL else None
        if self._name(given) == "map" and len(given.args) == 2 and isinstance(given.args[0], ast.Name | ast.Attribute):
            given = _parsed(f"({ast.unparse(given.args[0])}(_item) for _item in {ast.unparse(given.args[1])})", given)
            given = given.value
        if not isinstance(given, ast.GeneratorExp) or any(isinstance(node, ast.NamedExpr) for node in ast.walk(given)):
            return self.generic_visit(call)
        if name in _LOOPS:
            return self._looped(name, given)
        call.args = [ast.copy_location(ast.ListComp(given.elt, given.generators), given)]
        return self.generic_visit(call)

    def _looped(self, name: str, given: ast.GeneratorExp) -> ast.AST:
        """A call of a new local function. It is given the first sequence, and the variables that the rest reads."""
        first, given.generators[0].iter = self.visit(given.generators[0].iter), ast.Name("_items", ast.Load())
        inner = _bound(given)
        read = {node.id for node in ast.walk(given) if isinstance(node, ast.Name)} - {"_items"}
        passed = sorted(read & self.local - inner)
        heads = [
            head
            for part in given.generators
            for head in (
                f"for {ast.unparse(part.target)} in {ast.unparse(part.iter)}:",
                *(f"if ({ast.unparse(test)}):" for test in part.ifs),
            )
        ]
        before, within, after = _LOOPS[name]
        lines = [f"{' ' * depth}{line}" for depth, line in enumerate([*heads, within], 1)]
        title = f"_loop{len(self.loops)}({', '.join(['_items', *passed])})"
        text = "\n".join(
            [
                f"def {title}:",
                f" {before}",
                *lines[:-1],
                lines[-1].replace("ITEM", f"({ast.unparse(given.elt)})"),
                f" {after}",
            ]
        )
        loop = _parsed(text, given)
        _Rewriter(self.shadowed).rewrite(loop, _bound(loop))
        self.loops.append(loop)
        call = _parsed(title, given).value
        call.args[0] = first
        return call


def _parsed(text: str, place: ast.AST) -> Any:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
