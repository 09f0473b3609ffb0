"""Runs the jobs of `play` in a worker process, so that killing the process cancels a job at any point."""

import json
import threading
from collections.abc import Callable

from spacebound.api.workers.process import Worker, WorkerDiedError, acquire_worker
from spacebound.machine.errors import TimeLimitError
from spacebound.playground.inputs import ServerSideInput
from spacebound.playground.jobs import PlayJob, Response, execute_job


class PlayWorker:
    """Runs one job at a time, for at most `timeout` seconds. The process and its compiled code are reused."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._job_lock, self._stop_requested = threading.Lock(), threading.Event()
        self._idle_worker: Worker | None = None
        self._active_worker: Worker | None = None

    def run_job(
        self,
        action: Callable[[PlayJob, ServerSideInput | None], Response],
        job: PlayJob,
        server_input: ServerSideInput | None = None,
    ) -> bytes:
        """Cancel any running job, run `action` on `job`, and return the JSON response."""
        self.cancel_job()
        with self._job_lock:
            self._stop_requested.clear()
            worker = self._active_worker = (
                self._idle_worker if self._idle_worker and self._idle_worker.is_alive else acquire_worker()
            )
            try:
                if self._stop_requested.is_set():
                    worker.kill()
                return worker.call_function(
                    execute_job, {"action": action, "job": job, "graph": server_input}, self.timeout
                )
            except TimeLimitError:
                message = f"This took more than {self.timeout:g} seconds, and was stopped."
            except WorkerDiedError, MemoryError:
                crash_message = "The work ended without an answer. It may have run out of memory."
                message = "Stopped." if self._stop_requested.is_set() else crash_message
            finally:
                self._idle_worker, self._active_worker = worker, None
            return json.dumps({"error": message}).encode()

    def cancel_job(self) -> None:
        self._stop_requested.set()
        if worker := self._active_worker:
            worker.kill()

    def close(self) -> None:
        self.cancel_job()
        with self._job_lock:
            if self._idle_worker:
                self._idle_worker.close()
