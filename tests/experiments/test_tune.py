import json
import shlex

import pytest
from support import cli, output, random_mdp, table_of

import tabrl


@pytest.mark.parametrize("scale", [1, 1e-15])
def test_it_finds_a_distant_reward_that_the_defaults_miss(scale):
    def move(state, action):
        if action != state % 3:
            return 0, 0.001 * scale, False
        return (0, 10 * scale, False) if state == 29 else (state + 1, 0, False)

    chain = tabrl.MDP.from_table(table_of(30, 3, move))
    assert tabrl.train(chain, "q-learning").exact.gap_closed < 0.5
    assert tabrl.tune(chain, ["q-learning", "dyna-q"]).run.exact.gap_closed >= 0.99


def test_the_winner_is_scored_on_fresh_seeds_whatever_the_workers():
    first, second = (tabrl.tune(random_mdp(1), trials=6, steps=300, workers=count) for count in (1, 2))
    assert (first.agent, first.score) == (second.agent, second.score)
    assert first.score.mean not in [mean for _, mean in first.trials]


def test_a_given_setting_stays_fixed():
    best = tabrl.tune(random_mdp(1), tabrl.Sarsa(alpha=0.25), trials=6, steps=300)
    assert {(agent.name, agent.alpha) for agent, _ in best.trials} == {("sarsa", 0.25)}


def test_smartcab_for_success_and_the_command_that_reproduces_the_winner():
    best = tabrl.tune("smartcab", "q-learning", metric="success")
    assert best.score.mean >= 0.99
    output(cli(*shlex.split(best.command)[1:], "--out", "again"))
    assert (tabrl.load("again").q == best.run.q).all()


def test_the_command_writes_a_run_and_a_report():
    result = json.loads(output(cli("tune", "Taxi-v4", "--out", "out", "--json")))
    assert result["score"]["mean"] == pytest.approx(7.93) == tabrl.load(result["files"]["run"]).exact.policy


def test_an_unknown_metric_is_named():
    with pytest.raises(tabrl.TabrlError, match="did you mean 'success'"):
        tabrl.tune("smartcab", metric="sucess")
