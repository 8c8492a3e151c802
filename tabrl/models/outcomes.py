"""What every reader produces, and the checks that a model must pass."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tabrl.core.arrays import AnyArray, Flags, Floats, Integers
from tabrl.core.errors import TabrlError, whole
from tabrl.states.base import check_size

TOLERANCE = 1e-6  # on a sum of probabilities
MAX_REWARD = 1e100  # so that no sum of rewards overflows
ARRAYS = {
    "first": np.uint32,
    "after": np.uint32,
    "reward": np.float64,
    "probability": np.float64,
    "terminated": np.bool_,
    "start": np.float64,
}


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

    def packed(self, observations: Any = None, choices: Sequence[Hashable] = ()) -> dict[str, Any]:
        """The fields of an MDP. An array that is already as it should be is not copied."""
        check_size(self.states, self.actions)
        pair = self.pair
        columns: list[AnyArray] = [self.after, self.reward, self.probability, self.terminated]
        if not len(pair):
            raise TabrlError("the model has no transitions")
        if not 0 <= self.after.min() <= self.after.max() < self.states:
            raise TabrlError(f"a next state is outside the model's {self.states:,} states")
        if (pair[1:] < pair[:-1]).any():
            order = np.argsort(pair, kind="stable")
            pair, columns = pair[order], [column[order] for column in columns]
        first = self._first(pair)
        sums = _sums(Places(self.actions, first, observations, choices), columns[2])
        if (sums != 1).any():
            counts = np.diff(first)
            totals = np.repeat(sums.astype(float, copy=False), counts[counts > 0])
            columns[2] = np.divide(columns[2], totals, out=totals)
        if not columns[2].all():
            possible = columns[2] > 0
            first, columns = self._first(pair[possible]), [column[possible] for column in columns]
        if (idle := np.diff(first[:: self.actions]) == 0).any():
            columns[3] = columns[3] | idle[columns[0]]  # a state with no actions is terminal
        arrays = zip(ARRAYS.items(), [first, *columns, self._start()], strict=True)
        return {"actions": self.actions} | {name: np.ascontiguousarray(array, kind) for (name, kind), array in arrays}

    def absorbing(self) -> Flags:
        """The states that no action leaves, and that pay nothing: a common way to write an ending."""
        state = self.pair // self.actions
        moving = np.zeros(self.states, np.bool_)
        moving[state[((self.after != state) | (self.reward != 0)) & (self.probability > 0)]] = True
        return ~moving

    def _first(self, pair: Integers) -> Integers:
        return np.searchsorted(pair, np.arange(self.states * self.actions + 1, dtype=pair.dtype))

    def _start(self) -> Floats:
        if np.ndim(self.start) == 0:
            return np.eye(1, self.states, whole("start", self.start, 0, self.states - 1))[0]
        if np.shape(self.start) != (self.states,) or np.asarray(self.start).dtype.kind not in "biuf":
            raise TabrlError(f"start must be a state, or {self.states:,} probabilities")
        return np.array(self.start, float)


class Places(NamedTuple):
    """Says whose an outcome is, in the user's terms."""

    actions: int
    first: Integers
    observations: Any
    choices: Sequence[Hashable]

    def of(self, outcome: Any) -> str:
        state, action = divmod(int(np.searchsorted(self.first, outcome, "right")) - 1, self.actions)
        seen = state if self.observations is None else self.observations[state]
        seen = seen.tolist() if isinstance(seen, np.ndarray) else seen
        return f"action {self.choices[action] if len(self.choices) else action!r} in state {seen!r}"


def check(mdp: Any) -> None:
    """Compiled code trusts a model, so nothing that fails here may become one."""
    arrays = mdp.arrays()
    first, after, reward, probability, terminated, start = arrays.values()
    if not (
        all(
            array.dtype == ARRAYS[name] and array.ndim == 1 and array.flags.c_contiguous
            for name, array in arrays.items()
        )
        and len(first) == len(start) * mdp.actions + 1
        and first[0] == 0 < first[-1] == len(after) == len(reward) == len(probability) == len(terminated)
        and (first[1:] >= first[:-1]).all()
    ):
        raise TabrlError("the model's arrays do not fit together; build it with one of the MDP.from_ methods")
    if not (
        {len(mdp.state_names), 0 if mdp.observations is None else len(mdp.observations) or -1} <= {0, mdp.states}
        and {len(mdp.action_names), len(mdp.choices)} <= {0, mdp.actions}
        and {len(row) * len(mdp.grid) for row in mdp.grid} <= {mdp.states}
        and (mdp.log is None or mdp.log.fits(mdp.allowed, len(after)))
    ):
        raise TabrlError("the model's names, map or log do not match its size")
    idle = np.diff(first[:: mdp.actions]) == 0
    if after.max() >= len(start) or (idle.any() and (idle[after] > terminated).any()):
        raise TabrlError("an outcome leads to a state that does not exist or has no actions")
    places = Places(mdp.actions, first, mdp.observations, mdp.choices)
    if not -MAX_REWARD <= reward.min() <= reward.max() <= MAX_REWARD:
        place = places.of(np.argmin(abs(reward) <= MAX_REWARD))
        raise TabrlError(
            f"the {'cost' if mdp.costs else 'reward'} of {place} is NaN, infinite or beyond ±{MAX_REWARD:g}"
        )
    if not ((start >= 0).all() and abs(start.sum() - 1) <= TOLERANCE):
        raise TabrlError("the start probabilities must not be negative, and must sum to 1")
    if start[idle].any():
        raise TabrlError("the start state has no actions, so every episode would be empty; give another start")
    _sums(places, probability)


def _sums(places: Places, probability: Floats) -> Floats:
    """The total chance of each available action's outcomes, which must be all but 1."""
    if not probability.min() >= 0:
        raise TabrlError(f"a probability of {places.of(np.argmin(probability >= 0))} is negative or NaN")
    begins = places.first[:-1][places.first[1:] > places.first[:-1]]
    sums = np.add.reduceat(probability, begins)
    for worst in sums.argmin(), sums.argmax():
        if abs(sums[worst] - 1) > TOLERANCE:
            raise TabrlError(f"the probabilities of {places.of(begins[worst])} sum to {sums[worst]:.9g}, not 1")
    return sums
