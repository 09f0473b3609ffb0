"""The unproved conditions that a `CheckResult` reports."""

import attrs


@attrs.frozen
class Finding:
    """A condition that is not proved, with its source location."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"
