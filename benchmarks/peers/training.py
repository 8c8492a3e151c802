"""Prints the steps a second of one way to do Q-learning on Taxi-v4. Each way returns its loop, ready to run."""

import sys
import time

import gymnasium
import numpy as np

STEPS = 100_000


def hand_written(env):
    q, rng = np.zeros((500, 6)), np.random.default_rng(0)

    def loop():
        state, _ = env.reset(seed=0)
        for _ in range(STEPS):
            action = rng.integers(6) if rng.random() < 0.1 else q[state].argmax()
            after, reward, terminated, truncated, _ = env.step(action)
            q[state, action] += 0.1 * (reward + 0.99 * q[after].max() * (not terminated) - q[state, action])
            state = env.reset()[0] if terminated or truncated else after
        return STEPS

    return loop


def table_rl(env):
    from table_rl import explorers, learners, step_size_schedulers

    explorer = explorers.ConstantEpsilonGreedy(0.1, 6)
    agent = learners.QLearning(500, 6, step_size_schedulers.ConstantStepSize(0.1), explorer, 0.99)

    def loop():
        state, _ = env.reset(seed=0)
        for _ in range(STEPS):
            state, reward, terminated, truncated, _ = env.step(agent.act(state, True))
            agent.observe(state, reward, terminated, truncated, True)
            if terminated or truncated:
                state, _ = env.reset()
        return STEPS

    return loop


def bettermdptools(env):
    from bettermdptools.algorithms.rl import RL

    env = gymnasium.wrappers.RecordEpisodeStatistics(env, buffer_length=1000)

    def loop():
        RL(env).q_learning(init_alpha=0.1, min_alpha=0.1, init_epsilon=0.1, min_epsilon=0.1, n_episodes=1000)
        return sum(env.length_queue)

    return loop


run = globals()[sys.argv[1]](gymnasium.make("Taxi-v4"))
began = time.perf_counter()
print(run() / (time.perf_counter() - began))
