"""Telling from its returns whether a learner is still improving."""

import math

from tabrl.core.part import Part
from tabrl.core.state import array, counter, scalar

SPAN = 10  # marks in each of the two periods that are compared
FEWEST = 10  # episodes that make a mean
SLIGHT = 0.01  # of all the gain since the start


class Progress(Part):
    """Running sums of (1, return, return²) over all episodes, as they stood at each of the latest marks."""

    total: float = scalar()  # of the episode under way
    first: float = scalar()  # the mean return of the first episodes
    marks: int = counter()
    sums = array(3)
    marked = array(2 * SPAN + 1, 3)

    def add(self, reward: float) -> None:
        self.total += reward

    def close(self) -> None:
        for power in range(3):
            self.sums[power] += self.total**power
        if self.sums[0] <= FEWEST:
            self.first = self.sums[1] / self.sums[0]
        self.total = 0.0

    def mark(self) -> None:
        self.marks += 1
        for power in range(3):
            self.marked[self.marks % len(self.marked), power] = self.sums[power]

    def unsettled(self, patient: bool) -> str:
        """If `patient`, noise that could hide a rise is a reason too."""
        ends = [self.marked[(self.marks - back) % len(self.marked)] for back in (2 * SPAN, SPAN, 0)]
        periods = ends[1] - ends[0], ends[2] - ends[1]
        if min(count for count, _, _ in periods) < FEWEST:
            return "too few episodes have ended to tell"
        before, now = (total / count for count, total, _ in periods)
        variance = sum(max(squares / count - (total / count) ** 2, 0) / count for count, total, squares in periods)
        if now <= self.first:
            return "its return is no better than at the start"
        if now - before > max(math.sqrt(variance), SLIGHT * (now - self.first)):
            return f"its return is still rising, from {before:.4g} to {now:.4g}"
        if patient and math.sqrt(variance) > 2 * SLIGHT * (now - self.first):
            return "its return varies too much to tell"
        return ""
