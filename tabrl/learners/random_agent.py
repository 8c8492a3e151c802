from tabrl.core.arrays import Floats
from tabrl.learners.agent import Agent
from tabrl.learners.learner import Learner


class RandomLearner(Learner):
    def learn(self, reward: float, after: int, terminated: bool) -> None:
        pass

    def choose(self, row: int) -> int:
        return self.table.any_allowed(row, self.explorer.rng.halves()[0])

    def policy(self) -> Floats:
        allowed = self.allowed()
        return allowed / allowed.sum(axis=1, keepdims=True)


class RandomAgent(Agent):
    """The baseline: any allowed action, uniformly, in training and afterwards. It learns nothing.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.RandomAgent(), steps=1000)
    """

    name = "random"
    learner = RandomLearner
    tile_defaults = {}
