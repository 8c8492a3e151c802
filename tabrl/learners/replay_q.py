import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.part import Index
from tabrl.core.primitives import rarely
from tabrl.core.state import ACTIONS, ROWS, array, counter, scalar
from tabrl.learners.agent import Agent, Option, option
from tabrl.learners.learner import Learner, Setup, per_weight
from tabrl.learners.progress import Progress
from tabrl.learners.schedules import Exponential
from tabrl.learners.tiled_table import RECENT

BATCH = 32  # steps that are learned from together, last first
LONGEST_HOLD = 100
AVERAGING = 0.3  # the share of the way that the average moves, each time the run has grown by a 32nd
ANNEALING = 100_000  # steps. The defaults span no share of the budget, so the run may stop whenever it has settled.

# What followed a remembered state.
NOTHING, NEXT, END = range(3)


class ReplayLearner(Learner):
    """It remembers the latest states in a ring, each with the step taken from it."""

    lam: float
    gap: float
    replays: int

    average = per_weight("initial_weight")
    newest: int = counter(name="memory/newest")  # counts all states, from 1
    learned: int = counter(name="memory/learned")  # the steps from earlier states than this have been learned from
    pairs = array(RECENT, 2, dtype=np.uint32, below=(ROWS, ACTIONS), name="memory/pairs")
    rewards = array(RECENT, name="memory/rewards")
    sequels = array(RECENT, dtype=np.uint8, name="memory/sequels")
    earned: float = scalar()  # all rewards
    spent: float = scalar()  # all the weight that discounting and endings have taken from the future
    hold: Index = counter()  # further steps for which the action is kept
    next_average: int = scalar(1)

    def __init__(self, setup: Setup) -> None:
        self.initial_weight = setup.table.initial_weight
        super().__init__(setup)
        self.progress = Progress()

    def consistent(self) -> bool:
        return 0 <= self.newest - self.learned <= BATCH

    def start(self, row: int) -> None:
        self.remember(row)
        self.learned, self.hold = self.newest, 0

    def remember(self, row: int) -> None:
        self.newest += 1
        self.pairs[self.newest % RECENT, 0], self.sequels[self.newest % RECENT] = row, NOTHING

    def choose(self, row: int) -> int:
        if self.hold and self.table.allows(row, self.action):
            self.hold -= 1
            return self.action
        action = self.explorer.choose(self.table, row)
        self.hold = 0
        if self.table.q[row, action] < self.table.best[row] or self.table.is_tied(row):
            self.hold = int(1 / max(self.random(), 1 / LONGEST_HOLD)) - 1
        return action

    def learn(self, reward: float, after: int, terminated: bool) -> None:
        at = self.newest % RECENT
        self.pairs[at, 1], self.rewards[at], self.sequels[at] = self.action, reward, END if terminated else NEXT
        self.progress.add(reward)
        self.earned += reward
        self.spent += 1.0 if terminated else 1 - self.gamma
        if not terminated:
            self.remember(after)
        if self.newest - self.learned >= BATCH:
            self.catch_up()

    def finish(self, terminated: bool) -> None:
        self.catch_up()
        self.progress.close()

    def catch_up(self) -> None:
        """Learn from the steps that wait, and from as many again for each replay."""
        length, oldest = self.newest - self.learned, max(self.newest - RECENT + 1, 1)
        for replay in range(1 + self.replays):
            last = self.newest - (int(self.random() * (self.newest - oldest)) if replay else 0)
            self.learn_backwards(max(last - length, oldest), last)
        self.learned = self.newest
        if rarely(self.newest >= self.next_average):
            self.next_average = self.newest + max(self.newest // 32, 4 * BATCH)
            self.update_average()
            self.progress.mark()

    def level(self) -> float:
        """The table holds values less this: their mean, if that is positive.

        What has not been tried then never looks worse than the usual, whatever constant is added to the rewards.
        """
        return max(self.earned, 0.0) / max(self.spent, 1.0)

    def learn_backwards(self, first: int, last: int) -> None:
        table, level, later = self.table, self.level(), 0.0
        for index in range(last, first - 1, -1):
            at = index % RECENT
            row, action, sequel = self.pairs[at, 0], self.pairs[at, 1], self.sequels[at]
            best = table.max(row)
            if sequel == NOTHING or (index == last and sequel == NEXT):
                later = best
                continue
            value, target = table.q[row, action], self.target(self.rewards[at], later + level, sequel == END) - level
            error = target - self.gap * max(best - value, 0.0) - value
            table.set(row, action, value + self.step_size(row, action) * error)
            later = table.best[row] + self.lam * (target - table.best[row])

    def update_average(self) -> None:
        average, weights = self.average, self.table.stored()
        level, share = self.level() / self.table.tilings, max(AVERAGING, 1 / (self.progress.marks + 1))
        for row in range(len(average)):
            for action in range(self.table.width()):
                average[row, action] += share * (weights[row, action] + level - average[row, action])

    def values(self) -> Floats:
        return self.average

    def unsettled(self) -> str:
        if self.newest < 2 * ANNEALING:
            return "it is too early to tell"
        return self.progress.unsettled(patient=self.newest < 6 * ANNEALING)


class ReplayQ(Agent):
    """Q(λ) with replay: the default for continuous observations, on tiles. No setting depends on the reward's scale.

        G = r + γ [(1 − λ) max Q(s', ·) + λ G'];  Q(s, a) += α [G − gap (max Q(s, ·) − Q(s, a)) − Q(s, a)]

    lam: λ. Steps are learned from in batches, last first (Peng and Williams, 1996).
    replays: how many batches are drawn from the latest 32,768 steps for each new one (Lin, 1992).
    gap: widens the lead of the best action, so that errors seldom hide it (Bellemare et al., 2016).

    An exploring action is held for n steps or more with a chance of 1/n, which finds rewards that dithering does not
    (Dabney et al., 2021). `run.q` is a moving average of the weights, whose policy is steadier than theirs.

    >>> import tabrl
    >>> tabrl.ReplayQ(replays=4).replays
    4
    """

    lam: Option[float] = option(0.8, 0, 1)
    replays: Option[int] = option(2, 0, 1000)
    gap: Option[float] = option(0.25, 0, 0.99)

    name = "replay-q"
    learner = ReplayLearner
    step_cost = 5
    defaults = tile_defaults = {
        "alpha": Exponential(0.3, 0.04, steps=5 * ANNEALING),
        "gamma": 0.995,
        "epsilon": Exponential(0.1, 0.01, steps=ANNEALING),
    }
