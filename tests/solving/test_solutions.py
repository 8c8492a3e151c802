"""A solution is used just as a run is."""

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, random_mdp

import tabrl

SHOP = f"{EXAMPLES / 'inventory.py'}:Inventory"


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"horizon": 7}, {"average": True}])
def test_it_is_whole_after_saving_and_loading(objective):
    best = tabrl.solve(random_mdp(0), **objective)
    best.save("best.npz")
    loaded = tabrl.load("best.npz")
    assert repr(loaded) == repr(best) and loaded.to_frame().equals(best.to_frame())
    assert loaded.evaluate(5).mean == best.evaluate(5).mean and (loaded.history.residual == best.history.residual).all()


def test_that_of_a_world_acts_without_it_and_plays_with_it():
    best = tabrl.solve(SHOP, 0.95, demand=3)
    best.save("best.npz")
    alone = tabrl.load("best.npz")
    assert alone.act((3, 4)) == best.act((3, 4)) and list(alone.to_frame())[:3] == ["day", "stock", "action"]
    with pytest.raises(tabrl.TabrlError, match="env="):
        alone.evaluate()
    assert tabrl.load("best.npz", SHOP).evaluate(5).mean == best.evaluate(5).mean


def test_that_of_a_log_is_an_estimate_wherever_it_goes():
    rng = np.random.default_rng(0)
    action = rng.choice(["slow", "fast"], 400)
    rows = {"state": "a", "action": action, "cost": rng.normal(2 - (action == "fast"), 0.1), "next_state": "a"}
    log = tabrl.MDP.from_log(pd.DataFrame(rows))
    tabrl.solve(log, 0.5).save("best.npz")
    for best in tabrl.load("best.npz"), tabrl.train(log, gamma=0.5):
        assert best.act("a") == "fast" and best.interval[0] < 2 < best.interval[1] < best.practice
        assert best.to_frame()["count"].tolist() == [np.count_nonzero(action == "fast")]
        page = tabrl.report(best).read_text("utf-8")
        assert "a saving of" in page and not any(
            word in text for word in ("optim", "exact") for text in (page.partition("<img")[0], repr(best))
        )
    assert tabrl.train(log, "q-learning", steps=100).exact is None
