from tabrl.learners.agent import ON_POLICY_DEFAULTS, TILE_DEFAULTS, Agent
from tabrl.learners.learner import Learner


class SarsaLearner(Learner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        action = self.choose(after)
        self.update(self.row, self.action, self.target(reward, self.table.q[after, action], terminated))
        return action


class Sarsa(Agent):
    """SARSA: learns the values of the policy that it follows, exploration included.

        Q(s, a) += α [r + γ Q(s', a') − Q(s, a)]

    Rummery and Niranjan (1994); Sutton & Barto, section 6.4.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.Sarsa(alpha=0.1, epsilon=0.1), steps=1000)
    """

    name = "sarsa"
    learner = SarsaLearner
    defaults = ON_POLICY_DEFAULTS
    tile_defaults = TILE_DEFAULTS
