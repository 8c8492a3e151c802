"""`python -m smartcab FILE`: a student's script, run unchanged on tabrl's engine."""

import argparse
import ast
import importlib
import os
import sys
import traceback
import types
from pathlib import Path
from typing import NoReturn

import smartcab
from smartcab.foresight import COURSE_MODULES, foresee_rules
from smartcab.rules import RULES, TOLD, listeners
from tabrl.core.errors import TabrlError

BAD_INPUT = 2


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m smartcab",
        description="Run a driver for Udacity's Smartcab course, in Python 3. Any other arguments go to the driver.",
        allow_abbrev=False,
    )
    parser.add_argument("file", help="the driver's script, such as agent.py")
    parser.add_argument(
        "--rules",
        choices=RULES,
        help="classic is early 2016, revised later 2016, and city 2017; by default a driver whose update takes no tick "
        "gets the city, and any other classic",
    )
    options, arguments = parser.parse_known_args()
    if options.rules:
        os.environ[TOLD] = options.rules
    path = Path(options.file).absolute()
    try:
        script = ast.parse(path.read_bytes(), path)
        _announce(options.file, foresee_rules(script, path.parent))
        sys.argv = [options.file, *arguments]
        _run(script, path)
    except TabrlError as error:
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if _beside(frame.filename, path)]
        _refuse(f"{ours[-1].filename}, line {ours[-1].lineno}: {error}" if ours else str(error))
    except SyntaxError as error:
        if not Path(error.filename or "").is_file():
            raise
        _refuse(f"{error.filename}, line {error.lineno}: {error.msg} (Python 2 must first be converted to Python 3)")
    except OSError as error:
        if path.is_file():
            raise
        _refuse(f"cannot read {options.file}: {error.strerror}; name the driver's script, such as agent.py")


def _announce(file: str, rules: str) -> None:
    """Name the rules now, and again whenever the script turns out to use others."""

    def correct(actual: str) -> None:
        nonlocal rules
        if actual != rules:
            print(f"Now under the {(rules := actual)} rules.")

    others = " or ".join(f"--rules {name}" for name in RULES if name != rules)
    print(f"Running {file} under the {rules} rules; to change them, add {others}.", flush=True)
    listeners.append(correct)


def _run(script: ast.Module, path: Path) -> None:
    """As `python FILE` would, but that the course's modules are ours however they are imported."""
    for name in COURSE_MODULES:
        sys.modules[name] = importlib.import_module(f"smartcab.{name}")
    sys.path.insert(0, str(path.parent))
    smartcab.__path__.insert(0, str(path.parent))  # for `from smartcab.helper import` and `from .helper import`
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__, module.__package__ = str(path), "smartcab"
    exec(compile(script, path, "exec"), vars(module))


def _beside(file: str, script: Path) -> bool:
    return Path(file).parent == script.parent


def _refuse(message: str) -> NoReturn:
    print(f"smartcab: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)


if __name__ == "__main__":
    main()
