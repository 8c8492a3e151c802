"""The scripts that redraw Sutton & Barto's figures print the exact values, or else the book's to within sampling."""

import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot
from pytest import approx
from support import EXAMPLES, ROOT, output, python, written


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


@pytest.fixture
def printed(capsys):
    """Runs an example, perhaps with smaller constants, and gives the numbers on each line that it prints."""

    def run(name, **constants):
        source = (EXAMPLES / f"{name}.py").read_text("utf-8")
        for constant, value in constants.items():
            source, count = re.subn(rf"(?m)^{constant} = .*", f"{constant} = {value}", source)
            assert count == 1
        runpy.run_path(written(f"{name}.py", source), run_name="__main__")
        assert Path(f"{name}.png").stat().st_size > 10_000
        return [numbers(line) for line in capsys.readouterr().out.splitlines()]

    yield run
    pyplot.close("all")


def test_the_testbed(printed):
    (best,), *lines = printed("testbed", RUNS=150)
    _, rewards, shares = zip(*lines, strict=True)
    assert best == approx(1.5388, abs=0.15)  # the expected largest of ten standard normals
    assert rewards == approx([1.37, 1.3, 1.03], abs=0.16)
    assert shares == approx([80, 59, 35], abs=12)


def test_car_rental(printed):
    *policies, values, moves = printed("car_rental")
    shortfalls = [shortfall for _, shortfall in policies]
    assert shortfalls == sorted(shortfalls, reverse=True) and shortfalls[3] > shortfalls[4] == 0
    assert values == [421.4141, 0, 574.9483, 10, 636.9896, 20]
    assert moves == [5, -4]


def test_the_gambler(printed):
    assert printed("gambler") == [[50, 0.4, 64, 11, 14, 36]]


def test_blackjack(printed):
    (right, hands), (value, optimum) = printed("blackjack", EPISODES=5_000_000)
    assert right >= 195 and hands == 200
    assert optimum == -0.0431 and value == approx(optimum, abs=0.0005)


def test_the_random_walk(printed):
    true, *lines = printed("random_walk", RUNS=10)
    errors = [error for _, error in lines]
    assert true == approx([1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6], abs=1e-4)
    assert errors[:4] == approx([0.035, 0.055, 0.07, 0.095], abs=0.025) and errors[0] < min(errors[3:])


def test_the_walk_of_19_states(printed):
    true, *lines = printed("n_step_walk", RUNS=20, NS=[1, 4, 64], ALPHAS=[0.05, 0.4, 0.8])
    _, errors, alphas = zip(*lines, strict=True)
    assert true == [-0.9, 0.1, 0.9]
    assert errors == approx([0.35, 0.27, 0.44], abs=0.04) and alphas == (0.8, 0.4, 0.05)


def test_the_windy_grid(printed):
    assert printed("windy_grid") == [[15], [7]]


def test_cliff_walking(printed):
    assert [mean for (mean,) in printed("cliff_walking", RUNS=50)] == approx([-25, -50], abs=4)


def test_maximisation_bias(printed):
    single, double = printed("maximisation_bias")
    assert single + double == approx([94, 13, 50, 7], abs=3)


def test_the_dyna_maze(printed):
    assert [episode for *_, episode in printed("dyna_maze")] == approx([25, 5, 3], rel=0.25)


def test_the_shortcut_maze(printed):
    assert printed("shortcut_maze") == [[10], [16]]


def test_the_mountain_car(printed):
    *_, first, last = zip(*printed("mountain_car", RUNS=3), strict=True)
    assert first[0] > first[1] > first[2] > 180
    assert all(100 < steps < 160 for steps in last)


def test_access_control(printed):
    [(estimate, gain, optimum)] = printed("access_control")
    assert optimum == 2.7476 and gain == approx(optimum, abs=0.005) and estimate == approx(optimum, abs=0.1)


def test_the_smartcab_page_shows_what_its_command_prints():
    arrivals = re.findall(r"^\|[^|]+\| ([\d.]+) \|", output(python(EXAMPLES / "smartcab_questions.py")), re.MULTILINE)
    assert len(arrivals) == 17 and set(map(float, arrivals)) <= set(
        numbers((ROOT / "docs/smartcab.md").read_text("utf-8"))
    )
