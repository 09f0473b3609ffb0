"""Source spans and compile-time diagnostics, rendered with the file, the line, a caret and a hint."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
lazy import difflib

import attrs

from spacebound.machine.errors import SourceLocation, SpaceboundError

MAX_DIAGNOSTICS = 20

_MAX_DISPLAY_COLUMNS = 120


@attrs.frozen(eq=False, slots=False)
class SourceFile:
    file: str
    text: str = attrs.field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@attrs.frozen
class Span:
    """The source range that a diagnostic underlines. `line` and `column` are 1-based.

    `length` may cover only an operator or a keyword. The whole construct is `source.text[start:end]`.
    """

    source: SourceFile
    line: int = 1
    column: int = 1
    length: int = 1
    start: int = 0
    end: int = 0

    @property
    def location(self) -> SourceLocation:
        return SourceLocation(self.source.file, self.line)


@attrs.frozen
class Diagnostic:
    span: Span
    message: str
    hint: str

    def __str__(self) -> str:
        line, column = self.span.line, self.span.column
        start = column - 1 - _MAX_DISPLAY_COLUMNS // 2 if column > _MAX_DISPLAY_COLUMNS else 0
        text = self.span.source.lines[line - 1][start : start + _MAX_DISPLAY_COLUMNS]
        offset = column - 1 - start
        prefix = _escape_unprintable(text[:offset])
        underlined = _escape_unprintable(text[offset : offset + self.span.length])
        margin = " " * len(str(line))
        lines = [
            _escape_unprintable(f"{self.span.location}:{column}: {self.message}"),
            f"  {line} | {_escape_unprintable(text)}".rstrip(),
            f"  {margin} | {' ' * len(prefix)}{'^' * max(1, len(underlined))}",
            _escape_unprintable(f"  hint: {self.hint}"),
        ]
        return "\n".join(lines)


class CompileError(SpaceboundError):
    """One or more `diagnostics`. Its `place` and `cause` are those of the first."""

    def __init__(self, span: Span, message: str, hint: str, *other_diagnostics: Diagnostic) -> None:
        super().__init__(message, span.location)
        self.args = (span, message, hint, *other_diagnostics)
        self.diagnostics = (Diagnostic(span, message, hint), *other_diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class DiagnosticCollector:
    """The diagnostics of a pass, at most one per source position. Raises on reaching `MAX_DIAGNOSTICS`."""

    def __init__(self) -> None:
        self._diagnostics: dict[tuple[str, int, int], Diagnostic] = {}

    def __bool__(self) -> bool:
        return bool(self._diagnostics)

    def add_diagnostic(self, span: Span, message: str, hint: str) -> None:
        self._diagnostics.setdefault((span.source.file, span.line, span.column), Diagnostic(span, message, hint))
        if len(self._diagnostics) >= MAX_DIAGNOSTICS:
            self.raise_if_errors()

    def add_error(self, error: CompileError) -> None:
        for diagnostic in error.diagnostics:
            self.add_diagnostic(diagnostic.span, diagnostic.message, diagnostic.hint)

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Record a `CompileError` raised in the `with` block, and continue after the block."""
        try:
            yield
        except CompileError as error:
            self.add_error(error)

    def raise_if_errors(self) -> None:
        if self._diagnostics:
            first, *others = (self._diagnostics[position] for position in sorted(self._diagnostics))
            raise CompileError(first.span, first.message, first.hint, *others) from None


def _escape_unprintable(text: str) -> str:
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in text.replace("\t", "    ")
    )


def suggest_name(name: str, candidates: Iterable[str], default_hint: str) -> str:
    """Return a hint that names the candidate most similar to `name`, or `default_hint` if none is similar."""
    matches = difflib.get_close_matches(name, list(candidates), n=1, cutoff=0.75)
    return f"did you mean `{matches[0]}`?" if matches else default_hint
