import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabrl.worlds.lottery import Lottery, evened

weights = st.lists(st.sampled_from([1e-6, 0.1, 1, 1, 2, 30]), min_size=2, max_size=12)


@given(st.lists(weights, min_size=1, max_size=4))
def test_the_tickets_add_up_to_the_probabilities(groups):
    sizes = list(map(len, groups))
    probability = np.concatenate([np.divide(group, sum(group)) for group in groups])
    keep, change = Lottery(np.cumsum([0, *sizes], dtype=np.uint32), probability).tickets.T
    kept, others = keep / 2**32, np.arange(len(keep)) ^ change
    chances = (kept + np.bincount(others, 1 - kept, len(keep))) / np.repeat(sizes, sizes)
    assert chances == pytest.approx(probability, abs=1e-8)


def test_padding_changes_no_chance():
    first, probability = np.uint32([0, 3, 3, 5, 8, 11]), np.array([0.2, 0.3, 0.5, 0.4, 0.6, *[1 / 3] * 6])
    even, padded, kept = evened(first, probability)
    assert even.tolist() == [0, 3, 6, 9, 12, 15] and kept[6:9].tolist() == [3, 4, 4]
    assert np.bincount(kept, padded).tolist() == probability.tolist()
