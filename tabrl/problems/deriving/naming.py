"""Names for the parts of an observation."""

import ast
import enum
import numbers
from typing import Any

from tabrl.problems.deriving import source
from tabrl.worlds.world import World

_CONVERSIONS = "array", "asarray", "bool", "float", "int", "list", "tuple"


def dimension_names(world: World) -> tuple[str, ...]:
    """`World.observed`, or else the names in `return (self.day, self.stock), ...`. It is empty if there are none."""
    if world.observed:
        return tuple(world.observed)
    names = _returned(world, "step", True) or _returned(world, "reset", False)
    return names if len(set(names)) == len(names) else ()


def _returned(world: World, method: str, first_only: bool, depth: int = 0) -> tuple[str, ...]:
    found = source.method(world, method) if depth < 4 else None
    if found is None:
        return ()
    nodes, me = list(ast.walk(found[1])), found[1].args.args[0].arg
    own_values = world.__getstate__()
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}

    def names(node: ast.AST | None) -> tuple[str, ...]:
        match node:
            case ast.Tuple(parts) | ast.List(parts):
                inner = [(part.id,) if isinstance(part, ast.Name) else names(part) or only(part) for part in parts]
                return tuple(name for each in inner for name in each) if all(inner) else ()
            case ast.BinOp(left, ast.Add(), right) if _is_sequence(left) or _is_sequence(right):
                sides = names(left), names(right)
                return sides[0] + sides[1] if all(sides) else ()
            case ast.Name(local):
                return names(assigned.pop(local, None))
            case ast.Call(ast.Attribute(ast.Name(owner), other)) if owner == me:
                return _returned(world, other, False, depth + 1)
            case ast.Call(ast.Attribute(value, "copy")) | ast.Starred(value):
                return names(value)
            case ast.Call(function, [value, *_]) if ast.unparse(function).split(".")[-1] in _CONVERSIONS:
                return names(value)
            case ast.Subscript(value, ast.Constant(int(index))):
                return names(value)[index : index + 1]
            case ast.Attribute(holder, name):
                return _of_value(name.strip("_"), getattr(world, name, 0) if ast.unparse(holder) == me else 0)
        return ()

    def only(node: ast.AST) -> tuple[str, ...]:
        """`mode` for `CODES[self.mode]` or `int(self.mode == "on")`: the one number or text that it is made from."""
        own = {
            part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute) and ast.unparse(part.value) == me
        }
        single = [name for name in own if isinstance(own_values.get(name), numbers.Number | str | enum.Enum)]
        return (single[0].strip("_"),) if len(single) == 1 and not isinstance(node, ast.Starred) else ()

    values = [node.value for node in nodes if isinstance(node, ast.Return)]
    shown = [value.elts[0] if first_only and isinstance(value, ast.Tuple) else value for value in values]
    return next(filter(None, map(names, shown)), ())


def _is_sequence(node: ast.AST) -> bool:
    return isinstance(node, ast.Tuple | ast.List) or (
        isinstance(node, ast.Call) and source.called(node) in ("tuple", "list")
    )


def _of_value(name: str, value: Any) -> tuple[str, ...]:
    if hasattr(value, "_fields"):
        return tuple(value._fields)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return (name,)
    return tuple(f"{name} {at}" for at in range(getattr(value, "size", len(value))))
