"""The caller's handle on a worker process, and the pool of idle workers."""

import atexit
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from spacebound.api.space_limit import get_space_limits
from spacebound.api.workers.messages import (
    INTERRUPT_MESSAGE,
    WorkerCall,
    receive_messages,
    send_message,
    serialize_message,
)
from spacebound.machine.errors import SpaceboundError, TimeLimitError

# The time that a run has to report its results after a timeout or Ctrl-C, before its worker is killed.
GRACE_SECONDS = 1.0

# On Windows, Ctrl-C does not interrupt a blocking wait.
_POLL_INTERVAL_SECONDS = 0.1

_BOOTSTRAP_CODE = "import sys; sys.path[:] = sys.argv[1:]; from spacebound.api.workers.server import main; main()"


class WorkerDiedError(SpaceboundError):
    """The worker process died during a call."""


class Worker:
    """A process that executes one call at a time, and keeps its compiled code between calls.

    It is a plain subprocess: `multiprocessing` would import the user's script again, and cannot start from a daemon.
    """

    def __init__(self) -> None:
        read_descriptor, write_descriptor = os.pipe()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP_CODE, *map(os.path.abspath, filter(None, sys.path))],
                stdout=subprocess.PIPE,
                stderr=read_descriptor,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                # The worker does not receive the terminal's Ctrl-C, but inherits the descriptor of a `<(command)`.
                start_new_session=True,
                close_fds=os.name == "nt",
            )
        except OSError as error:
            os.close(write_descriptor)
            raise SpaceboundError(f"cannot start a worker process: {error.strerror}") from None
        finally:
            os.close(read_descriptor)
        self._requests = open(write_descriptor, "wb")  # noqa: SIM115
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._cached_graph: weakref.ref[Any] | None = None
        threading.Thread(target=self._read_replies, daemon=True).start()

    def _read_replies(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for message in receive_messages(pipe):
                self._replies.put(message)
        self._replies.put(None)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """Kill the process, from any thread. A call in progress raises `WorkerDiedError`."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._requests.close()

    def call_function[T](
        self,
        function: Callable[..., T],
        arguments: Mapping[str, Any],
        timeout: float | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> T:
        """Call `function(**arguments)` in the worker, and return its result or raise its exception.

        If the call exceeds `timeout` by more than `GRACE_SECONDS`, kill the process and raise `TimeLimitError`.
        """
        __tracebackhide__ = True
        request = self._serialize_request(function, arguments)
        try:
            self._send_message(request)
            kind, value = self._wait_for_reply(timeout, progress)
        except KeyboardInterrupt:
            raise self._forward_interrupt() from None
        except BaseException:
            self.close()
            raise
        if kind == "raised":
            error, traceback_text = value
            raise error from (WorkerTraceback(traceback_text) if traceback_text else None)
        with suppress(TypeError):  # A string does not support weak references, and is sent with every call.
            self._cached_graph = weakref.ref(arguments.get("graph"))
        result: T = value
        return result

    def _serialize_request(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> bytes:
        """Serialize a call. Sending a large graph can take longer than a run, so the worker caches the last graph."""
        previous_graph, self._cached_graph = self._cached_graph and self._cached_graph(), None
        if reuses_graph := previous_graph is not None and arguments.get("graph") is previous_graph:
            arguments = {name: value for name, value in arguments.items() if name != "graph"}
        try:
            return serialize_message(
                WorkerCall(function, arguments, _get_working_directory(), get_space_limits(), reuses_graph)
            )
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise SpaceboundError(f"an argument cannot be sent to another process: {error}") from None

    def _send_message(self, message: bytes) -> None:
        with suppress(OSError, ValueError):  # The process has died, which `_wait_for_reply` detects.
            send_message(self._requests, message)

    def _wait_for_reply(
        self, timeout: float | None, progress: Callable[[int], None] | None, deadline: float = math.inf
    ) -> tuple[str, Any]:
        while time.monotonic() < deadline or not self._replies.empty():
            try:
                message = self._replies.get(timeout=_POLL_INTERVAL_SECONDS)
            except queue.Empty:
                continue
            if message is None:
                raise WorkerDiedError("the worker process died, perhaps because it ran out of memory")
            kind, value = pickle.loads(message)
            if kind in ("returned", "raised"):
                return kind, value
            if kind == "started" and timeout is not None:
                deadline = time.monotonic() + timeout + GRACE_SECONDS
            elif kind == "more time":
                deadline += value
            elif kind == "progress" and progress:
                progress(value)
        raise TimeLimitError(f"the time limit of {timeout or 0:g} s is reached, with no result to report")

    def _forward_interrupt(self) -> KeyboardInterrupt:
        """Forward Ctrl-C to the worker, and return the exception to raise. That of a run carries its partial result."""
        try:
            self._send_message(INTERRUPT_MESSAGE)
            kind, value = self._wait_for_reply(None, None, time.monotonic() + GRACE_SECONDS)
        except SpaceboundError:
            return KeyboardInterrupt()
        finally:
            self.close()
        return value[0] if kind == "raised" and isinstance(value[0], KeyboardInterrupt) else KeyboardInterrupt()


class WorkerTraceback(Exception):
    """The worker's traceback for an exception whose class is not defined by spacebound."""


def _get_working_directory() -> str | None:
    with suppress(FileNotFoundError):
        return os.getcwd()
    return None


# Keyed by the id of the process that started the workers, because a fork of that process must not use them.
_idle_workers: dict[int, list[Worker]] = {}


def acquire_worker() -> Worker:
    """Return a live idle worker, or start a new one."""
    with suppress(KeyError, IndexError):
        while not (worker := _idle_workers[os.getpid()].pop()).is_alive:
            worker.close()
        return worker
    return Worker()


def release_worker(worker: Worker) -> None:
    _idle_workers.setdefault(os.getpid(), []).append(worker)


@atexit.register
def close_idle_workers() -> None:
    for worker in _idle_workers.pop(os.getpid(), []):
        worker.close()
