"""The contract of a state map."""

from typing import Any

from tabrl.core.compiling import compiled
from tabrl.core.errors import TabrlError
from tabrl.core.part import Part

INVALID = -1
UNSEEN = -2
MAX_PAIRS = 200_000_000  # about 4 GB


def check_size(rows: int, actions: int) -> None:
    if rows * actions > MAX_PAIRS:
        raise TabrlError(
            f"a table of {rows:,} states by {actions:,} actions is too large for memory (the limit is {MAX_PAIRS:,} "
            "values); use fewer states, or states=tabrl.Growing() to store only those that are met"
        )


class StateMap(Part):
    """Maps an observation to a row.

    A compiled world's observation goes straight to `row`. One from Python is first `put` where compiled code can
    reach it, and `staged` then maps it, within the same compiled call as the learning step.
    """

    count: int  # rows in use
    grows = False

    def capacity(self) -> int:
        """The rows that the table must have."""
        return self.count

    def reserve(self, steps: int) -> int:
        """Grow, if this map does. Returns how many of `steps` there is now room for."""
        return steps

    def value(self, q: Any, row: int, action: int) -> float:
        """An action's value in the state last mapped, which gave `row`."""
        return q[row, action]

    def row(self, observation: Any) -> int:
        """The row, or INVALID, after which `complaint` says why. A map that grows gives a new state a new row."""
        raise NotImplementedError

    def known_row(self, observation: Any) -> int:
        """As `row`, but a new state is UNSEEN."""
        return self.row(observation)

    def put(self, observation: Any) -> int:
        """Returns the number to pass to `staged`."""
        raise NotImplementedError

    def staged(self, number: int) -> int:
        return self.row(number)

    def peek(self, number: int) -> int:
        """As `staged`, but a new state is UNSEEN."""
        return self.staged(number)

    def find(self, observation: Any) -> int:
        """The row of an observation, or UNSEEN. The map is left as it is."""
        row = compiled(self.peek, int)(self.put(observation))
        if row == INVALID:
            raise self.complaint()
        return row

    def complaint(self) -> TabrlError:
        raise NotImplementedError

    def observation(self, row: int) -> list[int] | None:
        """The whole numbers that map to a row, where there is just one such observation."""
        return None

    def describe(self, row: int) -> str:
        raise NotImplementedError

    def to_data(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON values."""
        raise NotImplementedError
