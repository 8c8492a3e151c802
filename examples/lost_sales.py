"""Lost sales with a lead time (Zipkin, Operations Research 56(5), 2008): the least average cost, from a simulator.

An order takes `lead` periods to arrive, and demand that the stock cannot meet is lost. The usual rule tops the stock
and the orders on their way up to a fixed level. How much more than the optimum does the best such rule cost?
"""

import numpy as np
from scipy import stats

import tabrl


class LostSales(tabrl.World):
    costs = True
    terminates = False

    def __init__(self, lead=2, penalty=4.0, demand=5.0, cap=None):
        self.lead, self.penalty, self.demand = lead, float(penalty), float(demand)
        # It never pays to hold and await more than this.
        self.cap = cap or int(stats.poisson.ppf(penalty / (penalty + 1), demand * (lead + 1)))
        self.action_space = self.cap + 1
        self.observed = ["stock", *(f"due in {periods}" for periods in range(1, lead))]

    def reset(self):
        self.units = np.zeros(self.lead, np.int64)  # in stock, then on their way
        return self.units

    def allows(self, order):
        return self.units.sum() + order <= self.cap

    def step(self, order):
        left = self.units[0] - self.rng.poisson(self.demand)
        for at in range(self.lead - 1):
            self.units[at] = self.units[at + 1]
        self.units[-1] = order
        self.units[0] += max(left, 0)
        return self.units, max(left, 0) + self.penalty * max(-left, 0), False


if __name__ == "__main__":
    shop = LostSales()
    best = tabrl.solve(shop, average=True)

    def base_stock(level):  # on the model that `solve` derived
        return tabrl.policy_value(best.model, lambda units: max(level - sum(units), 0), average=True).gain

    cost, level = min((base_stock(level), level) for level in range(shop.cap // 2, shop.cap + 1))
    print(f"the optimum costs {best.gain:.4f} a period")
    print(f"the best base-stock rule, up to {level}, costs {cost:.4f}: {cost / best.gain - 1:.1%} more")
