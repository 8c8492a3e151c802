"""Which rules a driver gets."""

import os
from collections.abc import Callable

from tabrl.core.errors import unknown

RULES = {"classic": "smartcab", "revised": "smartcab-revised", "city": "smartcab-city"}  # and the world of each
TOLD = "SMARTCAB_RULES"  # `--rules` goes by an environment variable, so that it reaches a script's workers too

listeners: list[Callable[[str], None]] = []  # each is told the rules whenever a driver takes the cab


def choose_rules(asked: str | None, edition: int) -> str:
    """Those that the code asks for, else those of the command line, else those of the driver's edition."""
    rules = asked or os.environ.get(TOLD) or ("city" if edition == 2017 else "classic")
    if rules not in RULES:
        raise unknown("rules", rules, RULES)
    return rules
