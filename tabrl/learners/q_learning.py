from tabrl.learners.agent import TILE_DEFAULTS, Agent
from tabrl.learners.learner import Learner


class QLearner(Learner):
    def learn(self, reward: float, after: int, terminated: bool) -> None:
        self.update(self.row, self.action, self.target(reward, self.table.best[after], terminated))


class QLearning(Agent):
    """Q-learning: learns the greedy policy's values while it explores.

        Q(s, a) += α [r + γ max Q(s', ·) − Q(s, a)]

    Watkins (1989); Sutton & Barto, section 6.5.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.QLearning(alpha=0.1, gamma=0.99, epsilon=0.1), steps=1000)
    """

    name = "q-learning"
    learner = QLearner
    tile_defaults = TILE_DEFAULTS
