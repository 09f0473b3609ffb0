"""`spacebound.trace`: runs a program on an input, and returns a `Trace` whose HTML page steps through the run."""

import os
from collections.abc import Iterator, Mapping
from html import escape
from numbers import Real
from typing import Any

import attrs

from spacebound.api.branch_selection import replay_searched_branch
from spacebound.api.results.json_data import serialize_fields
from spacebound.api.results.rows import Report, ReportRow
from spacebound.api.results.run import RunResult
from spacebound.api.run import execute_request, prepare_run
from spacebound.api.run_options import RunOptions
from spacebound.api.turing.loader import RunnableLike
from spacebound.api.turing.run_request import TuringRunRequest
from spacebound.api.workers.server import extend_deadline
from spacebound.api.workers.timeout import enforce_timeout
from spacebound.files import check_no_overwrite, write_atomically
from spacebound.inputs.arguments import Expression, Params
from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.tracing.limits import (
    DEFAULT_OVERVIEW_SECONDS,
    DEFAULT_TRACE_TIMEOUT,
    DEFAULT_WINDOW_STEPS,
    MAX_WINDOW_STEPS,
)
from spacebound.tracing.page import render_ram_page, render_turing_page
from spacebound.tracing.tracer import Tracer
from spacebound.tracing.turing_tracer import TuringTracer

# Recording replays parts of the run, each within the timeout or `overview_seconds`. The worker's deadline is extended
# by `_MAX_REPLAYS` such replays, plus `_RECORDING_SECONDS`.
_MAX_REPLAYS = 6
_RECORDING_SECONDS = 30


@attrs.frozen(kw_only=True, repr=False)
class Trace(Report):
    """A recorded run. `result` covers the whole run; `windows` has the first and last step of each recorded range."""

    result: RunResult
    windows: tuple[tuple[int, int], ...]
    left_out: tuple[str, ...]
    data: Mapping[str, Any]
    _inputs: tuple[str, ...] = ()

    @property
    def html(self) -> str:
        """The trace as one self-contained HTML page."""
        return render_ram_page(self.data)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to `path`, which must not be one of the run's program or input files."""
        check_no_overwrite([path], self._inputs)
        with write_atomically(path) as stream:
            stream.write(self.html.encode())

    def to_json(self) -> dict[str, Any]:
        """Return the public fields, except the page's `data`, as JSON data."""
        return serialize_fields(
            self, exclude=("data", "_inputs"), windows=[[*map(format_decimal, window)] for window in self.windows]
        )

    def build_rows(self) -> Iterator[ReportRow]:
        yield from self.result.build_rows()
        yield ReportRow("left out", self.left_out)

    def __repr__(self) -> str:
        step_ranges = ", ".join(f"{format_decimal(start)}..{format_decimal(end)}" for start, end in self.windows)
        return f"Trace({self.data['title']!r}, steps {step_ranges})"

    def _repr_html_(self) -> str:
        """Embed the page in an iframe, which isolates its key bindings and styles from the notebook's."""
        style = "width:100%;height:720px;border:1px solid #c8cdd4"
        return f'<iframe title="trace" sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


class TuringTrace(Trace):
    @property
    def html(self) -> str:
        return render_turing_page(self.data)


@enforce_timeout
def trace(
    program: RunnableLike,
    graph: object,
    params: Params | None = None,
    *,
    from_step: Expression = 0,
    steps: Expression = DEFAULT_WINDOW_STEPS,
    overview_seconds: float = DEFAULT_OVERVIEW_SECONDS,
    **options: Any,
) -> Trace:
    """Record `steps` steps from `from_step` on. Use `.save("run.html")`, or let a notebook display the result.

    If the run is longer, its call tree, its samples and its emissions get `overview_seconds` each. The other
    arguments are those of `run`, but a trap raises nothing: it is on the page, and in `.result.trap`.
    """
    run_options = RunOptions.from_keywords("trace", {"timeout": DEFAULT_TRACE_TIMEOUT, **options})
    engine, verify = run_options.engine, run_options.verify
    request, settings = prepare_run(program, graph, params, run_options)
    first_step = request.evaluate_expression(from_step, "the first step")
    step_count = request.evaluate_expression(steps, "the number of steps")
    if step_count > MAX_WINDOW_STEPS:
        raise LimitError(f"a page holds at most {MAX_WINDOW_STEPS:,} steps; choose which with the first step")
    if not (isinstance(overview_seconds, Real) and overview_seconds >= 0):
        raise SpaceboundError("--overview-seconds must be a number of seconds, 0 or more")
    files = [*request.program.files, *([graph] if isinstance(graph, str | os.PathLike) and graph != "-" else [])]
    input_paths = tuple(map(os.path.abspath, files))
    recording_seconds = _MAX_REPLAYS * ((settings.timeout or 0) + overview_seconds) + _RECORDING_SECONDS
    if isinstance(request, TuringRunRequest):
        turing_result, outcome = request.run_and_report(settings, engine)
        extend_deadline(recording_seconds)
        turing_tracer = TuringTracer(request, settings, engine, outcome)
        data = turing_tracer.build_page_data(turing_result, first_step, step_count, overview_seconds)
        return TuringTrace(
            result=turing_result,
            windows=(*turing_tracer.windows,),
            left_out=(*turing_tracer.omissions,),
            data=data,
            inputs=input_paths,
        )
    result = execute_request(request, settings, engine, verify)
    extend_deadline(recording_seconds)
    settings, branch_result, notes = replay_searched_branch(request, settings, engine, result, verify)
    tracer = Tracer(request, settings, engine, branch_result, overview_seconds)
    data = tracer.build_page_data(first_step, step_count, notes)
    return Trace(result=result, windows=tracer.step_ranges, left_out=data["leftOut"], data=data, inputs=input_paths)
