"""The account of a run that the commands print and the report gives."""

from typing import Any

from tabrl.core.numbers import figure
from tabrl.policies.function import FunctionPolicy
from tabrl.policies.playing import episode_seeds
from tabrl.policies.scores import Score, score
from tabrl.problems.building import as_problem
from tabrl.problems.problem import Problem
from tabrl.training.run import Run

EPISODES = 1000


class Summary:
    """Unless it is `given` a score, it makes one that is short beside the training."""

    def __init__(self, run: Run, given: Score | None = None, seed: int = 1) -> None:
        self.run, self.exact, self.score = run, None if run.interrupted else run.exact_at_hand(), given
        self.notes = ["Training was interrupted; --resume goes on from here."] if run.interrupted else run.diagnoses
        self.reference: tuple[str, Score] | None = None
        if given is None and run.has_problem and not (run.interrupted or run.predicts):
            enough = max(run.steps // 4, 2000 if run.path == "python" else 200_000)
            self.score = score(run.problem, run.as_policy(), episode_seeds(seed, EPISODES), enough=enough)
        if played := self.score:
            self.reference = reference_score(run.problem, played.episodes.count, seed)
            if played.truncated and played.limit == run.problem.cap and not run.problem.horizon and run.terminates:
                self.notes.append(
                    f"{played.truncated:,} test episodes hit the default cap of {played.limit:,} steps. "
                    "If they should have ended, the greedy policy loops; if not, set max_episode_steps."
                )
        if run.has_problem and run.problem.mdp and run.problem.mdp.log:
            self.notes.append(
                "It was trained and scored on the log's own frequencies, which flatter rare actions. "
                "Name no agent, or use solve, for a cautious policy and an honest value."
            )

    def _training_metrics(self) -> dict[str, float]:
        curve = self.run.curve
        return {
            name: float(values @ curve.episodes / curve.episodes.sum())
            for name, values in curve.metrics.items()
            if len(curve)
        }

    def results(self) -> dict[str, str]:
        facts = score_facts(self.score) if self.score else {}
        if self.reference:
            name, played = self.reference
            metrics = _listed(dict(list(played.metrics.items())[:3]))
            facts["reference"] = f"{name}: mean return {figure(played.mean, digits=4)}, {metrics}"
        return facts | (self.run.exact_facts() if self.exact else {})

    def facts(self) -> dict[str, str]:
        learning = self._training_metrics()
        return self.run.about() | ({"learning": _listed(learning)} if learning else {}) | self.results()

    def to_data(self) -> dict[str, Any]:
        run, reference, exact = self.run, self.reference, self.exact
        derived = "shortfall", "shortfall_share", "gap_closed"
        return {
            "problem": run.name,
            "path": run.path,
            "agent": run.agent.to_data(),
            "seed": run.seed,
            "steps": run.steps,
            "episodes": run.step.recorder.episodes,
            "seconds": run.seconds,
            "interrupted": run.interrupted,
            "training_metrics": self._training_metrics(),
            **(score_data(self.score) if self.score else {}),
            "exact": exact and vars(exact) | {name: getattr(exact, name) for name in derived},
            "reference": reference and {"name": reference[0], **score_data(reference[1])},
            **({"checkpoints": vars(run.checkpoints)} if run.checkpoints else {}),
            "notes": self.notes,
            "command": run.command,
        }


def reference_score(problem: Problem, episodes: int, seed: int) -> tuple[str, Score] | None:
    """The name and score of the problem's known good policy, if it has one."""
    if not (known := problem.world and problem.world.reference()):
        return None
    name, world, choose = known
    stage = as_problem(world, max_episode_steps=problem.cap)
    return name, score(stage, FunctionPolicy(choose, None).as_table(stage), episode_seeds(seed, episodes))


def score_facts(played: Score, heading: str = "greedy") -> dict[str, str]:
    grades = ", ".join(f"{name} {grade}" for name, grade in played.grades.items())
    facts = {heading: repr(played), "metrics": _listed(played.metrics), "grades": grades}
    return {heading: line for heading, line in facts.items() if line}


def score_data(played: Score) -> dict[str, Any]:
    names = "mean", "interval", "spread", "quantiles", "per_step", "metrics", "truncated", "grades"
    return {"test_episodes": played.episodes.count, **{name: getattr(played, name) for name in names}}


def _listed(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {figure(value, digits=4)}" for name, value in metrics.items())
