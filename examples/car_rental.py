"""Sutton & Barto, figure 4.2: policy iteration finds how many cars Jack should move between his two lots."""

from gymnasium.spaces import Discrete
from matplotlib import pyplot

import tabrl


class CarRental(tabrl.World):
    action_space, observed = Discrete(11, start=-5), ("first lot", "second lot")

    def reset(self):
        self.cars = 10, 10
        return self.cars

    def allows(self, index):
        return -self.cars[1] <= index - 5 <= self.cars[0]

    def day(self, cars, requests, returns):
        rented = min(self.rng.poisson(requests), cars)
        return min(cars - rented + self.rng.poisson(returns), 20), 10 * rented

    def step(self, moved):
        first, first_takings = self.day(min(self.cars[0] - moved, 20), 3, 3)
        second, second_takings = self.day(min(self.cars[1] + moved, 20), 4, 2)
        self.cars = first, second
        return self.cars, first_takings + second_takings - 2 * abs(moved), False


best = tabrl.solve(CarRental, gamma=0.9)
figure, axes = pyplot.subplots(2, 3, figsize=(13, 7), layout="constrained")
policy = [5] * best.model.states  # the column of the action that moves no cars
for number, ax in enumerate(axes.flat[:5]):
    evaluated = tabrl.policy_value(best.model, policy, gamma=0.9)
    print(f"Policy {number} is at most {abs(best.values - evaluated.values).max():.2f} short of the optimum.")
    tabrl.plot.policy(evaluated, ax).set_title(f"Cars moved by policy {number}")
    policy = evaluated.q.argmax(axis=1)
tabrl.plot.values(evaluated, axes[1, 2]).set_title("Its values")
print("Values:", *(f"{evaluated.values[best.row((cars, cars))]:.4f} with {cars} at each lot" for cars in (0, 10, 20)))
print(f"From a full lot to an empty one, move {best.act((20, 0))} one way or {best.act((0, 20))} the other.")
figure.savefig("car_rental.png")
