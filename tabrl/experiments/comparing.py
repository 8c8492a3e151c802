import collections
import math
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError, whole
from tabrl.core.files import FilePath
from tabrl.display.progress import Progress, reporting
from tabrl.experiments.job import Job, run_seed
from tabrl.experiments.pools import pool
from tabrl.experiments.running import run_all
from tabrl.experiments.study import Study
from tabrl.learners.agent import Agent
from tabrl.problems.problem import Problem, as_problem
from tabrl.solving.yardstick import Yardstick
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.commands import agent_arguments, problem_arguments
from tabrl.training.plan import as_agent, as_seed, make_plan

MAX_AGENTS = 10_000
MAX_RUNS = 10_000_000  # over all agents


def compare(
    problem: Any,
    agents: Mapping[str, Agent] | Sequence[Agent | str] | Agent | str | None = None,
    *,
    runs: int = 100,
    steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: Any = None,
    out: FilePath | None = None,
    states: States = None,
    actions: Actions = None,
    progress: Progress = False,
    **options: Any,
) -> Study:
    """Train each agent `runs` times. An agent with a list of values for a setting stands for all their combinations.

    steps: for each run; by default a tenth of what `train` takes.
    workers: how many cores to use; by default all. `cluster` is a Dask client or a scheduler's address instead.
    out: a folder. Runs are stored there as they finish and are not done again, and `runs.csv` is written.
    The rest are as for `train`.
    """
    seed, problem = as_seed(seed), as_problem(problem, **options)
    families = _named(problem.preset.agent if agents is None else agents)
    variants, sweeps = _expanded(families)
    runs = whole("runs", runs, 1, MAX_RUNS // len(variants))
    if steps is None:
        budget = make_plan(problem, None, None, None, states, actions)[0].budget
        steps = max(budget.steps // 10, 20 * budget.episodes)
    plans = [make_plan(problem, agent, steps, None, states, actions) for agent in variants.values()]
    steps, gammas = plans[0][0].budget.steps, {plan.agent.gamma for plan, _ in plans}
    yardstick = shared_yardstick(problem, gammas.pop() if len(gammas) == 1 else None, steps)
    jobs = [Job(problem, plan, state_map, yardstick, seed) for plan, state_map in plans]
    with pool(workers, cluster) as crew, reporting(progress, "comparing") as report:
        tallies = run_all(jobs, range(runs), crew, out, report)
    failures = {
        (name, run): why
        for name, tally in zip(variants, tallies, strict=True)
        for run, why in sorted(tally.failures.items())
    }
    if len(failures) == runs * len(jobs):
        raise TabrlError(f"every run failed: {next(iter(failures.values()))}")
    results = np.stack([tally.results for tally in tallies])
    study = Study(
        problem=problem.name,
        names=list(variants),
        agents=[job.plan.agent for job in jobs],
        steps=steps,
        seeds=[run_seed(seed, run) for run in range(runs)],
        measure=measure_of(yardstick),
        optimum=yardstick.optimum() if yardstick else None,
        random=yardstick.random() if yardstick else None,
        scores=results["score"].copy(),
        online=results["online"].copy(),
        metrics={name: results["metrics"][..., at].copy() for at, name in enumerate(problem.metrics)},
        curves=results["curve"],
        curve_steps=jobs[0].curve_steps,
        sweeps=sweeps,
        failures=failures,
        reused=sum(tally.reused for tally in tallies),
        command=_command(problem_arguments(problem, states, actions), families, runs, steps, seed),
    )
    if out:
        study.to_csv(Path(out, "runs.csv"))
    return study


def shared_yardstick(problem: Problem, gamma: float | None, steps: int) -> Yardstick | None:
    """One measure for every run, or None if exact values would cost too much beside runs of this length.

    Agents that do not agree on gamma are measured at the problem's default.
    """
    gamma = problem.preset.agent.completed(problem.preset.agent).gamma if gamma is None else gamma
    yardstick = Yardstick.for_run(problem, gamma or 0.0, steps)
    if yardstick is None or yardstick.random() is None:
        return None
    yardstick.most_work = math.inf  # so that no run is scored in another way
    return yardstick


def measure_of(yardstick: Yardstick | None) -> str:
    return f"exact {yardstick.measure}" if yardstick else "mean return in test episodes"


def _named(agents: Any) -> dict[str, Agent]:
    if isinstance(agents, Mapping):
        named = {str(name): as_agent(agent) for name, agent in agents.items()}
    else:
        listed = [as_agent(agent) for agent in (agents if isinstance(agents, list | tuple) else [agents])]
        counts = collections.Counter(agent.name for agent in listed)
        named = {agent.name if counts[agent.name] == 1 else repr(agent): agent for agent in listed}
    if not named:
        raise TabrlError("there are no agents to compare")
    return named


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


def _command(arguments: list[str] | None, families: dict[str, Agent], runs: int, steps: int, seed: int) -> str:
    # On the command line, a setting goes to every learner that has it.
    merged = {name: value for agent in families.values() for name, value in agent.settings().items()}
    alike = all(
        agent.settings() == {name: merged[name] for name in merged if name in vars(agent)}
        for agent in families.values()
    )
    if arguments is None or not alike:
        subject = "problem" if arguments is None or arguments[1:] else repr(arguments[0])
        return f"tabrl.compare({subject}, {families!r}, runs={runs}, steps={steps}, seed={seed})"
    words = agent_arguments(",".join(agent.name for agent in families.values()), merged)
    return shlex.join(
        ["tabrl", "compare", *arguments, *words, "--runs", str(runs), "--steps", str(steps), "--seed", str(seed)]
    )
