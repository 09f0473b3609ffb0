"""Validates a sweep's arguments and expands them to a `SweepPlan`: numbered jobs, the table's header and a sweep ID.

An error that would affect every row is raised here, before any job runs.
"""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path

import attrs

from spacebound.api.library import INLINE_PROGRAM_NAME, is_program_text
from spacebound.api.run_options import LIMIT_OPTIONS, RunOptions
from spacebound.api.turing.encoding import TapeEncoding
from spacebound.api.turing.loader import Runnable, RunnableLike, get_program_header, load_runnable
from spacebound.api.workers.timeout import call_with_timeout
from spacebound.files import FilePath, check_no_overwrite, is_same_file
from spacebound.inputs.arguments import Expression, Params, parse_expression, parse_parameters
from spacebound.inputs.graphs import load
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.inputs.sequences.loader import check_input_kind, is_input_spec, parse_spec_arguments
from spacebound.machine.errors import LimitError, SpaceboundError, TimeLimitError
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.ir.model_features import can_return_verdict
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.expressions import Rational, collect_free_names, evaluate_exact
from spacebound.machine.turing.formats.text_writer import format_tm
from spacebound.sweeps import columns
from spacebound.sweeps.job import JobInput, JobProgram, SweepJob
from spacebound.version import __version__

MAX_ROWS = 1_000_000

# The options of `run` that a sweep does not pass to its runs.
UNSUPPORTED_OPTIONS = ("seed", "guesses", "turing", "allow_library", "progress")

type SweepVariables = Mapping[str, Iterable[Expression] | Expression]


@attrs.frozen
class SweepPlan:
    programs: Sequence[JobProgram]
    sources: Sequence[JobInput]
    variables: Mapping[str, Sequence[Rational]]
    seeds: Sequence[int]
    options: RunOptions
    header: Sequence[str]

    @property
    def job_count(self) -> int:
        return math.prod(map(len, [self.programs, self.sources, self.seeds, *self.variables.values()]))

    def generate_jobs(self) -> Iterator[SweepJob]:
        """Yield the jobs so that consecutive ones can reuse a worker's cached input and its code for that size."""
        value_tuples = itertools.product(*self.variables.values())
        combinations = itertools.product(self.sources, value_tuples, self.seeds, self.programs)
        for row_number, (source, values, seed, program) in enumerate(combinations, 1):
            bindings = dict(zip(self.variables, values, strict=True))
            yield SweepJob(row_number, program, source, bindings, seed, self.options)

    @property
    def sweep_id(self) -> str:
        """A digest of everything that can affect a row. It excludes where the jobs run, and how many run at once."""
        programs = [(program.name, program.digest, program.listing, program.params) for program in self.programs]
        inputs = [(source.name, source.digest) for source in self.sources]
        options = attrs.asdict(self.options, filter=attrs.filters.exclude(*UNSUPPORTED_OPTIONS))
        # Saved tables hold this digest, so its structure is part of their format.
        options["limits"] = {name: options.pop(name) for name in (*LIMIT_OPTIONS, "timeout", "summaries")}
        digest_fields = [programs, inputs, list(self.variables.items()), self.seeds, options]
        return _compute_digest(json.dumps([__version__, digest_fields], default=str, sort_keys=True))[:23]


