"""A learner of your own: one-step actor-critic (Sutton & Barto, section 13.5), with a schedule for each half."""

import math

import tabrl


class ActorCritic(tabrl.Agent):
    beta: tabrl.Setting = tabrl.Linear(0.05, 0.01)  # the actor's step size; alpha is the critic's
    defaults = {"alpha": tabrl.Exponential(0.5, 0.01)}

    class learner(tabrl.Learner):
        v = tabrl.per_state()  # the critic; the table holds the actor's preferences

        def propensity(self, row, action):
            return math.exp(self.table.q[row, action] - self.table.max(row))

        def learn(self, reward, after, terminated):
            row, action = self.row, self.action
            error = self.target(reward, self.v[after], terminated) - self.v[row]
            self.v[row] += self.step_size(row, action) * error
            gradient = [(other == action) - self.probability(row, other) for other in range(self.table.width())]
            for other, slope in enumerate(gradient):
                self.table.q[row, other] += self.beta.at(self.table.visits[row, action]) * error * slope


if __name__ == "__main__":
    print(tabrl.train("FrozenLake-v1", ActorCritic(), steps=2_000_000).exact)
