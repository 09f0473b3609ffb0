"""`spacebound.run`: load a program and its input, execute it, run its `verify` block and build the `RunResult`."""

import time
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import attrs

from spacebound.api.outcome_decoder import add_verdict_note, get_pass_count, get_query_counts, get_random_bit_counts
from spacebound.api.proved_bounds import evaluate_bit_bound, evaluate_cost_bounds, has_expected_time_bound
from spacebound.api.results.run import Interrupted, RunResult, TrapError, TrapReport
from spacebound.api.results.stack import build_stack
from spacebound.api.run_options import RunOptions
from spacebound.api.run_request import RunRequest
from spacebound.api.turing.encoding import TapeEncoding
from spacebound.api.turing.loader import RunnableLike, load_runnable
from spacebound.api.workers.server import extend_deadline, get_remaining_timeout
from spacebound.api.workers.timeout import enforce_timeout
from spacebound.inputs.arguments import Params, parse_parameters
from spacebound.inputs.graphs.options import DEFAULT_READ_OPTIONS, ReadOptions
from spacebound.inputs.sequences.loader import load_input
from spacebound.machine.engine import Engine, build_layout, execute_program, run_verify_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.model_features import get_model_features
from spacebound.machine.ir.program import SourceLocation
from spacebound.machine.ir.traps import INTERRUPTED, Trap, abbreviate_integer
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.machine.runtime.size_binding import bind_parameters, compute_input_sizes
from spacebound.machine.sizes.expressions import Rational
from spacebound.machine.turing.configuration import Configuration
lazy from spacebound.api.turing.run_request import TuringRunRequest

# An upper bound on the time to copy one output value, label it and send it from a worker to its caller.
_SECONDS_PER_OUTPUT_VALUE = 5e-6


@attrs.frozen(eq=False)
class RamRunRequest(RunRequest):
    """A request to run a RAM program, with its `layout` at the bound sizes."""

    layout: ProgramLayout

    @property
    def model_features(self) -> tuple[str, ...]:
        return get_model_features(self.program)

    @property
    def can_accept(self) -> bool:
        return any(instruction.op == "accept" for function in self.program.functions for instruction in function.code)


def prepare_request(
    program: RunnableLike,
    graph: object,
    params: Params | None = None,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    allow_library: bool = True,
    turing: bool = False,
    sweep_variables: Mapping[str, Rational] | None = None,
) -> RamRunRequest | TuringRunRequest:
    """Load `program` and `graph`, bind `params` and check the `require` lines.

    `sweep_variables` holds the values of the names that a sweep varies, which expressions may use.
    """
    start_time = time.perf_counter()
    runnable = load_runnable(program, allow_library=allow_library, turing=turing)
    compile_end_time = time.perf_counter()
    params, sweep_variables = dict(params or {}), sweep_variables or {}
    if isinstance(runnable, TapeEncoding):
        header = runnable.header
        tape_arguments = {name: params.pop(name) for name in runnable.tape_parameters if name in params}
        loaded_input = runnable.load_input(graph, read_options, params, sweep_variables)
    else:
        header = runnable
        loaded_input = load_input(header, graph, read_options, params, sweep_variables)
    arguments = parse_parameters(header, params, loaded_input.n, loaded_input.vertex, sweep_variables)
    input_sizes = compute_input_sizes(header, loaded_input.input, *arguments.values())
    load_end_time = time.perf_counter()
    sizes = bind_parameters(header, input_sizes, arguments)
    if isinstance(runnable, TapeEncoding):
        tape_words = runnable.encode_input(loaded_input, sizes, tape_arguments)
        phase_seconds = {"load": time.perf_counter() - compile_end_time, "compile": compile_end_time - start_time}
        return TuringRunRequest(header, loaded_input, sizes, phase_seconds, sweep_variables, runnable, tape_words)
    layout = build_layout(header, sizes)
    phase_seconds = {
        "load": load_end_time - compile_end_time,
        "compile": compile_end_time - start_time + time.perf_counter() - load_end_time,
    }
    return RamRunRequest(header, loaded_input, sizes, phase_seconds, sweep_variables, layout)


