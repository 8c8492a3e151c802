"""In the style of early 2016: it looks round while it is being built, and knows arrival by its place."""

import random

from environment import Agent, Environment, TrafficLight
from planner import RoutePlanner
from simulator import Simulator
from tally import Values

print("The script's own first line")


class Cab(Agent):
    def __init__(self, env):
        super().__init__(env)
        random.seed(1)
        self.planner, self.values, self.arrivals = RoutePlanner(env, self), Values(1.9), 0
        assert env.get_deadline(self) is None and env.sense(self).keys() == env.valid_inputs.keys()
        assert TrafficLight.valid_states == env.valid_inputs["light"]
        self.reset()

    def reset(self, destination=None):
        self.planner.route_to(destination)

    def update(self, t):
        where, self.next_waypoint = self.env.agent_states[self], self.planner.next_waypoint()
        self.state = self.env.sense(self)["light"], self.next_waypoint
        action = self.values.best(self.state)
        self.values.update(self.state, action, self.env.act(self, action), 1)
        self.arrivals += where["location"] == self.planner.destination
        self.env.status_text += f" arrivals: {self.arrivals}"


if __name__ == "__main__":
    e = Environment()
    cab = e.create_agent(Cab)
    e.set_primary_agent(cab, enforce_deadline=True)
    Simulator(e, update_delay=1.0).run(100)
    print("arrivals", cab.arrivals)
