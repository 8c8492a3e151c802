"""Reading a pickled array of numbers, and nothing else.

Not even NumPy's own functions are called: given the right arguments, they make objects out of raw bytes. Each name that
such a pickle uses stands for a class that only notes what it was given, and the array is built from the notes.
"""

import io
import pickle
import re
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray


class _Call:
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = r"numpy\.(ndarray|dtype|_?core\.(multiarray\._reconstruct|numeric\._frombuffer))|_codecs\.encode"
        if not re.fullmatch(known, f"{module}.{name}"):
            raise ValueError(f"it calls for {module}.{name}")
        return type(name, (_Call,), {})


def unpickle_array(data: bytes) -> AnyArray:
    """From NumPy 1 or 2, in any protocol. Raises ValueError, saying why, if the data hold anything else."""
    try:
        return _array(_Unpickler(io.BytesIO(data)).load())
    except ValueError:
        raise
    except Exception as error:  # a damaged pickle may raise anything
        raise ValueError("it is damaged, or no pickle") from error


def _array(call: Any) -> AnyArray:
    match type(call).__name__:
        case "_reconstruct":
            _, shape, dtype, fortran, content = call.state
            order = "F" if fortran else "C"
        case "_frombuffer":
            content, dtype, shape, order = call.arguments
        case other:
            raise ValueError(f"it holds a {other}")
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if not re.fullmatch(r"[<>|=][biuf]\d+", byte_order + code):
        raise ValueError("its array does not hold plain numbers")
    if isinstance(content, _Call):  # before protocol 3, bytes went as text
        content = content.arguments[0].encode("latin-1")
    return np.frombuffer(content, byte_order + code).reshape(shape, order=order).copy()  # type: ignore[call-overload]
