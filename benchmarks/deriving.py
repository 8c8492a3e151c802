"""From a plain simulator to its optimum, each in a new process, once compiled. Seconds are those of `tabrl.solve`."""

import json

from benchmarks.measuring import ROOT, warm

HEADER = "simulator", "states", "outcomes", "answer", "known answer", "seconds", "peak MB"
CASES = {
    "inventory": ("Inventory()", "horizon=364", "3829.76"),
    "access control": ("AccessControl()", "average=True", "2.7476"),
    "Jack's car rental": ("CarRental()", "gamma=0.9", "574.9483"),
    "lost sales, p 39, L 4": ("LostSales(4, 39)", "average=True", "10.7944"),
    "the same, with a list and a dict": ("ListedLostSales()", "average=True", "10.7944"),
    "lost sales, p 39, L 5, cap 36": ("LostSales(5, 39, cap=36)", "average=True", ""),
}
SCRIPT = """
import json, sys, time
sys.path.append({examples!r})
import tabrl
from benchmarks.simulators import AccessControl, CarRental, ListedLostSales
from inventory import Inventory
from lost_sales import LostSales
world = {world}
began = time.perf_counter()
best = tabrl.solve(world, {objective})
print(json.dumps([best.model.states, len(best.model.after), best.start_value, time.perf_counter() - began]))
"""


def rows():
    for name, (world, objective, known) in CASES.items():
        _, peak, lines = warm("-c", SCRIPT.format(examples=str(ROOT / "examples"), world=world, objective=objective))
        states, outcomes, answer, seconds = json.loads(lines[-1])
        yield name, states, outcomes, f"{answer:.4f}", known, seconds, peak
