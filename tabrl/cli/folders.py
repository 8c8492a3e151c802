"""The folder that --out names. Its files always agree with each other, and earlier results are kept."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabrl.core.errors import TabrlError
from tabrl.core.keeping import move_aside, set_aside

if TYPE_CHECKING:
    from tabrl.policies.result import Result

SAVED, DERIVED = ("run.npz", "solution.npz"), ("policy.csv", "report.html")


class Folder:
    """Making one finds out, before the work and not after it, whether results can be written."""

    def __init__(self, path: Path, problem: str | None, overwrite: bool, names: Sequence[str] | None = None) -> None:
        self.path, self.overwrite, self.cleared = path, overwrite, False
        try:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            raise TabrlError(f"cannot write to the folder {path}: {error.strerror}") from error
        for file in (path / name for name in names or (*SAVED, *DERIVED, "runs.csv")):
            if problem and os.path.realpath(problem) == os.path.realpath(file):
                raise TabrlError(f"the results would overwrite {problem}; give another --out")
            if file.is_dir():
                raise TabrlError(f"cannot write {file}: it is a folder; give another --out")

    def save(self, result: "Result") -> Path:
        """What was made from an earlier result goes with that, so nothing stale lies beside the new one."""
        if not (self.cleared or self.overwrite):
            move_aside(*(self.path / name for name in (*SAVED, *DERIVED)))
        name = SAVED[not hasattr(result, "resume")]
        for stale in {*SAVED, *DERIVED} - {name}:
            (self.path / stale).unlink(missing_ok=True)
        self.cleared = True
        result.save(self.path / name)
        return self.path / name

    def policy(self, result: "Result", name: str = "policy.csv") -> Path:
        with set_aside(path := self.path / name, self.overwrite):
            result.policy_table().to_csv(path)
        return path

    def report(self, subject: Any, against: str | None = None) -> Path:
        from tabrl.views.reporting import report

        with set_aside(path := self.path / "report.html", self.overwrite):
            return report(subject, path, against=against)

    def write(self, result: "Result", subject: Any, against: str | None = None) -> dict[str, Path]:
        """The result, its policy, and a report on `subject`."""
        saved = self.save(result)
        return {saved.stem: saved, "policy": self.policy(result), "report": self.report(subject, against)}
