"""The user's own states and actions go in and come out."""

import collections

import numpy as np
import pandas as pd
import pytest
from support import Corridor, play, written

import tabrl


def selling(stock, action):
    """Selling pays 1, and 10 for the last unit, which ends it. Waiting costs 1."""
    return [(1.0, stock - 1, 10 if stock == 1 else 1, stock == 1)] if action == "sell" else [(1.0, stock, -1, False)]


def results_of(problem):
    """Of solving and of training, each also after saving and loading."""
    for result in tabrl.solve(problem, 0.9), tabrl.train(problem, tabrl.QLearning(gamma=0.9), steps=20_000):
        result.save("saved.npz")
        yield from (result, tabrl.load("saved.npz"))


def test_rules_that_start_at_the_highest_state():
    mdp = tabrl.MDP.from_rules(5, selling, ["wait", "idle", "sell"])
    for result in results_of(mdp):
        assert result.act(5) == "sell" and result.values[result.row(1)] == pytest.approx(10)
        assert result.to_frame().set_index("state").value[2] == pytest.approx(10)
        assert tabrl.simulate(mdp, result, 1).state.tolist() == [5, 4, 3, 2, 1]
        assert play(tabrl.make(mdp), result.act, 1)[0] == 14
        with pytest.raises(tabrl.TabrlError, match="state 9 never occurs"):
            result.act(9)


def test_numbers_in_a_file_are_states_and_not_rows():
    path = written("a.csv", "state,action,next_state,reward\n1,0,end,5\n1,1,end,0\n0,0,end,0\n0,1,end,7\n1,2,0,-9")
    for result in results_of(path):
        assert (result.act(1), result.act(0), result.act("0")) == (0, 1, 1)
        with pytest.raises(tabrl.TabrlError, match="'end' has no actions"):
            result.act("end")


def test_a_table_is_enough_to_use_the_policy_without_tabrl():
    def outcomes(state, action):
        day, stock = state
        return [(1.0, ((day + 1) % 2, action), -abs(action - day - stock % 2), False)]

    for result in results_of(tabrl.MDP.from_rules((0, 0), outcomes, 3, dimensions=["day", "value"])):
        result.policy_table().to_csv("policy.csv")
        for table in result.to_frame(), pd.read_csv("policy.csv"):
            assert list(table)[:4] == ["day", "value", "action", "value_"]
            assert all(result.act((row.day, row.value)) == row.action for row in table.itertuples())


def test_costs_are_reported_as_costs():
    path = written("a.csv", "state,action,next_state,cost,probability\na,x,a,1,1\na,y,a,2,1\na,z,a,3,1")
    for result in results_of(path):
        assert (result.act("a"), result.values[0], result.evaluate(2).per_step) == ("x", pytest.approx(10), 1)
    assert (result.exact.optimum, result.exact.measure) == (pytest.approx(10), "cost discounted at 0.9")
    assert result.episodes.returns.min() >= 100 and "a step   this policy 1, optimum 1" in repr(result)


def test_costs_until_the_end_are_totalled():
    path = written(
        "a.csv",
        "state,action,next_state,reward\ndepot,wait,depot,-1\ndepot,drive,customer,-150\ndepot,fly,customer,-151",
    )
    assert (tabrl.solve(path).start_value, tabrl.train(path, steps=1000).act("depot")) == (-150, "drive")


@pytest.mark.parametrize(
    "make", [collections.namedtuple("State", "far odd"), lambda far, odd: {"odd": odd, "far": far}]
)
def test_the_fields_of_a_state_name_its_dimensions(make):
    class Described(Corridor):
        def see(self):
            return make(self.place, self.place % 2)

    run = tabrl.train(Described, "q-learning", actions=3, steps=500)
    assert run.to_frame()[["far", "odd"]].values.tolist()[:3] == [[0, 0], [1, 1], [2, 0]]
    assert list(tabrl.simulate(Described, run, 1))[2:4] == ["far", "odd"]


def test_bins_are_listed_as_intervals():
    run = tabrl.train("MountainCar-v0", "q-learning", states=tabrl.Bins(5), steps=20_000, dimensions=["x", "speed"])
    table = run.to_frame()
    here = table[table.x.array.contains(-0.5) & table.speed.array.contains(0.001)]
    assert here.action.tolist() == [run.act(np.array([-0.5, 0.001]))]


def test_states_that_look_alike_share_a_row():
    def outcomes(state, action):
        return [(1.0, state, float(action == state), True)]

    mdp = tabrl.MDP.from_rules([(0.75, 0), (0.25, 1)], outcomes, 3, observe=lambda state: [7])
    run, best = tabrl.train(mdp, "q-learning", steps=5000), tabrl.solve(mdp)
    assert (len(run.q), run.act(7), run.exact.policy, run.exact.optimum, run.exact.sees_more) == (1, 0, 0.75, 1, True)
    assert "observation hides" in repr(best) and "observation hides" in repr(run)
    with pytest.raises(tabrl.TabrlError, match="does not show enough"):
        best.act(7)