def _compute_digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def make_plan(
    programs: Sequence[RunnableLike],
    graphs: Sequence[object],
    vary: SweepVariables,
    seeds: int | Iterable[int],
    params: Params,
    options: RunOptions,
    output_paths: Collection[FilePath] = (),
) -> SweepPlan:
    """Validate the arguments of `sweep` and build its plan.

    `output_paths` are the files that the sweep writes. They are skipped when a directory of inputs is expanded.
    """
    variables = {name: _parse_variable_values(name, expressions) for name, expressions in vary.items()}
    runnables = [
        (_get_program_name(program, number), _load_with_timeout(program, options))
        for number, program in enumerate(programs, 1)
    ]
    program_headers = [(name, get_program_header(program)) for name, program in runnables]
    sources = [source for graph in graphs for source in _expand_inputs(graph, output_paths)]
    program_paths = [file for _, program in program_headers for file in program.files]
    check_no_overwrite(output_paths, [*program_paths, *(source.name for source in sources if source.digest)])
    if not program_headers or not sources:
        raise SpaceboundError("a sweep needs a program and a graph")
    for (name, program), source in itertools.product(program_headers, sources):
        with attach_source_name(f"{name} on {source.name[:100]}"):
            check_input_kind(program.input, source.name)
    parameter_names = list(
        dict.fromkeys(parameter.name for _, program in program_headers for parameter in program.parameters)
    )
    if unknown_names := params.keys() - {*parameter_names}:
        raise SpaceboundError(f"no program of the sweep has a parameter `{min(unknown_names)}`")
    job_programs = [_make_job_program(name, program, params, variables) for name, program in runnables]
    for kind, entries in (("program", job_programs), ("graph", sources)):
        _check_distinct([entry.name for entry in entries], f"a {kind} is named twice")

    defined_names = {*variables, "seed"}
    used_names = {
        name for source in sources if not source.digest for name in _find_spec_variables(source.name, defined_names)
    }
    for job_program, (_, program) in zip(job_programs, program_headers, strict=True):
        used_names |= _find_argument_variables(job_program, program, options, defined_names)
        _check_constant_parameters(job_program, program, variables)
    if unused_names := variables.keys() - used_names:
        name = min(unused_names)
        raise SpaceboundError(
            f"`{name}` is varied but changes nothing: use it in the generator ({name}={name}) or in -p"
        )

    optional_columns: list[str] = []
    if any(program.input.kind != "graph" for _, program in program_headers):
        optional_columns += columns.SEQUENCE_COLUMNS
    if any(isinstance(program, TapeEncoding) for _, program in runnables):
        optional_columns += columns.VERDICT_COLUMNS + columns.TURING_COLUMNS
    elif any(can_return_verdict(program) or program.catalysts for _, program in program_headers):
        optional_columns += columns.VERDICT_COLUMNS
    if any(program.catalysts for _, program in program_headers):
        optional_columns += columns.CATALYST_COLUMNS
    if options.timeout is not None:
        optional_columns += columns.PEAK_EXACT_COLUMNS
    if conflicting_names := variables.keys() & optional_columns:
        raise SpaceboundError(f"{min(conflicting_names)!r} cannot be varied: it is a column of the table")
    seed_list = _expand_seeds(seeds)
    header = columns.build_header(variables, parameter_names, optional_columns)
    plan = SweepPlan(job_programs, sources, variables, seed_list, options, header)
    if plan.job_count > MAX_ROWS:
        raise LimitError(f"the sweep has {plan.job_count:,} runs, and the limit is {MAX_ROWS:,}")
    return plan


def _check_distinct(items: Sequence[object], message: str) -> None:
    if len(set(items)) < len(items):
        raise SpaceboundError(message)


def _parse_variable_values(name: str, raw_values: Iterable[Expression] | Expression) -> list[Rational]:
    if name == "seed":
        raise SpaceboundError("give the seeds with --seeds, as in --seeds 20 or --seeds 101..120")
    if (
        not name.isidentifier()
        or name in (*columns.FIXED_COLUMNS, "max_degree")
        or name.startswith(columns.PARAM_PREFIX)
    ):
        raise SpaceboundError(f"{name!r} cannot be varied: choose a plain name that is not a column of the table")
    description = f"a value of `{name}`"
    expressions = raw_values if isinstance(raw_values, Iterable) and not isinstance(raw_values, str) else [raw_values]
    values: list[Rational] = []
    for value in itertools.islice(expressions, MAX_ROWS + 1):
        expression = parse_expression(
            {"true": 1, "false": 0}.get(value.lower(), value) if isinstance(value, str) else value, description
        )
        with attach_source_name(description):
            values.append(evaluate_exact(expression, {}))
            if not -(2**1000) < values[-1] < 2**1000:
                raise LimitError("it must be below 2**1000")
    if not values:
        raise SpaceboundError(f"`{name}` has no values")
    _check_distinct(values, f"`{name}` has a value twice")
    return values