def prepare_run(
    program: RunnableLike, graph: object, params: Params | None, options: RunOptions
) -> tuple[RamRunRequest | TuringRunRequest, Settings]:
    request = prepare_request(
        program, graph, params, options.reading, allow_library=options.allow_library, turing=options.turing
    )
    return request, request.make_settings(options)


@enforce_timeout
def run(program: RunnableLike, graph: object, params: Params | None = None, **options: Any) -> RunResult:
    """Run `program` (a path or a library name) on `graph`, and count its bits exactly.

    The graph is a path, a generator such as "planted:n=4096,k=2048,seed=1", a `Graph`, a NumPy array, a SciPy sparse
    matrix or a networkx graph. A word is a path, "word:0011" or `word("0011")`, and an array is a path or a list.
    Parameters and limits are numbers or expressions such as "40*log(n)". A Turing machine (a .tm or .jff file) can
    be passed as `program`: see `peak_cells`. A trap raises `TrapError`, which carries the result; a bad program, graph
    or argument raises `SpaceboundError`.

    The `options`, with their defaults:
        seed=0              seeds the coins, the random tape and a catalyst
        catalyst="random"   the initial contents of a catalyst: "random", "zeros" or "full"
        guesses=None        a list such as [3, 1, 4]: run that one branch in place of a search
        max_bits=None       trap on using more bits than this
        max_cells=None      the same for a Turing machine, in cells
        max_steps=None      trap on taking more steps than this
        timeout=None        the time limit for the whole call, in seconds
        turing=False        compile the program to a Turing machine first
        verify=True         run the program's `verify` block
        engine="native"     or "reference"; both give the same results
        summaries=True      memoize pure calls, which changes no result
        allow_library=True  if False, the program must be a file that does not `use` the library
        progress=None       a function that is called with the steps so far, a few times a second
        format=None, directed=None, columns=None, header=None: how to read a file, as in `load`
    """
    run_options = RunOptions.from_keywords("run", options)
    request, settings = prepare_run(program, graph, params, run_options)
    result = execute_request(request, settings, run_options.engine, run_options.verify)
    if result.trap:
        raise TrapError(result)
    return result


def _extend_deadline(output_length: int) -> None:
    """Keep a worker from being killed while it returns a long output after a timeout or Ctrl-C."""
    extend_deadline(output_length * _SECONDS_PER_OUTPUT_VALUE)


def execute_request(
    request: RamRunRequest | TuringRunRequest, settings: Settings, engine: Engine = "native", verify: bool = True
) -> RunResult:
    """Run the program and, if `verify` is set, its `verify` block.

    A trap is returned in the result, but Ctrl-C raises `Interrupted`.
    """
    if not isinstance(request, RamRunRequest):
        turing_result, turing_outcome = request.run_and_report(settings, engine)
        result = add_verdict_note(request.program, turing_result)
        final_configuration = turing_outcome.final_configuration
        return _verify_turing_output(request, settings, engine, result, final_configuration) if verify else result
    if settings.max_cells is not None:
        raise SpaceboundError("only a Turing machine has cells; a program's limit is in bits (--max-bits)")
    program, loaded_input, layout = request.program, request.loaded_input, request.layout
    seconds = {**request.phase_seconds, "run": 0.0, "verify": 0.0}

    def record_phase_time(phase: str, phase_start_time: float, phase_outcome: Outcome) -> None:
        compile_seconds = phase_outcome.host_stats.get("compile", 0.0)
        seconds["compile"] += compile_seconds
        seconds[phase] = max(0.0, time.perf_counter() - phase_start_time - compile_seconds)

    start_time = time.perf_counter()
    bound_bits = evaluate_bit_bound(program, request.sizes, request.loaded_input.input)
    cost_bounds = evaluate_cost_bounds(program, request.sizes, request.loaded_input.input)
    if engine == "native":
        import_module("spacebound.machine.jit.host.runner")  # Loading LLVM counts as compile time, not run time.
    seconds["compile"] += time.perf_counter() - start_time

    settings = attrs.evolve(settings, timeout=get_remaining_timeout(settings.timeout), on_output=_extend_deadline)
    start_time = time.perf_counter()
    last_outcome = outcome = execute_program(layout, loaded_input.input, settings, engine)
    record_phase_time("run", start_time, outcome)

    last_layout = layout
    if runs_verify := bool(verify and program.verify_program and request.has_answer(outcome) and not outcome.trap):
        remaining_timeout = (
            None if settings.timeout is None else max(settings.timeout - (time.perf_counter() - start_time), 0.001)
        )
        start_time = time.perf_counter()
        try:
            last_layout, last_outcome = run_verify_program(
                layout, loaded_input.input, attrs.evolve(settings, timeout=remaining_timeout), engine, outcome
            )
        except KeyboardInterrupt:
            # The `verify` block was still being compiled. Keep the main run's results, which may have taken hours.
            last_outcome = attrs.evolve(outcome, trap=Trap(INTERRUPTED, (), (layout.halt_address,)), host_stats={})
        record_phase_time("verify", start_time, last_outcome)

    trap = last_outcome.trap
    result = RunResult(
        **request.build_common_fields(settings, outcome),
        status="trap" if trap else "halted",
        peak_bits=outcome.peak.bits,
        peak_exact=outcome.peak.exact,
        catalysts={slot.name: slot.bits for slot in layout.catalysts},
        catalyst=settings.catalyst if layout.catalysts else None,
        steps=outcome.counts.get("steps"),
        queries=get_query_counts(program, outcome),
        passes=get_pass_count(program, outcome),
        random_bits=get_random_bit_counts(outcome),
        trap=build_trap_report(request, last_layout, trap) if trap else None,
        bound_bits=bound_bits,
        cost_bounds=cost_bounds,
        time_is_mean="time" in cost_bounds and has_expected_time_bound(program),
        seconds=seconds,
        peak_step=outcome.peak.step,
        peak_stack=build_stack(layout, outcome.peak.stack),
        verified=not trap if runs_verify and not (trap and trap.fault.kind == "time") else None,
    )
    result = add_verdict_note(program, result)
    if trap and trap.fault == INTERRUPTED:
        raise Interrupted(result)
    return result


