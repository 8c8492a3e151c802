"""When `self.a = new` may be compiled as a copy into the memory that `self.a` already has.

That is the same as Python's rebinding if `new` is fresh, and if no other name for the old array or for the new one is
read afterwards. So each variable is traced to the arrays that it may be a view of. Lists count as arrays here.
"""

import re
from typing import Any

import numpy as np
from numba.core import analysis, errors, ir, types

from tabrl.core.kinds import Row
from tabrl.core.rows import Made
from tabrl.core.stand_ins import STAND_INS
from tabrl.core.statements import callee, field, operation, reads
from tabrl.core.storage import PartType, RowType

# An origin is one of these, or an attribute: ("own", name) if it is read from `self` here, and else ("other", name).
FRESH, ARGUMENT, ANY = "fresh", "argument", "any"
_VIEWS = "asarray", "flip", "fliplr", "flipud", "ravel", "reshape", "rot90", "transpose"

Origins = set[tuple[str, Any]]


def holds_array(given: Any) -> bool:
    """Whether this type is an array, or a tuple, list, iterator or method of one."""
    return "array(" in str(given) and not isinstance(given, types.Function)


def _is_traced(given: Any) -> bool:
    return holds_array(given) or (
        bool(re.search(r"\b(list|deque)\(", str(given))) and not isinstance(given, types.Function)
    )


def audit(state: Any) -> None:
    """Also notes on the function which attributes it `replaces` and what it `returns`, for its callers."""
    function, blocks, typemap = state.func_id.func, state.func_ir.blocks, state.typemap
    origins = _trace(state)
    replaces, returns = vars(function).setdefault("replaces", set()), vars(function).setdefault("returns", set())
    updates = state.metadata["updates"] = set()  # the variables in `self.a += 1`, which stores the very same array
    uses = analysis.compute_use_defs(blocks)
    graph = analysis.compute_cfg_from_blocks(blocks)
    live_at_start = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
    for label, block in blocks.items():
        live = {name for after, _ in graph.successors(label) for name in live_at_start[after]}
        for statement in reversed(block.body):
            read = {variable.name for variable in statement.list_vars()}
            stale: Origins = set()
            if isinstance(statement, ir.Return):
                returns |= origins.get(statement.value.name, set())
            elif isinstance(statement, ir.Assign):
                live.discard(statement.target.name)
                read = {variable.name for variable in reads(statement)}
                if names := getattr(callee(statement.value, typemap), "replaces", None):
                    replaces |= names
                    stale = {(whose, name) for name in names for whose in ("own", "other")}
                    live |= read  # the callee may go on to use its arguments
            elif isinstance(statement, ir.SetAttr) and _is_copied_in(statement, typemap):
                if _is_update(state.func_ir, statement):
                    updates.add(statement.value.name)
                else:
                    stale = _replaced(statement, origins, state)
                    replaces.add(statement.attr)
            if stale and any(origins.get(name, set()) & (stale | {(ANY, "")}) for name in live):
                raise errors.TypingError(
                    "an array or list is replaced while another name for it is in use", loc=statement.loc
                )
            live |= read


def _is_copied_in(statement: Any, typemap: Any) -> bool:
    kind = typemap[statement.target.name].layout.kinds.get(statement.attr)
    return isinstance(typemap[statement.value.name], types.Array) or isinstance(kind, Row)


def _is_update(function_ir: Any, statement: Any) -> bool:
    made = function_ir._definitions[statement.value.name]
    if len(made) != 1 or operation(made[0]) != "inplace_binop":
        return False
    read = function_ir._definitions[made[0].lhs.name]
    return len(read) == 1 and field(read[0], "attr", None) == statement.attr and read[0].value == statement.target


