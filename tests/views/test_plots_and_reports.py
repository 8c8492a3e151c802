import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from support import table_of, written

import tabrl

NAME = "<script>document.title='sprung'</script> $x^$"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_a_runs_curve_has_the_optimum_line():
    run = tabrl.train("Taxi-v4", "q-learning", steps=100_000)
    curve, optimum = tabrl.plot.curve(run).lines
    assert (curve.get_ydata() == run.curve.returns).all() and optimum.get_ydata()[0] == pytest.approx(7.93)


def test_a_studys_plots():
    study = tabrl.compare("FrozenLake-v1", tabrl.QLearning([0.1, 0.5, 1]), runs=5, steps=20_000)
    assert len(tabrl.plot.curve(study).collections) == len(tabrl.plot.scores(study).get_yticklabels()) == 3
    assert list(tabrl.plot.sensitivity(study).lines[0].get_ydata()) == pytest.approx(study.scores.mean(axis=1))


def test_arrows_values_and_coverage_on_a_grid():
    mdp = tabrl.MDP.from_grid("S.\n#G")
    run = tabrl.train(mdp, tabrl.QLearning(gamma=0.5), steps=5000)
    for result in run, tabrl.solve(mdp, 0.5):
        ax = tabrl.plot.policy(result)
        assert (ax.collections[0].U.tolist(), ax.collections[0].V.tolist()) == ([1, 0], [0, 1])
        assert ax.images[1].get_array()[0].tolist() == pytest.approx([0.5, 1])
    assert np.nansum(tabrl.plot.coverage(run).images[1].get_array()) == 5000


def test_a_heat_map_over_two_dimensions_with_panels_for_a_third():
    def outcomes(state, action):
        return [(1.0, state, -abs(action - (state[0] > state[1]) - state[2]), True)]

    starts = [(1 / 24, (a, b, c)) for a in range(3) for b in range(4) for c in range(2)]
    best = tabrl.solve(tabrl.MDP.from_rules(starts, outcomes, 3, dimensions=["a", "b", "c"]))
    first, second, _ = tabrl.plot.policy(best).figure.axes
    assert (first.get_ylabel(), first.get_xlabel(), second.get_title()) == ("a", "b", "c 1") and not first.texts
    above = np.tril(np.ones((3, 4)), -1)
    assert (first.images[0].get_array() == above).all() and (second.images[0].get_array() == above + 1).all()
    turned = tabrl.plot.policy(best, x="a", y="b", at={"c": 1})
    assert (turned.images[0].get_array() == above.T).all() and turned.get_title() == "at c 1"
    assert (tabrl.plot.values(best).images[0].get_array() == 0).all()
    with pytest.raises(tabrl.TabrlError, match="unknown dimension 'd'"):
        tabrl.plot.policy(best, x="d")


def test_checkpoints_and_a_solvers_history():
    run = tabrl.train("Taxi-v4", "q-learning", steps=100_000, checkpoints=5)
    assert (tabrl.plot.checkpoints(run, "regret").lines[0].get_ydata() == run.checkpoints.regret).all()
    assert "The policy along the way" in tabrl.report(run).read_text("utf-8")
    assert (
        len(tabrl.plot.history(tabrl.solve("CliffWalking-v1", 1, method="value-iteration")).lines[0].get_xdata()) == 15
    )


def test_a_report_opens_with_the_answer_and_ends_with_the_settings():
    mdp = tabrl.MDP.from_table(table_of(1, 3, lambda _, action: (0, 80 + 10 * action, True)), costs=True)
    for result in tabrl.solve(mdp), tabrl.train(mdp, "q-learning", steps=100):
        page = tabrl.report(result, against=lambda _: 2).read_text("utf-8")
        assert "policy costs 80 " in page and "rule costs 100, so switching saves 20 (20%)" in page
        assert page.index('class="answer"') < page.index("What to do") < page.index("<h2>Settings")


@pytest.fixture
def hostile():
    text = f"state,action,next_state,reward\n{NAME},<b>go</b>,end,1"
    return tabrl.train(written("model.csv", text), "q-learning", steps=1000)


def test_names_stay_text_in_pages_notebooks_and_plots(hostile):
    study = tabrl.compare("model.csv", {NAME: "q-learning"}, runs=2, steps=100)
    pages = [tabrl.report(result, "page.html").read_text("utf-8") for result in (hostile, study)]
    for page in *pages, hostile.policy_table()._repr_html_(), study._repr_html_():
        assert "<script" not in page and "&lt;script&gt;" in page
    tabrl.plot.policy(hostile).figure.savefig("plot.png")


def test_a_report_is_self_contained():
    page = tabrl.report(tabrl.train("smartcab")).read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^;"]*)', page)
    assert set(sources) == {"data:image/png", "data:image/gif"}
    assert "tabrl train smartcab --agent q-learning" in page and f"numpy {np.__version__}" in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_and_prints_it(hostile):
    quiet = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [
        "chromium",
        *quiet.split(),
        *as_root,
        "--user-data-dir=profile",
        tabrl.report(hostile).absolute().as_uri(),
    ]
    shown = subprocess.run([*command, "--dump-dom"], capture_output=True, text=True, timeout=120).stdout
    assert "<title>sprung" not in shown and "&lt;script&gt;document.title" in shown
    subprocess.run([*command, "--print-to-pdf=page.pdf"], capture_output=True, timeout=120)
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", Path("page.pdf").read_bytes())) <= 2
