"""Laying out a user's part, which may hold what ours never do: helpers, containers, text, functions and aliases."""

import collections
import dis
import enum
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from tabrl.core import kinds, widening
from tabrl.core.copying import owner_of, shared_inside
from tabrl.core.fingerprint import closure_of, fields_of, fingerprint, is_installed, is_library, is_ours, names_in
from tabrl.core.part import Part, attribute_kind, block_of, class_attributes, lay_out, layout_for

_PYTHON_ONLY = "__init__", "__post_init__", "__repr__", "__str__", "render", "describe", "model", "grades"
_PLAIN_READS = object.__getattribute__, SimpleNamespace.__getattribute__
_CHANGERS = "append appendleft clear extend insert pop popleft remove reverse rotate shuffle sort"
SHORT_ROW = 64  # a longer list is taken to be a constant, unless the code replaces it


def adopt(root: Part) -> None:
    """Give blocks to a part and to all inside it. In one that can fall back to Python, helper objects become parts."""
    parts: dict[int, Part] = {}
    values: dict[int, dict[str, Any]] = {}
    order: list[Part] = []  # inner before outer
    uses = collections.Counter[int]()
    codes = _compiled_codes(type(root))
    mentioned = _mentioned(codes)

    def visit(thing: Any) -> Part:
        part = parts[id(thing)] = thing if isinstance(thing, Part) else _as_part(thing)
        if "_block" in vars(part) or (is_ours(type(part)) and part is not root):
            return part
        codes.update(_compiled_codes(type(part)))
        mentioned.update(_mentioned(codes))
        own = values[id(part)] = dict(sorted((class_attributes(type(part)) | vars(part)).items()))  # copies lie alike
        for name, value in own.items():
            if isinstance(value, Part) or (root.falls_back and name in mentioned and is_helper(value, type(root))):
                inner = parts[id(value)] if id(value) in parts else visit(value)
                if id(inner) in values and not any(inner is done for done in order):
                    own[name] = Ellipsis  # it refers back to a part that holds this one
                    continue
                value = own[name] = inner
            if isinstance(value, Part | np.ndarray):
                uses[_identity(value)] += 1
        order.append(part)
        return part

    def changing(part: Part, name: str, kind: Any) -> Any:
        """The kind of an attribute, given what the code may do to it."""
        value = values[id(part)][name]
        if type(kind) is not kinds.Held and type(value) not in (list, collections.deque):
            return kind
        stored = frozenset().union(*map(_stores, codes))
        if type(kind) is kinds.Held and kinds.is_value(kind.kind) and name in stored:
            return kind.kind
        if type(value) not in (list, collections.deque) or name not in vars(part) or not _is_plain(part, name, value):
            return kind
        filled = "[]" in stored or not mentioned.isdisjoint(_CHANGERS.split())
        changes = len(value) <= (widening.LONGEST_ROW if name in stored else SHORT_ROW if filled else -1)
        return (changes and id(value) not in shared_inside(root) and kinds.row_of(value)) or kind

    visit(root)
    for part in order:
        own, cls = values[id(part)], type(part)
        found = {name: _kind(part, name, value, name in mentioned) for name, value in own.items()}
        if part.falls_back:
            found |= {name: changing(part, name, found[name]) for name in mentioned.intersection(found)}
        aliased = tuple(name for name, value in own.items() if found[name] and uses[_identity(value)] > 1)
        hidden = tuple(
            name for name in vars(part) if not found[name] and hasattr(type(getattr(cls, name, 0)), "__get__")
        )
        while needs := widening.noted(layout_for(cls, found, aliased, hidden)):
            for need in needs:
                found[need.name] = widening.widened(found[need.name], need)
        lay_out(part, own, found, aliased, hidden)


def _identity(value: Any) -> int:
    return id(owner_of(value) if isinstance(value, np.ndarray) else value)


def _is_plain(part: Part, name: str, value: Any) -> bool:
    """Not if the class has its own say in how this is read or set, or if it holds narrow numbers."""
    cls = type(part)
    intercepted = cls.__setattr__ is not object.__setattr__ or cls.__getattribute__ not in _PLAIN_READS
    if intercepted or (hasattr(type(getattr(cls, name, None)), "__set__") and not isinstance(value, Part)):
        return False
    return not (part.falls_back and is_narrow(value))


def _kind(part: Part, name: str, value: Any, mentioned: bool) -> Any:
    if not _is_plain(part, name, value):
        return None
    if kind := attribute_kind(type(part), name, value):
        # An array on the class belongs to every instance.
        frozen = isinstance(value, np.ndarray) and not (value.flags.writeable and name in vars(part))
        return kind._replace(writable=False) if frozen else kind
    if not mentioned:
        return None  # so that a change to it compiles nothing
    if value is None:
        return kinds.Constant("None", None)
    if type(value) in (tuple, list, set, frozenset, dict) and not value:
        return kinds.Constant("empty", ())
    is_method = isinstance(value, MethodType) and value.__self__ is part
    function = value.__func__ if is_method else value
    if isinstance(function, FunctionType) and not is_library(function) and _is_fixed(function, set()):
        return kinds.Constant(fingerprint(function), function, is_method)
    return (kind := kinds.kind_of(value)) and kinds.Held(kind)


