"""Names for the parts of an observation."""

import ast
from typing import Any

from tabrl.problems.deriving import source
from tabrl.worlds.world import World


def dimension_names(world: World) -> tuple[str, ...]:
    """`World.observed`, or else the names in `return (self.day, self.stock), ...`. It is empty if there are none."""
    if world.observed:
        return tuple(world.observed)
    names = _returned(world, "step", True) or _returned(world, "reset", False)
    return names if len(set(names)) == len(names) else ()


def _returned(world: World, method: str, first_only: bool, depth: int = 0) -> tuple[str, ...]:
    found = source.method(world, method) if depth < 4 else None
    for node in ast.walk(found[1]) if found else ():
        if isinstance(node, ast.Return) and node.value:
            value = node.value.elts[0] if first_only and isinstance(node.value, ast.Tuple) else node.value
            if names := _names(world, value, depth):
                return names
    return ()


def _names(world: World, node: ast.AST, depth: int) -> tuple[str, ...]:
    match node:
        case ast.Tuple(parts) | ast.List(parts):
            names = [_names(world, part, depth) for part in parts]
            return tuple(name for inner in names for name in inner) if all(names) else ()
        case ast.Call(ast.Attribute(ast.Name("self"), method)):
            return _returned(world, method, False, depth + 1)
        case ast.Call(ast.Attribute(inner, "copy")) | ast.Starred(inner):
            return _names(world, inner, depth)
        case ast.Call(
            ast.Name("int" | "float" | "bool" | "tuple") | ast.Attribute(_, "array" | "asarray"), [inner, *_]
        ):
            return _names(world, inner, depth)
        case ast.Subscript(inner, ast.Constant(int(index))):
            return _names(world, inner, depth)[index : index + 1]
        case ast.Attribute(owner, name):
            return _of_value(name.strip("_"), getattr(world, name, 0) if ast.unparse(owner) == "self" else 0)
    return ()


def _of_value(name: str, value: Any) -> tuple[str, ...]:
    if hasattr(value, "_fields"):
        return tuple(value._fields)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return (name,)
    return tuple(f"{name} {at}" for at in range(getattr(value, "size", len(value))))
