"""Inventory control: a shop orders stock each morning, and it arrives the next.

    tabrl solve examples/inventory.py:Inventory
    tabrl train examples/inventory.py:Inventory --set demand=6

The class is plain Python. Subclassing `tabrl.World` is what makes it run compiled, and gives it an exact optimum.
"""

import tabrl

PRICE, UNIT_COST, DELIVERY_FEE, HOLDING_COST, LOST_GOODWILL = 5.0, 2.0, 8.0, 0.2, 1.0
CASE = 4  # units; orders are in whole cases
DAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
WEEK = 0.7, 0.8, 0.9, 1.0, 1.3, 1.6, 0.7  # each day's demand, relative to the mean


class Inventory(tabrl.World):
    action_space = 7
    action_names = [f"order {CASE * cases}" for cases in range(7)]
    max_episode_steps = 364
    terminates = False
    metrics = ("lost_sales",)
    observed = "day", "stock"
    level_names = {"day": DAYS}

    def __init__(self, capacity=40, demand=5.0):
        self.capacity, self.demand = capacity, float(demand)
        self.observation_space = [7, capacity + 1]

    def reset(self):
        self.day, self.stock, self.lost = 0, 0, 0
        return self.day, self.stock

    def step(self, action):
        ordered = CASE * action
        wanted = self.rng.poisson(self.demand * WEEK[self.day])
        sold = min(wanted, self.stock)
        self.lost += wanted - sold
        profit = PRICE * sold - LOST_GOODWILL * (wanted - sold) - HOLDING_COST * (self.stock - sold)
        if ordered:
            profit -= DELIVERY_FEE + UNIT_COST * ordered
        self.stock = min(self.stock - sold + ordered, self.capacity)
        self.day = (self.day + 1) % 7
        return (self.day, self.stock), profit, False

    def measure(self):
        return (self.lost,)

    def describe(self, observation):
        day, stock = observation
        return f"{DAYS[day]}, {stock} in stock"
