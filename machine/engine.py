"""The entry point for running a program: verify the IR, compute its layout, and dispatch to an engine."""

import time
from collections.abc import Mapping
from typing import Literal

import attrs

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.interpreter.reference import ReferenceInterpreter, build_initial_state
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.model_features import get_model_features
from spacebound.machine.ir.program import OUTPUT, OUTPUT_LENGTH, Program
from spacebound.machine.ir.traps import SPACE_LIMIT_EXCEEDED, Trap, abbreviate_integer
from spacebound.machine.ir.verifier import verify_ir
from spacebound.machine.jit.options import DEFAULT_JIT_OPTIONS, JitOptions
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.outcome import COUNTER_NAMES, MAX_BITS, Outcome, Peak, Settings
from spacebound.machine.runtime.search_result import SearchResult
from spacebound.machine.runtime.size_binding import check_input
from spacebound.machine.runtime.state import VariableContent
lazy from spacebound.machine.interpreter.search import ReferenceSearch
lazy from spacebound.machine.jit.host.runner import run_native
lazy from spacebound.machine.jit.host.search_runner import run_native_search

type Engine = Literal["native", "reference"]
ENGINES: tuple[Engine, ...] = ("native", "reference")


def build_layout(program: Program, sizes: Mapping[str, int]) -> ProgramLayout:
    """Verify `program` and return its layout at `sizes`, which come from `size_binding.bind_parameters`."""
    verify_ir(program)
    return ProgramLayout(program, sizes)


def _check_array_sizes(layout: ProgramLayout) -> None:
    """Raise `LimitError` if one array, or all catalysts together, exceed `MAX_BITS`.

    The `space` trap bounds the total of the other arrays, but catalysts are not charged.
    """
    for frame in layout.frames.values():
        for slot in frame.visible_slots.values():
            if slot.bits > MAX_BITS:
                raise LimitError(
                    f"the array `{slot.name}` takes {abbreviate_integer(slot.bits)} bits, "
                    f"and the simulator's limit is {MAX_BITS:,}",
                    slot.variable.location,
                )
    if (total_bits := sum(slot.bits for slot in layout.catalysts)) > MAX_BITS:
        raise LimitError(
            f"the {len(layout.catalysts)} catalysts take {total_bits:,} bits in total, "
            f"and the simulator's limit is {MAX_BITS:,}",
            max(layout.catalysts, key=lambda slot: slot.bits).variable.location,
        )


def execute_program(
    layout: ProgramLayout,
    graph: Input,
    settings: Settings,
    engine: Engine = "native",
    preset: Mapping[str, VariableContent] | None = None,
    coins_read: int = 0,
    jit_options: JitOptions = DEFAULT_JIT_OPTIONS,
) -> Outcome:
    """Run the program from its first step, with the initial values in `preset` for those globals.

    A program that guesses is searched, unless `settings.guesses` selects a branch.
    """
    check_input(layout, graph)
    _check_array_sizes(layout)
    space_bits = layout.base_bits + layout.entry_frame.bits
    if space_bits > settings.bit_limit:
        trap = Trap(SPACE_LIMIT_EXCEEDED, (space_bits, settings.bit_limit), (0,))
        return Outcome([], [], dict.fromkeys(COUNTER_NAMES, 0), Peak(0, 0, ()), trap)
    if settings.guesses is None and "guess" in get_model_features(layout.program):
        return _search_and_replay(layout, graph, settings, engine, preset or {}, jit_options)
    if engine == "reference":
        initial_state = build_initial_state(layout, settings, preset or {})
        outcome = ReferenceInterpreter(layout, graph, settings, initial_state, {"coin": coins_read}).run_to_completion()
    else:
        outcome = run_native(layout, graph, settings, jit_options, preset or {}, coins_read)
    return attrs.evolve(outcome, guesses=(settings.guesses or ())[: _count_guesses(layout, outcome)])


def _count_guesses(layout: ProgramLayout, outcome: Outcome) -> int:
    """Return the number of guesses on the branch, including one that overflows its register and so is not counted."""
    trap, guess_count = outcome.trap, outcome.counts["guess"]
    guess_overflowed = trap and trap.fault.kind == "overflow" and layout.code[trap.stack[-1]][1].op == "guess"
    return guess_count + 1 if guess_overflowed else guess_count


def _run_search(
    layout: ProgramLayout,
    graph: Input,
    settings: Settings,
    engine: Engine,
    preset: Mapping[str, VariableContent],
    jit_options: JitOptions,
) -> SearchResult:
    # These settings apply only to the branch that is replayed.
    settings = attrs.evolve(settings, max_steps=None, keep_state=False, profile=False)
    if engine == "reference":
        return ReferenceSearch(layout, graph, settings, build_initial_state(layout, settings, preset)).search_branches()

    return run_native_search(layout, graph, settings, jit_options, preset)


def _search_and_replay(
    layout: ProgramLayout,
    graph: Input,
    settings: Settings,
    engine: Engine,
    preset: Mapping[str, VariableContent],
    jit_options: JitOptions,
) -> Outcome:
    """Search all branches, then replay the one that traps or accepts, or the only branch."""
    start_time = time.monotonic()
    result = _run_search(layout, graph, settings, engine, preset, jit_options)
    # Every branch starts with the entry frame, so a peak in that frame is at step 0.
    peak = result.peak if len(result.peak.stack) > 1 else attrs.evolve(result.peak, step=0)
    if result.branch is None:
        peak, accepted = attrs.evolve(peak, exact=not result.stop_trap), None if result.stop_trap else False
        return Outcome(
            [], [], {}, peak, result.stop_trap, accepted=accepted, guesses=None, host_stats=result.host_stats
        )
    remaining_seconds = (
        None if settings.timeout is None else max(0.0, settings.timeout - (time.monotonic() - start_time))
    )
    branch_settings = attrs.evolve(settings, guesses=result.branch, timeout=remaining_seconds)
    replay = execute_program(layout, graph, branch_settings, engine, preset, jit_options=jit_options)
    compile_seconds = result.host_stats.get("compile", 0.0) + replay.host_stats.get("compile", 0.0)
    host_stats = {**result.host_stats, "compile": compile_seconds}
    if replay.trap:
        return attrs.evolve(replay, host_stats=host_stats)
    peak = replay.peak if replay.peak.bits == peak.bits else peak
    return attrs.evolve(replay, peak=peak, accepted=bool(replay.accepted), host_stats=host_stats)


def run_verify_program(
    layout: ProgramLayout, graph: Input, settings: Settings, engine: Engine, outcome: Outcome
) -> tuple[ProgramLayout, Outcome]:
    """Run the `verify` block on the `outcome` of a run that halted, without `max_bits` and `max_steps`."""
    assert layout.program.verify_program and not outcome.trap
    verify_layout = ProgramLayout(layout.program.verify_program, {**layout.sizes, OUTPUT_LENGTH: len(outcome.output)})
    preset = dict(outcome.verify_globals)
    if slot := verify_layout.globals.get(OUTPUT):
        if outcome.output and not slot.bounds.lo <= min(outcome.output) <= max(outcome.output) <= slot.bounds.hi:
            raise SpaceboundError(f"the output does not fit the referee's {slot.bounds}", slot.variable.location)
        preset[OUTPUT] = dict(enumerate(outcome.output))
    verify_settings = attrs.evolve(settings, max_bits=None, max_steps=None, keep_state=False)
    return verify_layout, execute_program(verify_layout, graph, verify_settings, engine, preset, outcome.counts["coin"])
