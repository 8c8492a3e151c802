"""What a part keeps as it runs, declared once on its class. Growing, saving, checking and rewinding follow from that.

    class Backlog(Part):
        count = counter()
        pairs = store("count", np.uint32, columns=2, below=(ROWS, ACTIONS))

Compiled code trusts every index, so whatever serves as one declares what it must stay `below`.
"""

import functools
import operator
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tabrl.core.arrays import capacity_for, extended, indexes
from tabrl.core.part import Part, block_of, walk

Snapshot = dict[str, Any]
Size = int | Callable[[Any, int, int], int]  # a function is given the part, and the table's rows and actions
Bound = Size | tuple[Size | None, ...] | None  # a tuple has a bound for each column

ROWS: Size = lambda part, rows, actions: rows  # noqa: E731
ACTIONS: Size = lambda part, rows, actions: actions  # noqa: E731
PAIRS: Size = lambda part, rows, actions: rows * actions  # noqa: E731


class MisfitError(Exception):
    """A snapshot does not fit the part. The message names the member."""


@dataclass(frozen=True)
class Field:
    start: Any = None  # a number's first value, or what fills an array: a number, or the attribute that holds one
    shape: tuple[Size, ...] | None = None
    dtype: DTypeLike = float
    below: Bound = None
    used: str | None = None  # the attribute that counts a store's entries
    any_length: bool = False
    name: str | None = None  # in a snapshot, if it is not the attribute's
    saved: bool = True

    def __set_name__(self, owner: Any, attribute: str) -> None:
        """The class keeps the declaration aside, so the attribute itself is an ordinary number or array."""
        owner._fields = {**vars(owner).get("_fields", {}), attribute: self}
        if self.shape is None and self.start is not None:
            setattr(owner, attribute, self.start)
        else:
            delattr(owner, attribute)


def scalar(start: float = 0.0, *, below: Bound = None, name: str | None = None) -> Any:
    """One number, of the type of `start`."""
    return Field(start, below=below, name=name)


def counter(*, below: Bound = 2**62, name: str | None = None) -> Any:
    """A whole number from 0, which is never negative."""
    return Field(0, below=below, name=name)


def per_state(start: float | str = 0, dtype: DTypeLike = float, **options: Any) -> Any:
    """Declares an array with one value for each state, which grows with the table and is saved with the run.

    start: the value that each begins with, or the name of an attribute that holds it, such as "initial_q".
    dtype: float, int or bool.

    >>> import tabrl
    >>> class Critic(tabrl.Learner):
    ...     v = tabrl.per_state()
    """
    return array(ROWS, start=start, dtype=dtype, **options)


def per_pair(start: float | str = 0, dtype: DTypeLike = float, **options: Any) -> Any:
    """Declares an array of states × actions, which grows with the table and is saved with the run.

    start: the value that each begins with, or the name of an attribute that holds it, such as "initial_q".
    dtype: float, int or bool.

    >>> import tabrl
    >>> class Speedy(tabrl.Learner):
    ...     previous = tabrl.per_pair("initial_q")
    """
    return array(ROWS, ACTIONS, start=start, dtype=dtype, **options)


def array(*shape: Size, start: float | str = 0, dtype: DTypeLike = float, **options: Any) -> Any:
    """An array whose length may follow the table's, such as `array(PAIRS)`. With `saved=False` it is only scratch."""
    return Field(start, shape, dtype, **options)


def store(used: str, dtype: DTypeLike = float, columns: int = 0, **options: Any) -> Any:
    """An array that may gain an entry a step. The attribute `used` counts them, and the entry at that index exists."""
    return Field(0, (1, columns) if columns else (1,), dtype, used=used, any_length=True, **options)


def kept(**options: Any) -> Any:
    """Whatever `__init__` puts here. For an inner part, `name` is its folder in a snapshot, or "" for none."""
    return Field(**options)


def resize(part: Part, rows: int, actions: int) -> None:
    """Make or lengthen the declared arrays of a part, and of those inside it, to suit a table of this size."""
    for _, inner in walk(part):
        for attribute, field in _fields(inner).items():
            if field.shape is not None:
                length, *rest = (_size(size, inner, rows, actions) for size in field.shape)
                old = vars(inner)[attribute] if attribute in vars(inner) else np.zeros((0, *rest), field.dtype)
                fill = getattr(inner, field.start) if isinstance(field.start, str) else field.start
                setattr(inner, attribute, extended(old, length, fill))


