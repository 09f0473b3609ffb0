"""The JIT's entry point: compiles or reuses code, runs it, and returns the same outcome as the reference engine."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import cached_property

import attrs

from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import LimitError
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT, Fault, Trap
from spacebound.machine.jit.codegen.program import Compiled
from spacebound.machine.jit.codegen.unit import Variant
from spacebound.machine.jit.host import memo_sizing
from spacebound.machine.jit.host.graph_arrays import get_graph_shape
from spacebound.machine.jit.host.session import NativeSession
from spacebound.machine.jit.loader.execution import MemoryAllocationError
from spacebound.machine.jit.loader.linker import get_toolchain_key
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.outcome import Outcome, Settings, make_output_limit_error
from spacebound.machine.runtime.state import VariableContent

# When memory allocation fails, the memo tables shrink down to this capacity (2 MiB).
_MIN_TABLE_WORDS = 2**18

_MAX_CACHED_PROGRAMS = 64


STACK_OVERFLOW_MESSAGE = "the recursion overflows the native engine's stack; use --engine reference"

# The stop causes that are normal halts, with their verdicts.
_HALT_VERDICTS: dict[Fault | StopReason | None, bool | None] = {
    None: None,
    StopReason.ACCEPTED: True,
    StopReason.REJECTED: False,
}

# The fixed cost of a run, which optimisation does not reduce.
_RUN_OVERHEAD_SECONDS = 0.0005


# The fractions by which successive reruns lower the watermark below the deferred peak.
_BACKOFF_RATIOS = (0, 1 / 256, 1 / 32, 1 / 4, 1)

_compiled_cache: dict[object, Compiled] = {}
_COMPILED_CACHE_LOCK = threading.Lock()


class NativeRun:
    """A run that recompiles and restarts when a counter overflows, its code is hot, or a memo table is full."""

    def __init__(
        self,
        layout: ProgramLayout,
        graph: Input,
        settings: Settings,
        options: JitOptions,
        compiled_type: type[Compiled] = Compiled,
    ) -> None:
        self._options = options
        self._layout, self._graph, self._settings, self._compiled_type = layout, graph, settings, compiled_type
        supports_deoptimization = (
            settings.keep_state or settings.max_steps is not None or settings.until_emission is not None
        )
        shape = get_graph_shape(graph, options)
        self._variant = Variant(
            shape,
            settings.summaries,
            supports_deoptimization,
            settings.max_depth,
            settings.profile,
            options.memo_capacity_words,
            options,
        )
        self._cache_key = (layout.program, frozendict(layout.sizes), self._variant, settings.optimise, compiled_type)
        self._initial_variant = self._variant
        self._deadline = time.monotonic() + (math.inf if settings.timeout is None else settings.timeout)
        self.host_stats: dict[str, float] = {"compile": 0.0, "compiled": 0}

    def _compile_and_cache(self, compile_module: Callable[[], Compiled]) -> Compiled:
        start_time = time.monotonic()
        compiled = compile_module()
        self.host_stats["compile"] += time.monotonic() - start_time
        if compiled.code.is_newly_compiled:
            self.host_stats["compiled"] = 1
        with _COMPILED_CACHE_LOCK:
            _compiled_cache[self._cache_key] = compiled
            if len(_compiled_cache) > _MAX_CACHED_PROGRAMS:
                del _compiled_cache[next(iter(_compiled_cache))]
        return compiled

    @cached_property
    def _ir_cache_entry(self) -> CacheEntry:
        program, sizes = self._layout.program, sorted(self._layout.sizes.items())
        return CacheEntry("text", get_toolchain_key(), program, sizes, self._initial_variant, self._compiled_type)

    @cached_property
    def _baseline_seconds_entry(self) -> CacheEntry:
        """The cache entry for the total seconds that all processes have run this module before tier-up."""
        return self._ir_cache_entry.derive_entry("seconds on trial")

    def _emit_module(self, too_few_words: int | None) -> Compiled:
        """Emit the IR module, and cache it on disk if it is long or its counter length took a restart to find.

        A variant with resized memo tables is never cached.
        """
        module = self._compiled_type(self._layout, self._variant, too_few_words)
        if self._variant == self._initial_variant and (
            too_few_words or module.lines > self._options.max_uncached_ir_lines
        ):
            self._ir_cache_entry.write_value(module)
        return module

    def _compile_initial(self) -> Compiled:
        compiled = self._compile_and_cache(
            lambda: (self._ir_cache_entry.read_value() or self._emit_module(None)).linked(self._settings.optimise)
        )
        if self._can_tier_up(compiled):
            # The budget stays positive, so that a short baseline run identifies the hot functions.
            compiled.allowance = max(
                compiled.allowance - (self._baseline_seconds_entry.read_value() or 0), _RUN_OVERHEAD_SECONDS
            )
        return compiled

    def _recompile_module(self, previous: Compiled, too_few_words: int | None) -> Compiled:
        """Emit and compile the module again, fully optimised if `previous` was.

        In a large program, the hot functions must be profiled again.
        """
        is_fully_optimised = previous.optimised and previous.code.hot_functions is None
        return self._compile_and_cache(
            lambda: self._emit_module(too_few_words).linked(True if is_fully_optimised else self._settings.optimise)
        )

    def get_remaining_seconds(self) -> float:
        return self._deadline - time.monotonic()

    def _create_session(self, compiled: Compiled) -> NativeSession:
        try:
            return NativeSession(compiled, self._graph, self._settings)
        except MemoryAllocationError:
            has_tables = compiled.unit.summaries or self._compiled_type is not Compiled
            if not has_tables or self._variant.table_words <= _MIN_TABLE_WORDS:
                raise
        self._variant = memo_sizing.shrink_memo_tables(self._variant)
        return self._create_session(self._recompile_module(compiled, compiled.too_few_words))

    def _can_tier_up(self, compiled: Compiled) -> bool:
        return self._settings.optimise is None and (compiled.code.is_size_generic or not compiled.optimised)

    def _run_session(self, session: NativeSession) -> float:
        """Run `session` and return the elapsed seconds. It stops early if recompiling would be profitable."""
        compiled, start_time = session.compiled, time.monotonic()
        initial_cold_iterations = compiled.code.count_cold_iterations()

        def is_slowed_by_cold_code() -> bool:
            cold_iterations = compiled.code.count_cold_iterations() - initial_cold_iterations
            cold_seconds = cold_iterations * self._options.cold_iteration_seconds
            return cold_seconds > max(compiled.code.compile_seconds, (time.monotonic() - start_time) / 4)

        if self._can_tier_up(compiled):
            session.run_code(
                min(self.get_remaining_seconds(), max(compiled.allowance, self._options.min_baseline_seconds))
            )
        elif compiled.optimised:
            session.run_code(self.get_remaining_seconds(), is_slowed_by_cold_code)
        else:
            session.run_code(self.get_remaining_seconds())
        return time.monotonic() - start_time

    def _compile_for_restart(self, session: NativeSession, elapsed_seconds: float) -> Compiled | None:
        """Return the code to restart with, or None if the result of `session` is final."""
        compiled, cause, counter_words = session.compiled, _get_stop_cause(session), session.unit.meter.counter_words
        if cause is StopReason.COUNTER_OVERFLOW:
            if counter_words >= (max_words := self._options.max_counter_words):
                raise LimitError(f"the step count passes the limit of 2**{64 * max_words - 56}")
            return self._recompile_module(compiled, counter_words)
        if cause is StopReason.TABLE_FULL:
            self._variant = memo_sizing.grow_memo_table(session)
            return self._recompile_module(compiled, compiled.too_few_words)
        if cause is StopReason.HOST_REQUEST:
            self.host_stats["compile"] += elapsed_seconds
            # If functions become hot one at a time, the restarts would take time quadratic in their number.
            optimization_seconds = compiled.lines * self._options.optimization_seconds_per_line
            exceeds_optimization_cost = compiled.optimised and self.host_stats["compile"] > optimization_seconds
            return self._compile_and_cache(compiled.optimised_whole if exceeds_optimization_cost else compiled.improved)
        is_fully_optimised = compiled.optimised and compiled.code.hot_functions is None
        if cause is StopReason.STACK_FULL and not is_fully_optimised and self._settings.optimise is not False:
            # Optimised frames are smaller.
            return self._compile_and_cache(compiled.optimised_whole)
        return None

    def run_with_restarts(
        self, prepare: Callable[[NativeSession], None], on_restart: Callable[[NativeSession], None] | None = None
    ) -> NativeSession:
        """Run until no restart is needed, and return the last session. `prepare` initialises each session.

        `on_restart` receives each session that is about to be discarded after `min_checkpoint_seconds` or more.
        """
        compiled = _compiled_cache.get(self._cache_key) or self._compile_initial()
        self._variant = compiled.unit.variant
        if self._can_tier_up(compiled) and compiled.allowance <= 0:
            # Many short runs have together taken as long as optimisation will.
            compiled = self._compile_and_cache(compiled.improved)
        while True:
            session = self._create_session(compiled)
            prepare(session)
            elapsed_seconds = self._run_session(session)
            session.compiled.allowance -= max(0, elapsed_seconds - _RUN_OVERHEAD_SECONDS)
            if self._can_tier_up(compiled) and elapsed_seconds > self._options.min_recorded_baseline_seconds:
                recorded_seconds = self._baseline_seconds_entry.read_value() or 0
                self._baseline_seconds_entry.write_value(recorded_seconds + elapsed_seconds)
            if session.interrupted or self.get_remaining_seconds() <= 0:
                return session
            try:
                successor = self._compile_for_restart(session, elapsed_seconds)
                if successor and on_restart and elapsed_seconds >= self._options.min_checkpoint_seconds:
                    on_restart(session)
            except KeyboardInterrupt:
                successor, session.interrupted = None, True
            if successor is None or self.get_remaining_seconds() <= 0:
                return session
            compiled = successor
            del session  # Unmap its memory before that of the next session is mapped.


def run_native(
    layout: ProgramLayout,
    graph: Input,
    settings: Settings,
    options: JitOptions,
    preset: Mapping[str, VariableContent],
    coins_read: int,
) -> Outcome:
    run = NativeRun(layout, graph, settings, options)
    # The outcome of the furthest attempt that was abandoned for a restart.
    checkpoint: Outcome | None = None

    def prepare(session: NativeSession) -> None:
        session.initialize_memory(preset, coins_read)
        session.enable_peak_watermark(True)

    def save_checkpoint(session: NativeSession) -> None:
        nonlocal checkpoint
        if checkpoint is None or session.read_counters()["steps"] > checkpoint.counts["steps"]:
            checkpoint = _read_stopped_outcome(session)

    try:
        session = run.run_with_restarts(prepare, save_checkpoint)
    except KeyboardInterrupt:
        if checkpoint is None:
            raise
        return attrs.evolve(_replace_fault(checkpoint, INTERRUPTED), host_stats=run.host_stats)
    run.host_stats |= session.read_optimization_stats() | {"reruns": 0}
    # An accelerated loop may have left a stale value in a dead register, which the work tape would show. In that case
    # replay the run with the same memo tables, and with loop acceleration disabled in its last steps, or at worst in
    # all of them.
    for margin_divisor in (2**12, 2**5, 1) if settings.keep_state else ():
        if session.read_region(session.unit.dump_stale) and _get_stop_cause(session) in (
            *_HALT_VERDICTS,
            StopReason.NEAR_STEP_LIMIT,
        ):
            reached_step_limit = _get_stop_cause(session) is StopReason.NEAR_STEP_LIMIT
            steps = (
                settings.max_steps if reached_step_limit and settings.max_steps else session.read_counters()["steps"]
            )
            session.reset_for_replay(steps, margin=steps // margin_divisor)
            session.initialize_memory(preset, coins_read)
            session.run_code(run.get_remaining_seconds())
    outcome = _read_outcome(session, graph, settings)
    if outcome.trap and outcome.trap.fault.kind == "time":
        if checkpoint and checkpoint.counts["steps"] > outcome.counts["steps"]:
            outcome = _replace_fault(checkpoint, outcome.trap.fault)
    elif not outcome.peak.exact:
        outcome = _locate_peak(run, session, prepare, outcome)
    return attrs.evolve(outcome, host_stats=run.host_stats)


def _locate_peak(
    run: NativeRun, session: NativeSession, prepare: Callable[[NativeSession], None], outcome: Outcome
) -> Outcome:
    """Replay with the same memo tables and a decreasing watermark until the peak is exact. Only the peak can change.

    The relative peaks in memo entries may overestimate, but the true peak is at least the largest one observed. After a
    timeout or Ctrl-C, `outcome` keeps its output and counts, and its peak is the largest observed.
    """
    meter, peak = session.unit.meter, outcome.peak
    deferred_peak, first_cause = session.read_region(meter.deferred_peak), _get_stop_cause(session)
    try:
        for backoff_ratio in (*_BACKOFF_RATIOS, None):
            if session.interrupted or run.get_remaining_seconds() <= 0:
                break
            session.reset_for_replay()
            prepare(session)
            session.enable_peak_watermark(False)
            session.write_region(
                meter.peak_watermark,
                0 if backoff_ratio is None else max(peak.bits, deferred_peak - int(backoff_ratio * deferred_peak)) - 1,
            )
            session.run_code(run.get_remaining_seconds())
            run.host_stats["reruns"] += 1
            rerun_peak = session.read_peak()
            if _get_stop_cause(session) is StopReason.STACK_FULL and not session.interrupted:
                raise LimitError(STACK_OVERFLOW_MESSAGE)
            if rerun_peak.exact and _get_stop_cause(session) == first_cause:
                peak = rerun_peak
                break
            if rerun_peak.bits > peak.bits:
                peak = attrs.evolve(rerun_peak, exact=False)
    except KeyboardInterrupt:
        session.interrupted = True
    outcome = attrs.evolve(outcome, peak=peak)
    if peak.exact or (outcome.trap and not session.interrupted):
        return outcome
    stack = outcome.trap.stack if outcome.trap else (session.unit.layout.halt_address,)
    return attrs.evolve(outcome, trap=Trap(INTERRUPTED if session.interrupted else TIMED_OUT, (), stack))


def _replace_fault(outcome: Outcome, fault: Fault) -> Outcome:
    assert outcome.trap
    return attrs.evolve(outcome, trap=attrs.evolve(outcome.trap, fault=fault))


def _read_stopped_outcome(session: NativeSession) -> Outcome:
    trap = Trap(INTERRUPTED if session.interrupted else TIMED_OUT, (), session.read_call_stack() or (0,))
    return Outcome(*session.read_output(), session.read_counters(), session.read_peak(), trap)


def _get_stop_cause(session: NativeSession) -> Fault | StopReason | None:
    return site.cause if (site := session.get_stop_site()) else None


def _read_outcome(session: NativeSession, graph: Input, settings: Settings) -> Outcome:
    layout, site = session.unit.layout, session.get_stop_site()
    if site and site.cause is StopReason.OUTPUT_FULL:
        raise make_output_limit_error()
    if site and site.cause is StopReason.STACK_FULL and not session.interrupted:
        raise LimitError(STACK_OVERFLOW_MESSAGE)
    stopped_outcome = _read_stopped_outcome(session)
    native_outcome = attrs.evolve(stopped_outcome, trap=None)
    if site is None or site.cause in _HALT_VERDICTS:
        verify_globals = {name: session.read_global(name) for name in layout.program.verify_global_names}
        state = session.read_state() if settings.keep_state else None
        state = state and attrs.evolve(state, pc=layout.halt_address, frames=state.frames[:1])
        if trap := session.find_catalyst_trap((layout.halt_address,)):
            return attrs.evolve(native_outcome, trap=trap, state=state)
        accepted = _HALT_VERDICTS[_get_stop_cause(session)]
        return attrs.evolve(native_outcome, verify_globals=verify_globals, state=state, accepted=accepted)
    if site.cause is StopReason.NEAR_STEP_LIMIT:
        interpreter = ReferenceInterpreter(layout, graph, settings, session.read_state(), native_outcome.counts)
        interpreted = interpreter.run_to_completion()
        peak = interpreted.peak if interpreted.peak.bits > native_outcome.peak.bits else native_outcome.peak
        return attrs.evolve(
            interpreted,
            output=native_outcome.output + interpreted.output,
            output_tags=native_outcome.output_tags + interpreted.output_tags,
            peak=peak,
        )
    if site.cause is StopReason.CATALYST_NOT_RESTORED:
        stack = session.read_call_stack()
        catalyst_name = layout.code[stack[-1]][1].operands[0]
        return attrs.evolve(native_outcome, trap=session.find_catalyst_trap(stack, only=catalyst_name))
    if isinstance(site.cause, Fault):
        trap = Trap(site.cause, session.read_stop_values(site), session.read_call_stack())
        return attrs.evolve(native_outcome, trap=trap)
    return stopped_outcome
