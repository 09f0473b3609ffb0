"""Enforce a timeout on a whole API call.

An engine checks the timeout itself and reports partial results. A big-integer division, LLVM or a blocking read
cannot do that, so a call with a timeout runs in a worker process, which is killed if it exceeds the timeout.
"""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from spacebound.api.workers import server
from spacebound.machine.errors import SpaceboundError
lazy from spacebound.api.workers.process import acquire_worker, release_worker
lazy from spacebound.inputs.graphs import load
lazy from spacebound.inputs.graphs.options import ReadKeywords


def check_timeout(timeout: object) -> None:
    if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
        raise SpaceboundError("the timeout must be a number of seconds, more than 0")


def call_with_timeout[T](timeout: float | None, function: Callable[..., T], /, **arguments: Any) -> T:
    """Call `function`, or raise `TimeLimitError` after `timeout` seconds. `progress` is called in this process."""
    __tracebackhide__ = True
    if timeout is None or server.is_worker_process():
        return function(**arguments)

    check_timeout(timeout)
    if progress := arguments.get("progress"):
        arguments["progress"] = server.report_progress
    worker = acquire_worker()
    try:
        return worker.call_function(function, arguments, float(timeout), progress)
    finally:
        release_worker(worker)


def enforce_timeout[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Decorate `function` so that its `timeout` keyword, if not None, limits the whole call."""
    parameter_names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True
        timeout: Any = kwargs.get("timeout")
        if timeout is None or server.is_worker_process():
            return function(*args, **kwargs)
        inspect.signature(function).bind(*args, **kwargs)
        return call_with_timeout(
            timeout, wrapper, **_make_picklable(dict(zip(parameter_names, args, strict=False)) | kwargs)
        )

    return wrapper


def _make_picklable(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return `arguments` with a third-party graph loaded, since it may hold objects that cannot be pickled.

    Plain data and inputs that are already loaded are passed unchanged.
    """
    graph = arguments.get("graph", "")
    shape = getattr(graph, "shape", ())
    is_column = len(shape) == 1 or 1 in shape
    if isinstance(graph, str | os.PathLike | list | tuple | range) or is_column or hasattr(graph, "input"):
        return arguments
    read_keywords = {name: arguments[name] for name in ReadKeywords.__annotations__ if name in arguments}
    return {**arguments, "graph": load(arguments["graph"], **read_keywords)}
