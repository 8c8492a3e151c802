"""Small problems and helpers that several test files share.

Each new pairing of a world, a learner and a number of actions takes seconds to compile, so most have three actions.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

import tabrl
import tabrl.learners
from tabrl.learners.agent import AGENTS

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
LEARNERS = {name: agent for name, agent in AGENTS.items() if name != "random"}


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)


def cli(*arguments, **environment):
    return python("-m", "tabrl", *arguments, **environment)


def output(finished):
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def written(name, text):
    Path(name).write_bytes(text.encode())
    return name


def assert_mean(samples, mean, error):
    """`error` is the standard error of the published figure; that of the samples is added to it."""
    assert abs(np.mean(samples) - mean) <= 4 * np.sqrt(error**2 + np.var(samples) / len(samples))


def random_arrays(seed, states=12, actions=3, negative=False):
    """Each action leads to one of three states."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((actions, states, states))
    for row in transitions.reshape(-1, states):
        row[rng.choice(states, min(3, states), replace=False)] = rng.dirichlet(np.ones(min(3, states)))
    return transitions, rng.random((states, actions)) - 1.5 * negative


def random_mdp(seed, **options):
    return tabrl.MDP.from_arrays(*random_arrays(seed, **options))


def table_of(states, actions, move):
    """A Gymnasium-style table from `move(state, action) -> (next state, reward, terminated)`."""
    return [[[(1.0, *move(state, action))] for action in range(actions)] for state in range(states)]


class Corridor:
    """A plain object with no spaces. Action 2 moves on, action 1 back, and the far end pays 1."""

    def __init__(self, length=5):
        self.length = length

    def reset(self):
        self.place = 0
        return self.see()

    def step(self, action):
        self.place = max(0, self.place + (0, -1, 1)[action])
        return self.see(), float(self.place == self.length), self.place == self.length

    def see(self):
        return self.place


class Walk(gymnasium.Env):
    """A slippery corridor that draws from its seeded generator."""

    observation_space, action_space = spaces.Discrete(8), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(3))
        return self.place, {}

    def step(self, action):
        move = (0, -1, 1)[action] if self.np_random.random() < 0.8 else -1
        self.place = max(0, self.place + move)
        return self.place, self.np_random.normal(-1, 0.1), self.place == 7, False, {}


class Shows(gymnasium.Env):
    """Shows the given observations in turn, for ever."""

    action_space = spaces.Discrete(3)

    def __init__(self, space, observations, reward=1.0):
        self.observation_space, self.observations, self.reward, self.count = space, observations, reward, -1

    def reset(self, *, seed=None, options=None):
        return self.step(0)[0], {}

    def step(self, action):
        self.count += 1
        return self.observations[self.count % len(self.observations)], self.reward, False, False, {}


def play(env, choose, episodes, seed=0):
    """The return and length of each episode of a policy, through the Gymnasium interface."""
    results = []
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else seed)
        total, length, over = 0.0, 0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(choose(observation))
            total, length, over = total + reward, length + 1, terminated or truncated
        results.append((total, length))
    return np.transpose(results)


def random_episodes(problem, episodes, **options):
    return tabrl.train(problem, tabrl.RandomAgent(), episodes=episodes, **options).episodes


def decoded(path):
    import av

    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@contextlib.contextmanager
def windowed(display, *arguments):
    """Starts Python on a virtual screen. Yields the process, and a function that presses a key and awaits a title."""
    environment = os.environ | {"DISPLAY": display}

    def xdotool(*words):
        return subprocess.run(["xdotool", *words], env=environment, capture_output=True, text=True).stdout.strip()

    def titled(title):
        # Looked up each time, as SDL replaces the window that it first opens.
        windows = xdotool("search", "--onlyvisible", "--class", ".").split()
        return next((window for window in windows if title in xdotool("getwindowname", window)), None)

    def press(key, title=None):
        xdotool("key", key)
        wait_for(lambda: title is None or titled(title))

    with subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            xdotool("windowfocus", "--sync", wait_for(lambda: titled("Esc quits")))
            yield process, press
        finally:
            process.kill()
