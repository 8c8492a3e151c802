from tabrl.learners.agent import ON_POLICY_DEFAULTS, TILE_DEFAULTS, Agent, Option, option
from tabrl.learners.backlog import Backlog
from tabrl.learners.learner import Learner, Setup


class NStepLearner(Learner):
    n: int

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backlog = Backlog()

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        action = self.choose(after)
        self.backlog.add(self.row, self.action, reward)
        if self.backlog.count >= self.n:
            self.settle_oldest(after, action, terminated)
        return action

    def finish(self, terminated: bool) -> None:
        while self.backlog.count:
            self.settle_oldest(self.row, self.action, terminated)

    def settle_oldest(self, row: int, action: int, terminated: bool) -> None:
        backlog = self.backlog
        target = 0.0 if terminated else self.table.current(row, action)
        for at in range(backlog.count - 1, -1, -1):
            target = backlog.rewards[at] + self.gamma * target
        self.update(backlog.pairs[0, 0], backlog.pairs[0, 1], target)
        backlog.drop_oldest()


class NStepSarsa(Agent):
    """n-step SARSA: waits for `n` real rewards before it bootstraps.

        Q(s, a) += α [r₁ + γ r₂ + … + γⁿ Q(sₙ, aₙ) − Q(s, a)]

    Sutton & Barto, section 7.2.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.NStepSarsa(n=4), steps=1000)
    """

    n: Option[int] = option(4, 1, 10_000)

    name = "n-step-sarsa"
    learner = NStepLearner
    defaults = ON_POLICY_DEFAULTS
    tile_defaults = TILE_DEFAULTS