def _replaced(statement: Any, origins: dict[str, Origins], state: Any) -> Origins:
    """The arrays for which no name may be left."""
    name, new = statement.attr, origins.get(statement.value.name, set())
    if name in state.typemap[statement.target.name].layout.aliased:
        if all(kind != FRESH for kind, _ in new):
            return set()  # it must be the view that it already is, which is tested as it runs
        raise errors.TypingError(f"{name} shares memory with another attribute, and is replaced", loc=statement.loc)
    own = _is_self(statement.target, state)
    if any(kind != FRESH and not (own and (kind, which) == ("own", name)) for kind, which in new):
        raise errors.TypingError(
            f"{name} becomes another name for an array or list; give it a .copy()", loc=statement.loc
        )
    return new | {("own", name), ("other", name)}


def _is_self(variable: Any, state: Any) -> bool:
    made = state.func_ir._definitions[variable.name]
    return len(made) == 1 and isinstance(made[0], ir.Arg) and made[0].index == 0


def _trace(state: Any) -> dict[str, Origins]:
    blocks, typemap = state.func_ir.blocks.values(), state.typemap
    statements = [item for block in blocks for item in block.find_insts(ir.Assign)]
    statements = [item for item in statements if _is_traced(typemap[item.target.name])]
    origins: dict[str, Origins] = {item.target.name: set() for item in statements}
    size = -1
    while size < (size := sum(map(len, origins.values()))):
        for statement in statements:
            origins[statement.target.name] |= _origins(statement, origins, state)
    return origins


def _origins(statement: Any, origins: dict[str, Origins], state: Any) -> Origins:
    value, typemap, fresh = statement.value, state.typemap, {(FRESH, statement.target.name)}
    inherited = {origin for variable in reads(statement) for origin in origins.get(variable.name, ())}
    form, result = operation(value), typemap[statement.target.name]
    if getattr(result, "instance_class", None) is Made:
        return fresh
    if isinstance(result, types.List) and _is_traced(result.dtype):  # anything may have been put in it since
        return {(ANY, "")}
    if not isinstance(value, ir.Var | ir.Expr):
        return {(ARGUMENT, "")}
    if form == "getattr" and isinstance(part := typemap[value.value.name], PartType):
        whose = "own" if _is_self(value.value, state) else "other"
        return {(whose, value.attr) if value.attr in part.layout.kinds else (ANY, "")}
    if form == "inplace_binop" and isinstance(typemap[value.lhs.name], types.Array | types.List | RowType):
        return origins[value.lhs.name]
    if form in ("binop", "inplace_binop", "unary") and isinstance(result, types.Array | types.List):
        return fresh
    if form in ("getitem", "static_getitem") and isinstance(result, types.List):
        return inherited if _is_traced(getattr(typemap[value.value.name], "dtype", result)) else fresh
    if form == "call" and getattr(typemap[value.func.name], "several", None):
        return fresh
    if called := callee(value, typemap):
        found: Origins = set()
        for kind, which in getattr(called, "returns", {(ANY, "")}):
            found |= {FRESH: fresh, ARGUMENT: inherited or {(ANY, "")}, ANY: {(ANY, "")}}.get(kind, {("other", which)})
        return found
    if form == "call" and isinstance(result, types.Array) and _allocates(value, state):
        return fresh
    if form == "call" and isinstance(result, types.List) and _makes_list(value, state):
        return fresh
    return inherited or fresh


def _makes_list(call: Any, state: Any) -> bool:
    made = state.func_ir._definitions[call.func.name][0]
    return field(made, "attr") in ("copy", "tolist") or any(field(made, "value") is maker for maker in (list, sorted))


def _allocates(call: Any, state: Any) -> bool:
    made = state.func_ir._definitions[call.func.name][0]
    if isinstance(made, ir.Global | ir.FreeVar):
        name = getattr(made.value, "__name__", "")
        return name not in _VIEWS and made.value in (getattr(np, name, None), *STAND_INS.values())
    on_array = operation(made) == "getattr" and isinstance(state.typemap[made.value.name], types.Array)
    return on_array and made.attr not in _VIEWS
