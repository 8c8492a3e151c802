from typing import Any

from tabrl.display.progress import Progress
from tabrl.learners.agent import Agent
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.states.direct import Direct
from tabrl.training.origin import Origin
from tabrl.training.plan import as_seed, make_plan
from tabrl.training.run import Run
from tabrl.training.saving import Contents
from tabrl.worlds.problem import as_problem
from tabrl.worlds.table_world import TableWorld


def train(
    problem: Any,
    agent: Agent | str | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    states: States = None,
    actions: Actions = None,
    progress: Progress = False,
    **options: Any,
) -> Run:
    """Learn a policy. Whatever is left out comes from the problem's preset, or else from general defaults.

    problem: a short name, a Gymnasium id, a file, an environment or a function that makes one, a World or an MDP.
    steps, episodes: the budget; give one at most.
    states: `Bins(...)`, `Growing()`, or a function from an observation to its features.
    actions: the number or list of actions, if the problem declares none; the levels of each dimension of a Box.
    progress: True for a bar, or a function that is called with the share done.
    options: `max_episode_steps`; `masks`, to obey or ignore `info["action_mask"]`; and the problem's own.

    Ctrl-C ends training early, and the run is returned as it stands.
    """
    seed, problem = as_seed(seed), as_problem(problem, **options)
    plan, state_map = make_plan(problem, agent, steps, episodes, states, actions)
    step = plan.new_step(state_map, seed)
    if plan.masked and isinstance(problem.world, TableWorld) and isinstance(state_map, Direct):
        allowed = problem.world.allowed  # so that `act` knows them even in states that training never reaches
        step.learner.table.blocked[:] = ~allowed & allowed.any(axis=1, keepdims=True)
    return Run(Contents(Origin.of(problem), plan, seed, state_map, step), problem).trained(plan.budget, progress)
