"""Executes one run of a sweep. A `SweepJob` has all that a worker needs, and a `JobResult` has the row's values."""

from collections.abc import Mapping
from functools import lru_cache, partial
from time import perf_counter

import attrs
import psutil

from spacebound.api.results.run import RunResult
from spacebound.api.run import execute_request, prepare_request
from spacebound.api.run_options import RunOptions
from spacebound.api.turing.encoding import TapeEncoding
from spacebound.api.turing.loader import Runnable, get_program_header, read_machine
from spacebound.inputs.arguments import Params
from spacebound.inputs.graphs.limits import compute_matrix_bytes
from spacebound.inputs.sequences.loader import FileContent, load_input
from spacebound.inputs.sequences.sequence import LoadedInput
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.host_memory import CONCURRENT_PROCESSES
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.runtime.inputs import AdjacencyMatrix, Input, SequenceInput
from spacebound.machine.sizes.expressions import Rational
from spacebound.sweeps.columns import PARAM_PREFIX, Row, format_cell
from spacebound.text import format_tape_values

# A worker caches its last input for the next job, up to this size.
MAX_CACHED_INPUT_BYTES = 2**27

_MAX_DISPLAYED_OUTPUTS = 10


@attrs.frozen
class JobProgram:
    """A serialized program. `listing` is its `.ram` text, modules included, so a worker reads no source file.

    For a Turing machine, `listing` is the bytes of its file.
    """

    name: str
    listing: str | bytes = attrs.field(repr=False)
    params: Params
    digest: str


@attrs.frozen
class JobInput:
    """A generator spec or an input file. Only a file has a `digest`, and also `content` if the worker is remote."""

    name: str
    digest: str | None = None
    content: bytes | None = attrs.field(default=None, eq=False, repr=False)
    # The file's size and modification time when `digest` was computed.
    file_stamp: tuple[int, int] | None = attrs.field(default=None, eq=False, repr=False)


@attrs.frozen
class SweepJob:
    row_number: int
    program: JobProgram
    source: JobInput
    sweep_variables: Mapping[str, Rational]
    seed: int
    options: RunOptions

    @property
    def bindings(self) -> frozendict[str, Rational]:
        return frozendict(self.sweep_variables, seed=self.seed)


@attrs.frozen
class JobResult:
    """The `values` of a job's row, whether the run compiled native code, and the worker's largest sampled RSS."""

    values: Row
    compiled_native_code: bool = False
    peak_rss_bytes: int = 0


_parse_listing_cached = lru_cache(maxsize=64)(parse_listing)
_input_cache: dict[object, LoadedInput] = {}


def make_error_row(error: SpaceboundError) -> Row:
    return {"status": "refused", "message": str(error)}


def run_job(job: SweepJob, processes: int = 1) -> JobResult:
    """Run `job` as one of `processes` workers that share host memory. A `SpaceboundError` becomes an error row."""
    CONCURRENT_PROCESSES.set(processes)
    values: Row = {}
    peak_rss_bytes = 0

    def sample_memory(steps: int) -> None:
        nonlocal peak_rss_bytes
        peak_rss_bytes = max(peak_rss_bytes, psutil.Process().memory_info().rss)

    try:
        name, listing = job.program.name, job.program.listing
        program = read_machine(listing, name) if isinstance(listing, bytes) else _parse_listing_cached(listing, name)
        start_time = perf_counter()
        loaded_input = _load_job_input(job, program)
        load_seconds = perf_counter() - start_time
        values |= {
            "vertices": loaded_input.n,
            "planted_k": None if loaded_input.planted is None else len(loaded_input.planted),
        }
        request = prepare_request(program, loaded_input, job.program.params, sweep_variables=job.bindings)
        settings = request.make_settings(attrs.evolve(job.options, seed=job.seed, progress=sample_memory))
        result = execute_request(request, settings, job.options.engine, job.options.verify)
    except SpaceboundError as error:
        return JobResult(values | make_error_row(error))
    return JobResult(values | _extract_metrics(result, load_seconds), bool(result.host.get("compiled")), peak_rss_bytes)


def _load_job_input(job: SweepJob, program: Runnable) -> LoadedInput:
    source, read_options, input_type = job.source, job.options.reading, get_program_header(program).input
    # An array's range may depend on the parameters, and the parsing of a word's file on the Turing machine.
    program_key = (job.bindings, job.program.name) if input_type.values or isinstance(program, TapeEncoding) else None
    cache_key = (source, read_options, input_type, program_key, None if source.digest else job.bindings)
    if cache_key in _input_cache:
        return _input_cache[cache_key]
    _input_cache.clear()
    name_or_content = source.name if source.content is None else FileContent(source.name, source.content)
    load = program.load_input if isinstance(program, TapeEncoding) else partial(load_input, program)
    loaded_input = load(name_or_content, read_options, job.program.params, job.bindings)
    if _compute_input_bytes(loaded_input.input) <= MAX_CACHED_INPUT_BYTES:
        _input_cache[cache_key] = loaded_input
    return loaded_input


def _compute_input_bytes(machine_input: Input) -> int:
    if isinstance(machine_input, SequenceInput):
        return machine_input.values.nbytes
    if isinstance(machine_input, AdjacencyMatrix):
        return compute_matrix_bytes(machine_input.n)
    return machine_input.offsets.nbytes + machine_input.targets.nbytes


def _extract_metrics(result: RunResult, load_seconds: float) -> Row:
    trap = result.trap
    output_prefix = format_tape_values(
        result.output[:_MAX_DISPLAYED_OUTPUTS], lambda value: value if isinstance(value, str) else format_cell(value)
    )
    seconds_by_phase = {**result.seconds, "load": result.seconds["load"] + load_seconds}
    return {
        **{PARAM_PREFIX + name: value for name, value in result.params.items()},
        "status": result.status,
        "trap": trap and trap.kind,
        "correct": result.correct,
        "verified": result.verified,
        "peak_bits": result.peak_bits,
        "peak_exact": result.peak_exact,
        "peak_cells": result.peak_cells,
        "bound_bits": result.bound_bits,
        "catalytic_bits": result.catalytic_bits,
        "catalyst": result.catalyst,
        "accepted": result.accepted,
        "model": " ".join(result.model),
        "steps": result.steps,
        **{f"{kind}_queries": count for kind, count in result.queries.items()},
        **{f"{kind}_bits": count for kind, count in result.random_bits.items()},
        "passes": result.passes,
        "output_length": None if result.guesses is None else len(result.output),
        "output": " ".join(output_prefix) + (" ..." if len(result.output) > _MAX_DISPLAYED_OUTPUTS else ""),
        "message": trap and f"{trap.file}:{trap.line}: {trap.message}",
        **{f"{phase}_seconds": round(value, 6) for phase, value in seconds_by_phase.items()},
    }
