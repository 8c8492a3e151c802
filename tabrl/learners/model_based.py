import math

import numpy as np

from tabrl.core.arrays import Floats
from tabrl.core.state import ACTIONS, counter, per_pair, per_state, scalar
from tabrl.learners.agent import GENERAL_DEFAULTS, Agent, Option, option
from tabrl.learners.certainty_equivalence import CertaintyEquivalent, LearnedModel
from tabrl.learners.hidden_state import MODEL, TABLE, MarkovTest, Trials
from tabrl.learners.learner import Setup, effective_horizon
from tabrl.learners.review import Review, recommended
from tabrl.learners.schedules import VisitCount
from tabrl.learners.settling import Settling
from tabrl.learners.survey import RESET, UNTRIED, Survey
from tabrl.learners.traces import TraceLearner
from tabrl.planning.objective import Objective

SURVEY, PRACTICE, TRIAL = range(3)  # what an episode is for

PRACTICE_SHARE, HIDDEN_PRACTICE_SHARE, TRIAL_SHARE = 0.25, 0.9, 0.1  # of the steps
FOCUS = 4.0  # the survey's bonus for the pairs that matter to the policy, against that for all alike


class ModelBasedLearner(CertaintyEquivalent, TraceLearner):
    lam = 0.8
    tolerance: float

    deviations = per_pair()  # squared, of each pair's rewards from those that its outcomes pay on average
    known = per_state(dtype=bool)  # whether it has been acted in
    steps: int = counter()
    purpose: int = counter(below=3)
    age: int = counter()  # steps since the purpose was chosen
    leaving: bool = scalar(False)
    share: float = scalar()  # of the steps that are not for the survey
    owed: float = scalar()  # how many more of those are due
    hidden: bool = scalar(False)  # whether the observations have proved to hide something
    standing = per_state(dtype=np.uint16, below=ACTIONS)  # the model's policy, as it was at the last real change

    def __init__(self, setup: Setup) -> None:
        self.objective = setup.objective
        if self.objective is None and setup.agent.gamma != GENERAL_DEFAULTS["gamma"]:
            self.objective = Objective(setup.agent.gamma)
        gamma = (self.objective or setup.agent).gamma  # for reviews and practice, which need a discount
        super().__init__(setup._replace(agent=setup.agent.replace(gamma=gamma if gamma < 1 else 0.995)))
        self.survey, self.markov, self.trials = Survey(), MarkovTest(), Trials()
        self.settling = Settling(self.tolerance)
        self.may_reset = setup.may_reset and not setup.budget.episodes
        self.longest = max(50, round(2 * effective_horizon(self.gamma)))  # a longer episode adds little to a return

    def start(self, row: int) -> None:
        self.survey.start(row)
        self.markov.previous = -1
        self.choose_purpose()

    def stint(self) -> float:
        """Practice comes in stints of this many steps, so that it seldom breaks off the survey."""
        return max(200.0, self.steps / 64)

    def choose_purpose(self) -> None:
        if self.purpose == TRIAL and self.age:
            self.trials.end()
        self.age, self.count, self.leaving = 0, 0, False
        if self.owed <= (self.stint() if self.purpose == SURVEY else 0.0):
            self.purpose = SURVEY
        elif self.hidden and self.trials.steps[MODEL] + self.trials.steps[TABLE] < TRIAL_SHARE * self.steps:
            self.purpose = TRIAL
            self.trials.begin()
        else:
            self.purpose = PRACTICE

    def choose(self, row: int) -> int:
        table = self.table
        if self.purpose == TRIAL and self.trials.policy == MODEL and table.allows(row, self.standing[row]):
            return int(self.standing[row])
        action = self.survey.choose(table, row, self.explorer.rng)
        if self.purpose == SURVEY or (self.purpose == PRACTICE and not table.visits[row, action]):
            return action
        table.refresh(row)
        return table.greedy(row, 0) if self.purpose == TRIAL else self.explorer.choose(table, row)

    def learn(self, reward: float, after: int, terminated: bool) -> int:
        model, survey, pair = self.model, self.survey, self.pair()
        self.steps += 1
        self.age += 1
        self.owed += self.share - (self.purpose != SURVEY)
        self.deviations[self.row, self.action] += model.add(pair, reward, after, terminated)
        self.known[self.row], survey.cuts[self.row] = True, 0
        self.markov.add(pair, model.weights[pair], -1 if terminated else after)
        survey.renew(model, self.table, pair)
        if self.purpose == SURVEY:
            # Planning matters most at first, and while each try still adds much to what is known.
            work = 2e5 / (300 + self.steps) + max(8.0, 60 * min(1.0, 30 * model.pairs / self.steps))
            survey.plan(model, self.table, self.row, work)
        action = self.choose(after)
        if self.purpose == PRACTICE:
            self.spread(self.target(reward, self.table.q[after, action], terminated))
        elif self.purpose == TRIAL:
            self.trials.add(reward, self.gamma)
        if self.purpose == SURVEY:
            here = survey.q[after * self.table.width() + action] or UNTRIED
            self.leaving = here < RESET * survey.start_value or self.owed > 2 * self.stint()
        else:
            self.leaving = self.age >= self.longest
        if self.leaving and not self.may_reset:
            self.choose_purpose()
        self.leaving &= self.known[after]  # leaving a new state untried would waste the journey
        return action

    def wants_reset(self) -> bool:
        return self.leaving

    def finish(self, terminated: bool) -> None:
        if not (terminated or self.known[self.row]):
            self.survey.cut_off(self.row)

    def reserve(self, steps: int) -> int:
        """Reviews fall between stretches, at fixed step counts, so that a run repeats and resumes exactly."""
        if self.steps >= self.settling.next_review():
            self.review()
        return min(steps, self.settling.next_review() - self.steps)

    def review(self) -> None:
        """Solve the model, to aim the survey and the practice, and to see whether the policy has changed."""
        learned, settling = self.learned_model(), self.settling
        rows, growing = learned.rows, settling.has_grown(self.model.pairs)
        review = Review(learned, self.gamma, self.table.visits[rows], self.deviations[rows])
        self.survey.relevance.reshape(self.table.q.shape)[rows] = FOCUS * review.relevance()
        self.survey.renewed = 0
        if not self.hidden:
            self.table.q[rows], self.hidden = review.q, self.markov.rejects()
            if self.hidden:  # from here the table goes its own way, with the model's preferences and from optimism
                self.table.q[rows] = review.q.max() - review.gaps * review.tried
        if self.hidden:
            self.share, improved = HIDDEN_PRACTICE_SHARE, settling.beats_record(*self.trials.winner()[1:])
            self.trials.moments *= 0.3  # both policies move on
        else:
            # With nothing to aim for, practice is random play: a waste while there is more to survey, and after that
            # the only way on, should the observations hide some progress.
            self.share = 0.0 if review.indifferent and growing else PRACTICE_SHARE
            improved = growing or review.shortfall(self.standing[rows]) > self.tolerance
        if self.hidden or improved:
            self.standing[rows] = review.policy
        settling.note(review, self.steps, self.model.pairs, improved)

    def unsettled(self) -> str:
        return self.settling.why_not(self.steps, self.hidden)

    def learned_model(self) -> LearnedModel:
        return LearnedModel(self.model, self.table.width(), self.survey.starts)

    def solution(self, learned: LearnedModel) -> Floats:
        if self.hidden and self.trials.winner()[0] == TABLE:
            return learned.recommending(self.table.q[learned.rows])
        objective, standing = self.objective or Objective.chosen(learned.mdp), self.standing[learned.rows]
        q, policy = recommended(learned, objective, self.table.visits[learned.rows], self.deviations[learned.rows])
        if self.hidden:  # the policy that was on trial, since the model cannot be trusted to improve on it
            policy = np.where(learned.mdp.allowed[np.arange(len(policy)), standing], standing, policy)
        return learned.venturing(learned.recommending(q, policy), policy)


class ModelBased(Agent):
    """Learns a model in as few steps as it can, and answers with that model's best policy. It needs no settings.

    It acts to gain information, not reward: it heads for what it has never tried, and then for the outcomes that the
    best policy's value depends on most, resetting the problem when the start is the shorter way. A quarter of its
    steps practise the best policy so far. If the observations prove to hide something, most do, by SARSA(λ), and real
    trials decide between that policy and the model's. Only the practice uses alpha and epsilon.

    tolerance: the policy has settled once more experience improves it by less than this share.

    >>> import tabrl
    >>> run = tabrl.train(tabrl.MDP.from_grid(["S..", "H.G"]), tabrl.ModelBased(), steps=100)
    >>> run.exact.gap_closed
    1.0
    """

    tolerance: Option[float] = option(0.01, 0, math.inf)

    name = "model-based"
    learner = ModelBasedLearner
    step_cost = 10
    defaults = {"alpha": VisitCount(1.0, 0.0, 0.55), "epsilon": 0.1}
