"""Where paths through a loop of draws join again.

A loop that redraws until a cell is free has endless paths, and one over 50 servers has 2⁵⁰, but they pass through few
distinct places. A place is a draw in the source, with the world's attributes and the live locals. Python does not show
what a frame has on its stack, so a draw is a place only if those settle that too. The frames further out are settled by
the trail up to the loop's first draw, which is part of the place.
"""

import ast
import functools
import sys
from collections.abc import Hashable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from tabrl.problems.deriving.attributes import frozen
from tabrl.problems.deriving.continuous import Continuous
from tabrl.problems.deriving.liveness import Body, is_pure_call
from tabrl.problems.deriving.refusals import NoModelError, caller
from tabrl.problems.deriving.source import definition, end_of
from tabrl.problems.deriving.subject import Subject

_LOOPS = ast.For, ast.While
_HIDING = ast.comprehension, ast.Lambda, ast.NamedExpr, ast.Yield


class Site(NamedTuple):
    """An instruction that leads to a draw."""

    loop: ast.AST | None  # the outermost one around it
    opens: bool  # it is in the function's first statement
    names: tuple[str, ...] | None  # the locals that settle the frame, if any do


class Joins:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.draws = subject, subject.draws
        trees = {function.__code__: definition(function.__code__) for function in subject.reach.functions}
        self.trees = {id(code): tree for code, tree in trees.items() if tree}
        self.possible = any(isinstance(node, _LOOPS) for tree in self.trees.values() for node in ast.walk(tree))
        self.sites: dict[tuple[int, int], Site] = {}
        self.entered: dict[tuple[FrameType, ast.AST], int] = {}  # the draws that the path had made before each loop

    def place(self, passed: int) -> Hashable:
        """Called at every draw. Names the place of a fresh one, if it has any and is not the draw `passed`."""
        draws, frames = self.draws, list(self._frames())
        if draws.depth == 0:
            self.entered.clear()
        for frame, site in frames:
            if site.loop:
                self.entered.setdefault((frame, site.loop), draws.depth)
        if not draws.fresh() or draws.depth == passed or _is_mid_batch(draws):
            return None
        parts: list[Any] = []
        for frame, site in frames:
            if site.names is None or not (site.loop or site.opens):
                return None
            values = [frame.f_locals.get(name) for name in site.names]
            if any(isinstance(value, Iterator) for value in values):
                return None
            parts += [id(frame.f_code), frame.f_lasti, *map(self._known, values)]
            if site.loop:
                parts += [attribute.get() for attribute in self.subject.changing]
                parts.append(self._known(draws.last) if draws.lows else None)
                try:
                    known = frozen(tuple(parts), self.subject.fixed)
                except NoModelError:  # a continuous draw is kept somewhere
                    return None
                return draws.trail[: self.entered[frame, site.loop]], tuple(draws.offers), known
        return None

    def _frames(self) -> Iterator[tuple[FrameType, Site]]:
        """The world's frames, from the draw outwards."""
        frame: FrameType | None = caller()
        while frame and frame.f_globals.get("__package__") != __package__:
            key = id(frame.f_code), frame.f_lasti
            if key not in self.sites:
                self.sites[key] = self._site(frame.f_code, frame.f_lasti)
            yield frame, self.sites[key]
            frame = frame.f_back

    def _known(self, value: Any) -> Any:
        if not isinstance(value, Continuous):
            return value
        lows, highs = self.draws.lows, self.draws.highs
        return value.offset, [(scale, at.law, lows[at.number], highs[at.number]) for scale, at in value.terms]

    def _site(self, code: CodeType, instruction: int) -> Site:
        tree, end = self.trees.get(id(code)), end_of(code, instruction)
        if tree is None or None in end:
            return Site(None, False, None)
        around = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and _holds(node, end)]
        statement, loops = around[-1], [node for node in around if isinstance(node, _LOOPS)]
        if isinstance(statement, ast.For):  # what it goes through is worked out before it starts
            loops.pop()
        site = Site(loops[0] if loops else None, statement is tree.body[bool(ast.get_docstring(tree))], None)
        plain = all(isinstance(node, (*_LOOPS, ast.If)) for node in around[1:-1])
        if not (plain and _is_first_draw(statement, end)):
            return site
        names = {*_liveness(tree).before[statement], *code.co_varnames[: code.co_argcount], *code.co_freevars}
        for loop in (loop for loop in loops if isinstance(loop, ast.For)):
            if not _is_counted(loop) or (loop is not loops[0] and self._varies(loop.iter, loops[0])):
                return site
            names |= _names(loop.iter) | {_counter(loop)}
        return site._replace(names=tuple(sorted(name for name in names if "." not in name)))

    def _varies(self, expression: ast.AST, loop: ast.AST) -> bool:
        """Whether an expression may differ from one round of a loop to the next."""
        nodes, changing = list(ast.walk(expression)), {attribute.name for attribute in self.subject.changing}
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        return (
            any(getattr(call.func, "id", "") != "range" for call in calls)
            or any(getattr(node, "attr", "") in changing for node in nodes)
            or not _names(expression).isdisjoint(_assigned(loop))
        )


_liveness = functools.lru_cache(256)(Body)


def _is_mid_batch(draws: Any) -> bool:
    """Whether this is a later draw of one call that makes several."""
    frame, outside = sys._getframe(), caller()
    while frame is not outside and frame.f_back:
        if frame.f_code.co_qualname.startswith(("Batches.", "Stream.shuffle")):
            return bool(draws.depth != draws.batch_depth)
        frame = frame.f_back
    return False


def _holds(node: Any, end: tuple[int, int]) -> bool:
    return bool((node.lineno, node.col_offset) < end <= (node.end_lineno, node.end_col_offset))


def _is_first_draw(statement: ast.stmt, end: tuple[int, int]) -> bool:
    """Whether all that a statement has worked out before this point follows from its variables."""
    part = getattr(statement, "test", None) or getattr(statement, "value", None)
    if part is None or not _holds(part, end) or any(isinstance(node, _HIDING) for node in ast.walk(part)):
        return False
    calls = [node for node in ast.walk(part) if isinstance(node, ast.Call)]
    calls += [node for node in ast.walk(getattr(statement, "target", ast.Pass())) if isinstance(node, ast.Call)]
    made = [call for call in calls if (call.end_lineno, call.end_col_offset) <= end]
    return sum(not is_pure_call(call) or "rng" in ast.unparse(call.func) for call in made) <= 1


def _counter(loop: ast.For) -> str:
    return getattr(loop.target.elts[0] if isinstance(loop.target, ast.Tuple) else loop.target, "id", "")


def _is_counted(loop: ast.For) -> bool:
    """Whether a local shows how far the loop has got."""
    function = getattr(loop.iter.func, "id", "") if isinstance(loop.iter, ast.Call) else ""
    return function in ("range", "enumerate") and _assigned(loop).count(_counter(loop)) == 1


def _assigned(loop: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _names(expression: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
