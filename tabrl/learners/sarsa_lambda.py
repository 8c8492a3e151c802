from tabrl.learners.agent import ON_POLICY_DEFAULTS, TILE_DEFAULTS, Agent, Option, option
from tabrl.learners.traces import TraceLearner


class SarsaLambdaLearner(TraceLearner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        action = self.choose(after)
        self.spread(self.target(reward, self.table.q[after, action], terminated))
        return action


class SarsaLambda(Agent):
    """SARSA(λ) with replacing traces: each error also reaches the pairs that led up to it.

        δ = r + γ Q(s', a') − Q(s, a);  e(s, a) = 1;  Q += α δ e;  e *= γ λ

    `lam` is λ. Singh and Sutton (1996); Sutton & Barto, section 12.7.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.SarsaLambda(lam=0.8), steps=1000)
    """

    lam: Option[float] = option(0.8, 0, 1)

    name = "sarsa-lambda"
    learner = SarsaLambdaLearner
    defaults = ON_POLICY_DEFAULTS
    tile_defaults = TILE_DEFAULTS
