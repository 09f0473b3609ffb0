"""Runs a sweep's jobs on a Dask cluster, and reports each kind of cluster failure as one `SpaceboundError`."""

import importlib.metadata
import logging
import os
import pickle
import threading
import time
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs
lazy import distributed

from spacebound.api.workers.process import WorkerDiedError
from spacebound.api.workers.timeout import call_with_timeout
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps.job import JobResult, SweepJob, run_job
from spacebound.version import __version__

# The timeout for connecting to the scheduler, and for waiting while it has no worker.
SCHEDULER_TIMEOUT_SECONDS = 10

_MAX_PENDING_JOBS = 1024
_MAX_PENDING_BYTES = 2**28

# A Dask worker may have several threads. Running one job at a time bounds its memory and keeps the timings accurate.
_job_lock = threading.Lock()


def _run_pickled_job(version: str, pickled_job: bytes) -> JobResult:
    if version != __version__:
        raise SpaceboundError(f"a Dask worker has spacebound {__version__}; install {version} there, as here")
    job: SweepJob = pickle.loads(pickled_job)
    with _job_lock:
        return call_with_timeout(job.options.timeout, run_job, job=job)


@attrs.frozen
class _DaskTask:
    """Runs `job` when it is unpickled, so that Dask transfers only bytes and the scheduler does not need spacebound."""

    job: SweepJob

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_pickled_job, (__version__, pickle.dumps(self.job))


class DaskPool:
    """A `JobPool` on a Dask cluster. The scheduler itself reassigns the job of a worker that dies."""

    def __init__(self, address: str) -> None:
        try:
            self._dask: Any = distributed
        except ImportError:
            raise SpaceboundError('--scheduler needs Dask: in the checkout, run pip install ".[dask]"') from None
        self._address = address
        self._checked_workers: set[str] = set()
        self._last_worker_seen_time = time.monotonic()
        with ExitStack() as exit_stack:
            exit_stack.enter_context(_suppress_dask_logging())
            try:
                self._client = self._dask.Client(address, timeout=SCHEDULER_TIMEOUT_SECONDS, set_as_default=False)
            except Exception as error:  # Another version of Dask can fail in any way.
                raise SpaceboundError(
                    f"cannot reach a Dask scheduler at {address}: none runs there, "
                    f"or its Dask is not {self._dask.__version__}, as here ({error})"
                ) from None
            exit_stack.callback(self._client.close)
            self._check_dask_version()
            self.check_health()
            self._exit_stack = exit_stack.pop_all()
        self._executor = self._client.get_executor(pure=False)

    def _check_dask_version(self) -> None:
        cluster_versions = self._client.get_versions()
        versions_by_node = {f"scheduler at {self._address}": cluster_versions["scheduler"]}
        versions_by_node |= {
            f"worker at {address}": versions for address, versions in cluster_versions["workers"].items()
        }
        for node, versions in versions_by_node.items():
            if (remote_version := versions["packages"]["distributed"]) != (local_version := self._dask.__version__):
                raise SpaceboundError(
                    f"the {node} has Dask {remote_version}, and this machine has {local_version}; "
                    "install one version on all"
                )

    def _check_spacebound_version(self, workers: list[str]) -> None:
        versions_by_address = self._client.run(
            importlib.metadata.version, "spacebound", workers=workers, on_error="return"
        )
        for address, version in versions_by_address.items():
            # A worker that has just died returns a different exception, which is ignored.
            if isinstance(version, ImportError | str) and version != __version__:
                installed = f"spacebound {version}" if isinstance(version, str) else "no spacebound"
                raise SpaceboundError(
                    f"the Dask worker at {address} has {installed}; install {__version__} there, as here"
                )

    def check_health(self) -> None:
        try:
            workers = set(self._client.nthreads())
            if new_workers := workers - self._checked_workers:
                self._check_dask_version()
                self._check_spacebound_version(sorted(new_workers))
                self._checked_workers |= new_workers
        except OSError, CancelledError, RuntimeError:
            raise self._make_disconnect_error() from None
        if workers:
            self._last_worker_seen_time = time.monotonic()
        elif time.monotonic() - self._last_worker_seen_time > SCHEDULER_TIMEOUT_SECONDS:
            raise SpaceboundError(
                f"the Dask scheduler has had no worker for {SCHEDULER_TIMEOUT_SECONDS:g} s; "
                f"start one with `dask worker {self._address}`, and run this again. "
                f"A worker may fail to join unless it has Dask {self._dask.__version__}, as here"
            )

    def _make_disconnect_error(self) -> SpaceboundError:
        return SpaceboundError(
            f"the Dask scheduler at {self._address} disconnected; run the same command again to resume"
        )

    def has_capacity(self, job: SweepJob, running_jobs: Collection[SweepJob]) -> bool:
        """Return whether `job` fits the limits on pending jobs and on the total size of their input files.

        The limits keep a large cluster busy without uploading a whole directory of inputs at once.
        """
        input_paths = [pending_job.source.name for pending_job in (job, *running_jobs) if pending_job.source.digest]
        return len(running_jobs) < _MAX_PENDING_JOBS and sum(map(os.path.getsize, input_paths)) <= _MAX_PENDING_BYTES

    def submit_job(self, job: SweepJob) -> Future[JobResult]:
        if job.source.digest:
            job = attrs.evolve(job, source=attrs.evolve(job.source, content=Path(job.source.name).read_bytes()))
        future: Future[JobResult] = self._executor.submit(pickle.loads, pickle.dumps(_DaskTask(job)))
        return future

    def get_result(self, future: Future[JobResult]) -> JobResult:
        try:
            return future.result()
        except self._dask.KilledWorker as error:
            raise WorkerDiedError(str(error)) from None
        except CancelledError:
            raise self._make_disconnect_error() from None
        except (ImportError, AttributeError) as error:
            self.check_health()  # Its error names the worker, if that has just joined.
            raise SpaceboundError(f"a Dask worker cannot load spacebound ({error}); reinstall it there") from None

    def close(self) -> None:
        self._exit_stack.close()


@contextmanager
def _suppress_dask_logging() -> Iterator[None]:
    """Silence Dask's logs and warnings, which repeat with tracebacks the failures that `DaskPool` reports."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado.application")]
    with warnings.catch_warnings(), ExitStack() as exit_stack:
        # One warning advises scattering large files first, but scattered data is lost when its worker dies.
        warnings.filterwarnings("ignore", module="distributed")
        for logger in loggers:
            exit_stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
