"""Plain simulators against values from independent value iteration. benchmarks/deriving.py has the larger sizes."""

import re
import runpy

import pytest
from support import EXAMPLES, ROOT

import tabrl
from tabrl.problems.deriving import NoModelError, TooMuchWorkError, derive_model, model
from tabrl.worlds.minirace import Minirace
from tabrl.worlds.smartcab.classic import Classic

SIMULATORS = runpy.run_path(str(ROOT / "benchmarks/simulators.py"))
LostSales = runpy.run_path(str(EXAMPLES / "lost_sales.py"))["LostSales"]
Inventory = runpy.run_path(str(EXAMPLES / "inventory.py"))["Inventory"]


@pytest.mark.parametrize(
    ("penalty", "lead", "cost"),
    [
        (4, 1, 4.0407),
        (4, 2, 4.3953),
        (4, 3, 4.5987),
        (4, 4, 4.7285),
        (39, 1, 7.8359),
        (39, 2, 9.1064),
        (39, 3, 10.0385),
    ],
)
def test_lost_sales(penalty, lead, cost):
    assert tabrl.solve(LostSales(lead, penalty), average=True).gain == pytest.approx(cost, abs=5e-5)


def test_the_lost_sales_example_beats_its_base_stock_rule(capsys):
    runpy.run_path(str(EXAMPLES / "lost_sales.py"), run_name="__main__")
    best, rule = map(float, re.findall(r"costs ([\d.]+\d)", capsys.readouterr().out))
    assert best == 4.3953 and rule == pytest.approx(4.64, abs=0.005)


def test_access_control():
    assert tabrl.solve(SIMULATORS["AccessControl"], average=True).gain == pytest.approx(2.7476, abs=5e-5)


def test_the_inventory_has_one_model_in_python_and_compiled(monkeypatch):
    for paths in 1e9, 0:
        monkeypatch.setattr(model, "WORTH_COMPILING", paths)
        mdp = derive_model(Inventory())
        assert (mdp.states, len(mdp.after), mdp.dimensions) == (287, 32_027, ("day", "stock"))
        assert tabrl.solve(mdp, horizon=364).start_value == pytest.approx(3829.76, abs=0.005)


def test_vast_worlds_are_refused():
    with pytest.raises(TooMuchWorkError):
        derive_model(Classic(), most_work=3e6)
    with pytest.raises(NoModelError, match="too many"):
        derive_model(Minirace())
