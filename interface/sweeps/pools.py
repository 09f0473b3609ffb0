"""The local process pool, and the scheduling loop that submits and retries jobs on a local or Dask pool."""

import os
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from spacebound.api.workers.process import Worker, WorkerDiedError, acquire_worker
from spacebound.machine import host_memory
from spacebound.machine.errors import SpaceboundError, TimeLimitError
from spacebound.sweeps import memory
from spacebound.sweeps.job import JobResult, SweepJob, make_error_row, run_job

MAX_ATTEMPTS = 3

_POLL_INTERVAL_SECONDS = 0.5


class JobPool(Protocol):
    def has_capacity(self, job: SweepJob, running_jobs: Collection[SweepJob]) -> bool: ...
    def submit_job(self, job: SweepJob) -> Future[JobResult]: ...
    def close(self) -> None: ...

    def get_result(self, future: Future[JobResult]) -> JobResult:
        """Return the job's result. Raise `WorkerDiedError` if its process died, or `TimeLimitError` on a timeout."""

    def check_health(self) -> None:
        """Raise `SpaceboundError` if no job can ever finish."""


class LocalPool:
    def __init__(self, max_processes: int | None = None) -> None:
        self._memory_budget = host_memory.get_free_bytes() * 9 // 10
        core_count = os.process_cpu_count() or 1
        self._process_count = max(1, min(max_processes or core_count, self._memory_budget // memory.WORKER_BYTES))
        self._executor = ThreadPoolExecutor(self._process_count)
        self.workers: list[Worker] = []
        self._idle_workers: list[Worker] = []
        self._worker_bytes, self._max_input_bytes = memory.WORKER_BYTES, 0

    def has_capacity(self, job: SweepJob, running_jobs: Collection[SweepJob]) -> bool:
        if len(running_jobs) >= self._process_count:
            return False
        total_worker_bytes = (len(running_jobs) + 1) * self._worker_bytes
        total_input_bytes = sum(map(memory.estimate_input_bytes, [job, *running_jobs]))
        return total_worker_bytes + total_input_bytes <= self._memory_budget

    def submit_job(self, job: SweepJob) -> Future[JobResult]:
        worker = self._idle_workers.pop() if self._idle_workers else self._start_worker()
        return self._executor.submit(self._run_on_worker, worker, job)

    def _start_worker(self) -> Worker:
        self.workers.append(acquire_worker())
        return self.workers[-1]

    def _run_on_worker(self, worker: Worker, job: SweepJob) -> JobResult:
        result = worker.call_function(run_job, {"job": job, "processes": self._process_count}, job.options.timeout)
        # Some programs fill their memo tables. Assume that later jobs need as much memory as the largest so far.
        self._max_input_bytes = max(self._max_input_bytes, memory.estimate_input_bytes(job))
        self._worker_bytes = max(self._worker_bytes, result.peak_rss_bytes - self._max_input_bytes)
        self._idle_workers.append(worker)
        return result

    def get_result(self, future: Future[JobResult]) -> JobResult:
        try:
            return future.result()
        except MemoryError:
            raise WorkerDiedError("there was not enough memory") from None

    def check_health(self) -> None:
        """Do nothing: local workers are started on demand."""

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()
        self._executor.shutdown()
        for worker in self.workers:
            worker.close()


def run_jobs(pool: JobPool, jobs: Iterator[SweepJob]) -> Iterator[tuple[SweepJob, JobResult] | None]:
    """Yield each job once, with its result, in completion order. Yield None after a poll in which no job finished.

    A job whose worker dies is tried up to `MAX_ATTEMPTS` times. The last attempt runs alone, in case the cause was
    memory exhaustion.
    """
    pending_jobs: deque[SweepJob] = deque()
    running_jobs: dict[Future[JobResult], SweepJob] = {}
    crash_counts = Counter[int]()

    def can_submit(job: SweepJob) -> bool:
        must_run_alone = crash_counts and any(
            crash_counts[active_job.row_number] == MAX_ATTEMPTS - 1 for active_job in (job, *running_jobs.values())
        )
        return not running_jobs or (not must_run_alone and pool.has_capacity(job, running_jobs.values()))

    while True:
        while job := pending_jobs.popleft() if pending_jobs else next(jobs, None):
            if not can_submit(job):
                pending_jobs.appendleft(job)
                break
            running_jobs[pool.submit_job(job)] = job
        if not running_jobs:
            break
        completed_futures, _ = wait(running_jobs, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
        if not completed_futures:
            pool.check_health()
            yield None
        for future in completed_futures:
            job = running_jobs.pop(future)
            try:
                yield job, pool.get_result(future)
            except TimeLimitError as error:
                yield job, JobResult(make_error_row(error))
            except WorkerDiedError:
                crash_counts[job.row_number] += 1
                if crash_counts[job.row_number] < MAX_ATTEMPTS:
                    pending_jobs.appendleft(job)
    if failed_rows := sorted(row for row, count in crash_counts.items() if count == MAX_ATTEMPTS):
        raise SpaceboundError(
            f"the worker died {MAX_ATTEMPTS} times, perhaps out of memory, on {len(failed_rows):,} of the runs "
            f"(the first is row {failed_rows[0]}); the other rows are done, and the same command tries these again"
        )