def reserver(part: Part) -> Callable[[int], int]:
    """A function that grows the part's stores, and returns how many of the given steps there is then room for."""
    stores = [
        (inner, attribute, operator.attrgetter(field.used))
        for _, inner in walk(part)
        for attribute, field in _fields(inner).items()
        if field.used
    ]

    def reserve(steps: int) -> int:
        for inner, attribute, count in stores:
            entries, used = getattr(inner, attribute), count(inner) + 1
            capacity = capacity_for(used, len(entries))
            if capacity > len(entries):
                setattr(inner, attribute, extended(entries, capacity))
            steps = min(steps, capacity - used)
        return steps

    return reserve


def snapshot(part: Part) -> Snapshot:
    """Numbers and arrays by their declared names. Arrays are not copied."""
    return {name: getattr(inner, attribute) for name, inner, attribute, field in _members(part) if field.saved}


def restore(part: Part, saved: Mapping[str, Any], rows: int = 0, actions: int = 0) -> None:
    """Put back a snapshot that was taken with a table of this size. It may come from a file, so nothing is trusted.

    After the bounds, a part's `consistent()` is asked about whatever no bound can say.
    """
    block_of(part)  # from here on, a number of the wrong type is refused when it is set
    members = list(_members(part))
    for name, inner, attribute, field in members:
        old = getattr(inner, attribute)
        shape = tuple(_size(size, inner, rows, actions) for size in field.shape) if field.shape else np.shape(old)
        new = saved.get(name) if field.saved else old[:0].copy()
        if new is None or isinstance(old, np.ndarray) != isinstance(new, np.ndarray):
            raise MisfitError(name)
        if isinstance(new, np.ndarray):
            fixed = slice(field.any_length or not field.saved, None)
            if (new.dtype, new.ndim, new.shape[fixed]) != (old.dtype, old.ndim, shape[fixed]):
                raise MisfitError(name)
            new = np.array(new, order="C")
        try:
            setattr(inner, attribute, tuple(new) if isinstance(new, list) else new)
        except (struct.error, OverflowError, TypeError):
            raise MisfitError(name) from None
    resize(part, rows, actions)
    for name, inner, attribute, field in members:
        if field.saved and not _within_bounds(inner, getattr(inner, attribute), field, rows, actions):
            raise MisfitError(name)
    reserver(part)(1)
    for _, inner in walk(part):
        if not getattr(inner, "consistent", lambda: True)():
            raise MisfitError(type(inner).__name__)


def rewinder(part: Part) -> Callable[[], None]:
    """A function that puts a part back as it is now. That is several times quicker than making a new one."""
    states = [(vars(inner), block_of(inner)) for _, inner in walk(part)]
    held = [(state, dict(state), memoryview(block.memory).cast("B"), bytes(block.memory)) for state, block in states]
    arrays = [value for state, _ in states for value in state.values() if isinstance(value, np.ndarray)]
    contents = [(values, values.copy()) for values in arrays if values.flags.writeable]

    def rewind() -> None:
        for state, attributes, memory, content in held:
            state.update(attributes)  # a store that has grown goes back to the array that the block points to
            memory[:] = content
        for values, before in contents:
            values[...] = before

    return rewind


def _fields(part: Part) -> dict[str, Field]:
    cls: type = part.__class__
    return _inherited_fields(cls)


@functools.cache
def _inherited_fields(cls: type) -> dict[str, Field]:
    return {name: field for base in reversed(cls.__mro__) for name, field in vars(base).get("_fields", {}).items()}


def _members(part: Part, folder: str = "") -> Iterator[tuple[str, Part, str, Field]]:
    """A user's class declares nothing or only some things, so its `saved()` names the rest."""
    inner = {attribute: value for attribute, value in vars(part).items() if isinstance(value, Part)}
    fields = dict.fromkeys((*part.saved(), *inner), Field()) | _fields(part)
    for attribute, field in fields.items():
        name = getattr(part, "saved_as", str)(attribute) if field.name is None else field.name
        if attribute in inner:
            yield from _members(inner[attribute], f"{folder}{name}/" if name else folder)
        else:
            yield folder + name, part, attribute, field


def _size(size: Size, part: Part, rows: int, actions: int) -> int:
    return size(part, rows, actions) if callable(size) else size


def _within_bounds(part: Part, value: Any, field: Field, rows: int, actions: int) -> bool:
    if field.used and not 0 <= operator.attrgetter(field.used)(part) <= len(value):
        return False
    columns = zip(value.T, field.below, strict=True) if isinstance(field.below, tuple) else [(value, field.below)]
    return all(bound is None or indexes(values, _size(bound, part, rows, actions)) for values, bound in columns)
