"""The wait for compiled code, in whole processes that share one cache, which starts empty."""

import shutil
from pathlib import Path

from benchmarks.measuring import ROOT, python

HEADER = "`tabrl train` on the inventory example", "seconds", "peak MB"


def rows():
    world = Path(shutil.copy(ROOT / "examples/inventory.py", "edited.py"))

    def train(*options):
        command = "-m", "tabrl", "train", "edited.py:Inventory", "--steps", "10000", "--agent", *options
        return python(*command, NUMBA_CACHE_DIR="compiling")[:2]

    yield "first run", *train("q-learning")
    yield "again", *train("q-learning")
    yield "a new setting, which is tried beside Python but not compiled", *train("q-learning", "--set", "demand=6")
    yield "another learner", *train("sarsa")
    world.write_text(world.read_text().replace("CASE = 4", "CASE = 3"))
    yield "after an edit to the world", *train("q-learning")
