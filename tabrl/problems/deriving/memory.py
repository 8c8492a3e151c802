"""Raw memory, for compiled code that keeps and restores a world without knowing its attributes."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic


def _access(width: int) -> tuple[Any, Any]:
    """Reading and writing memory at an address, so many bits at a time."""
    word, stored = ir.IntType(64), ir.IntType(width)

    @intrinsic
    def read(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.zext(builder.load(builder.inttoptr(args[0], stored.as_pointer()), align=1), word)

        return types.int64(types.int64), generate

    @intrinsic
    def write(typing_context: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            builder.store(builder.trunc(args[1], stored), builder.inttoptr(args[0], stored.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, types.int64), generate

    return read, write


read_word, write_word = _access(64)
read_byte, write_byte = _access(8)
