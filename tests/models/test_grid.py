import contextlib
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabrl

LAKE = "SFFF\nFHFH\nFFFH\nHFFG"


def test_a_slippery_grid_is_frozen_lake():
    assert tabrl.solve(tabrl.MDP.from_grid(LAKE, slip=2 / 3)).start_value == pytest.approx(0.542026, abs=1e-6)


def test_walls_and_rewards():
    mdp = tabrl.MDP.from_grid("S#G\n...\nHHH", goal_reward=10, step_reward=-1, hole_reward=-50)
    assert tabrl.solve(mdp, 1).start_value == pytest.approx(7)


@pytest.mark.parametrize(
    "text",
    [
        LAKE.lower(),
        "\ufeff" + LAKE.replace("\n", "\r\n") + "\r\n\r\n",
        "\n    " + LAKE.replace("\n", "  \n\n    "),
        "My little lake\n\n" + LAKE,
        *("\n".join(map(mark.join, LAKE.split())) for mark in (" ", ",", ";", "\t")),
        LAKE.split(),
    ],
)
def test_a_grid_as_people_type_it(text):
    assert list(tabrl.MDP.from_grid(text).grid) == LAKE.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n\n.G", "ragged: line 3 has 2 cells"),
        ("S.\nXG", "line 2 of the grid has 'X'"),
        (".G", "no start"),
        ("", "empty"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(text, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.MDP.from_grid(text)


@settings(max_examples=500)
@given(st.text("SGH#.F sg,\n\tXé", max_size=14))
def test_any_text_gives_a_sound_model_or_a_clear_error(text):
    with contextlib.suppress(tabrl.TabrlError):
        assert 0 <= tabrl.solve(tabrl.MDP.from_grid(text)).start_value <= 1


def test_memory_is_in_proportion_to_the_transitions():
    tracemalloc.start()
    mdp = tabrl.MDP.from_grid(["S" + "." * 299, *["." * 300] * 298, "." * 299 + "G"], slip=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * len(mdp.after) == 100 * 300 * 300 * 12
