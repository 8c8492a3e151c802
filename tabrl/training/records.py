"""A recorder's contents, as users read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabrl.core.arrays import Floats, Integers
from tabrl.policies.scores import Episodes
from tabrl.training.recorder import BINS, Recorder


def episodes_of(recorder: Recorder, names: Sequence[str], sign: int) -> Episodes:
    kept = recorder.latest[: min(recorder.episodes, recorder.keep)]
    returns, lengths, *metrics = (np.roll(column, -recorder.slot) for column in kept.T)
    named = dict(zip(names, metrics, strict=True))
    return Episodes(sign * returns + 0.0, lengths.astype(np.int64), named, recorder.episodes)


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
    def of(cls, recorder: Recorder, names: Sequence[str], sign: int) -> "Curve":
        used = recorder.bins[:, -1] > 0
        steps = np.minimum(np.arange(1, BINS + 1) << recorder.shift, recorder.steps)[used]
        counts = recorder.bins[used, -1]
        returns, lengths, *metrics = recorder.bins[used, :-1].T / counts
        return cls(steps, sign * returns, lengths, dict(zip(names, metrics, strict=True)), counts.astype(np.int64))

    def __len__(self) -> int:
        return len(self.steps)
