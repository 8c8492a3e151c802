"""Reading a script for the rules that it will get, so that they can be named before it prints anything."""

import ast
import contextlib
from collections.abc import Iterator
from pathlib import Path

from smartcab.rules import RULES, choose_rules

COURSE_MODULES = "environment", "planner", "simulator"


def foresee_rules(script: ast.Module, folder: Path) -> str:
    nodes = list(_with_helpers(script, folder))
    asked = (
        node.value.value
        for node in nodes
        if isinstance(node, ast.keyword) and node.arg == "rules" and isinstance(node.value, ast.Constant)
    )
    updates = (
        method.args
        for node in nodes
        if isinstance(node, ast.ClassDef) and _is_driver(node)
        for method in node.body
        if isinstance(method, ast.FunctionDef) and method.name == "update"
    )
    editions = (2016 if len(update.args) > 1 or update.vararg else 2017 for update in updates)
    return choose_rules(next((str(name) for name in asked if name in RULES), None), next(editions, 2016))


def _is_driver(definition: ast.ClassDef) -> bool:
    acts = any(isinstance(node, ast.Attribute) and node.attr == "act" for node in ast.walk(definition))
    return acts or any("Agent" in ast.unparse(base) for base in definition.bases)


def _with_helpers(script: ast.Module, folder: Path) -> Iterator[ast.AST]:
    """Every node of the script, then of the files beside it that it imports, and so on."""
    trees, seen = [script], set(COURSE_MODULES)
    for tree in trees:
        for node in ast.walk(tree):
            yield node
            imported = node.name if isinstance(node, ast.alias) else isinstance(node, ast.ImportFrom) and node.module
            if imported and (name := imported.removeprefix("smartcab.")) not in seen:
                seen.add(name)
                with contextlib.suppress(OSError, SyntaxError, ValueError):  # if it matters, importing it will say so
                    trees.append(ast.parse((folder / f"{name.replace('.', '/')}.py").read_bytes()))
