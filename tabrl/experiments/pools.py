"""Where runs are done: threads for compiled problems, processes for Python ones, or a Dask cluster."""

import concurrent.futures
import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from tabrl.core.errors import TabrlError, require, whole
from tabrl.core.fingerprint import package_digest
from tabrl.experiments.job import Job, work_elsewhere

CONNECT_SECONDS = 10


class Pool:
    """Starts each kind of worker when it is first needed."""

    def __init__(self, workers: int, client: Any, cleanup: contextlib.ExitStack) -> None:
        self.workers, self.client, self.cleanup = workers, client, cleanup
        self.stopping = threading.Event()
        self._threads = cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(workers))
        self._processes: Any = None
        self._sent: dict[bytes, Any] = {}
        cleanup.callback(self.stop_processes)
        cleanup.callback(self.stopping.set)

    def width(self, job: Job) -> int:
        """How many batches of this job can be under way at once."""
        if self.client:
            return max(self.workers, sum(self.client.nthreads().values()))
        return self.workers if not job.in_python or job.frozen else 1

    def submit(self, job: Job, runs: list[int]) -> Future[Any]:
        if self.client:
            if job.frozen is None:
                raise TabrlError(f"{job.problem.name} cannot be pickled, so it cannot be sent to a cluster")
            if job.frozen not in self._sent:  # as a task, so that the scheduler can make it again if a worker dies
                self._sent[job.frozen] = self.client.submit(bytes, job.frozen)
            return self.client.get_executor(pure=False).submit(
                work_elsewhere, self._sent[job.frozen], runs, package_digest()
            )
        if not job.in_python:
            return self._threads.submit(job.work, runs, self._check_stopping)
        if self.workers == 1 or job.is_quick or job.frozen is None:
            done: Future[Any] = Future()
            done.set_result(job.work(runs))
            return done
        import loky  # unlike multiprocessing, it does not run the user's script again

        self._processes = self._processes or loky.ProcessPoolExecutor(self.workers)
        return self._processes.submit(work_elsewhere, job.frozen, runs, package_digest())

    def _check_stopping(self, share: float) -> None:
        if self.stopping.is_set():
            raise KeyboardInterrupt

    def stop_processes(self) -> None:
        if self._processes:
            self._processes.shutdown(kill_workers=True)
            self._processes = None


@contextlib.contextmanager
def pool(workers: int | None, cluster: Any) -> Iterator[Pool]:
    """`cluster` is a Dask client, or anything that makes one: a scheduler's address or a cluster object."""
    if workers is None:
        import loky

        workers = loky.cpu_count()
    with contextlib.ExitStack() as cleanup:
        client = cluster
        if cluster is not None and not hasattr(cluster, "submit"):
            distributed = require("distributed", "cluster")
            try:
                client = cleanup.enter_context(
                    distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
                )
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise TabrlError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
        yield Pool(whole("workers", workers, 1, 1024), client, cleanup)
