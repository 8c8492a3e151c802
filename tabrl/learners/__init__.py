"""One file per update rule. Importing a learner here is all that it takes to offer it everywhere."""

from tabrl.learners.differential_q import DifferentialQ as DifferentialQ
from tabrl.learners.double_q import DoubleQ as DoubleQ
from tabrl.learners.dyna_q import DynaQ as DynaQ
from tabrl.learners.dyna_q_plus import DynaQPlus as DynaQPlus
from tabrl.learners.expected_sarsa import ExpectedSarsa as ExpectedSarsa
from tabrl.learners.mbie import MBIE as MBIE
from tabrl.learners.model_based import ModelBased as ModelBased
from tabrl.learners.monte_carlo import MonteCarlo as MonteCarlo
from tabrl.learners.n_step_sarsa import NStepSarsa as NStepSarsa
from tabrl.learners.posterior_sampling import PosteriorSampling as PosteriorSampling
from tabrl.learners.prioritized_sweeping import PrioritizedSweeping as PrioritizedSweeping
from tabrl.learners.q_lambda import QLambda as QLambda
from tabrl.learners.q_learning import QLearning as QLearning
from tabrl.learners.r_max import RMax as RMax
from tabrl.learners.random_agent import RandomAgent as RandomAgent
from tabrl.learners.replay_q import ReplayQ as ReplayQ
from tabrl.learners.sarsa import Sarsa as Sarsa
from tabrl.learners.sarsa_lambda import SarsaLambda as SarsaLambda
