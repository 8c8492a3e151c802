"""What every reader produces, and the checks that a model must pass."""

from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers, indexes
from tabrl.core.errors import TabrlError, whole
from tabrl.states.base import check_size

TOLERANCE = 1e-6  # on a sum of probabilities
MAX_REWARD = 1e100  # so that no sum of rewards overflows


class Outcomes(NamedTuple):
    """One entry per outcome, in any order. A pair is state × actions + action."""

    states: int
    actions: int
    pair: Integers
    after: Integers
    reward: Floats
    probability: Floats
    terminated: Flags
    start: Any  # a state or a distribution

    def packed(self) -> dict[str, Any]:
        """The fields of an MDP."""
        check_size(self.states, self.actions)
        pair = self.pair
        columns: list[AnyArray] = [self.after, self.reward, self.probability, self.terminated]
        if not indexes(self.after, self.states):
            raise TabrlError(f"a next state is outside the model's {self.states:,} states")
        if (pair[1:] < pair[:-1]).any():
            order = np.argsort(pair, kind="stable")
            pair, columns = pair[order], [column[order] for column in columns]
        first = self._first(pair)
        _check_sums(self.actions, first, columns[2])
        if not columns[2].all():
            possible = columns[2] > 0
            first, columns = self._first(pair[possible]), [column[possible] for column in columns]
        after, reward, probability, terminated = columns
        counts = np.diff(first)
        probability = probability / np.repeat(np.add.reduceat(probability, first[:-1][counts > 0]), counts[counts > 0])
        terminated = terminated | (np.diff(first[:: self.actions]) == 0)[after]  # a state with no actions is terminal
        return {
            "actions": self.actions,
            "first": first,
            "after": after.astype(np.uint32, copy=False),
            "reward": reward.astype(float, copy=False),
            "probability": probability,
            "terminated": terminated,
            "start": self._start(),
        }

    def _first(self, pair: Integers) -> Integers:
        return np.searchsorted(pair, np.arange(self.states * self.actions + 1, dtype=pair.dtype)).astype(np.uint32)

    def _start(self) -> Floats:
        if np.ndim(self.start) == 0:
            return np.eye(1, self.states, whole("start", self.start, 0, self.states - 1))[0]
        if np.shape(self.start) != (self.states,) or np.asarray(self.start).dtype.kind not in "biuf":
            raise TabrlError(f"start must be a state, or {self.states:,} probabilities")
        return np.array(self.start, float)


def check(
    actions: int,
    first: AnyArray,
    after: AnyArray,
    reward: AnyArray,
    probability: AnyArray,
    terminated: AnyArray,
    start: AnyArray,
) -> None:
    """Compiled code trusts a model, so nothing that fails here may become one."""
    arrays = first, after, reward, probability, terminated, start
    typed = [(array.dtype.char, array.ndim) for array in arrays] == [(np.dtype(code).char, 1) for code in "IIdd?d"]
    sized = typed and len(first) == len(start) * actions + 1 and first[0] == 0 and len(after) > 0
    if not (sized and {len(array) for array in arrays[1:5]} == {first[-1]} and (first[1:] >= first[:-1]).all()):
        raise TabrlError("the model's arrays do not fit together; build it with one of the MDP.from_ methods")
    if not indexes(after, len(start)) or ((np.diff(first[::actions]) == 0)[after] & ~terminated).any():
        raise TabrlError("an outcome leads to a state that does not exist or has no actions")
    if not -MAX_REWARD <= reward.min() <= reward.max() <= MAX_REWARD:
        place = _place(actions, first, np.argmin(abs(reward) <= MAX_REWARD))
        raise TabrlError(f"the reward of {place} is NaN, infinite or beyond ±{MAX_REWARD:g}")
    if not ((start >= 0).all() and abs(start.sum() - 1) <= TOLERANCE):
        raise TabrlError("the start probabilities must not be negative, and must sum to 1")
    _check_sums(actions, first, probability)


def _check_sums(actions: int, first: Integers, probability: Floats) -> None:
    if not len(probability):
        raise TabrlError("the model has no transitions")
    if not (probability >= 0).all():
        raise TabrlError(f"a probability of {_place(actions, first, np.argmin(probability >= 0))} is negative or NaN")
    begins = first[:-1][first[1:] > first[:-1]]
    sums = np.add.reduceat(probability, begins)
    worst = np.argmax(abs(sums - 1))
    if abs(sums[worst] - 1) > TOLERANCE:
        raise TabrlError(
            f"the probabilities of {_place(actions, first, begins[worst])} sum to {sums[worst]:.9g}, not 1"
        )


def _place(actions: int, first: Integers, outcome: Any) -> str:
    return "action {1} in state {0}".format(*divmod(int(np.searchsorted(first, outcome, "right")) - 1, actions))
