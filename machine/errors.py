"""Errors that a user can cause and fix. A trap is an outcome of a run, not an error."""

from typing import NamedTuple


class SourceLocation(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class SpaceboundError(Exception):
    """An invalid program, file or argument (exit status 2). The message is `place`, if any, and then `cause`."""

    def __init__(self, cause: str, place: SourceLocation | None = None) -> None:
        super().__init__(cause)
        self.cause, self.place = cause, place

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class LimitError(SpaceboundError):
    """An input exceeds one of the simulator's documented limits."""


class TimeLimitError(LimitError):
    """The timeout expired outside a run, such as while compiling or proving, so there is no outcome to report."""
