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
    """Each job has a folder named for all that decides its results, so those of other settings are never seen."""

    def __init__(self, out: FilePath, job: Job) -> None:
        self.folder, self.dtype = Path(out, "finished", job.key()), job.dtype

    def read(self) -> AnyArray:
        found = [np.zeros(0, self.dtype)]
        for path in self.folder.glob("[!.]*.npz"):
            # The runs in a damaged file are simply done again.
            with (
                contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, tokenize.TokenError),
                path.open("rb") as file,
            ):
                found.append(np.load(file)["results"].astype(self.dtype, casting="no"))
        return np.concatenate(found)

    def add(self, results: AnyArray) -> None:
        if len(results):
            with replacing(self.folder / f"{uuid.uuid4().hex}.npz") as temporary:
                np.savez(temporary, results=results)
