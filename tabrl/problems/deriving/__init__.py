"""The exact model of a world, derived from its own `reset` and `step`. docs/simulators.md describes the method."""

from tabrl.problems.deriving.attributes import changing_attributes
from tabrl.problems.deriving.model import derive_model, own_step_limit
from tabrl.problems.deriving.naming import dimension_names
from tabrl.problems.deriving.refusals import NoModelError, TooMuchWorkError

__all__ = [
    "NoModelError",
    "TooMuchWorkError",
    "changing_attributes",
    "derive_model",
    "dimension_names",
    "own_step_limit",
]
