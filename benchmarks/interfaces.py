"""Thousand steps a second where Python takes part, beside the nearest thing without tabrl."""

import itertools
import runpy

import gymnasium
import numpy as np

import rlTools
import tabrl
from benchmarks.measuring import ROOT, seconds
from smartcab.agent import DRIVERS
from smartcab.environment import Environment
from smartcab.simulator import Simulator

HEADER = "job", "k steps/s", "beside", "k steps/s", "ratio"


class Trivial:
    def reset(self):
        self.age, self.state = 0, np.zeros(2)
        return self.state

    def step(self, action):
        self.age += 1
        return self.state, 1.0, self.age == 100


def numpy_sarsa(env, episodes):
    q = np.full((225, 3), 0.333)

    def choose(state):
        row = int(state[0] + 7) * 15 + int(state[1] + 7)
        return row, np.random.randint(3) if np.random.random() < 0.1 else q[row].argmax()

    for _ in range(episodes):
        pair, done = choose(env.reset()), False
        while not done:
            state, reward, done = env.step(pair[1])
            after = choose(state)
            q[pair] += 0.1 * (reward + (0 if done else 0.9 * q[after]) - q[pair])
            pair = after


def step_alone(env, actions):
    env.reset()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()


def beside(job, steps, function, other, other_steps, other_function):
    times = np.array([[seconds(function, 1), seconds(other_function, 1)] for _ in range(9)]).min(axis=0)
    ours, theirs = np.array([steps, other_steps]) / times / 1000
    return job, ours, other, theirs, ours / theirs


def python_path(name, steps=50_000):
    env = gymnasium.Wrapper(gymnasium.make(name))  # any wrapper rules out the compiled path
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    states = tabrl.Bins(10, -3, 3) if name == "CartPole-v1" else None
    job = f"`train` on the Python path, {name}"
    train = lambda: tabrl.train(env, tabrl.QLearning(epsilon=1), steps=steps, states=states)  # noqa: E731
    return beside(job, steps, train, "stepping it alone", steps, lambda: step_alone(env, actions))


def own_world():
    world = runpy.run_path(ROOT / "examples/inventory.py")["Inventory"]

    class Plain:
        """The same class, as it would be written without tabrl."""

        __init__, reset, step, rng = world.__init__, world.reset, world.step, np.random.default_rng(0)

    def train(problem, steps):
        return lambda: tabrl.train(problem, "q-learning", steps=steps, actions=7, max_episode_steps=364)

    compiled = "`train` on the inventory example", 5_000_000, train(world, 5_000_000)
    yield beside(
        *compiled, "its Gymnasium form, from Python", 20_000, train(gymnasium.Wrapper(tabrl.make(world)), 20_000)
    )
    yield beside(*compiled, "a plain Python object", 100_000, train(Plain, 100_000))


def course_toolkit():
    def simulate(env, *settings, **layers):
        np.random.seed(0)
        return rlTools.simulate(env, *settings, **layers)

    ours = "`rlTools.simulate`, plain Python", 100_000, lambda: simulate(Trivial(), 0.1, 0.9, 500, 3, 0.1, a=15, b=15)
    yield beside(*ours, "hand-written NumPy SARSA", 100_000, lambda: numpy_sarsa(Trivial(), 1000))
    table = simulate("minirace", 0.2, 0.9, 5000, 3, 0.05, x=13)[0]
    level_2 = tabrl.make("minirace", level=2)
    for job, play in {
        "validating Minirace, 200 rounds": lambda: simulate(tabrl.make("minirace"), 0, 0, 200, 3, 0, table, x=13),
        "training Minirace level 2, 20,000 rounds": lambda: simulate(level_2, 0.2, 0.9, 20_000, 3, 0.01, x=15, y=15),
    }.items():
        steps = sum(min(total + 1, 20_000) for total in itertools.chain(*play()[1:]))
        yield f"`rlTools.simulate`, {job}", steps / seconds(play) / 1000, "", "", ""

    def episodes():
        return sum(
            rlTools.runEpisode(level_2, table, True, False, 0.1, 0.2, 0.9, x=15, y=15)[1] + 1 for _ in range(500)
        )

    table = np.zeros((225, 3))
    steps, time = episodes(), seconds(episodes, 1)
    yield f"`rlTools.runEpisode`, short episodes: {time / 500 * 1e6:.0f} µs a call", steps / time / 1000, "", "", ""


def drive(driver):
    env = Environment(seed=0)
    env.set_primary_agent(env.create_agent(driver), enforce_deadline=True)
    return sum(trial.steps for trial in Simulator(env, display=False, quiet=True).run(1000))


def rows():
    yield from map(python_path, ["Taxi-v4", "FrozenLake-v1", "CartPole-v1"])
    yield from own_world()
    yield from course_toolkit()
    for name, driver in DRIVERS.items():
        yield f"`smartcab`, {name} driver", drive(driver) / seconds(lambda: drive(driver)) / 1000, "", "", ""  # noqa: B023
