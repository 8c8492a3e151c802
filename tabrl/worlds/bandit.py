"""The k-armed testbed of Sutton & Barto, section 2.3."""

from collections.abc import Sequence

import numpy as np

from tabrl.core.errors import number, whole
from tabrl.models.mdp import MDP
from tabrl.worlds.world import World

MOST_ARMS = 10_000


class Bandit(World):
    """Each pull is an episode, and pays the arm's value plus normal noise.

    arms: how many, or a list of their values.
    mean, spread: of the normal distribution from which each seed draws the values, if they are not listed.
    noise: the standard deviation of a reward about its arm's value.
    drift: that of the step which every value takes after each pull; exercise 2.5 has spread=0 and drift=0.01. Test
        episodes start again from the first values, so judge a learner on drifting arms by its own episodes.

    Metrics: `optimal`, whether the arm was a best one, and `regret`, how much less than the best it was worth.

    >>> tabrl.solve(Bandit, arms=[0.2, 0.7, 0.4]).start_value
    0.7
    """

    observation_space = max_episode_steps = 1
    metrics = "optimal", "regret"

    def __init__(
        self,
        arms: int | Sequence[float] = 10,
        mean: float = 0.0,
        spread: float = 1.0,
        noise: float = 1.0,
        drift: float = 0.0,
    ) -> None:
        mean, spread = number("mean", mean), number("spread", spread, 0)
        self.noise, self.drift = number("noise", noise, 0), number("drift", drift, 0)
        if isinstance(arms, list | tuple | range | np.ndarray):
            whole("the number of arms", len(arms), 2, MOST_ARMS)
            self.values = np.array([number("an arm's value", value) for value in arms])
        else:
            self.values = np.array([self.rng.normal(mean, spread) for _ in range(whole("arms", arms, 2, MOST_ARMS))])
        self.action_space, self.best = len(self.values), float(self.values.max())
        self.pulled, self.paid, self.regret = -1, 0.0, 0.0

    def reset(self) -> int:
        return 0

    def step(self, action: int) -> tuple[int, float, bool]:
        self.pulled, self.regret = action, self.best - self.values[action]
        self.paid = self.rng.normal(self.values[action], self.noise)
        if self.drift:
            self.best = -np.inf
            for arm in range(len(self.values)):
                self.values[arm] += self.rng.normal(0.0, self.drift)
                self.best = max(self.best, self.values[arm])
        return 0, self.paid, True

    def measure(self) -> tuple[bool, float]:
        return self.regret == 0, self.regret

    def model(self, most_outcomes: float) -> MDP | None:
        """Noise changes no expected value, so it is left out."""
        return None if self.drift else MDP.from_table([[[(1, 0, value, True)] for value in self.values]])
