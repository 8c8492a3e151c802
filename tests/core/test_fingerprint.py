"""Any edit that may change what code does changes its fingerprint."""

import sys
import types

import pytest

from tabrl.core.fingerprint import fingerprint

IMPORTS = "import collections, enum, fractions, functools, pathlib, numba, numpy as np\n"


def loaded(source, monkeypatch, name="own", file="own.py"):
    module = types.ModuleType(name)
    module.__file__ = file
    monkeypatch.setitem(sys.modules, name, module)
    exec(IMPORTS + source, vars(module))
    return module


@pytest.mark.parametrize(
    "source",
    [
        "used = pathlib.Path('{}')",
        "used = fractions.Fraction({}, 3)",
        "used = collections.deque([{}])",
        "used = collections.deque([], {})",
        "used = collections.defaultdict(lambda: {})",
        "used = np.random.default_rng({})",
        "used = collections.namedtuple('State', ['x', 'y'][:: 3 - 2 * {}])(0, 0)",
        "used = enum.IntEnum('Act', dict(GO=0, STOP={})).GO",
        "@functools.cache\ndef used(): return {}",
        "@numba.vectorize\ndef used(x): return x + {}",
        "@numba.njit\ndef used(x): return x + {}",
        "def used(*, rate={}): return rate",
        "class Box:\n __slots__ = 'x',\n def get(self): pass\nbox = Box(); box.x = {}; used = box.get",
        "class used:\n x = property(None, lambda self, x: {})",
    ],
)
def test_an_edit_is_seen(source, monkeypatch):
    first, again, second = (
        fingerprint(loaded(source.format(value) + "\ndef step(): return used", monkeypatch).step) for value in (1, 1, 2)
    )
    assert first == again != second


@pytest.mark.parametrize("call", ["library.fee()", "library.Rules.fee()"])
def test_an_edit_to_an_installed_helper_is_seen(call, monkeypatch):
    def digest(fee):
        source = f"def fee(): return {fee}\nclass Rules: fee = staticmethod(fee)"
        loaded(source, monkeypatch, "library", "site-packages/library.py")
        return fingerprint(loaded(f"import library\ndef step(): return {call}", monkeypatch).step)

    assert digest(1) == digest(1) != digest(2)


def test_moving_code_changes_nothing(monkeypatch):
    first, second = (loaded(gap + "def step(): return 1", monkeypatch).step for gap in ("", "\n\n"))
    assert fingerprint(first) == fingerprint(second)
    assert fingerprint(first, located=True) != fingerprint(second, located=True)
