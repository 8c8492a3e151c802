from tabrl.learners.agent import ON_POLICY_DEFAULTS, TILE_DEFAULTS, Agent
from tabrl.learners.learner import Learner


class ExpectedSarsaLearner(Learner):
    def learn(self, reward: float, after: int, terminated: bool) -> None:
        later = self.explorer.expectation(self.table, after)
        self.update(self.row, self.action, self.target(reward, later, terminated))


class ExpectedSarsa(Agent):
    """Expected SARSA: SARSA without the noise of sampling the next action.

        Q(s, a) += α [r + γ Σ π(a'|s') Q(s', a') − Q(s, a)]

    Van Seijen et al. (2009); Sutton & Barto, section 6.6.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.ExpectedSarsa(alpha=0.5, epsilon=0.1), steps=1000)
    """

    name = "expected-sarsa"
    learner = ExpectedSarsaLearner
    defaults = ON_POLICY_DEFAULTS
    tile_defaults = TILE_DEFAULTS
