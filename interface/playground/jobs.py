"""The check, run and trace jobs that a worker process executes for the editor. Each returns JSON data for the page.

The sources are compiled from a temporary directory with the same files as a download, so both behave identically.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs

from spacebound.api.library import compile_text
from spacebound.api.results.check import CheckResult
from spacebound.api.results.rows import ReportLine, ReportRow, SourceExcerpt, SpaceUsage, StyledLine
from spacebound.api.run import RamRunRequest, execute_request, prepare_run
from spacebound.api.run_options import RunOptions
from spacebound.editors.analysis import CompileDiagnostic, DocumentAnalysis, analyze_document, extract_diagnostics
from spacebound.files import translate_write_errors
from spacebound.inputs.graphs.options import ReadKeywords, ReadOptions
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.program import Program
from spacebound.playground.inputs import ServerSideInput, resolve_input_source
from spacebound.text import format_grouped, format_quantity, format_value
from spacebound.tracing.limits import MAX_PLAY_OUTPUT_LENGTH, PLAY_OVERVIEW_SECONDS
from spacebound.tracing.traces import trace

type Response = dict[str, Any]


@attrs.frozen(kw_only=True)
class PlayJob:
    """The editor's state for one job. `files` has the main file first; the worker may write in `scratch_directory`."""

    files: dict[str, str]
    scratch_directory: str
    input_text: str = ""
    trace_keywords: dict[str, Any] = attrs.Factory(dict)

    @contextmanager
    def write_temporary_files(self) -> Iterator[tuple[str, str, Path]]:
        """Yield the main file's text, its name, and a temporary directory that contains the modules."""
        (main_name, text), *modules = self.files.items()
        with (
            translate_write_errors(self.scratch_directory),
            TemporaryDirectory(dir=self.scratch_directory) as directory,
        ):
            for name, module_text in modules:
                path = Path(directory, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(module_text.encode(errors="replace"))
            yield text, main_name, Path(directory)

    def compile_program(self) -> Program:
        with self.write_temporary_files() as (text, main_name, directory):
            return compile_text(text, main_name, directory=directory)

    def get_read_options(self) -> ReadOptions:
        return ReadOptions(**{name: self.trace_keywords[name] for name in ReadKeywords.__annotations__})

    def resolve_input(self, program: Program, server_input: ServerSideInput | None) -> object:
        source = resolve_input_source(self.input_text, server_input)
        if server_input and server_input.graph and source is server_input.content:
            can_reuse_graph = program.input.kind == "graph" and self.get_read_options() == server_input.read_options
            return server_input.graph if can_reuse_graph else source
        return source


def execute_job(
    action: Callable[[PlayJob, ServerSideInput | None], Response], job: PlayJob, graph: ServerSideInput | None = None
) -> bytes:
    """Run `action` on `job`, and return its response or its error as JSON.

    The server-side input is named `graph` because a worker caches the argument of that name between calls.
    """
    sys.set_int_max_str_digits(0)
    try:
        response = action(job, graph)
    except SpaceboundError as error:
        diagnostics = extract_diagnostics(error, "") if error.place else ()
        response = {"error": str(error), "marks": [*map(_make_error_diagnostic, diagnostics)]}
    return json.dumps(response, separators=(",", ":")).encode()


def _make_diagnostic(kind: str, file: str, line: int, message: str, **extra_fields: Any) -> Response:
    """Return a diagnostic for the page to display at `line`. `kind` selects its style."""
    return {"kind": kind, "file": file, "line": line, "message": message, **extra_fields}


def _make_error_diagnostic(diagnostic: CompileDiagnostic) -> Response:
    file, line, column, length = attrs.astuple(diagnostic.source_range)
    return _make_diagnostic("error", file, line, diagnostic.message, column=column, length=length, hint=diagnostic.hint)


def handle_check(job: PlayJob, server_input: ServerSideInput | None) -> Response:
    with job.write_temporary_files() as (text, main_name, directory):
        analysis = analyze_document(text, main_name, directory=directory)
    if analysis.check_result is None:
        return {"marks": [*map(_make_error_diagnostic, analysis.errors)]}
    return {
        "marks": [*_make_claim_diagnostics(analysis), *_make_unproved_diagnostics(analysis.check_result)],
        "registers": [attrs.asdict(register) for register in analysis.registers],
        "rows": _serialize_rows(_select_bound_rows(analysis.check_result)),
    }


def _make_claim_diagnostics(analysis: DocumentAnalysis) -> Iterator[Response]:
    for located_claim in analysis.claims:
        claim, (file, line, *_) = located_claim.result, attrs.astuple(located_claim.source_range)
        details = [f"assuming {assumption}" for assumption in claim.assumptions]
        if claim.provable:
            details.append(f"what can be proved is {claim.provable}")
        kind = "proved" if claim.proved else "refused"
        yield _make_diagnostic(kind, file, line, claim.verdict, subject=claim.qualified_claim, hint="; ".join(details))
        yield from (_make_diagnostic("cause", reason.file, reason.line, reason.message) for reason in claim.reasons)


def _make_unproved_diagnostics(result: CheckResult) -> Iterator[Response]:
    for finding in (*result.unproved_ranges, *result.unproved_asserts):
        hint = "not proved, and enforced at run time"
        yield _make_diagnostic("unproved", finding.file, finding.line, finding.message, hint=hint)


def _select_bound_rows(result: CheckResult) -> Iterator[ReportRow]:
    """Yield the report rows of `result`, without the lines that the diagnostics already display."""
    for row in result.build_rows():
        if row.name == "ranges":
            yield attrs.evolve(row, lines=row.lines[:1])
        elif not (row.name == "claim" and result.claims):
            yield row


def handle_run(job: PlayJob, server_input: ServerSideInput | None) -> Response:
    program, keywords = job.compile_program(), dict(job.trace_keywords)
    params = keywords.pop("params")
    options = RunOptions.from_keywords("run", keywords)
    request, settings = prepare_run(program, job.resolve_input(program, server_input), params, options)
    assert isinstance(request, RamRunRequest)
    result = execute_request(request, settings, options.engine, options.verify)
    trap, text = result.trap, result.text
    rows = [row for row in result.build_rows() if row.name != "guesses"]
    guesses_row = ReportRow("guesses", [",".join(map(format_value, result.guesses))] if result.guesses else [])
    notes = [row for row in rows if row.name == "note"]
    summary = sorted(result.build_summary_rows(), key=lambda row: row.name != "trap")
    if len(text) > MAX_PLAY_OUTPUT_LENGTH:
        limit_text = format_quantity(MAX_PLAY_OUTPUT_LENGTH, "character")
        notes.append(
            ReportRow("note", [f"The output is cut after {limit_text}. The command in Download prints it all."])
        )
    return {
        "sizes": result.format_sizes(),
        "output": text[:MAX_PLAY_OUTPUT_LENGTH],
        "summary": _serialize_rows([*summary, *notes]),
        "report": _serialize_rows([*rows, guesses_row]),
        "widths": _collect_register_widths(request.layout),
        "marks": [_make_diagnostic("trap", trap.file, trap.line, str(trap.format_cause()))] if trap else [],
    }


def _collect_register_widths(layout: ProgramLayout) -> dict[str, dict[str, int]]:
    """Return the bits of each register in `layout`, by function name. The globals have the key ""."""
    slots_by_scope = {
        "": layout.globals.values(),
        **{name: frame.stored_slots for name, frame in layout.frames.items()},
    }
    return {scope: {slot.name: slot.bits for slot in slots} for scope, slots in slots_by_scope.items()}


def handle_trace(job: PlayJob, server_input: ServerSideInput | None) -> Response:
    program = job.compile_program()
    source = job.resolve_input(program, server_input)
    return {"trace": trace(program, source, overview_seconds=PLAY_OVERVIEW_SECONDS, **job.trace_keywords).data}


def _serialize_rows(rows: Iterable[ReportRow]) -> list[Response]:
    return [{"name": row.name, "lines": [*map(_serialize_line, row.lines)]} for row in rows if row.lines]


def _serialize_line(line: ReportLine) -> list[tuple[str, str]]:
    """Return `line` as a list of (style, text) pairs."""
    match line:
        case StyledLine(style, text, prefix, suffix):
            return [("", prefix), (style, text), ("", suffix)]
        case SourceExcerpt(text):
            return [("code", text)]
        case SpaceUsage(bits, label):
            return [("width", format_grouped(bits)), ("", f" {label}")]
        case _:
            return [("", line)]
