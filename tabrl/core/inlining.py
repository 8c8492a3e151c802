"""A Numba pipeline for functions that will only ever be inlined. Imported only to compile.

Numba optimises each function and makes machine code for it, and then again inside every caller. A loop here is some
ninety small functions, so leaving all that to the entry point halves the wait.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InlineOnly(Compiler):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _Unfinished(context.codegen(), function.__qualname__)
        # A dispatcher files each overload under a built-in callable, which here is never called.
        self.state.targetctx = context.subtarget(get_executable=lambda *_: object().__sizeof__)
        return super().compile_extra(function)
