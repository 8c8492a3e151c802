"""The account of a run that the commands print and the report opens with."""

from typing import Any

from tabrl.display.progress import Progress
from tabrl.training.evaluation import Score, evaluate, reference_score
from tabrl.training.run import Run

EPISODES = 1000


class Summary:
    """Without `episodes`, the evaluation is kept short beside the training."""

    def __init__(
        self,
        run: Run,
        episodes: int | None = None,
        seed: int = 1,
        max_episode_steps: int | None = None,
        progress: Progress = False,
    ) -> None:
        self.run, self.exact = run, None if run.interrupted else run.exact
        self.notes = ["Training was interrupted; --resume goes on from here."] if run.interrupted else run.diagnoses
        self.score: Score | None = None
        self.reference: tuple[str, Score] | None = None
        if episodes is not None:
            self.score = run.evaluate(episodes, seed, max_episode_steps=max_episode_steps, progress=progress)
        elif run.has_problem and not run.interrupted:
            enough = max(run.steps // 4, 2000 if run.path == "python" else 200_000)
            self.score = evaluate(run.problem, run.policy, EPISODES, seed, run.problem.cap, enough_steps=enough)
        if self.score:
            self.reference = reference_score(run.problem, self.score.episodes.count, seed)
            if self.score.truncated and not run.problem.limit and max_episode_steps is None and run.terminates:
                self.notes.append(
                    f"{self.score.truncated:,} test episodes hit the default cap of {self.score.limit:,} steps. "
                    "If they should have ended, the greedy policy loops; if not, set max_episode_steps."
                )

    def _training_metrics(self) -> dict[str, float]:
        curve = self.run.curve
        return {
            name: float(values @ curve.episodes / curve.episodes.sum())
            for name, values in curve.metrics.items()
            if len(curve)
        }

    def facts(self) -> dict[str, str]:
        facts = self.run.facts()
        if learning := self._training_metrics():
            facts["learning"] = _listed(learning)
        if self.score:
            facts["greedy"] = repr(self.score)
            if self.score.metrics:
                facts["metrics"] = _listed(self.score.metrics)
            if self.score.grades:
                facts["grades"] = ", ".join(f"{name} {grade}" for name, grade in self.score.grades.items())
        if self.reference:
            name, score = self.reference
            facts["reference"] = (
                f"{name}: mean return {score.mean:.6g}, {_listed(dict(list(score.metrics.items())[:3]))}"
            )
        return facts | (self.exact.facts() if self.exact else {})

    def to_data(self) -> dict[str, Any]:
        run, reference = self.run, self.reference
        return {
            "problem": run.name,
            "path": run.path,
            "agent": run.agent.to_data(),
            "seed": run.seed,
            "steps": run.steps,
            "episodes": run.contents.step.recorder.episodes,
            "seconds": run.seconds,
            "interrupted": run.interrupted,
            "training_metrics": self._training_metrics(),
            **(_score_data(self.score) if self.score else {}),
            "exact": self.exact and vars(self.exact) | {"gap_closed": self.exact.gap_closed},
            "reference": reference and {"name": reference[0], **_score_data(reference[1])},
            "notes": self.notes,
            "command": run.command,
        }


def _score_data(score: Score) -> dict[str, Any]:
    names = "mean", "interval", "metrics", "truncated", "grades"
    return {"test_episodes": score.episodes.count, **{name: getattr(score, name) for name in names}}


def _listed(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in metrics.items())
