"""Making one seed reach every generator that a user's Python code may draw from."""

import contextlib
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tabrl.core.fingerprint import is_installed
from tabrl.core.streams import derive, reseed

DEPTH = 3  # how far inside an environment's attributes to look

Generator = random.Random | np.random.RandomState | np.random.Generator

_one_at_a_time = threading.RLock()  # threads share the global generators


class Generators:
    """Those of `random` and `numpy.random`, and any that the owners keep in their attributes or their modules."""

    def __init__(self, *owners: Any) -> None:
        found: dict[int, Generator] = {}
        for generator in (random._inst, np.random.mtrand._rand):
            found[id(generator)] = generator
        seen: set[int] = set()
        for owner in owners:
            found |= {id(generator): generator for generator in _held_by(owner, DEPTH, seen)}
        self.all = list(found.values())
        self._entropy = random.Random(0)

    def seed(self, seed: int) -> None:
        self._entropy.seed(derive(seed, "entropy"))
        for at, generator in enumerate(self.all):
            reseed(generator, derive(seed, at) if at > 1 else seed)

    def _states(self) -> list[Any]:
        return [_state(generator) for generator in (*self.all, self._entropy)]

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[Callable[[], bool]]:
        """Seed them for a while, and then put them back. One that is made meanwhile, with no seed, gets one too.

        It gives a function that says whether any has been drawn from.
        """
        bits: Any = np.random.bit_generator
        with _one_at_a_time:
            before, plain_seed, plain_bits = self._states(), random.Random.seed, bits.randbits

            def seed_anyway(generator: random.Random, a: Any = None, version: int = 2) -> None:
                plain_seed(generator, self._entropy.getrandbits(128) if a is None else a, version)

            self.seed(seed)
            fresh = self._states()
            random.Random.seed, bits.randbits = seed_anyway, self._entropy.getrandbits  # type: ignore[assignment]
            try:
                yield lambda: pickle.dumps(fresh) != pickle.dumps(self._states())
            finally:
                random.Random.seed, bits.randbits = plain_seed, plain_bits  # type: ignore[method-assign]
                for generator, state in zip(self.all, before, strict=False):
                    _put_back(generator, state)


def _held_by(owner: Any, depth: int, seen: set[int]) -> Iterator[Generator]:
    if isinstance(owner, Generator):
        if not isinstance(owner, random.SystemRandom):
            yield owner
        return
    if owner is None or depth < 0 or id(owner) in seen or isinstance(owner, type(sys)):
        return
    seen.add(id(owner))
    code = owner if callable(owner) and hasattr(owner, "__qualname__") else type(owner)
    inner = list(owner[:100]) if isinstance(owner, list | tuple) else []
    # Gymnasium's own generator is seeded by reset, and must stay where a run leaves it.
    inner += [value for name, value in getattr(owner, "__dict__", {}).items() if name != "_np_random"]
    if hasattr(code, "__module__") and not is_installed(code):
        functions = [code, *(value for base in getattr(code, "__mro__", ()) for value in vars(base).values())]
        scopes = {id(scope): scope for function in functions if (scope := getattr(function, "__globals__", None))}
        shared = [*functions, *(value for scope in scopes.values() for value in scope.values())]
        shared += [cell.cell_contents for cell in getattr(owner, "__closure__", None) or ()]
        inner += [getattr(owner, "__self__", None)]
        inner += [value for value in shared if isinstance(value, Generator)]
    for value in inner:
        if hasattr(value, "__dict__") or isinstance(value, Generator | list | tuple):
            yield from _held_by(value, depth - 1, seen)


def _state(generator: Generator) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.bit_generator.state if isinstance(generator, np.random.Generator) else generator.get_state(False)


def _put_back(generator: Generator, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        generator.set_state(state)