def _verify_turing_output(
    request: TuringRunRequest, settings: Settings, engine: Engine, result: RunResult, final_configuration: Configuration
) -> RunResult:
    """Run the program's `verify` block, on the RAM, on the output of the compiled Turing machine."""
    program = request.program
    outcome = attrs.evolve(
        request.extract_output(final_configuration),
        counts={"coin": final_configuration.coin_count},
        accepted=result.accepted,
    )
    if not program.verify_program or result.trap or not request.has_answer(outcome):
        return result
    if program.verify_global_names:
        return attrs.evolve(result, notes=(*result.notes, "The verify block reads globals, so it was not run."))
    layout, start_time = build_layout(program, request.sizes), time.perf_counter()
    ram_request = RamRunRequest(
        program, request.loaded_input, request.sizes, request.phase_seconds, request.sweep_variables, layout
    )
    settings = attrs.evolve(settings, timeout=get_remaining_timeout(settings.timeout), guesses=None)
    verify_layout, verify_outcome = run_verify_program(layout, request.loaded_input.input, settings, engine, outcome)
    result = attrs.evolve(result, seconds={**result.seconds, "verify": time.perf_counter() - start_time})
    if not verify_outcome.trap:
        return attrs.evolve(result, verified=True)
    verified = None if verify_outcome.trap.fault.kind == "time" else False
    result = attrs.evolve(
        result,
        status="trap",
        trap=build_trap_report(ram_request, verify_layout, verify_outcome.trap),
        verified=verified,
    )
    if verify_outcome.trap.fault == INTERRUPTED:
        raise Interrupted(result)
    return result


def build_trap_report(request: RamRunRequest, layout: ProgramLayout, trap: Trap) -> TrapReport:
    """Build the report of `trap`. `layout` is that of the main program or of its `verify` block, whichever trapped."""
    stack, loaded_input = build_stack(layout, trap.stack), request.loaded_input
    location = trap.location or SourceLocation(stack.frames[-1].file, stack.frames[-1].line)
    return TrapReport(
        kind=trap.fault.kind,
        line=location.line,
        message=trap.format_message(
            lambda v: loaded_input.label(v) if 1 <= v <= loaded_input.n else abbreviate_integer(v)
        ),
        file=location.file,
        source=request.program.get_source_line(location),
        stack=stack,
        in_verify=layout is not request.layout,
    )
