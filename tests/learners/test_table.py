import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabrl.core.compiling import compiled
from tabrl.learners.table import Table


@pytest.mark.parametrize("width", [1, 3, 8, 9])
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(-2, 2)), max_size=30), st.integers(0, 510))
def test_the_kept_best_actions_agree_with_the_values(width, writes, blocked):
    table = Table(np.zeros((1, width)), masked=True)
    table.blocked[0, 1:] = [blocked >> action & 1 for action in range(1, width)]
    compiled(table.refresh_all)()
    for action, value in writes:
        compiled(table.set, int, int, float)(0, action % width, value)
        values = np.where(table.blocked[0], -np.inf, table.q[0])
        chosen = {compiled(table.greedy, int, int)(0, bits) for bits in range(0, 2**32, 2**32 // 4999)}
        assert (table.best[0], chosen) == (values.max(), set(np.flatnonzero(values == values.max())))
