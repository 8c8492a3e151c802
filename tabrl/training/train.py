from collections.abc import Callable
from typing import Any

from tabrl.core.errors import TabrlError, as_seed
from tabrl.display.progress import Progress
from tabrl.learners import Sarsa
from tabrl.learners.agent import Agent
from tabrl.planning.objective import Objective
from tabrl.policies.evaluation import as_policy
from tabrl.policies.policy import Policy
from tabrl.problems.building import as_problem
from tabrl.problems.problem import Problem
from tabrl.solving.solve import solve_log
from tabrl.states.actions import Actions
from tabrl.states.base import StateMap
from tabrl.states.choice import States
from tabrl.training import fitting
from tabrl.training.checkpoints import checkpoint_count
from tabrl.training.commands import problem_arguments
from tabrl.training.recorder import KEPT_EPISODES
from tabrl.training.run import Run
from tabrl.training.settings import Settings, as_objective, choose_settings


def train(
    problem: Any,
    agent: Agent | type[Agent] | str | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    states: States = None,
    actions: Actions = None,
    checkpoints: int | None = None,
    policy: Any = None,
    progress: Progress = False,
    autosave: Callable[[Run], object] | None = None,
    **options: Any,
) -> Run:
    """Learn a policy. With nothing else given, it picks a learner that suits the problem, and stops once that settles.

    problem: a short name, a Gymnasium id, a file, an environment or a function that makes one, a World or an MDP.
        For a log, with no agent, it returns what `solve` does.
    agent: a learner, such as `QLearning(alpha=0.1)`, or its name.
    steps, episodes: the budget; give one at most.
    seed: it reaches every draw, of the learner and of the problem.
    gamma, horizon, average: the objective, as for `solve`. By default it is the return within the problem's step
        limit or, if there is none, the return discounted at the agent's gamma.
    states: `Tiles()`, `Bins(...)`, `Growing()`, or a function from an observation to its features.
    actions: the number or list of actions, if the problem declares none; the levels of each dimension of a Box.
    checkpoints: how many times to score the policy along the way, for `run.checkpoints`. The run is the same.
    policy: to follow this policy and predict its values, as `run.values`, in place of looking for a better one.
    progress: True for a bar, or a function that is called with the share done.
    autosave: a function that is given the run every half minute, such as `lambda run: run.save("run.npz")`.
    options: `max_episode_steps`; `masks`, to obey or ignore action masks; `dimensions`, names for the parts of the
        state; and the problem's own.

    Ctrl-C ends training early, and the run is returned as it stands. It warns if the policy is no good.

    >>> run = tabrl.train("CliffWalking-v1")
    >>> run.exact.policy, run.exact.optimum
    (-13.0, -13.0)
    """
    seed = as_seed(seed)
    built = as_problem(problem, seed, **options)
    count = checkpoint_count(checkpoints)
    if built.mdp and built.mdp.log and agent is None and policy is None:
        return solve_log(built, Objective.chosen(built.mdp, gamma, horizon, average), seed)  # type: ignore[return-value]
    asked = as_objective(built, gamma, horizon, average)
    agent = Sarsa() if agent is None and policy is not None else agent

    def attempt(built: Problem) -> Run:
        settings, state_map = choose_settings(built, agent, steps, episodes, states, actions, asked)
        run = new_run(built, settings, state_map, seed, None if policy is None else as_policy(policy, built, actions))
        run.arguments = None if run.predicts else problem_arguments(built, states, actions)
        return fitting.fit(run, settings.budget, progress, count, autosave)

    return fitting.warned(built.falling_back(attempt))


def new_run(
    problem: Problem,
    settings: Settings,
    states: StateMap,
    seed: int,
    target: Policy | None = None,
    keep: int = KEPT_EPISODES,
) -> Run:
    """A run that has learned nothing yet."""
    own_rows = problem.mdp is not None and problem.observed.owns(states)
    terms, chances = problem.terms(states, settings.actions), None
    if target is not None:
        if settings.agent.learner.policy is not Sarsa.learner.policy:
            raise TabrlError(f"{settings.agent.name} has a policy of its own, so it cannot predict another's values")
        chances = target.chances_by_row(problem, terms)
    step = settings.new_step(states, seed, keep, chances)
    if own_rows and settings.masked and target is None:  # so that acting obeys them in states that are never reached
        step.learner.rule_out(problem.observed.any_of(problem.model().allowed))
    run = Run(problem, settings, terms, step, seed)
    run.target = target
    if chances is not None and len(chances) == 1 and not target.is_same_everywhere:  # type: ignore[union-attr]
        run.why_python = run.why_python or "its policy is asked for each action"
    return run
