from tabrl.core.part import Part
from tabrl.core.state import scalar


class RewardRange(Part):
    """The rewards seen so far, which give optimism its scale."""

    lowest: float = scalar(1e300)
    highest: float = scalar(-1e300)
    highest_before_end: float = scalar(-1e300)

    def add(self, reward: float, terminated: bool) -> None:
        self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
        if not terminated:
            self.highest_before_end = max(self.highest_before_end, reward)

    def spread(self) -> float:
        return max(self.highest - self.lowest, 0.0)

    def prize_at_end(self) -> bool:
        """Whether only endings pay. A return is then one reward, and hoping for one at every step would be absurd."""
        return self.highest > 0 >= self.highest_before_end
