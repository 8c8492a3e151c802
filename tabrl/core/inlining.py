"""Functions that are only ever inlined, kept as plain LLVM modules. Imported only to compile.

Numba optimises each function, links its callees into it and makes machine code for it, and then does it all again in
every caller. A loop here is some sixty small functions, so all that is left to the entry point. Our own are also kept
on disk, so that a new world does not compile the learner again, nor a new learner the world.
"""

import copy
import pickle
from typing import Any

from llvmlite import binding
from numba.core import types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import compile_result
from numba.core.runtime import rtsys

from tabrl.core import cache
from tabrl.core.fingerprint import is_ours, package_digest
from tabrl.core.storage import PartType


class Unfinished(JITCodeLibrary):
    """`modules` holds this function and all of this kind that it calls, by symbol. `finished` holds the others."""

    modules: dict[str, bytes]
    finished: dict[Any, None]

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        own = self._final_module
        symbol = next(function.name for function in own.functions if not function.is_declaration)
        self.modules, self.finished, self._finalized = {symbol: own.as_bitcode()}, {}, True
        for library in self._linking_libraries:
            if isinstance(library, Unfinished):
                self.modules |= library.modules
                self.finished |= library.finished
            elif library is not rtsys.library:  # the entry point links that itself
                self.finished[library] = None

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        linked, *others = map(binding.parse_bitcode, self.modules.values())
        for module in others:
            linked.link_in(module)
        for library in self.finished:
            linked.link_in(library._get_module_for_linking(), preserve=True)
        for function in linked.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return linked


class Whole(JITCodeLibrary):
    """The entry point to a part, into which all the rest is inlined."""

    def _optimize_final_module(self) -> None:
        """Numba's first round, which takes longer than the main one, only prunes reference counts. Parts have none."""
        passes = self._codegen._module_pass_manager()
        if isinstance(passes, tuple):
            passes[0].run(self._final_module, passes[1])
        else:  # an older Numba, with LLVM's older pass manager
            super()._optimize_final_module()


def placeholder(*_: Any) -> Any:
    """A dispatcher files each overload under a built-in callable, which here is never called."""
    return object().__sizeof__


class ModuleCache(NullCache):
    """What a dispatcher asks before it compiles, and tells afterwards. `name` identifies one of our functions."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _key(self, arguments: Any) -> str:
        return f"{self.name}{tuple(arguments)}{package_digest()}"

    def load_overload(self, arguments: Any, context: Any) -> Any:
        content = cache.read(self._key(arguments)) if all(map(_is_plain, arguments)) else None
        if content is None:
            return None
        description, modules = pickle.loads(content)
        description.argtypes = tuple(arguments)
        library = Unfinished(context.codegen(), self.name)
        library.modules, library.finished, library._finalized = modules, {}, True
        signature = description.restype(*arguments)
        return compile_result(
            signature=signature, fndesc=description, library=library, entry_point=placeholder(), objectmode=False
        )

    def save_overload(self, arguments: Any, result: Any) -> None:
        description, library = copy.copy(result.fndesc), result.library
        library._ensure_finalized()
        # The names of Numba's own functions are unique only within a process.
        if all(map(_is_plain, arguments)) and _is_plain(description.restype, False) and not library.finished:
            description.argtypes = description.typemap = description.calltypes = description.global_dict = None
            cache.write(self._key(arguments), pickle.dumps((description, library.modules)))


def _is_plain(given: Any, parts: bool = True) -> bool:
    """Whether a type's name says all about it, and none of the user's code comes with it."""
    if isinstance(given, PartType):
        return parts and all(is_ours(layout.cls) for layout in given.layout.tree())
    if isinstance(given, types.BaseAnonymousTuple):
        return all(_is_plain(item, parts) for item in given)
    return isinstance(given, types.Number | types.Boolean | types.NoneType | types.Array | types.Omitted)
