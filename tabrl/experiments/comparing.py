import collections
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError, as_seed, whole
from tabrl.core.files import FilePath
from tabrl.core.keeping import set_aside
from tabrl.core.scripts import CODE, load_name
from tabrl.display.progress import Progress, reporting
from tabrl.experiments.job import Design, Job, actions_or_any, run_seed
from tabrl.experiments.pools import pool
from tabrl.experiments.running import run_all
from tabrl.experiments.study import Study
from tabrl.learners.agent import Agent
from tabrl.learners.schedules import Budget
from tabrl.planning.objective import Objective
from tabrl.problems.building import as_problem
from tabrl.problems.problem import Problem
from tabrl.solving.exact import ExactScorer
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.assessment import measure_of
from tabrl.training.checkpoints import Checkpoints, checkpoint_count
from tabrl.training.commands import agent_arguments, flags, joined, objective_arguments, problem_arguments
from tabrl.training.run import PYTHON_STEP
from tabrl.training.settings import as_agent, as_budget, as_objective, choose_settings, usual_agent

MAX_AGENTS = 10_000
MAX_RUNS = 10_000_000  # over all agents


def compare(
    problem: Any,
    agents: Any = None,
    *,
    runs: int = 100,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    checkpoints: int | None = None,
    workers: int | None = None,
    cluster: Any = None,
    out: FilePath | None = None,
    states: States = None,
    actions: Actions = None,
    progress: Progress = False,
    **options: Any,
) -> Study:
    """Train each agent `runs` times, and score what it learns. Run i has the same seed for all.

    agents: a dict by name, a list, or one; Q-learning unless given. An agent with a list of values for a setting stands
        for all their combinations. A fixed policy (a function, a dict, a run or a solution) is scored beside them.
    steps, episodes: each run's budget; by default a tenth of the steps that `train` gives Q-learning.
    workers: how many cores to use; by default all. `cluster` is a Dask client or a scheduler's address instead.
    out: a folder. Runs are stored there as they finish and are not done again, and `runs.csv` is written.
    The rest are as for `train`.

    >>> agents = {"ours": tabrl.QLearning(), "always down": lambda state: 1}
    >>> study = tabrl.compare("FrozenLake-v1", agents, runs=4, steps=200_000)
    >>> study.difference("ours", "always down").low > 0
    True
    """
    seed, problem = as_seed(seed), as_problem(problem, as_seed(seed), **options)
    asked, usual = as_objective(problem, gamma, horizon, average), usual_agent(problem)
    named = _named(usual if agents is None else agents)
    families = {name: agent for name, agent in named.items() if isinstance(agent, Agent)}
    variants, sweeps = _expanded(families)
    policies = {name: policy for name, policy in named.items() if name not in families}
    names = [*variants, *policies]
    runs, budget = whole("runs", runs, 1, MAX_RUNS // len(names)), as_budget(steps, episodes)
    if not any(budget):
        listed = actions if variants else actions_or_any(problem, actions)
        budget = choose_settings(problem, usual, None, None, states, listed)[0].budget
        budget = Budget(max(budget.steps // 10, 20 * budget.episodes))
    gammas = {agent.completed(usual).gamma for agent in variants.values()}
    shared = asked or (
        Objective(average=True, costs=problem.costs) if any(a.average for a in families.values()) else None
    )
    exact = shared_objective(problem, shared, gammas.pop() if len(gammas) == 1 else None, budget, actions)
    count = checkpoint_count(checkpoints)
    design = Design(problem, seed, states, actions, shared, exact, count)
    jobs = [Job(design, agent, budget) for agent in variants.values()]
    jobs += [Job(design, usual, budget, policy) for policy in policies.values()]
    with pool(workers, cluster) as crew, reporting(progress, "comparing") as report:
        tallies = run_all(jobs, range(runs), crew, out, report)
    failures = {
        (name, run): why
        for name, tally in zip(names, tallies, strict=True)
        for run, why in sorted(tally.failures.items())
    }
    if len(failures) == runs * len(jobs):
        raise TabrlError(f"every run failed: {next(iter(failures.values()))}")
    results, measure = np.stack([tally.results for tally in tallies]), measure_of(exact, shared, problem.costs)
    arguments = None if policies else problem_arguments(problem, states, actions)
    rest = objective_arguments(asked) | {
        "runs": runs,
        "steps" if budget.steps else "episodes": max(budget),
        "seed": seed,
    }
    study = Study(
        problem=problem.name,
        names=names,
        agents=[None if job.policy is not None else job.settings.agent for job in jobs],
        budget=budget,
        seeds=[run_seed(seed, run) for run in range(runs)],
        measure=measure,
        objective=exact,
        costs=problem.costs,
        optimum=_mean(results["optimum"]),
        random=_mean(results["random"]),
        scores=results["score"].copy(),
        online=results["online"][..., 0].copy(),
        metrics={name: results["online"][..., at].copy() for at, name in enumerate(problem.metrics, 1)},
        curves=results["curves"][:, :, 0],
        metric_curves={name: results["curves"][:, :, at] for at, name in enumerate(problem.metrics, 1)},
        curve_steps=jobs[0].points,
        checkpoints=_checkpoints(results["marks"], measure) if count and variants else None,
        sweeps=sweeps,
        failures=failures,
        reused=sum(tally.reused for tally in tallies),
        command=_command(arguments, named, rest | ({"checkpoints": count} if count else {})),
    )
    if out:
        with set_aside(Path(out, "runs.csv")):
            study.to_csv(Path(out, "runs.csv"))
    return study


def shared_objective(
    problem: Problem, asked: Objective | None, gamma: float | None, budget: Budget, actions: Actions
) -> Objective | None:
    """That of the exact scores of every run, or None if those would cost too much beside runs of this length.

    Agents that do not agree on gamma are measured at the problem's default.
    """
    if problem.source is None or not problem.has_actions(problem.action_map(actions)):
        return None
    usual = usual_agent(problem)
    work = 10 * budget.rough_steps * (PYTHON_STEP if problem.why_python else 1)
    scorer = ExactScorer.for_run(problem, asked, usual.completed(usual).gamma if gamma is None else gamma, work)
    return scorer.objective if scorer and scorer.random is not None else None


def _mean(values: Any) -> float | None:
    """It varies only where each seed builds another problem."""
    known = values[~np.isnan(values)]
    return None if not len(known) else float(known.mean() if np.ptp(known) else known[0])


def _checkpoints(marks: Any, measure: str) -> Checkpoints:
    steps, episodes, values, *others = np.moveaxis(marks, 2, 0)
    regret, q_error = (None if np.isnan(array).all() else array for array in others)
    steps, episodes = (np.nanmean(array, axis=(0, 1)).round().astype(int) for array in (steps, episodes))
    return Checkpoints(measure, steps, episodes, values, regret, q_error)


def _named(given: Any) -> dict[str, Any]:
    """Agents and fixed policies, by name."""
    if isinstance(given, Mapping):
        named = {str(name): _agent_or_policy(item) for name, item in given.items()}
    else:
        listed = [*map(_agent_or_policy, given if isinstance(given, list | tuple) else [given])]
        names = [item.name if isinstance(item, Agent) else getattr(item, "__name__", "policy") for item in listed]
        counts = collections.Counter(names)
        named = {
            name if counts[name] == 1 else repr(item) if isinstance(item, Agent) else f"{name} {at}": item
            for at, (name, item) in enumerate(zip(names, listed, strict=True), 1)
        }
    if not named:
        raise TabrlError("there are no agents to compare")
    return named


def _agent_or_policy(given: Any) -> Any:
    given = load_name(given) if isinstance(given, str) and CODE.fullmatch(given) else given
    fixed = hasattr(given, "act") or isinstance(given, Mapping | np.ndarray) or callable(given)
    return given if fixed and not isinstance(given, type) else as_agent(given)


def _expanded(families: dict[str, Agent]) -> tuple[dict[str, Agent], dict[str, tuple[str, dict[str, Any]]]]:
    count = sum(math.prod(len(getattr(agent, name)) for name in agent.swept()) for agent in families.values())
    if count > MAX_AGENTS:
        raise TabrlError(f"that sweep has {count:,} combinations; the limit is {MAX_AGENTS:,}, so try tune")
    variants, sweeps = {}, {}
    for family, agent in families.items():
        for variant in agent.variants():
            values = {name: getattr(variant, name) for name in agent.swept()}
            name = " ".join([family, *(f"{setting}={value}" for setting, value in values.items())])
            variants[name] = variant
            if values:
                sweeps[name] = family, values
    return variants, sweeps


def _command(arguments: list[str] | None, named: dict[str, Any], rest: dict[str, Any]) -> str:
    families = [agent for agent in named.values() if isinstance(agent, Agent)]
    # On the command line, a setting goes to every learner that has it.
    merged = {name: value for agent in families for name, value in agent.settings().items()}
    alike = all(
        agent.settings() == {name: merged[name] for name in merged if name in vars(agent)} for agent in families
    )
    ours = all(agent.__module__.startswith("tabrl.") for agent in families)
    if arguments is None or not (alike and ours) or "gamma" in rest:
        subject = "problem" if arguments is None or arguments[1:] else repr(arguments[0])
        items = ", ".join(
            f"{name!r}: {item!r}" if isinstance(item, Agent) else f"{name!r}: ..." for name, item in named.items()
        )
        return f"tabrl.compare({subject}, {{{items}}}, {', '.join(f'{name}={value}' for name, value in rest.items())})"
    words = agent_arguments(",".join(agent.name for agent in families), merged)
    return joined(["tabrl", "compare", *arguments, *words, *flags(rest)])
