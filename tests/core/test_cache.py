"""Compiled code is kept on disk, and is never stale."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, output, python, written

DRAW = """
from tabrl.core.compiling import compiled
from tabrl.core.streams import Stream
print(compiled(Stream(1).random)())
"""

OWN = """
import helpers
from helpers import bonus
from tabrl.core.compiling import compiled
from tabrl.core.part import Part

class Own(Part):
    def pay(self):
        return bonus() + helpers.FEE

print(compiled(Own().pay)())
"""


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def test_only_the_first_run_compiles_and_it_says_so():
    first = python("-c", DRAW, NUMBA_CACHE_DIR="cache")
    kept = entries("cache")
    second = python("-c", DRAW, NUMBA_CACHE_DIR="cache")
    assert "compiling" in first.stderr
    assert (output(second), second.stderr, entries("cache")) == (output(first), "", kept)


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:900] + bytes(512) + data[1412:]])
def test_a_damaged_entry_is_compiled_again(damage):
    expected = output(python("-c", DRAW, NUMBA_CACHE_DIR="cache"))
    for path in Path("cache/tabrl").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert output(python("-c", DRAW, NUMBA_CACHE_DIR="cache")) == expected


def test_an_edit_to_a_callee_in_another_of_our_files_takes_effect():
    shutil.copytree(ROOT / "tabrl", "tabrl", ignore=shutil.ignore_patterns("__pycache__"))
    before = output(python("-B", "-c", DRAW, NUMBA_CACHE_DIR="cache"))
    callee = Path("tabrl/core/intrinsics.py")
    callee.write_text(callee.read_text().replace("builder.xor", "builder.or_"))
    assert output(python("-B", "-c", DRAW, NUMBA_CACHE_DIR="cache")) != before


def test_an_edit_to_a_users_helper_or_constant_takes_effect():
    for bonus, fee in (1, 10), (2, 10), (2, 20):
        written("helpers.py", f"FEE = {fee}\ndef bonus():\n    return {bonus}\n")
        assert int(output(python("-B", written("own.py", OWN), NUMBA_CACHE_DIR="cache"))) == bonus + fee


def test_it_trains_where_no_cache_can_be_written():
    script = "import tabrl; print(tabrl.train('FrozenLake-v1', steps=1000).steps)"
    assert output(python("-c", script, NUMBA_CACHE_DIR=written("a-file", "") + "/cache")) == "1000\n"
