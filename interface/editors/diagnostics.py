"""Converts a `DocumentAnalysis` to the language server's diagnostics and hover text."""

from collections.abc import Iterator

import attrs
from lsprotocol.types import DiagnosticSeverity

from spacebound.api.results.findings import Finding
from spacebound.editors.analysis import DocumentAnalysis, RegisterInfo, SourceRange

# Longer than any line. The server clamps a range to the end of its line.
_FULL_LINE_LENGTH = 10**6


@attrs.frozen
class EditorDiagnostic:
    """A diagnostic to publish. `related_locations` has the range and message of each of its causes."""

    source_range: SourceRange
    severity: DiagnosticSeverity
    message: str
    related_locations: tuple[tuple[SourceRange, str], ...] = ()


def collect_diagnostics(analysis: DocumentAnalysis) -> Iterator[EditorDiagnostic]:
    for error in analysis.errors:
        hint = f"\nhint: {error.hint}" if error.hint else ""
        yield EditorDiagnostic(error.source_range, DiagnosticSeverity.Error, error.message + hint)
    if (check_result := analysis.check_result) is None:
        return
    for claim in analysis.claims:
        result = claim.result
        message = f"{result.qualified_claim}: {result.verdict}"
        if result.provable:
            message += f"; what can be proved is {result.provable}"
        severity = DiagnosticSeverity.Information if result.proved else DiagnosticSeverity.Error
        related_locations = tuple((_get_line_range(reason), reason.message) for reason in result.reasons)
        yield EditorDiagnostic(claim.source_range, severity, message, related_locations)
    for finding in (*check_result.unproved_ranges, *check_result.unproved_asserts):
        yield EditorDiagnostic(
            _get_line_range(finding), DiagnosticSeverity.Warning, f"{finding.message}; it is enforced at run time"
        )


def _get_line_range(finding: Finding) -> SourceRange:
    return SourceRange(finding.file, finding.line, 1, _FULL_LINE_LENGTH)


def format_register(register: RegisterInfo) -> str:
    type_text = f"array[{register.index}] of {register.range}" if register.index else register.range
    annotation = ", catalytic and not charged" if register.catalytic else ""
    return f"{register.name}: {type_text}\nbits: {register.bits}{annotation}"
