import numpy as np
import pytest

from tabrl.core import state
from tabrl.core.part import Part
from tabrl.core.state import ACTIONS, ROWS, MisfitError


class Log(Part):
    count = state.counter()
    entries = state.store("count", np.uint32, columns=2, below=(ROWS, ACTIONS))


class Keeper(Part):
    log = state.kept(name="history")
    place = state.counter(below=ROWS, name="row")
    v = state.per_state("start")
    scratch = state.per_pair(7, saved=False)

    def __init__(self, rows):
        self.start, self.log = 2.5, Log()
        state.resize(self, rows, 3)


def test_arrays_grow_and_keep_what_they_hold():
    keeper = Keeper(2)
    keeper.v[0] = 1
    state.resize(keeper, 3, 3)
    assert (keeper.v.tolist(), keeper.scratch.tolist()) == ([1, 2.5, 2.5], [[7] * 3] * 3)


def test_a_store_has_room_for_the_steps_that_it_promises():
    keeper = Keeper(2)
    reserve = state.reserver(keeper)
    for _ in range(4):
        steps = reserve(10**9)
        keeper.log.count += steps
        assert steps > 0 and keeper.log.count < len(keeper.log.entries)


def test_a_snapshot_goes_into_a_part_of_another_size():
    big, small = Keeper(5), Keeper(2)
    big.place, big.v[4], big.scratch[0] = 4, -1, 0
    saved = state.snapshot(big)
    state.restore(small, saved, 5, 3)
    assert set(saved) == {"row", "v", "history/count", "history/entries"}
    assert (small.place, small.v[4], small.scratch.tolist()) == (4, -1, [[7] * 3] * 5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("row", 2),
        ("row", -1),
        ("row", 0.5),
        ("row", None),
        ("row", np.zeros(1)),
        ("v", np.zeros(3)),
        ("v", np.zeros(2, np.float32)),
        ("history/entries", np.array([[0, 3]], np.uint32)),
        ("history/entries", np.array([[2, 0]], np.uint32)),
        ("history/entries", np.zeros((1, 3), np.uint32)),
        ("history/count", 2),
    ],
)
def test_nothing_in_a_snapshot_is_trusted(name, value):
    with pytest.raises(MisfitError, match=name.partition("/")[0]):
        state.restore(Keeper(2), state.snapshot(Keeper(2)) | {name: value}, 2, 3)


def test_rewinding_undoes_growth():
    keeper = Keeper(2)
    rewind = state.rewinder(keeper)
    keeper.place, keeper.v[0] = 1, 0
    state.resize(keeper, 9, 3)
    rewind()
    assert (keeper.place, keeper.v.tolist()) == (0, [2.5, 2.5])
