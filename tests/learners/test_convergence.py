import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LEARNERS, Walk, random_mdp

import tabrl


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("negative", [False, True])
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), states=st.integers(4, 20))
def test_given_only_a_budget_each_learner_nears_the_optimum(name, negative, seed, states):
    mdp = random_mdp(seed, states=states, negative=negative)
    run = tabrl.train(mdp, name, steps=2_000_000 // LEARNERS[name].step_cost, seed=seed)
    assert run.exact.gap_closed >= 0.95


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_works_on_the_python_path(name):
    run = tabrl.train(Walk(), name, steps=30_000, max_episode_steps=100)
    assert (run.path, [run.act(place) for place in range(7)]) == ("python", [2] * 7)


def test_the_random_agent_is_the_random_policy():
    run = tabrl.train(random_mdp(0), tabrl.RandomAgent(), steps=1000)
    assert run.exact.gap_closed == 0
    assert {run.act(0) for _ in range(50)} == {0, 1, 2}
