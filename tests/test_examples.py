"""The scripts that redraw Sutton & Barto's figures print the book's numbers."""

import re
from pathlib import Path

import pytest
from pytest import approx
from support import EXAMPLES, ROOT, output, python

FIGURES = {
    "cliff_walking": approx([-25, -50], abs=4),
    "windy_grid": [15, 7],
    "maximisation_bias": approx([94, 13, 50, 7], abs=3),
    "dyna_maze": approx([0, 30, 25, 5, 30, 5, 50, 30, 3], rel=0.25),
    "shortcut_maze": [10, 16],
    "gambler": [50, 0.4, 64, 11, 14, 36],
}


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure(name):
    assert numbers(output(python(EXAMPLES / f"{name}.py"))) == FIGURES[name]
    assert Path(f"{name}.png").stat().st_size > 10_000


def test_the_smartcab_page_shows_what_its_command_prints():
    arrivals = re.findall(r"^\|[^|]+\| ([\d.]+) \|", output(python(EXAMPLES / "smartcab_questions.py")), re.MULTILINE)
    assert len(arrivals) == 17 and set(map(float, arrivals)) <= set(
        numbers((ROOT / "docs/smartcab.md").read_text("utf-8"))
    )
