"""Things that users name as file.py:Name."""

import re
import sys
import types
from pathlib import Path
from typing import Any

from tabrl.core.errors import TabrlError, unknown
from tabrl.core.files import read_text
from tabrl.core.streams import derive

CODE = re.compile(r"(.+\.py):(\w+)")


def load_name(reference: str) -> Any:
    """Run the file, and return what it defines under the name."""
    if not (parts := CODE.fullmatch(reference)):
        raise TabrlError(f"say what to use from the file, as in {reference}:Name")
    path, source = Path(parts[1]).absolute(), read_text(parts[1])
    # Run from source each time: Python's own bytecode cache misses an edit made within the same second.
    module = types.ModuleType(f"{path.stem}_{derive(0, path):x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    if not hasattr(module, parts[2]):
        raise unknown(f"name in {parts[1]}:", parts[2], [name for name in vars(module) if not name.startswith("_")])
    return getattr(module, parts[2])
