"""How a Python function becomes one that compiled code can call. Imported only to compile.

Every function here is only ever inlined into an entry point. A user's goes through more passes: `generators`,
`rewriting` and `constants` put it in a form that Numba takes, `auditing` refuses what would differ from Python, and
`guarding` has it raise where that can be told only as it runs.
"""

import inspect
import re
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numba
from numba.core import inline_closurecall, ir, typed_passes, types, untyped_passes
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from tabrl.core import auditing, lines, rewriting
from tabrl.core.aliasing import holds_array
from tabrl.core.borrowing import BorrowingLower
from tabrl.core.constants import resolve_constants
from tabrl.core.fingerprint import PACKAGE, fingerprint, is_ours
from tabrl.core.generators import without_generators
from tabrl.core.guarding import GuardedLower
from tabrl.core.inlining import ModuleCache, Unfinished, Whole, placeholder
from tabrl.core.statements import operation

failures: list[tuple[Exception, str, int]] = []  # in users' functions, with the file and line; the innermost first

_dispatchers: dict[tuple[Any, ...], Any] = {}


def jitted(function: FunctionType, checked: bool = False, owner: Any = None) -> Any:
    """A compilable copy of `function`. `owner` is the class of the part from which it is called."""
    function = getattr(function, "compiles_as", function)
    ours = is_ours(function)
    owner = owner if not ours or "super" in function.__code__.co_names else None
    checked, source = checked or not ours, fingerprint(function)
    key = function, checked, owner, source, owner and fingerprint(owner)
    if key not in _dispatchers:
        # Numba imports a function's module, and a user's may exist only in the process that sent it here.
        scope = function.__globals__ | ({} if ours else {"__name__": "tabrl"})
        code = function.__code__ if ours else without_generators(function)
        code, defaults = _all_positional(rewriting.without_super(code, function, owner), function)
        copy = FunctionType(code, scope, function.__name__, defaults, function.__closure__)
        # Functions from several processes meet in one module, so each name must stand for one body.
        copy.__qualname__ += f"_{code.co_firstlineno}_{lines.remember(code):x}{'_checked' * checked}"
        vars(copy).update(
            original=function,
            falls_back=getattr(owner, "falls_back", False),
            jitted=lambda callee: jitted(callee, checked, owner),
        )
        _dispatchers[key] = numba.njit(
            copy,
            boundscheck=checked,
            error_model="numpy" if ours else "python",
            pipeline_class=_Ours if ours else _Users,
            forceinline=True,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )
        if ours and code.co_filename.startswith(str(PACKAGE)) and not function.__closure__:
            _dispatchers[key]._cache = ModuleCache(f"{function.__module__}.{copy.__qualname__}")
    return _dispatchers[key]


def _all_positional(code: CodeType, function: FunctionType) -> tuple[CodeType, tuple[Any, ...] | None]:
    """Numba misbinds keyword-only arguments. Returns code in which they are ordinary ones, and its defaults."""
    named, count = function.__kwdefaults__ or {}, code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames[code.co_argcount : count]
    if not names or code.co_flags & inspect.CO_VARARGS:
        return code, function.__defaults__
    defaults = *(function.__defaults__ or ()), *map(named.get, names)
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


def forget_failures() -> None:
    """Numba would raise a function's failure again without compiling it, and so without our learning the line."""
    failures.clear()
    for dispatcher in _dispatchers.values():
        dispatcher._compiler._failed_cache.clear()


def _pass(name: str, run: Callable[[Any], object]) -> Any:
    members = {"_name": f"tabrl_{name}", "__init__": lambda self: FunctionPass.__init__(self)}
    members["run_pass"] = lambda _, state: run(state) is not False
    return register_pass(mutates_CFG=False, analysis_only=False)(type(name, (FunctionPass,), members))


def _inline_closures(state: Any) -> None:
    """As Numba does, but without its short cut for `np.array([... for ...])`, which knows only its own iterables."""
    if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
        return
    before, inline_closurecall.enable_inline_arraycall = inline_closurecall.enable_inline_arraycall, False
    try:
        untyped_passes.InlineClosureLikes().run_pass(state)
    finally:
        inline_closurecall.enable_inline_arraycall = before


def _fuse_arrays(state: Any) -> None:
    """Numba's pass, which is slow even where there is no arithmetic on arrays for it to fuse."""
    made = (
        item.target.name
        for block in state.func_ir.blocks.values()
        for item in block.find_insts(ir.Assign)
        if operation(item.value) in ("binop", "unary", "call")
    )
    if any(isinstance(state.typemap[name], types.Array) for name in made):
        typed_passes.NopythonRewrites().run_pass(state)


@register_pass(mutates_CFG=True, analysis_only=False)
class _PlainLowering(typed_passes.NativeLowering):
    _name = "tabrl_plain_lowering"
    lowering_class = BorrowingLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(typed_passes.NativeLowering):
    _name = "tabrl_guarded_lowering"
    lowering_class = GuardedLower


_CLOSURES, _CONSTANTS = _pass("closures", _inline_closures), _pass("constants", resolve_constants)
_FUSION = _pass("fusion", _fuse_arrays)
_IDIOMS, _AUDIT = _pass("idioms", rewriting.rewrite_idioms), _pass("audit", auditing.audit)


class Entry(Compiler):
    def compile_extra(self, function: Any) -> Any:
        if not any(holds_array(given) for given in self.state.args):
            self.state.library = Whole(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Ours(Compiler):
    changes: dict[Any, list[Any]] = {
        untyped_passes.WithLifting: [],
        untyped_passes.InlineClosureLikes: [_CLOSURES, _CONSTANTS],
        typed_passes.NopythonRewrites: [_FUSION],
        typed_passes.NativeLowering: [_PlainLowering],
    }

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("nopython")
        for step, description in DefaultPassBuilder.define_nopython_pipeline(self.state).passes:
            for replacement in self.changes.get(step, [step]):
                manager.add_pass(replacement, description)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = Unfinished(context.codegen(), function.__qualname__)
        self.state.targetctx = context.subtarget(get_executable=placeholder)
        return super().compile_extra(function)


class _Users(_Ours):
    changes = _Ours.changes | {
        untyped_passes.InlineClosureLikes: [_CLOSURES, _IDIOMS, _CONSTANTS],
        typed_passes.PreLowerStripPhis: [typed_passes.PreLowerStripPhis, _AUDIT],
        typed_passes.NativeLowering: [_GuardedLowering],
    }

    def compile_extra(self, function: Any) -> Any:
        earlier, code = len(failures), function.__code__
        try:
            auditing.audit_bytecode(code)
            result = super().compile_extra(function)
        except Exception as error:
            place = getattr(error, "loc", None)
            quoted = re.findall(r'(?:", line |Raised from .+ \()(\d+)', str(error))
            if getattr(place, "filename", None) == code.co_filename:
                quoted = [place.line]  # type: ignore[union-attr]
            failures.append((error, code.co_filename, max(code.co_firstlineno, *map(int, quoted[-1:] or [0]))))
            raise
        del failures[earlier:]  # Numba has found another way round them
        return result
