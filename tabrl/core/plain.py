"""A short cut for users' large tables of settings, which are copied, compared and digested many times in a run."""

import itertools
from typing import Any

_ATOMS = frozenset([int, float, bool, str, type(None)])
_LONG = 16


def plain_atoms(container: Any) -> list[Any] | None:
    """All that is in a long list, tuple or dict of numbers and text, or of tuples of them. None for anything else."""
    if type(container) not in (list, tuple, dict) or len(container) < _LONG:
        return None
    if type(container) is not dict:
        return _atoms(container)
    keys, values = _atoms(container), _atoms(container.values())
    return keys and values and keys + values


def _atoms(items: Any) -> list[Any] | None:
    classes = set(map(type, items))
    if classes == {tuple}:
        return _atoms(list(itertools.chain.from_iterable(items)))
    return list(items) if classes <= _ATOMS else None
