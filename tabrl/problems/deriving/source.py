"""What a function's source says, where it has any."""

import ast
import functools
import inspect
import itertools
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from tabrl.problems.deriving.reach import COLLECTING, bytecode

_MUTATING = COLLECTING | {"clear", "discard", "extendleft", "fill", "insert", "pop", "popitem", "popleft", "remove"}
_MUTATING |= {"reverse", "rotate", "setdefault", "sort", "update"}
_MUTATING_FIRST = {"at", "copyto", "heapify", "heappop", "heappush", "insort", "put", "shuffle"}


def definition(code: CodeType) -> ast.FunctionDef | None:
    """The syntax tree of a function, with the lines and columns that it has in its file."""
    return _definition(code, code.co_filename)


@functools.lru_cache(4096)
def _definition(code: CodeType, file: str) -> ast.FunctionDef | None:
    try:
        lines, first = inspect.getsourcelines(code)
        indented = lines[0][0].isspace()
        tree = ast.parse("if True:\n" * indented + "".join(lines))
    except (OSError, SyntaxError):
        return None
    ast.increment_lineno(tree, first - 1 - indented)
    found = tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
    if not isinstance(found, ast.FunctionDef) or found.name != code.co_name:
        return None
    # They differ if the file has been edited since, or if names are mangled.
    named = {node.attr for statement in found.body for node in ast.walk(statement) if isinstance(node, ast.Attribute)}
    return found if bytecode(code).reads <= named <= bytecode(code).names else None


def method(world: Any, name: str) -> tuple[FunctionType, ast.FunctionDef] | None:
    """A plain method of the world, with its source."""
    function = inspect.getattr_static(world, name, None)
    if name in vars(world) or not isinstance(function, FunctionType) or inspect.isgeneratorfunction(function):
        return None
    tree = definition(function.__code__)
    return (function, tree) if tree and tree.args.args and not tree.args.posonlyargs else None


def end_of(code: CodeType, instruction: int) -> tuple[Any, Any]:
    """The line and column at which the source of an instruction ends."""
    return next(itertools.islice(code.co_positions(), instruction // 2, None))[1::2]


def is_reward(frame: FrameType) -> bool:
    """Whether a frame is the world's own step, at the `float` of `return observation, float(reward), ...`."""
    tree, end = definition(frame.f_code), end_of(frame.f_code, frame.f_lasti)
    if tree is None or frame.f_back is None or frame.f_back.f_globals.get("__package__") != __package__:
        return False
    for node in ast.walk(tree):
        match node:
            case ast.Return(ast.Tuple([_, ast.Call(ast.Name("float")) as call, _, *_])):
                if (call.end_lineno, call.end_col_offset) == end and tree.name == "step":
                    return True
    return False


def container(node: ast.AST) -> ast.AST:
    """`x.board` for `x.board[i][j]`."""
    while isinstance(node, ast.Subscript) or (isinstance(node, ast.Attribute) and node.attr in ("flat", "T")):
        node = node.value
    return node


def filled(functions: Iterable[FunctionType]) -> set[str]:
    """The attributes that these functions are seen to change in place: directly, by a local name or as an argument."""
    trees = [tree for function in functions if (tree := definition(function.__code__))]
    roots: list[ast.AST] = []
    writers = set()
    for tree in trees:
        nodes = list(ast.walk(tree))
        written = [container(target) for node in nodes for target in _written(node)]
        names = {root.id for root in written if isinstance(root, ast.Name)}
        roots += written
        for node in nodes:
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) in names:
                roots.append(container(node.value))
            elif isinstance(node, ast.For) and getattr(node.target, "id", None) in names:
                roots.append(container(node.iter))
        # Counted from the end, since a method's call leaves out the first.
        writers |= {(tree.name, back) for back, given in enumerate(tree.args.args[::-1]) if given.arg in names}
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        roots += [container(given) for back, given in enumerate(call.args[::-1]) if (called(call), back) in writers]
    return {root.attr for root in roots if isinstance(root, ast.Attribute)}


def called(call: ast.Call) -> str:
    """`f` for `f(x)` and for `a.f(x)`."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _written(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield node
    elif isinstance(node, ast.keyword) and node.arg == "out":
        yield node.value
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in _MUTATING:
            yield node.func.value
        elif node.func.attr in _MUTATING_FIRST:
            yield from node.args[:1]
