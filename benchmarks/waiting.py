"""Whole processes, start-up included. A first run has an empty cache."""

from pathlib import Path

import numpy as np

from benchmarks.measuring import python, warm
from benchmarks.problems import open_grid

HEADER = "command", "seconds", "peak MB"
BARE = "import gymnasium, numba\n\n@numba.njit(cache=True)\ndef add(a):\n    return a + 1\n\nadd(1)\n"


def write_files():
    Path("bare.py").write_text(BARE)
    Path("million-cells.txt").write_text("\n".join(open_grid(1000)))
    rng = np.random.default_rng(0)
    columns = *(rng.integers(size, size=10**6).tolist() for size in (50_000, 4, 50_000)), rng.normal(size=10**6)
    lines = (f"s{state},a{action},s{after},{pay:.2f}\n" for state, action, after, pay in zip(*columns, strict=True))
    Path("million-rows.csv").write_text("state,action,next_state,reward\n" + "".join(lines))


def rows():
    write_files()
    yield "a bare script: import Numba and Gymnasium, call one cached function", *warm("bare.py", repeats=6)[:2]
    for command, repeats in {
        "--help": 6,
        "train FrozenLake-v1 --steps 10000": 4,
        "train Taxi-v4 --agent q-learning --steps 100000": 4,
        "train smartcab": 6,
        "train smartcab --out run": 2,
        "evaluate run": 2,
        "watch run --video run.mp4": 2,
        "solve Taxi-v4": 2,
        "solve million-rows.csv": 2,
        "solve million-cells.txt --set slip=0.2": 2,
        "compare CliffWalking-v1 --runs 1000 --steps 50000": 2,
    }.items():
        yield f"`tabrl {command}`", *warm("-m", "tabrl", *command.split(), repeats=repeats)[:2]
    yield "`python -m smartcab.agent --no-display`", *warm("-m", "smartcab.agent", "--no-display")[:2]
    for problem in "smartcab", "Taxi-v4":
        yield (
            f"`tabrl train {problem}`, first run",
            *python("-m", "tabrl", "train", problem, NUMBA_CACHE_DIR=problem)[:2],
        )
