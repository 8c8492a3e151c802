"""The former names of what is now in `state`."""

from collections.abc import Mapping
from typing import Any

from tabrl.core import state
from tabrl.core.part import Part
from tabrl.core.state import MisfitError as MisfitError
from tabrl.core.state import Snapshot as Snapshot
from tabrl.core.state import rewinder as rewinder
from tabrl.core.state import snapshot as snapshot


def restore(part: Part, saved: Mapping[str, Any], may_grow: bool) -> None:
    state.restore(part, saved, *getattr(saved.get("q"), "shape", ()))
