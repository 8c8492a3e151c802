"""Run files of format 1, turned into today's."""

import re
from typing import Any

import numpy as np

from tabrl.core.archive import Members, filed, within
from tabrl.problems.origin import written
from tabrl.problems.place import WITH_SETTINGS

# Format 1 named each member by its path through the code. The first pattern that fits applies.
RENAMES = [
    (r"learner\.table\.", ""),
    (r"recorder\.episodes$", "episodes/count"),
    (r"recorder\.", "episodes/"),
    (r"learner\.explorer\.rate\.", "exploration/"),
    (r"learner\.explorer\.", "exploration/"),
    (r"learner\.traces$", "traces/values"),
    (r"learner\.(count|pairs)$", r"traces/\1"),
    (r"learner\.", ""),
]


def from_format_1(old: Members) -> Members:
    values, plan, origin, states = old["numbers"] | old, old["plan"], old["origin"], old["states"]
    state = {_renamed(name): value for name, value in within("step", values).items()}
    state |= filed("states", within("states", values))
    shown = state["q"]
    state |= _gained(plan["agent"]["name"], state)
    count = state.get("states/count", len(states["data"].get("keys", state["q"])))
    model = within("model", old) | (origin["labels"] or {})
    if model.get("state_names"):  # a file's states and actions were text, and known only by their numbers
        model |= {"observations": model["state_names"], "choices": model["action_names"]}
    by_model = bool(model) and states["kind"] == "Direct"
    blocked = state["blocked"][:count]
    return {
        "format": old["format"],
        "problem": {
            "name": origin["name"],
            "seed": old["seed"],
            "maker": origin["id"] or origin["name"].rpartition(":")[2],
            "options": {name: written(value) for name, value in origin["options"].items()},
            **{name: origin[name] for name in ("space", "limit", "masks", "id")},
        },
        **filed("model", model),
        "q": np.where(blocked, -np.inf, shown[:count]) if blocked.size else shown[:count],
        "visits": state["visits"][:count],
        "settings": plan
        | {"asked": None, "objective": None, "least": 0, "why_agent": ""}
        | ({"actions": {"choices": model["choices"], "dtype": None}} if by_model and model.get("choices") else {}),
        "map": "model" if by_model else states["kind"],
        **filed("map", states["data"]),
        "features": states["features"],
        "words": {"dimensions": (), "action_names": (), "costs": False},
        "predicts": False,
        "seed": old["seed"],
        "seconds": old["seconds"],
        "why_python": plan["why_python"],
        "arguments": origin["arguments"],
        **filed("state", state),
        **filed("place", _place(within("place", values))),
    }


def _renamed(name: str) -> str:
    pattern, new = next(((pattern, new) for pattern, new in RENAMES if re.match(pattern, name)), ("^", ""))
    return re.sub(pattern, new, name, count=1).replace(".", "/")


def _gained(agent: str, state: dict[str, Any]) -> dict[str, Any]:
    """What the learners that plan have come to keep since."""
    gained: dict[str, Any] = {"model/first_ending": 0}
    if agent in ("r-max", "posterior-sampling"):
        lowest, highest = state.get("lowest", 1e300), state.get("highest", -1e300)
        gained |= filed("rewards", {"lowest": lowest, "highest": highest, "highest_before_end": highest})
        gained |= {"answer": state["q"]}
    if agent == "posterior-sampling":  # it draws a model afresh at its next step
        sampled = {"chances": np.zeros(len(state["model/links"])), "offsets": np.zeros((state["q"].size, 2))}
        gained |= sampled | {"q": state["imagined/q"], "wait": 0}
    return gained


def _place(place: dict[str, Any]) -> dict[str, Any]:
    """On the Python path, an episode opened with a seed or with the state of a generator."""
    opening = place.pop("opening", None)
    if opening is None:
        return place | {WITH_SETTINGS: True}
    return place | {"seed" if isinstance(opening, int) else "randomness": opening}
