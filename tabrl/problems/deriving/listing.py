"""The outcomes listed so far, breadth first from the start states."""

from array import array
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray

ENDED = -1  # in place of a next state
MOST_LOST = 1e-7  # of the probability of one action's outcomes


class Listing:
    """The columns grow in place and become the model's own arrays, so a large model is never held twice."""

    most_states: int

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.first, self.after, self.terminated = array("I", [0]), array("I"), array("b")
        self.reward, self.probability = array("d"), array("d")
        self.found = 0  # states
        self.depth = 0  # the steps from the start to the states that are being listed
        self.paths = 0
        self.lost = 0.0  # the most probability that any state and action lost with its negligible paths
        self.truncates = False

    @property
    def done(self) -> int:
        """The states whose outcomes are all listed."""
        return (len(self.first) - 1) // self.actions

    def advance(self, paths: float) -> None:
        """List for a short while, and follow no more than about this many paths."""
        raise NotImplementedError

    def go_to(self, state: int) -> None:
        """Put the subject's world in a state."""
        raise NotImplementedError

    def observations(self) -> Any:
        raise NotImplementedError

    def columns(self) -> dict[str, AnyArray]:
        dtypes = {"first": np.uint32, "after": np.uint32, "reward": float, "probability": float, "terminated": bool}
        return {name: np.frombuffer(getattr(self, name), dtype) for name, dtype in dtypes.items()}