def is_narrow(value: Any) -> bool:
    """Whether this is or holds a NumPy number that soon wraps round or rounds off, where Python's would not."""
    if isinstance(value, tuple | list | collections.deque | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(is_narrow(item) for item in items if type(item) not in (int, float, str))
    return isinstance(value, np.unsignedinteger | np.int8 | np.int16 | np.float16 | np.float32)


def _is_fixed(value: Any, seen: set[int]) -> bool:
    """Whether a function's closure holds nothing that the part could change."""
    if isinstance(value, FunctionType) and id(value) not in seen:
        inner = (*closure_of(value).values(), *(value.__defaults__ or ()))
        return all(_is_fixed(item, seen | {id(value)}) for item in inner)
    return isinstance(value, FunctionType | type | None) or kinds.is_value(kinds.kind_of(value))


def _mentioned(codes: set[CodeType]) -> set[str]:
    return {name for code in codes for name in names_in(code)} | {"allows", "measure", "reset", "step"}


@functools.lru_cache(4096)
def _stores(code: CodeType) -> frozenset[str]:
    """The attributes that some code sets, and "[]" if it sets or deletes an item."""
    inner = [_stores(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    writes = [item for item in dis.get_instructions(code) if item.opname.startswith(("STORE_", "DELETE_"))]
    kept = [item for item in writes if item.opname.endswith(("ATTR", "SUBSCR", "SLICE"))]
    return frozenset(item.argval or "[]" for item in kept).union(*inner)


def _compiled_codes(cls: type) -> set[CodeType]:
    """That of a class's methods that may be compiled, and of the functions that those call."""
    members = [value for base in cls.__mro__ for name, value in vars(base).items() if name not in _PYTHON_ONLY]
    seen = set[FunctionType]()
    while members:
        member = members.pop()
        if isinstance(member, property | staticmethod):
            members += [getattr(member, name, None) for name in ("fget", "fset", "__func__")]
        elif isinstance(member, FunctionType) and member not in seen and not (is_library(member) or is_ours(member)):
            seen.add(member)
            members += [*map(member.__globals__.get, names_in(member.__code__)), *closure_of(member).values()]
    return {function.__code__ for function in seen}


def is_helper(value: Any, owner: Any) -> bool:
    """Whether this is a plain object of the user's, with nothing special about how its attributes are read or set."""
    cls: Any = type(value)
    if cls is SimpleNamespace:
        return True
    if is_library(cls) or isinstance(value, type | enum.Enum | Part) or hasattr(cls, "__getattr__"):
        return False
    at_home = cls.__module__.partition(".")[0] == owner.__module__.partition(".")[0] != "tabrl"
    plain = cls.__setattr__ is object.__setattr__ or hasattr(cls, "__dataclass_fields__")
    bases = {base.__name__ for base in cls.__mro__ if is_library(base)}
    return plain and bases <= {"object", "ABC", "Generic"} and (at_home or not is_installed(cls))


def frozen_part(helper: Any) -> Part:
    """A global object as a part with only its values, which can all be compiled in as constants."""
    part = _as_part(helper)
    own = class_attributes(type(part)) | vars(part)
    found = {name: _kind(part, name, value, True) for name, value in own.items() if not isinstance(value, Part)}
    found = {name: kind.kind if type(kind) is kinds.Held else kind for name, kind in found.items()}
    found = {name: kind for name, kind in found.items() if kinds.is_value(kind) or type(kind) is kinds.Constant}
    lay_out(part, own, found, (), tuple(name for name in vars(part) if name not in found))
    return part


def _as_part(helper: Any) -> Part:
    part = _blank_helper(type(helper))
    vars(part).update(fields_of(helper))
    return part


def _blank_helper(cls: type) -> Part:
    adopted = _adopted_class(cls)
    return SimpleNamespace.__new__(adopted) if cls is SimpleNamespace else object.__new__(adopted)


@functools.cache
def _adopted_class(cls: type) -> Any:
    members = {
        **dict.fromkeys(name for base in cls.__mro__ for name in getattr(base, "__slots__", ()) if name[:2] != "__"),
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__reduce_ex__": lambda part, _: (_blank_helper, (cls,), Part.__getstate__(part)),
        "__setstate__": lambda part, state: part.__dict__.update(state),
        "__setattr__": object.__setattr__,  # even a frozen one is set when a saved run is loaded
        "falls_back": True,
    }
    return type(cls.__name__, (cls, Part), members)


def changeable(part: Part) -> Iterator[str]:
    """The attributes that are numbers, or tuples or writable arrays of them."""
    for name, kind in block_of(part).layout.kinds.items():
        if kinds.is_value(kind) or (
            type(kind) is kinds.Array and kind.writable and getattr(part, name).flags.writeable
        ):
            yield name
