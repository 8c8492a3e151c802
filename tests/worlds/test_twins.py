"""Each twin is stepped beside its original, from the same states."""

import gymnasium
import numpy as np
import pytest
from support import assert_mean, play, random_episodes

import tabrl
from tabrl.core.part import clone
from tabrl.problems.building import as_problem
from tabrl.worlds.twins import blackjack


def anywhere(name, env, rng):
    """States from all over the space, which random play would never reach."""
    reach = {"CartPole-v1": [2.5, 3, 0.22, 3], "Acrobot-v1": [3.14, 3.14, 12, 28], "Pendulum-v1": [9, 8]}
    low, high = (np.negative(reach[name]), reach[name]) if name in reach else (env.low, env.high)
    return rng.uniform(low, high)


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1"])
def test_steps_and_starts_agree(name):
    env, twin, rng = gymnasium.make(name).unwrapped, clone(as_problem(name).world), np.random.default_rng(0)
    env.action_space.seed(0)
    for _ in range(2000):
        env.reset()
        env.state, action = anywhere(name, env, rng), env.action_space.sample()
        twin.state = tuple(env.state)
        ours, theirs = twin.step(action), env.step(action)
        assert ours[0] == pytest.approx(theirs[0], abs=1e-4)
        assert (ours[1], ours[2]) == (pytest.approx(theirs[1], abs=1e-6), theirs[2])
    env.reset(seed=0)
    starts = np.array([(twin.reset(), env.reset()[0]) for _ in range(3000)])
    ours, theirs = np.quantile(starts, [0, 0.25, 0.75, 1], axis=0).swapaxes(0, 1)
    assert (abs(ours - theirs) <= 0.08 * np.ptp(theirs, axis=0)).all()


def test_blackjack_agrees_card_for_card(monkeypatch):
    env, twin, rng = gymnasium.make("Blackjack-v1").unwrapped, blackjack.Blackjack(), np.random.default_rng(0)
    for seed in range(3000):
        env.reset(seed=seed)
        deck = rng.integers(1, 11, 30).tolist()
        hits = int(rng.integers(3))
        ours = iter([*env.player, env.dealer[0], *deck[:hits], env.dealer[1], *deck[hits:]])
        theirs = iter(deck)
        twin.card = ours.__next__
        monkeypatch.setattr("gymnasium.envs.toy_text.blackjack.draw_card", lambda _, cards=theirs: next(cards))
        assert twin.reset() == env._get_obs()
        for action in [1] * hits + [0]:
            result = twin.step(action)
            assert result == env.step(action)[:3]
            if result[2]:
                break
        monkeypatch.undo()


def test_blackjack_deals_as_gymnasium_does():
    rng, exact = np.random.default_rng(0), tabrl.policy_value("Blackjack-v1", "random", 1).start_value
    assert_mean(play(gymnasium.make("Blackjack-v1"), lambda _: rng.integers(2), 10_000)[0], exact, 0)
    assert_mean(random_episodes("Blackjack-v1", 1_000_000).returns, exact, 0)


@pytest.mark.parametrize(
    ("name", "mark"), [("CartPole-v1", 475), ("MountainCar-v0", -110), ("Acrobot-v1", -100), ("Pendulum-v1", -200)]
)
def test_a_policy_from_the_twin_passes_on_the_original(name, mark):
    run = tabrl.train(name)
    assert run.path == "compiled"
    assert play(gymnasium.make(name), run.act, 100)[0].mean() >= mark


def test_blackjacks_preset():
    assert tabrl.train("Blackjack-v1").exact.policy == pytest.approx(-0.043113, abs=0.002)
