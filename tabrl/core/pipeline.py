"""How a Python function becomes one that compiled code can call. Imported only to compile.

Every function here is only ever inlined into an entry point. A user's goes through three more passes: `rewriting` puts
its idioms in a form that Numba takes, `auditing` refuses what would differ from Python, and `guarding` has it raise
where that can be told only as it runs.
"""

import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core import inline_closurecall, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from tabrl.core import auditing, rewriting
from tabrl.core.fingerprint import fingerprint, is_ours
from tabrl.core.guarding import GuardedLower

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
        code = rewriting.without_super(function, owner)
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, function.__closure__)
        copy.__kwdefaults__ = function.__kwdefaults__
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
    return _dispatchers[key]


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
    before, inline_closurecall.enable_inline_arraycall = inline_closurecall.enable_inline_arraycall, False
    try:
        untyped_passes.InlineClosureLikes().run_pass(state)
    finally:
        inline_closurecall.enable_inline_arraycall = before


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(typed_passes.NativeLowering):
    _name = "tabrl_guarded_lowering"
    lowering_class = GuardedLower


_CLOSURES, _CONSTANTS = _pass("closures", _inline_closures), _pass("constants", rewriting.resolve_constants)
_IDIOMS, _AUDIT = _pass("idioms", rewriting.rewrite_idioms), _pass("audit", auditing.audit)


class _Unfinished(JITCodeLibrary):
    """Numba would optimise each function and make machine code for it, and then again inside every caller."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Ours(Compiler):
    changes: dict[Any, list[Any]] = {untyped_passes.InlineClosureLikes: [_CLOSURES, _CONSTANTS]}

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("nopython")
        for step, description in DefaultPassBuilder.define_nopython_pipeline(self.state).passes:
            for replacement in self.changes.get(step, [step]):
                manager.add_pass(replacement, description)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _Unfinished(context.codegen(), function.__qualname__)
        # A dispatcher files each overload under a built-in callable, which here is never called.
        self.state.targetctx = context.subtarget(get_executable=lambda *_: object().__sizeof__)
        return super().compile_extra(function)


class _Users(_Ours):
    changes = {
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
