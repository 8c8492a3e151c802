"""In the style of later 2016: it counts on waiting to pay nothing, and tries several settings in one script."""

import random

from environment import Agent, Environment
from planner import RoutePlanner
from simulator import Simulator
from tally import Values


class Cab(Agent):
    def __init__(self, env, alpha):
        super().__init__(env)
        self.planner, self.values, self.alpha, self.arrivals = RoutePlanner(env, self), Values(0), alpha, 0

    def reset(self, destination=None):
        self.planner.route_to(destination)

    def update(self, t):
        inputs, self.next_waypoint = self.env.sense(self), self.planner.next_waypoint()
        self.state = inputs["light"], inputs["oncoming"], self.next_waypoint
        action = self.values.best(self.state)
        self.values.update(self.state, action, self.env.act(self, action), self.alpha)
        self.arrivals += self.env.trial_data["success"]


if __name__ == "__main__":
    random.seed(1)
    for alpha in 0.2, 0.8:
        e = Environment(num_dummies=5)
        cab = e.create_agent(Cab, alpha)
        e.set_primary_agent(cab, enforce_deadline=True)
        Simulator(e, update_delay=0, display=False).run(n_trials=100)
        print("arrivals", cab.arrivals)