def _expand_seeds(seeds: int | Iterable[int]) -> list[int]:
    seed_list = list(itertools.islice(seeds if isinstance(seeds, Iterable) else range(1, seeds + 1), MAX_ROWS + 1))
    if len(seed_list) > MAX_ROWS:
        raise LimitError(f"there are too many seeds: the limit is {MAX_ROWS:,} runs")
    if not seed_list or not all(isinstance(seed, Integral) and seed >= 0 for seed in seed_list):
        raise SpaceboundError("the seeds are a count of 1 or more, or whole numbers from 0 up")
    _check_distinct(seed_list, "a seed is given twice")
    return [int(seed) for seed in seed_list]


def _normalize_path(path: FilePath) -> str:
    """Return `path` in POSIX form, prefixed with `./` if it would be read as a formula or a generator spec."""
    name = Path(path).as_posix()
    return f"./{name}" if re.match(r"[=+\-@' ]", name) or is_input_spec(name) else name


def _get_program_name(program: RunnableLike, number: int) -> str:
    if isinstance(program, Program | TapeEncoding) or is_program_text(program):
        return f"program {number}"
    return _normalize_path(program)


def _load_with_timeout(program: RunnableLike, options: RunOptions) -> Runnable:
    if isinstance(program, Program | TapeEncoding):
        return program
    # Normalize the path, because it appears in the `message` column.
    name = (
        _normalize_path(program) if isinstance(program, str | os.PathLike) and not is_program_text(program) else program
    )
    try:
        return call_with_timeout(options.timeout, load_runnable, program=name)
    except TimeLimitError as error:
        raise TimeLimitError(f"{INLINE_PROGRAM_NAME if is_program_text(name) else name}: {error}") from None


def _make_job_program(name: str, program: Runnable, params: Params, variable_names: Collection[str]) -> JobProgram:
    """Serialize `program`. A parameter that is in `variable_names` and not in `params` is bound to that variable."""
    program_params: dict[str, Expression] = {}
    for parameter in get_program_header(program).parameters:
        parameter_name = parameter.name
        if parameter_name in params:
            program_params[parameter_name] = params[parameter_name]
        elif parameter_name in variable_names:
            program_params[parameter_name] = f"({parameter_name})"  # Parentheses distinguish it from a vertex label.
        elif parameter.default is None:
            raise SpaceboundError(
                f"{name}: the parameter `{parameter_name}` is missing: give it with -p {parameter_name}=... or vary it"
            )
    if isinstance(program, TapeEncoding):
        data = program.source or format_tm(program.machine).encode()
        return JobProgram(name, data, program_params, f"sha256:{hashlib.sha256(data).hexdigest()}")
    listing = format_listing(program)
    return JobProgram(
        name, listing, program_params, _hash_program(program) if program.sources else _compute_digest(listing)
    )


def _hash_program(program: Program) -> str:
    """Hash the main text, and each module's relative path and text. The main file's name and directory are excluded."""
    (main_path, main_text), *modules = program.sources.items()
    directory_prefix = f"{Path(main_path).parent.as_posix()}/"
    module_entries = (
        json.dumps([Path(file).as_posix().removeprefix(directory_prefix), module_text]) for file, module_text in modules
    )
    return _compute_digest("\0".join([main_text, *module_entries]))


def _expand_inputs(graph: object, output_paths: Collection[FilePath]) -> list[JobInput]:
    if isinstance(graph, str) and is_input_spec(graph):
        return [JobInput(graph)]
    if not isinstance(graph, str | os.PathLike) or graph == "-":
        raise SpaceboundError("a sweep's graph must be a generator, a file or a directory: each worker reads it")
    try:
        if Path(graph).is_dir():
            files = [path for path in sorted(Path(graph).iterdir()) if path.is_file() and path.name[0] != "."]
            if not (files := [path for path in files if not _is_output_file(path, output_paths)]):
                raise SpaceboundError(f"{graph}: the directory contains no files")
            return [_make_file_input(path) for path in files]
        if not Path(graph).exists():
            load(graph)  # Raises the loader's error, with a hint for a misspelled generator.
        if not Path(graph).is_file():
            raise SpaceboundError(f"{graph}: a sweep's graph must be a regular file")
        return [_make_file_input(Path(graph))]
    except OSError as error:
        raise SpaceboundError(f"{error.filename}: cannot read it: {error.strerror}") from None


