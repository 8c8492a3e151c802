from typing import Any

from tabrl.display.progress import Progress
from tabrl.learners.agent import Agent
from tabrl.problems.problem import as_problem
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.origin import Origin
from tabrl.training.plan import as_seed, first_step, make_plan
from tabrl.training.run import Run
from tabrl.training.saving import Contents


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
    step = first_step(problem, plan, state_map, seed)
    contents = Contents(Origin.of(problem, states, actions), plan, seed, state_map, step)
    return Run(contents, problem).trained(plan.budget, progress)
