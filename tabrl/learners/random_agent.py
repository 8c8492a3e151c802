from tabrl.learners.agent import Agent, Learner


class Rule(Learner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        return self.choose(after)

    def choose(self, row: int) -> int:
        return self.table.any_allowed(row, self.explorer.rng.halves()[0])


class RandomAgent(Agent):
    """The baseline: any allowed action, uniformly, in training and afterwards. It learns nothing."""

    name = "random"
    learner = Rule
