"""What holds for every built-in world."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import assert_mean, output, play, python, random_episodes

import tabrl
from tabrl.worlds.catalogue import WORLDS

VARIANTS = [
    *((name, {}) for name in WORLDS),
    ("minirace", {"level": 2, "size": 3}),
    *(("minipong", {"level": level, "size": 3}) for level in (1, 2, 4, 5)),
    ("smartcab", {"features": ["deadline", "left"], "grid": (4, 3), "cars": 0}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_it_is_a_gymnasium_environment(name, options):
    env = gymnasium.make(WORLDS[name].id, render_mode="rgb_array", **options).unwrapped
    check_env(env, skip_render_check=True)
    env.action_space.seed(0)
    first = env.render()
    for _ in range(2000):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space
        if terminated or truncated:
            env.reset()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert (env.render() != first).any()


@pytest.mark.parametrize("name", WORLDS)
def test_the_compiled_form_has_the_same_rules(name):
    rng, env, compiled = np.random.default_rng(0), tabrl.make(name), random_episodes(name, 5000)
    returns, lengths = play(env, lambda _: rng.integers(env.action_space.n), 500)
    assert_mean(returns, compiled.returns.mean(), compiled.returns.std() / 70)
    assert_mean(lengths, compiled.lengths.mean(), compiled.lengths.std() / 70)


@pytest.mark.parametrize("imports", ["tabrl, gymnasium", "gymnasium, tabrl"])
def test_it_is_registered_whichever_is_imported_first(imports):
    script = f"import {imports}; print(gymnasium.make('tabrl/Minirace-v0').action_space)"
    assert output(python("-c", script)) == "Discrete(3)\n"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Taxi-v3", {}, "use Taxi-v4"),
        ("CliffWalking-v0", {}, "use CliffWalking-v1"),
        ("smartcabb", {}, "did you mean 'smartcab'"),
        ("minirace", {"level": 3}, "level must be at most 2"),
        ("minipong", {"size": 2}, "size must be at least 3"),
        ("minipong", {"levle": 2}, "did you mean 'level'"),
        ("smartcab", {"features": ["lights"]}, "did you mean 'light'"),
        ("smartcab", {"grid": (2, 2)}, "no trip of 4 blocks"),
        ("FrozenLake-v1", {"is_slippery": "False"}, "is_slippery must be True or False"),
        (42, {}, "not a problem"),
    ],
)
def test_a_bad_name_or_option_is_named(name, options, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.make(name, **options)
