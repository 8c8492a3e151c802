"""Handing out runs in batches, and gathering what comes back."""

import collections
import concurrent.futures
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.core.files import FilePath
from tabrl.experiments.job import Job, blank
from tabrl.experiments.pools import Pool
from tabrl.experiments.store import Store

BATCH_SECONDS = 0.25  # about the most work that a kill can lose, for each worker


class Tally:
    """The results of one job so far. A run that is not done, or that failed, holds NaN."""

    def __init__(self, job: Job, runs: range, out: FilePath | None) -> None:
        self.job, self.runs, self.store = job, runs, out and Store(out, job)
        self.results = blank(len(runs), job.dtype)
        self.failures: dict[int, str] = {}
        if self.store:
            stored = self.store.read()
            self._place(stored[(stored["run"] >= runs.start) & (stored["run"] < runs.stop)])
        self.left = collections.deque((np.flatnonzero(self.results["run"] < 0) + runs.start).tolist())
        self.reused = len(runs) - len(self.left)
        self.batch = 1

    def _place(self, results: AnyArray) -> None:
        self.results[results["run"] - self.runs.start] = results

    def next_batch(self, width: int) -> list[int]:
        """Batches shrink toward the end, so that workers finish together."""
        return [self.left.popleft() for _ in range(max(1, min(self.batch, len(self.left) // width)))]

    def add(self, results: AnyArray, failures: dict[int, str], seconds: float) -> None:
        self._place(results)
        self.failures |= failures
        if self.store:
            self.store.add(results)
        done = len(results) + len(failures)
        if not self.left:
            self.job.spares.clear()  # a sweep must not keep a table for each of its agents
        self.batch = int(min(8 * done, done * BATCH_SECONDS / max(seconds, 1e-6)))


def run_all(
    jobs: Sequence[Job], runs: range, pool: Pool, out: FilePath | None, report: Callable[[float], object] | None = None
) -> list[Tally]:
    """Every run has its own seed, so no result depends on the batches or on who does them."""
    tallies = [Tally(job, runs, out) for job in jobs]
    width, done = min(map(pool.width, jobs)), sum(tally.reused for tally in tallies)
    waiting = collections.deque(tally for tally in tallies if tally.left)
    flying: dict[Future[Any], tuple[Tally, list[int], float]] = {}
    while waiting or flying:
        while waiting and len(flying) < width + (width > 1):  # with one in hand, no worker waits for us
            tally, began = waiting[0], time.perf_counter()
            batch = tally.next_batch(width)
            flying[_submit(pool, tally.job, batch)] = tally, batch, began
            if not tally.left:
                waiting.popleft()
        finished = concurrent.futures.wait(flying, 0.1, concurrent.futures.FIRST_COMPLETED).done
        for refusal in (future.exception() for future in finished):
            if isinstance(refusal, TabrlError):
                raise refusal
        if any(isinstance(future.exception(), BrokenExecutor) for future in finished):
            finished = concurrent.futures.wait(flying).done  # one dead process ends all that its pool had in hand
        for future in finished:
            tally, batch, began = flying.pop(future)
            outcomes = _one_by_one(pool, tally.job, batch) if future.exception() else [future.result()]
            for results, failures in outcomes:
                tally.add(results, failures, time.perf_counter() - began)
            done += len(batch)
        if report:
            report(done / (len(jobs) * len(runs)))
    return tallies


def _submit(pool: Pool, job: Job, runs: list[int]) -> Future[Any]:
    try:
        return pool.submit(job, runs)
    except BrokenExecutor as error:
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _one_by_one(pool: Pool, job: Job, runs: list[int]) -> list[tuple[AnyArray, dict[int, str]]]:
    """Redo a batch that was lost with its worker, so that a run which kills its worker takes no other with it."""
    pool.stop_processes()
    outcomes = []
    for run in runs:
        future = _submit(pool, job, [run])
        if error := future.exception():
            pool.stop_processes()
            why = f"its worker was lost ({type(error).__name__}: {error})".splitlines()[0]
            outcomes.append((np.zeros(0, job.dtype), {run: why}))
        else:
            outcomes.append(future.result())
    return outcomes
