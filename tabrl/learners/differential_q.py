import math

from tabrl.core.state import scalar
from tabrl.learners.agent import TILE_DEFAULTS, Agent, Option, option
from tabrl.learners.learner import Learner
from tabrl.learners.schedules import Exponential


class DifferentialLearner(Learner):
    eta: float
    gain: float = scalar()

    def learn(self, reward: float, after: int, terminated: bool) -> None:
        table, size = self.table, self.step_size(self.row, self.action)
        later = 0.0 if terminated else table.max(after)
        value = table.current(self.row, self.action)
        change = size * (reward - self.gain + later - value)
        table.set(self.row, self.action, value + change)
        self.gain = 0.0 if terminated else self.gain + self.eta * change  # nothing is earned after an ending


class DifferentialQ(Agent):
    """Differential Q-learning: seeks the highest average reward a step, on a problem that never ends.

        δ = r − ρ + max Q(s', ·) − Q(s, a);  Q(s, a) += α δ;  ρ += η α δ

    eta: η. ρ is the estimate of that average, `run.gain`. The values are relative, and gamma has no effect.
    Wan, Naik and Sutton (2021).

    >>> import tabrl
    >>> tabrl.DifferentialQ(eta=0.5).eta
    0.5
    """

    eta: Option[float] = option(0.05, 0, math.inf)

    name = "differential-q"
    learner = DifferentialLearner
    average = True
    defaults = {"gamma": 1.0, "alpha": Exponential(0.5, 0.0005)}
    tile_defaults = TILE_DEFAULTS
