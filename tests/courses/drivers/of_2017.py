"""In the style of 2017: it learns while ε falls, and is then tested."""

import random

import numpy as np
from environment import Agent, Environment
from planner import RoutePlanner
from simulator import Simulator
from tally import Values


class Cab(Agent):
    def __init__(self, env, learning=False, epsilon=1.0, alpha=0.5):
        super().__init__(env)
        self.planner, self.Q = RoutePlanner(env, self), Values(0.0)
        self.learning, self.epsilon, self.alpha = learning, epsilon, alpha

    def reset(self, destination=None, testing=False):
        self.planner.route_to(destination)
        self.epsilon, self.alpha = (0, 0) if testing else (self.epsilon - np.float64(1 / 512), self.alpha)

    def update(self):
        inputs, self.next_waypoint = self.env.sense(self), self.planner.next_waypoint()
        self.state = self.next_waypoint, inputs["light"], inputs["oncoming"], inputs["left"] == "forward"
        exploring = not self.learning or random.random() < self.epsilon
        action = random.choice(self.env.valid_actions) if exploring else self.Q.best(self.state)
        self.Q.update(self.state, action, self.env.act(self, action), self.alpha)


if __name__ == "__main__":
    random.seed(1)
    env = Environment(verbose=False, num_dummies=100, grid_size=(8, 6))
    env.set_primary_agent(env.create_agent(Cab, learning=True), enforce_deadline=True)
    Simulator(env, update_delay=0.01, log_metrics=True, optimized=True).run(tolerance=0.05, n_test=30)
