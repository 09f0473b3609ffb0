"""The main loop of a worker process: execute calls one at a time until the caller exits."""

import _thread
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from importlib import import_module
from typing import IO, Any

from spacebound.api.space_limit import apply_space_limits
from spacebound.api.workers.messages import (
    INTERRUPT_MESSAGE,
    ReplyKind,
    WorkerCall,
    receive_messages,
    send_message,
    serialize_message,
)

# Importing these takes the same time for every program, so it is done before any call's timeout starts.
_PRELOADED_MODULES = ("spacebound.api.run", "spacebound.compiler.pipeline", "spacebound.machine.jit.host.runner")


class _WorkerServer:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._pending_requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._interrupted = False
        self._cached_graph: object = None
        self.call_start_time = time.monotonic()

    def send_reply(self, kind: ReplyKind, value: object = None) -> None:
        send_message(self._replies, serialize_message((kind, value)))

    def serve_forever(self) -> None:
        signal.signal(signal.SIGINT, self._handle_interrupt)
        threading.Thread(target=self._read_requests, daemon=True).start()
        gc.disable()  # The imported objects live until the process exits.
        for module in _PRELOADED_MODULES:
            import_module(module)
        gc.freeze()
        gc.enable()
        while True:
            self._handle_request(self._pending_requests.get())

    def _read_requests(self) -> None:
        """Queue requests until the caller exits or is killed. Then exit the worker, even during a call."""
        try:
            for message in receive_messages(self._requests):
                if message == INTERRUPT_MESSAGE:
                    self._interrupted = True
                    _thread.interrupt_main()
                else:
                    self._pending_requests.put(message)
        finally:
            os._exit(0)

    def _handle_interrupt(self, *_: object) -> None:
        # Windows sends the console's Ctrl-C to every process. Only the caller decides what it stops.
        if self._interrupted:
            raise KeyboardInterrupt

    def _handle_request(self, message: bytes) -> None:
        reply: tuple[ReplyKind, Any]
        try:
            reply = "returned", self._execute_call(pickle.loads(message))
        except BaseException as error:
            is_spacebound_error = type(error).__module__.startswith("spacebound.")
            reply = "raised", (error, None if is_spacebound_error else traceback.format_exc())
        # Windows cannot delete a directory while it is the working directory of a process.
        os.chdir(sys.prefix)
        self.send_reply(*reply)

    def _execute_call(self, request: WorkerCall) -> Any:
        arguments = {"graph": self._cached_graph, **request.arguments} if request.reuses_graph else request.arguments
        self._cached_graph = arguments.get("graph")
        if request.working_directory:
            os.chdir(request.working_directory)
        self.call_start_time = time.monotonic()
        self.send_reply("started")
        with apply_space_limits(lambda: request.space_limits):
            return request.function(**arguments)


_server: _WorkerServer | None = None


def main() -> None:
    """Serve requests. They arrive on standard error, because a graph may be read from the caller's standard input."""
    global _server
    _server = _WorkerServer(open(os.dup(2), "rb"), open(os.dup(1), "wb"))  # noqa: SIM115
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    try:
        _server.serve_forever()
    finally:
        os._exit(1)


def is_worker_process() -> bool:
    return _server is not None


def get_remaining_timeout(timeout: float | None) -> float | None:
    """Subtract the elapsed time of the worker's call from `timeout`, leaving at least 1 ms.

    Outside a worker, return `timeout` unchanged.
    """
    return max(timeout - (time.monotonic() - _server.call_start_time), 0.001) if _server and timeout else timeout


def extend_deadline(seconds: float) -> None:
    """Postpone by `seconds` the time at which the caller kills this worker."""
    if _server:
        _server.send_reply("more time", seconds)


def report_progress(steps: int) -> None:
    if _server:
        _server.send_reply("progress", steps)
