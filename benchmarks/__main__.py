import argparse
import importlib
import os
import tempfile

from benchmarks import measuring

TABLES = (
    *("versus", "solvers", "deriving", "models", "learning", "continuous", "online", "logs", "quality"),
    *("worlds", "sizes", "learners", "interfaces", "waiting", "compiling", "studies", "memory"),
)

parser = argparse.ArgumentParser("python -m benchmarks", description="Print the benchmark tables, as Markdown.")
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default")
arguments = parser.parse_args()
if unknown := set(arguments.tables) - set(TABLES):
    parser.error(f"there is no table {unknown.pop()!r}")
os.environ["PYTHONPATH"] = str(measuring.ROOT)

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for name in arguments.tables or TABLES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n### {name}\n\n{module.__doc__}\n")
        for row in module.HEADER, ["---"] * len(module.HEADER):
            print("|", " | ".join(row), "|")
        for row in module.rows():
            print("|", " | ".join(map(measuring.shown, row)), "|", flush=True)
