"""Lowering without needless reference counts. Imported only to compile."""

from typing import Any

from numba.core import ir
from numba.core.lowering import Lower

from tabrl.core.aliasing import holds_array
from tabrl.core.statements import field, operation
from tabrl.core.storage import PartType, SequenceType


class BorrowingLower(Lower):
    """A part's arrays have no reference count. Where there are no others, the code to keep one is left out."""

    def init(self) -> None:
        super().init()
        typemap = self.fndesc.typemap
        made = [item for block in self.blocks.values() for item in block.find_insts(ir.Assign)]
        counted = [
            item for item in made if self.context.data_model_manager[typemap[item.target.name]].contains_nrt_meminfo()
        ]
        self.counts = not all(_is_borrowed(item.value, typemap) for item in counted)

    def incref(self, given: Any, value: Any) -> None:
        if self.counts:
            super().incref(given, value)

    def decref(self, given: Any, value: Any) -> None:
        if self.counts:
            super().decref(given, value)


def _is_borrowed(value: Any, typemap: Any) -> bool:
    if operation(value) in ("getitem", "static_getitem"):
        index = field(value, "index_var", value.index)
        if isinstance(typemap[value.value.name], SequenceType):  # a slice of one is a new list
            return False
        return index is None or not holds_array(typemap[index.name])
    if operation(value) == "getattr":  # a property may make an array
        part = typemap[value.value.name]
        return isinstance(part, PartType) and value.attr in part.layout.kinds
    return isinstance(value, ir.Var) or operation(value) in ("getiter", "build_tuple", "exhaust_iter", "cast")
