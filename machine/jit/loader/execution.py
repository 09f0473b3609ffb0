"""The execution environment of compiled code: zeroed memory, and a worker thread that a timeout or Ctrl-C stops."""

import contextlib
import mmap
import threading
import time
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.errors import LimitError
from spacebound.machine.jit.llvm.memory import HUGE_PAGE_WORDS, Region
from spacebound.machine.jit.loader.linker import LoadedCode

type WordArray = NDArray[np.uint64]

_MIB = 2**20

# Where `MAP_PRIVATE` exists, a mapping without it is shared, which is slower to fill.
_MMAP_FLAGS = [mmap.MAP_PRIVATE] if hasattr(mmap, "MAP_PRIVATE") else []

# `threading.stack_size` is a process-wide setting.
_STACK_SIZE_LOCK = threading.Lock()


class MemoryAllocationError(LimitError):
    """The system cannot commit the requested memory. Windows commits all of a mapping, including untouched pages."""


def allocate_zeroed_words(word_count: int, huge_page_regions: Iterable[Region] = ()) -> WordArray:
    """Map `word_count` zeroed words, paged in on demand. `huge_page_regions` are those that are likely to be filled."""
    try:
        mapping = mmap.mmap(-1, 8 * (word_count + HUGE_PAGE_WORDS), *_MMAP_FLAGS)
    except OSError, OverflowError:
        raise MemoryAllocationError(f"this run needs {8 * word_count:,} bytes of address space") from None
    memory = np.frombuffer(mapping, np.uint64)
    aligned_start = -memory.ctypes.data // 8 % HUGE_PAGE_WORDS
    # Filling large tables through small pages takes longer than the arithmetic does.
    for region in huge_page_regions if hasattr(mmap, "MADV_HUGEPAGE") else ():
        with contextlib.suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE, 8 * (aligned_start + region.start), 8 * region.word_count)
    return memory[aligned_start : aligned_start + word_count]


def _start_thread(target: Callable[[int], None], stack_bytes: int) -> None:
    """Call `target` on a new thread with its stack size: `stack_bytes`, or Python's limit (< 256 MiB on Windows)."""
    with _STACK_SIZE_LOCK:
        previous_size = threading.stack_size()
        try:
            for size in range(stack_bytes, 0, -_MIB):
                with contextlib.suppress(ValueError):
                    threading.stack_size(size)
                    return threading.Thread(target=target, args=[size], daemon=True).start()
        except RuntimeError:
            raise LimitError(f"this run needs a stack of {size:,} bytes") from None
        finally:
            threading.stack_size(previous_size)


def run_on_thread(
    code: LoadedCode,
    memory: WordArray,
    stack_bytes: int,
    timeout_seconds: float,
    poll_seconds: float,
    poll: Callable[[int], None],
    request_stop: Callable[[], None],
) -> bool:
    """Run `code` until it returns, and return whether Ctrl-C was pressed.

    `poll` is called with 1, 2, 3... every `poll_seconds`. After `timeout_seconds`, Ctrl-C or an exception in `poll`,
    `request_stop` is called repeatedly until `code` has returned.
    """
    done, deadline = threading.Event(), time.monotonic() + timeout_seconds

    def run_code(stack_bytes: int) -> None:
        code.entry_point(memory.ctypes.data, stack_bytes)
        done.set()

    _start_thread(run_code, stack_bytes)
    try:
        poll_count = 0
        while (remaining := deadline - time.monotonic()) > 0 and not done.wait(min(remaining, poll_seconds)):
            poll_count += 1
            poll(poll_count)
    except KeyboardInterrupt:
        return True
    finally:
        while not done.is_set():
            request_stop()
            done.wait(0.001)
    return False
