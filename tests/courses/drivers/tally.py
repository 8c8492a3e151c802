"""A student's helper file, which itself imports from the course."""

import random

from environment import Environment


class Values(dict):
    """From each state to each action's value."""

    def __init__(self, start):
        self.start = start

    def __missing__(self, state):
        self[state] = dict.fromkeys(Environment.valid_actions, self.start)
        return self[state]

    def best(self, state):
        return random.choice([action for action, value in self[state].items() if value == max(self[state].values())])

    def update(self, state, action, reward, alpha):
        self[state][action] += alpha * (reward - self[state][action])
