from tabrl.core.streams import below
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.experience import ModelLearner, split


class DynaQLearner(ModelLearner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.learn_directly(reward, after, terminated)
        for _ in range(self.planning_steps):
            pick, draw = self.explorer.rng.halves()
            pair = self.model.tried[below(self.model.pairs, pick)]
            row, action = split(pair, self.table)
            self.update(row, action, self.model.target(self.model.sample(pair, draw / 2**32), self.table, self.gamma))
        return self.choose(after)


class DynaQ(Agent):
    """Dyna-Q: after each real step, `planning_steps` more Q-learning updates from remembered ones.

        Q(s, a) += α [r + γ max Q(s', ·) − Q(s, a)], for a tried pair and an outcome drawn by its frequency

    The book keeps only the last outcome, which is the same in a deterministic world and wrong in any other.
    Sutton (1990); Sutton & Barto, section 8.2.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.DynaQ(planning_steps=20), steps=1000)
    """

    planning_steps: Option[int] = option(10, 0, 100_000)

    name = "dyna-q"
    learner = DynaQLearner
    step_cost = 5
