import html
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabrl.core.errors import TabrlError, as_seed, require, unknown, whole
from tabrl.core.files import FilePath
from tabrl.core.statistics import Estimate, estimate
from tabrl.core.streams import derive
from tabrl.display.facts import as_columns, as_html, as_text
from tabrl.display.progress import Progress, reporting
from tabrl.experiments import search_space
from tabrl.experiments.job import run_seed
from tabrl.experiments.pools import pool
from tabrl.experiments.trials import Trials
from tabrl.learners import ModelBased
from tabrl.learners.agent import Agent
from tabrl.problems.building import as_problem
from tabrl.states.actions import Actions
from tabrl.states.choice import States
from tabrl.training.run import Run
from tabrl.training.settings import as_agent, as_budget, usual_agent

FINALISTS = 3
FINAL_RUNS = 2  # times as many as in a trial, for the finalists and again for the winner
CONFIRMING_RUNS = 5  # times as many, before a trial is believed to be optimal


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """What `tune` returns: the winning `agent`, a `run` of it, and its `score` on seeds that the search never used.

    `trials` holds every agent tried, with its mean.

    >>> tabrl.tune("CliffWalking-v1", "q-learning", trials=2, steps=100_000).agent.name
    'q-learning'
    """

    agent: Agent
    run: Run
    objective: str
    score: Estimate
    optimum: float | None
    trials: list[tuple[Agent, float]]
    leaders: list[tuple[Agent, float]]

    @property
    def command(self) -> str:
        return self.run.command

    def facts(self) -> dict[str, str]:
        optimum = "" if self.optimum is None else f"; optimum {self.optimum:.6g}"
        return {
            "searched": f"{len(self.trials)} settings for the {self.objective}",
            "winner": f"{self.score} on fresh seeds{optimum}",
            **self.run.about(),
            "command": self.command,
        }

    def table(self) -> list[list[str]]:
        return [["in the search", "agent"], *([f"{mean:.5g}", str(agent)] for agent, mean in self.leaders[:5])]

    def __repr__(self) -> str:
        return as_text(self.facts())

    def _repr_html_(self) -> str:
        return f"{as_html(self.facts())}<pre>{html.escape(as_columns(self.table()))}</pre>"


def tune(
    problem: Any,
    agents: Sequence[Agent | str] | Agent | str | None = None,
    *,
    metric: str | None = None,
    minimize: bool = False,
    trials: int = 40,
    runs: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: Any = None,
    out: FilePath | None = None,
    states: States = None,
    actions: Actions = None,
    progress: Progress = False,
    **options: Any,
) -> Tuned:
    """Search for the learner and settings that do best, and train the winner afresh.

    agents: the learners to choose among. Any setting that they are given is not searched.
    metric: None or "return" for the value of the final greedy policy. "online", or the name of one of the problem's
        metrics, for its mean over the training episodes, which rewards learning fast.
    trials, runs: how many settings to try at most, and on how many seeds each.
    steps, episodes: each run's budget. By default it suits the problem's size, and is longer for the finalists.
    minimize: whether a lower metric is better. Costs are minimised without it.
    The rest are as for `compare`.

    >>> best = tabrl.tune("CliffWalking-v1", "q-learning", trials=2, steps=100_000)
    >>> best.score.mean
    -13.0
    """
    optuna = require("optuna", "tune")
    seed, problem, trials = (
        as_seed(seed),
        as_problem(problem, as_seed(seed), **options),
        whole("trials", trials, 1, 100_000),
    )
    listed = search_space.LEARNERS if agents is None else agents if isinstance(agents, list | tuple) else [agents]
    learners = [as_agent(agent) for agent in listed]
    if not learners:
        raise TabrlError("there are no agents to choose among")
    if metric not in (None, "return", "online", *problem.metrics):
        raise unknown("metric", metric, ["return", "online", *problem.metrics])
    budget, metric = as_budget(steps, episodes), None if metric == "return" else metric
    with pool(workers, cluster) as crew, reporting(progress, "tuning") as report:
        runner = Trials(problem, states, actions, learners[0].gamma, budget, metric, seed, crew, out)
        count = whole("runs", (40 if 0 < runner.budget.episodes <= 1000 else 4) if runs is None else runs, 1, 100_000)
        sign = -1 if minimize or (problem.costs and metric in (None, "online")) else 1
        tried = _search(optuna, runner, learners, trials, count, sign, seed, lambda share: report(0.75 * share))
        leaders = sorted((trial for trial in tried if not math.isnan(trial[1])), key=lambda trial: -sign * trial[1])
        if not leaders:
            why = runner.failure or "no episode ended, so there was nothing to measure"
            raise TabrlError(f"every trial failed: {why}")
        finalists = list(dict.fromkeys(agent for agent, _ in leaders))[:FINALISTS]
        runner.lengthen()
        playoff = range(CONFIRMING_RUNS * count, (CONFIRMING_RUNS + FINAL_RUNS) * count)
        fresh = range(playoff.stop, playoff.stop + len(playoff))
        means = [np.nan_to_num(sign * values.mean(), nan=-math.inf) for values in runner.measure(finalists, playoff)]
        winner = finalists[int(np.argmax(means))]
        report(0.9)
        score = estimate(runner.measure([winner], fresh)[0])
    run = runner.train(winner, run_seed(seed, fresh.stop))
    return Tuned(run.agent, run, runner.objective, score, runner.optimum, tried, leaders)


def _search(
    optuna: Any,
    runner: Trials,
    learners: list[Agent],
    trials: int,
    runs: int,
    sign: int,
    seed: int,
    report: Callable[[float], object],
) -> list[tuple[Agent, float]]:
    def mean_of(agent: Agent) -> float:
        values = runner.measure([agent], range(runs))[0]
        if runner.is_optimal(values.mean()):
            values = np.append(values, runner.measure([agent], range(runs, CONFIRMING_RUNS * runs)))
        return float(values.mean())

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(seed=derive(seed, "search") % 2**32)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for learner in dict.fromkeys([0, len(learners) - 1]):
            for opening in search_space.OPENINGS:
                study.enqueue_trial(opening | {"learner": learner, "gamma": search_space.GAMMAS.index(0.99)})
        default, top = learners[0].completed(usual_agent(runner.problem)), runner.top_reward()
        tried = [(default, mean_of(default))]  # tuning must never do worse
        free = [*learners] == [*search_space.LEARNERS] and not (runner.metric or runner.is_optimal(tried[0][1]))
        if free and trials > 1:  # nor worse than what `train` would pick
            tried.append((ModelBased(), mean_of(ModelBased())))
        while len(tried) < trials and not ((sign < 0) == runner.problem.costs and runner.is_optimal(tried[-1][1])):
            trial = study.ask()
            agent = search_space.suggest(trial, learners, top)
            mean = mean_of(agent)
            study.tell(trial, -math.inf if math.isnan(mean) else sign * mean)
            tried.append((agent, mean))
            report(len(tried) / trials)
        return tried
    finally:
        optuna.logging.set_verbosity(verbosity)
