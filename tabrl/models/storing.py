"""A model as plain arrays and JSON values, for files."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.models.log import Log
from tabrl.models.outcomes import ARRAYS
from tabrl.states.named import key_of

WORDS = "state_names", "action_names", "grid", "dimensions", "notes"


def to_data(mdp: Any) -> dict[str, Any]:
    data = mdp.arrays() | {name: list(getattr(mdp, name)) for name in WORDS}
    data |= {"actions": int(mdp.actions), "costs": bool(mdp.costs), "choices": [*map(key_of, mdp.choices)]}
    if mdp.observations is not None:
        is_array = isinstance(mdp.observations, np.ndarray) and mdp.observations.dtype.kind in "biuf"
        data["observations"] = mdp.observations if is_array else [*map(key_of, mdp.observations)]
    return data | {f"log_{name}": value for name, value in (mdp.log._asdict() if mdp.log else {}).items()}


def fields_from(data: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of an MDP, each of the right type. The MDP then checks that they fit together."""

    def got(name: str, kind: Any, *default: Any) -> Any:
        value = data.get(name, *default)
        if not isinstance(value, kind):
            raise TabrlError(f"the saved model's {name} is missing or damaged")
        return value

    fields = {name: got(name, np.ndarray) for name in ARRAYS}
    fields |= {"actions": got("actions", int), "costs": got("costs", bool, False)}
    fields |= {name: [*map(str, got(name, list | tuple, ()))] for name in WORDS}
    fields["choices"] = [*map(_hashable, got("choices", list | tuple, ()))]
    seen = got("observations", np.ndarray | list | None)
    if isinstance(seen, np.ndarray) and (seen.ndim != 2 or seen.dtype.kind not in "biuf"):
        raise TabrlError("the saved model's observations are damaged")
    fields["observations"] = [*map(_hashable, seen)] if isinstance(seen, list) else seen
    if any(name.startswith("log_") for name in data):
        fields["log"] = Log(*(got(f"log_{name}", int if name == "episodes" else np.ndarray) for name in Log._fields))
    return fields


def _hashable(value: Any) -> Hashable:
    if not isinstance(value, list | tuple | int | float | str | None):
        raise TabrlError("the saved model's states or actions are damaged")
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
