"""Which attributes can affect what a world does next, by a backward pass over its source.

This is a compiler's strong liveness: a value is live only if it can reach the result of `step` or `allows`. So neither
a tally that only feeds itself is live, nor scratch that is always written before it is read. Whatever is not
understood counts as read.

A set of live names holds `x` for a local, `self.x` for an attribute of the world, and `.x` for that of any object.
"""

import ast
import builtins
from collections.abc import Collection, Iterable, Sequence
from types import FunctionType
from typing import Any

from tabrl.problems.deriving import source
from tabrl.problems.deriving.reach import COLLECTING, Reach, bytecode

Live = frozenset[str]

PURE_FUNCTIONS = set(vars(builtins)) - {"delattr", "eval", "exec", "filter", "map", "next", "setattr"}
_PURE_OWNERS = {"math", "np", "numpy", "rng"}
_PURE_METHODS = {"copy", "count", "get", "max", "mean", "min", "sum", "tolist"}


def live_attributes(world: Any, reach: Reach, kept: Collection[type], truncation: bool) -> Live:
    """What is live between two steps. Unless `truncation`, step's fourth value is left out of its result.

    `kept` are the classes of the helper objects that the world keeps for good. A dataclass reads every field to compare
    itself with another, but these have no other to be compared with.
    """
    analysis, live = Analysis(world, reach), Live()
    while True:
        before = live
        live |= analysis.call("allows", live) | analysis.call("step", live, results=4 if truncation else 3)
        unread = [function for function in reach.functions if function not in analysis.followed]
        unread = [
            function for function in unread if function.__name__ != "__eq__" or reach.functions[function] not in kept
        ]
        live |= {f".{name}" for function in unread for name in bytecode(function.__code__).reads}
        # A method that is also called in some way that was not followed may run at any time.
        for function, name in analysis.followed.items():
            if function in reach.passed or not live.isdisjoint((f".{name}", f"self.{name}")):
                live |= {f".{read}" for read in bytecode(function.__code__).reads}
        if live == before:
            return live


class Analysis:
    """Follows calls from one method of a world to another."""

    def __init__(self, world: Any, reach: Reach) -> None:
        self.world = world
        self.users = {function.__name__ for function in reach.functions}
        self._properties = {function.__name__ for function in reach.passed}
        self.followed: dict[FunctionType, str] = {}
        self._known: dict[Any, Live] = {}

    def follows(self, name: str) -> bool:
        return source.method(self.world, name) is not None

    def is_data(self, name: str) -> bool:
        """False for a property, whose setter may write anything."""
        return name not in self._properties

    def call(self, name: str, after: Live, results: int = 4) -> Live:
        """The attributes that are live on entering a method."""
        found = source.method(self.world, name)
        if found is None:
            return after
        function, tree = found
        key = name, after, results
        if key not in self._known:
            self.followed[function] = name
            self._known[key] = after | {f".{read}" for read in bytecode(function.__code__).reads}  # if it recurs
            self._known[key] = _attributes(Body(tree, self, after, results).entry)
        return self._known[key]


