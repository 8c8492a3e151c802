"""Whether more experience is likely to change a model-based policy."""

from tabrl.core.part import Part
from tabrl.core.state import counter, scalar
from tabrl.learners.review import Review

PATIENCE = 3  # it has settled when the run is this many times as long as at the last change
RARE_OUTCOME_STEPS = 50_000  # the most that are spent only in case of a rare outcome
LEAST_BLIND_STEPS = 400_000  # learning with no model to go by is slow, and goes by fits and starts


class Settling(Part):
    """What the last review found. It is saved with the run, so that a resumed run stops where a whole one would."""

    reviewed: int = counter()  # at which step
    changed: int = counter()  # the step of the last real change, in the policy or in how much has been seen
    growing: bool = scalar(True)  # whether it was the second
    pairs: int = counter()  # how many had been tried by then
    record: float = scalar(-1e300)  # the best return in trials
    indifferent: bool = scalar(True)
    hardly_tried: float = scalar()
    doubt: float = scalar()
    may_hide_outcomes: bool = scalar(False)

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance

    def next_review(self) -> int:
        """A review costs in proportion to the model, so there is at least a step between two for each pair in it."""
        return self.reviewed + max(16, self.reviewed // 3, self.pairs)

    def has_grown(self, pairs: int) -> bool:
        return pairs > 1.02 * self.pairs

    def beats_record(self, mean: float, error: float) -> bool:
        """Returns in trials creep up for ever, so they must do so by more than the tolerance."""
        beats = bool(mean - 2 * error > self.record + 5 * self.tolerance * abs(mean))
        self.record = mean if beats else self.record
        return beats

    def note(self, review: Review, steps: int, pairs: int, improved: bool) -> None:
        self.reviewed, self.indifferent, self.doubt = steps, review.indifferent, review.doubt()
        self.hardly_tried, self.may_hide_outcomes = review.hardly_tried(), review.may_hide_outcomes()
        if improved or self.has_grown(pairs):
            self.changed, self.growing, self.pairs = steps, self.has_grown(pairs), pairs

    def why_not(self, steps: int, hidden: bool) -> str:
        if self.reviewed <= PATIENCE * self.changed:
            return "it is still finding states and actions to try" if self.growing else "the policy is still improving"
        if self.hardly_tried > 0.05:
            return "the policy recommends actions that have hardly been tried"
        if self.doubt > 3 * self.tolerance and not hidden:  # hedging loses more than choosing does
            return "the best actions cannot yet be told from the next best"
        if self.may_hide_outcomes and steps < RARE_OUTCOME_STEPS:
            return "some actions have been tried too seldom to show a rare outcome"
        if self.indifferent and steps < LEAST_BLIND_STEPS:
            return "no action has yet made any difference to the return"
        if hidden and steps < LEAST_BLIND_STEPS:
            return "the observations hide something that matters, which takes longer to learn"
        return ""
