from tabrl.learners.agent import TILE_DEFAULTS, Agent, Option, option
from tabrl.learners.traces import TraceLearner


class QLambdaLearner(TraceLearner):
    def learn(self, reward: float, after: int, terminated: bool) -> int:
        self.table.refresh(after)
        self.spread(self.target(reward, self.table.best[after], terminated))
        action = self.choose(after)
        if self.table.q[after, action] < self.table.best[after]:
            self.count = 0
        return action


class QLambda(Agent):
    """Watkins's Q(λ): Q-learning with replacing traces, which are cut whenever it explores.

        δ = r + γ max Q(s', ·) − Q(s, a);  e(s, a) = 1;  Q += α δ e;  e *= γ λ if a' is greedy, else 0

    `lam` is λ. Watkins (1989); Sutton & Barto, section 12.10.

    >>> run = tabrl.train("FrozenLake-v1", tabrl.QLambda(lam=0.8), steps=1000)
    """

    lam: Option[float] = option(0.8, 0, 1)

    name = "q-lambda"
    learner = QLambdaLearner
    tile_defaults = TILE_DEFAULTS
