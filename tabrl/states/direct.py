from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError
from tabrl.core.primitives import rarely, vector
from tabrl.states.base import INVALID, StateMap


class Direct(StateMap):
    """For a Discrete space: row i is state `start` + i."""

    def __init__(self, count: int, start: int = 0) -> None:
        self.count, self.start = count, start
        self.refused = np.zeros(1)  # as a plain number, it would be rewritten at every step to save a branch

    def row(self, observation: Any) -> int:
        values = vector(observation)
        row = int(values[0]) - self.start
        if rarely(np.uint64(row) >= np.uint64(self.count) or int(values[0]) != values[0] or len(values) != 1):
            self.refused[0] = values[0] if len(values) == 1 else np.nan
            return INVALID
        return row

    def put(self, observation: Any) -> int:
        if type(observation) is int and abs(observation) < 2**62:
            return observation
        try:
            number = observation.item() if hasattr(observation, "item") else np.asarray(observation).item()
            if abs(number) < 2**62 and number % 1 == 0:
                return int(number)
        except (TypeError, ValueError):
            pass
        raise self._error(repr(observation))

    def complaint(self) -> TabrlError:
        return self._error(f"{self.refused[0]:.15g}")

    def _error(self, shown: str) -> TabrlError:
        last = self.start + self.count - 1
        return TabrlError(
            f"the observation {shown} is not in the declared space: one whole number, {self.start} to {last}"
        )

    def observation(self, row: int) -> list[int]:
        return [row + self.start]

    def describe(self, row: int) -> str:
        return str(row + self.start)

    def to_data(self) -> dict[str, Any]:
        return {"count": self.count, "start": self.start}
