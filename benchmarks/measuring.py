"""Timing calls and whole processes."""

import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

ROOT = Path(__file__).parent.parent.resolve()
# bettermdptools pins an older NumPy than the others accept.
PEERS = {
    "current": ["gymnasium==1.4.0", "jax==0.10.2", "jaxlib==0.10.2", "numpy==2.4.6", "table-rl==0.3.0"],
    "bettermdptools": ["bettermdptools==0.9.0", "gymnasium==1.3.0", "numpy==1.26.4"],
    "solvers": ["quantecon==0.13.1", "stormpy==2.0.0", "numba==0.68.1", "numpy==2.5.5", "scipy==1.18.1"],
}

warnings.simplefilter("ignore")  # short runs warn that they have learned nothing


def seconds(function, repeats=3):
    """The quickest of a few calls. The first may include compiling, and is then not the quickest."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def python(*arguments, interpreter=sys.executable, **environment):
    """The seconds and peak megabytes of a new process, and what it printed."""
    # Linux starts a child's peak at its parent's size, so a small process stands in between.
    command = [sys.executable, "-S", "-c", _WATCH, interpreter, *map(str, arguments)]
    printed = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
        check=True,
    ).stdout
    *lines, last = printed.splitlines()
    return *json.loads(last), lines


_WATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print([time.perf_counter() - began, peak])
"""


def warm(*arguments, repeats=2):
    """As `python`, for the quickest of a few runs."""
    return min(python(*arguments) for _ in range(repeats))


def peer(environment, *arguments):
    """The last line that a peer's script prints, as JSON. Peers are installed under out/ when first needed."""
    folder = ROOT / "out" / "peers" / environment
    if not (folder / "installed").exists():
        subprocess.run([os.environ.get("PEER_PYTHON", sys.executable), "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PEERS[environment]], check=True)
        (folder / "installed").touch()
    return json.loads(python(*arguments, interpreter=folder / "bin" / "python", TQDM_DISABLE="1")[2][-1])


def shown(value):
    """Three figures."""
    if isinstance(value, str | int):
        return value if isinstance(value, str) else f"{value:,}"
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:.3g}"
