"""Finished runs on disk, so that a study that is stopped can go on."""

import contextlib
import tokenize
import uuid
import zipfile
from pathlib import Path

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.files import FilePath, replacing
from tabrl.experiments.job import Job


class Store:
    """Each job has a folder named for all that is seen to decide its results."""

    def __init__(self, out: FilePath, job: Job) -> None:
        self.folder, self.job = Path(out, "finished", job.key()), job

    def read(self) -> AnyArray:
        """No digest sees everything, but runs repeat: doing one again shows whether the store still holds."""
        files = list(self.folder.glob("[!.]*.npz"))
        stored = np.concatenate([np.zeros(0, self.job.dtype), *map(self._results, files)])
        if len(stored) and self.job.work([int(stored["run"][0])])[0].tobytes() != stored[:1].tobytes():
            for path in files:
                path.unlink(missing_ok=True)
            return stored[:0]
        return stored

    def _results(self, path: Path) -> AnyArray:
        """The runs in a damaged file are simply done again."""
        damaged = OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, tokenize.TokenError
        with contextlib.suppress(*damaged), path.open("rb") as file:
            return np.load(file)["results"].astype(self.job.dtype, casting="no")
        return np.zeros(0, self.job.dtype)

    def add(self, results: AnyArray) -> None:
        if len(results):
            with replacing(self.folder / f"{uuid.uuid4().hex}.npz") as temporary:
                np.savez(temporary, results=results)
