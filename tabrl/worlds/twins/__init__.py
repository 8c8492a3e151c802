"""Compiled twins of Gymnasium tasks, written from their equations. Their spaces are taken from the original."""

from typing import Any, ClassVar

from tabrl.worlds.world import World


class Twin(World):
    # The attributes of the original that the equations assume. If any differs, the original is stepped instead.
    assumes: ClassVar[dict[str, Any]]
