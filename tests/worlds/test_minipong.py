"""Figures were measured on the original program, and are given with their standard errors."""

from support import assert_mean, play, random_episodes

import tabrl


def test_random_play():
    episodes = random_episodes("minipong", 200_000)
    assert_mean(episodes.returns, 3.288, 0.010)
    assert_mean(episodes.lengths, 27.52, 0.02)
    assert_mean(episodes.returns, tabrl.policy_value("minipong", "random", 1).start_value, 0)


def test_staying():
    returns, lengths = play(tabrl.make("minipong"), lambda _: 0, 3000)
    assert_mean(returns, 3.424, 0.012)
    assert_mean(lengths, 27.80, 0.02)


def test_following_the_ball_never_misses():
    env = tabrl.make("minipong", level=1, max_episode_steps=2000)
    returns, lengths = play(env, lambda seen: 0 if abs(seen[0]) <= 1 else 1 if seen[0] < 0 else 2, 40)
    assert_mean(returns, 809, 5)
    assert (lengths == 2000).all()


def test_each_level_shows_its_own_senses():
    x, y, dx, dy, dz = tabrl.make("minipong", level=5).reset(seed=3)[0]
    seen = [tabrl.make("minipong", level=level).reset(seed=3)[0].tolist() for level in (1, 2, 3, 4)]
    assert seen == [[dz], [y, dz], [y, dx, dz], [x, y, dx, dy]]
    assert (y, dy) == (3, 1)
