"""The memory limits of the host. They affect a run's speed and whether it can start, never its measurements."""

from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

lazy import psutil

# The number of processes that run programs concurrently and share the host's memory, such as a sweep's workers.
CONCURRENT_PROCESSES = ContextVar("concurrent_processes", default=1)


def get_memory_limit() -> int:
    """Return the bytes available to this process: physical memory, or `ulimit -v` if that is lower."""
    physical_bytes: int = psutil.virtual_memory().total
    # psutil defines `RLIMIT_AS` only on the systems that enforce it.
    rlimit_bytes: int = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else physical_bytes
    return rlimit_bytes if 0 <= rlimit_bytes < physical_bytes else physical_bytes


def _get_container_limit() -> int:
    """Return the minimum of `get_memory_limit()` and the cgroup's memory limit, in bytes."""
    limits = [get_memory_limit()]
    for limit_path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(limit_path).read_text(encoding="ascii")))
    return min(limits)


def get_free_bytes() -> int:
    """Return the minimum of the host's available memory and this process's limit."""
    return min(_get_container_limit(), int(psutil.virtual_memory().available))


def get_run_budget_bytes(released_bytes: int) -> int:
    """Return the memory budget of one run after it frees `returned` bytes. A quarter is reserved for other uses."""
    return min(get_free_bytes() + released_bytes, _get_container_limit() // CONCURRENT_PROCESSES.get()) * 3 // 4