class Body:
    """The live names before each statement of one function.

    With no `analysis` this is plain liveness: every statement counts, and no call is followed.
    """

    def __init__(
        self, tree: ast.FunctionDef, analysis: Analysis | None = None, after: Live = frozenset(), results: int = 4
    ) -> None:
        self.analysis, self.after, self.results = analysis, after, results
        self.me = tree.args.args[0].arg if analysis else None
        self.before: dict[ast.stmt, Live] = {}
        self._needed = 0  # rises with each statement that matters, so a branch can tell whether its test does
        self._exits: list[tuple[Live, Live]] = []  # what is live after `break` and `continue` in each open loop
        nodes = [node for statement in tree.body for node in ast.walk(statement)]
        self._pinned = self._uses(filter(_runs_later, nodes))
        self.entry = self._block(tree.body, after)

    def _block(self, statements: Sequence[ast.stmt], live: Live) -> Live:
        for statement in reversed(statements):
            live = self.before[statement] = self._statement(statement, live | self._pinned)
        return live

    def _statement(self, node: ast.stmt, live: Live) -> Live:
        match node:
            case ast.Assign(targets, value):
                return self._assignment(targets, value, live)
            case ast.AnnAssign(target, _, value) if value:
                return self._assignment([target], value, live)
            case ast.AugAssign(target, _, value):
                # A local may be another name for a list or an array, which this changes in place.
                matters = isinstance(target, ast.Name) or self._matters(target, live)
                return self._evaluating([target, value], live, matters)
            case ast.Expr(ast.Call(ast.Attribute(owner, name), arguments)) if self._is_built_in(owner, name):
                if name in ("fill", "clear") and self._is_own(owner):
                    return self._evaluating(arguments, live - {self._name(owner)}, self._matters(owner, live))
                return self._evaluating([node], live, name not in COLLECTING or self._matters(owner, live))
            case ast.Expr(ast.Call(ast.Name("print"))) | ast.Assert() | ast.Pass():
                return self._evaluating([node], live, False)
            case ast.Expr(value):
                return self._assignment([], value, live, isinstance(value, ast.Call))
            case ast.If(test, body, otherwise):
                needed = self._needed
                live = self._block(body, live) | self._block(otherwise, live)
                return self._evaluating([test], live, self._needed > needed)
            case ast.While() | ast.For():
                return self._loop(node, live)
            case ast.Return(value):
                parts = value.elts if isinstance(value, ast.Tuple) else [value] if value else []
                dropped = parts[3:] if self.results == 3 else []
                live = self._evaluating(dropped, self.after, False)
                return self._evaluating([part for part in parts if part not in dropped], live, True)
            case ast.Break() | ast.Continue():
                self._needed += 1
                return self._exits[-1][isinstance(node, ast.Continue)]
            case ast.Raise() if self.analysis:
                return self.after
        return self._evaluating([node], live.union(self.after, *(self._exits[-1] if self._exits else ())), True)

    def _loop(self, node: ast.While | ast.For, after: Live) -> Live:
        endless = isinstance(node, ast.While) and getattr(node.test, "value", None) is True
        head, before = Live() if endless else self._block(node.orelse, after), None
        while head != before:
            before = head
            self._exits.append((after, head))
            inside = self._block(node.body, head)
            self._exits.pop()
            if isinstance(node, ast.For):
                head |= inside - {getattr(node.target, "id", "")}
            else:
                head = self._evaluating([node.test], head | inside, True)
        return self._evaluating([node.iter], head, True) if isinstance(node, ast.For) else head

    def _assignment(self, targets: Sequence[ast.expr], value: ast.expr, live: Live, matters: bool = False) -> Live:
        pairs = [(target, value) for target in targets]
        if len(targets) == 1 and isinstance(targets[0], ast.Tuple | ast.List):
            parts = targets[0].elts
            apart = isinstance(value, ast.Tuple) and len(value.elts) == len(parts) and not _has(value, ast.Starred)
            pairs = list(zip(parts, value.elts if apart else [value] * len(parts), strict=True))  # type: ignore[attr-defined]
        wanted = [pair for pair in pairs if self._matters(pair[0], live)]
        live -= {self._replaced(target) for target, _ in pairs}
        live = self._evaluating([target for target, _ in wanted if not self._replaced(target)], live, bool(wanted))
        if isinstance(value, ast.Call) and self.analysis and self._followed(value):
            # It surely runs, so what it sets is dead before it.
            live = self.analysis.call(self._followed(value), _attributes(live)) | (live - _attributes(live))
            return self._evaluating([*value.args, *value.keywords], live, True)
        if matters or not self._is_pure(value):
            return self._evaluating([value], live, True)
        return self._evaluating([part for _, part in wanted], live, bool(wanted))

    def _evaluating(self, nodes: Sequence[ast.AST], live: Live, matters: bool) -> Live:
        """What is live before some expressions, which count only if their value `matters` or they have effects."""
        if self.analysis and not matters and all(map(self._is_pure, nodes)):
            return live
        self._needed += 1
        live |= self._uses(nodes)
        calls = [name for node in nodes for inner in ast.walk(node) if (name := self._followed(inner))]
        for name in calls * len(calls):  # in any order
            assert self.analysis
            live |= self.analysis.call(name, _attributes(live))
        return live

    def _uses(self, nodes: Iterable[ast.AST]) -> Live:
        inner = [part for node in nodes for part in ast.walk(node)]
        called = [node.func for node in inner if isinstance(node, ast.Call) and self._followed(node)]
        return Live(self._name(node) for node in inner if node not in called) - {""}

    def _matters(self, target: ast.AST, live: Live) -> bool:
        """Whether writing to this may change anything that is live."""
        root = source.container(target)
        if not isinstance(root, ast.Attribute):
            return not isinstance(target, ast.Name) or target.id in live or not self.analysis
        if self.analysis and not self.analysis.is_data(root.attr):
            return True
        return not self.analysis or not live.isdisjoint((f"self.{root.attr}", f".{root.attr}"))

    def _replaced(self, target: ast.expr) -> str:
        """The name whose whole value an assignment replaces, if any."""
        if isinstance(target, ast.Subscript) and ast.unparse(target.slice).strip("():, ") in ("", "..."):
            return self._name(target.value) if self._is_own(target.value) else ""
        return self._name(target) if isinstance(target, ast.Name) or self._is_own(target) else ""

    def _name(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"self.{node.attr}" if self._is_own(node) else f".{node.attr}"
        return node.id if isinstance(node, ast.Name) else ""

    def _is_own(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == self.me

    def _is_built_in(self, owner: ast.AST, method: str) -> bool:
        """Whether this is a method of an attribute that is a list, an array or the like."""
        users = self.analysis.users if self.analysis else ()
        return isinstance(source.container(owner), ast.Attribute) and method not in users

    def _followed(self, node: ast.AST) -> str:
        """The method of the world that this calls, if its source can be read."""
        if self.analysis and isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return node.func.attr if self._is_own(node.func) and self.analysis.follows(node.func.attr) else ""
        return ""

    def _is_pure(self, node: ast.AST) -> bool:
        """Whether evaluating this changes nothing. A statement's own `append` has been allowed for."""
        calls = [inner for inner in ast.walk(node) if isinstance(inner, ast.Call)]
        if isinstance(node, ast.Expr) and calls and source.called(calls[0]) in COLLECTING:
            calls = calls[1:]
        called = set(map(source.called, calls))
        users = self.analysis.users if self.analysis else ()
        return called.isdisjoint(users) and all(map(is_pure_call, calls)) and not _has(node, ast.NamedExpr, ast.Yield)


def is_pure_call(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Name):
        return call.func.id in PURE_FUNCTIONS
    if not isinstance(call.func, ast.Attribute) or any(keyword.arg == "out" for keyword in call.keywords):
        return False
    owner = getattr(call.func.value, "id", None) or getattr(call.func.value, "attr", None)
    return owner in _PURE_OWNERS or call.func.attr in _PURE_METHODS


def _attributes(live: Live) -> Live:
    return Live(name for name in live if "." in name)


def _has(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(inner, kinds) for inner in ast.walk(node))


def _runs_later(node: ast.AST) -> bool:
    kept = isinstance(node, ast.Assign) and isinstance(node.value, ast.GeneratorExp)
    return kept or isinstance(node, ast.FunctionDef | ast.Lambda)
