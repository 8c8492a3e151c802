"""A recorder's contents, as users read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.training.recorder import BINS, Recorder


@dataclass(frozen=True, eq=False)
class Episodes:
    """The latest million finished episodes, oldest first. `count` is how many there have been in all."""

    returns: Floats
    lengths: Integers
    metrics: dict[str, Floats]
    count: int

    @classmethod
    def of(cls, recorder: Recorder, names: Sequence[str]) -> "Episodes":
        kept = recorder.latest[: min(recorder.episodes, recorder.keep)]
        returns, lengths, *metrics = (np.roll(column, -recorder.slot) for column in kept.T)
        return cls(returns, lengths.astype(np.int64), dict(zip(names, metrics, strict=True)), recorder.episodes)

    def __len__(self) -> int:
        return len(self.returns)


@dataclass(frozen=True, eq=False)
class Curve:
    """The whole run in up to 256 bins: the step at which each ends, and means over the episodes that ended in it.

    Bins in which no episode ended are left out.
    """

    steps: Integers
    returns: Floats
    lengths: Floats
    metrics: dict[str, Floats]
    episodes: Integers

    @classmethod
    def of(cls, recorder: Recorder, names: Sequence[str]) -> "Curve":
        used = recorder.bins[:, -1] > 0
        steps = np.minimum(np.arange(1, BINS + 1) << recorder.shift, recorder.steps)[used]
        counts = recorder.bins[used, -1]
        returns, lengths, *metrics = recorder.bins[used, :-1].T / counts
        return cls(steps, returns, lengths, dict(zip(names, metrics, strict=True)), counts.astype(np.int64))

    def __len__(self) -> int:
        return len(self.steps)
