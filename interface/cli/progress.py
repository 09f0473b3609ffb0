"""A progress line on standard error. Nothing is written unless standard error is a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spacebound.text import format_magnitude

_INITIAL_DELAY_SECONDS = 0.5


@contextmanager
def open_status_line() -> Iterator[Callable[[str], None]]:
    """Yield a function that replaces the line with its `text` and the elapsed time. The line is erased on exit."""
    start_time, width = time.monotonic(), 0

    # Erase with spaces, because an older Windows console would print an escape sequence literally.
    def update_status(text: str) -> None:
        nonlocal width
        if (elapsed := time.monotonic() - start_time) > _INITIAL_DELAY_SECONDS and (columns := _get_terminal_width()):
            line = f"{text}, {elapsed:.0f} s".ljust(width)[: columns - 1]
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            width = len(line)

    try:
        yield update_status
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)


def _get_terminal_width() -> int:
    """Return the terminal's width in columns, or 0 if standard error is not a terminal."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:
        return 0


@contextmanager
def open_step_counter() -> Iterator[Callable[[int], None] | None]:
    """Yield a callback for `Settings.progress` that displays the step count, or None if there is no terminal."""
    with open_status_line() as update_status:
        is_terminal = _get_terminal_width() > 0
        yield (lambda steps: update_status(f"running: {format_magnitude(steps)} steps")) if is_terminal else None
