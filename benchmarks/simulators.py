"""Textbook problems written as plain simulators, with no model."""

from gymnasium import spaces

import tabrl


class CarRental(tabrl.World):
    """Sutton & Barto's example 4.2. The action is the number of cars moved overnight from the first lot."""

    terminates = False

    def __init__(self, room=20, most_moved=5, requests=(3.0, 4.0), returns=(3.0, 2.0)):
        self.room, self.most_moved, self.requests, self.returns = room, most_moved, requests, returns
        self.action_space = spaces.Discrete(2 * most_moved + 1, start=-most_moved)

    def reset(self):
        self.first = self.second = self.room // 2
        return self.first, self.second

    def allows(self, column):
        return -self.second <= column - self.most_moved <= self.first

    def step(self, moved):
        first, second = min(self.first - moved, self.room), min(self.second + moved, self.room)
        out_first = min(self.rng.poisson(self.requests[0]), first)
        out_second = min(self.rng.poisson(self.requests[1]), second)
        self.first = min(first - out_first + self.rng.poisson(self.returns[0]), self.room)
        self.second = min(second - out_second + self.rng.poisson(self.returns[1]), self.room)
        return (self.first, self.second), 10.0 * (out_first + out_second) - 2.0 * abs(moved), False


class AccessControl(tabrl.World):
    """Sutton & Barto's example 10.2. Action 1 gives a server to the customer at the head of the queue."""

    action_space = 2
    terminates = False

    def __init__(self, servers=10):
        self.servers = servers

    def reset(self):
        self.free, self.priority = self.servers, self.rng.integers(4)
        return self.free, self.priority

    def step(self, accept):
        reward = 0.0
        if accept and self.free:
            self.free -= 1
            reward = 2.0**self.priority
        for _ in range(self.servers - self.free):
            if self.rng.random() < 0.06:
                self.free += 1
        self.priority = self.rng.integers(4)
        return (self.free, self.priority), reward, False


class ListedLostSales(tabrl.World):
    """Lost sales at p 39 and L 4, with its orders in a list and its settings in a dict."""

    action_space, costs = 36, True
    settings = {"demand": 5.0, "penalty": 39, "cap": 35}

    def reset(self):
        self.stock, self.coming = 0, [0, 0, 0]
        return self.stock, *self.coming

    def allows(self, order):
        return self.stock + sum(self.coming) + order <= self.settings["cap"]

    def step(self, order):
        left = self.stock - self.rng.poisson(self.settings["demand"])
        self.coming.append(order)
        self.stock = max(left, 0) + self.coming.pop(0)
        return (self.stock, *self.coming), max(left, 0) + self.settings["penalty"] * max(-left, 0), False