def _is_output_file(path: Path, output_paths: Collection[FilePath]) -> bool:
    """Return whether `path` is one of `output_paths`, with the same file name.

    An input that an output only links to remains an input, so `check_no_overwrite` rejects the sweep.
    """
    return any(path.name == Path(output).name and is_same_file(path, output) for output in output_paths)


def _make_file_input(path: Path) -> JobInput:
    stamp = _read_file_stamp(path)
    with path.open("rb") as stream:
        return JobInput(_normalize_path(path), hashlib.file_digest(stream, "sha256").hexdigest(), file_stamp=stamp)


def _read_file_stamp(path: FilePath) -> tuple[int, int] | None:
    try:
        file_status = os.stat(path)
    except OSError:
        return None
    return file_status.st_size, file_status.st_mtime_ns


def check_unchanged(source: JobInput) -> None:
    """Raise `SpaceboundError` if the file of `source` has changed since it was hashed.

    Each job rereads the file, and its row must not be saved under a sweep ID that covers different content.
    """
    if source.digest and _read_file_stamp(source.name) != source.file_stamp:
        raise SpaceboundError(f"{source.name} changed during the sweep; the rows so far are from before the change")


def _check_variables_defined(used_names: Iterable[str], defined_names: Collection[str]) -> None:
    if undefined_names := {*used_names} - {*defined_names}:
        raise SpaceboundError(
            f"`{min(undefined_names)}` has no value: give it some with --vary {min(undefined_names)}=..."
        )


def _check_constant_parameters(
    job_program: JobProgram, program: Program, variables: Mapping[str, Sequence[Rational]]
) -> None:
    """Reject an `int` parameter that is a non-integer constant for some combination of the sweep's `variables`."""
    for parameter in program.parameters:
        if parameter.tag == "int" and parameter.name in job_program.params:
            value = job_program.params[parameter.name]
            variable_names = sorted(collect_free_names(parse_expression(value, parameter.name)) & variables.keys())
            combinations = itertools.product(*map(variables.__getitem__, variable_names))
            for combination in itertools.islice(combinations, MAX_ROWS):
                with attach_source_name(job_program.name):
                    bindings = dict(zip(variable_names, combination, strict=True))
                    parse_parameters(program, {parameter.name: value}, n=1, sweep_variables=bindings)


def _find_spec_variables(spec: str, defined_names: Collection[str]) -> set[str]:
    """Return the sweep variables that `spec` uses. In each argument, the other arguments' names shadow them."""
    with attach_source_name(spec[:200]):
        arguments = parse_spec_arguments(spec)
        used_names = {
            name
            for key, expressions in arguments.items()
            for expression in expressions
            for name in collect_free_names(expression) - ({*arguments} - {key})
        }
        _check_variables_defined(used_names, defined_names)
    return used_names


def _find_argument_variables(
    job_program: JobProgram, program: Program, options: RunOptions, defined_names: Collection[str]
) -> set[str]:
    """Return the sweep variables that the parameters and limits use, with the scoping of `parse_parameters`."""
    used_names: set[str] = set()
    shadowing_names = {"n", "max_degree"}
    with attach_source_name(job_program.name):
        for parameter in program.parameters:
            value = job_program.params.get(parameter.name, 0)
            if parameter.tag == "vertex":
                used_names |= {*re.findall(r"\w+", str(value))} & {*defined_names} - shadowing_names
            elif parameter.tag == "symbol":
                pass
            elif parameter.tag == "int" or str(value).strip().lower() not in ("true", "false"):
                expression = parse_expression(value, f"the parameter `{parameter.name}`")
                used_names |= collect_free_names(expression) - shadowing_names
            shadowing_names.add(parameter.name)
        for option_name in LIMIT_OPTIONS:
            if (limit := getattr(options, option_name)) is not None:
                used_names |= collect_free_names(parse_expression(limit, option_name)) - shadowing_names
        _check_variables_defined(used_names, defined_names)
    return used_names
