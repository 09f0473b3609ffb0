"""`spacebound.state`: report every register and the work tape at a specified step of a run."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from spacebound.api.branch_selection import select_branch
from spacebound.api.outcome_decoder import (
    decode_guesses,
    decode_output_tape,
    decode_value,
    get_pass_count,
    get_query_counts,
)
from spacebound.api.results.stack import build_stack
from spacebound.api.results.state import LiveFrame, Register, StateResult
from spacebound.api.results.turing import TuringState
from spacebound.api.run import RamRunRequest, build_trap_report, prepare_run
from spacebound.api.run_options import LIMIT_OPTIONS, RunOptions
from spacebound.api.seek import seek_to_step
from spacebound.api.turing.loader import RunnableLike
from spacebound.api.turing.run_request import TuringRunRequest
from spacebound.api.turing_state import compute_turing_state
from spacebound.api.workers.server import get_remaining_timeout
from spacebound.api.workers.timeout import enforce_timeout
from spacebound.inputs.arguments import Expression, Params
from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.ir.listing_writer import format_instruction
from spacebound.machine.runtime.outcome import Outcome
from spacebound.machine.runtime.state import VariableContent, pack_state


@enforce_timeout
def state(
    program: RunnableLike,
    graph: object,
    params: Params | None = None,
    *,
    at_step: Expression,
    **options: Any,
) -> StateResult | TuringState:
    """Return the frames, registers and work tape after `at_step` steps, a number or an expression such as "10**18".

    The other arguments are those of `run`, except its limits and `verify`.
    If the run halts or traps sooner, the result is its last state: see `status`.
    """
    run_options = RunOptions.from_keywords("state", options, unsupported=(*LIMIT_OPTIONS, "verify"))
    request, settings = prepare_run(program, graph, params, run_options)
    engine = run_options.engine
    settings = attrs.evolve(settings, timeout=get_remaining_timeout(settings.timeout))
    step = request.evaluate_expression(at_step, "the step")
    if isinstance(request, TuringRunRequest):
        return compute_turing_state(request, settings, engine, step)
    settings, note = select_branch(request, settings, engine)
    return _build_state_result(request, seek_to_step(request, settings, engine, step), note)


def _build_state_result(request: RamRunRequest, outcome: Outcome, note: str | None) -> StateResult:
    assert outcome.state
    layout, loaded_input, machine_state = request.layout, request.loaded_input, outcome.state

    def build_register(slot: Slot, content: VariableContent) -> Register:
        if isinstance(content, int):
            label = (
                decode_value(content, tag, loaded_input) if (tag := slot.variable.tag) in ("vertex", "symbol") else None
            )
            return Register(slot.name, content, slot.bits, str(slot.bounds), label)
        # An array of zero-width cells can be arbitrarily long, and all its cells hold 0.
        cells = tuple(content.get(offset, slot.bounds.lo) for offset in range(slot.cell_count if slot.bits else 0))
        first_index = slot.index_bounds.lo if slot.index_bounds else None
        axes = tuple((axis.lo, axis.hi) for axis in slot.axes)
        return Register(slot.name, cells, slot.bits, str(slot.bounds), first_index=first_index, axes=axes)

    def build_registers(slots: Iterable[Slot], values: Mapping[str, VariableContent]) -> tuple[Register, ...]:
        return tuple(build_register(slot, values[slot.name]) for slot in slots)

    stack = build_stack(layout, machine_state.stack)
    frames = tuple(
        LiveFrame(
            *(
                stack_frame.function,
                stack_frame.file,
                stack_frame.line,
                address,
                stack_frame.bits,
                frame.return_address,
            ),
            build_registers(layout.get_frame_at(address).stored_slots, frame.values),
        )
        for stack_frame, frame, address in zip(stack.frames, machine_state.frames, machine_state.stack, strict=True)
    )
    next_instruction = None if machine_state.pc == layout.halt_address else layout.code[machine_state.pc][1]
    return StateResult(
        step=outcome.counts["steps"],
        bits=stack.bits,
        tape=pack_state(layout, machine_state),
        coins_read=outcome.counts["coin"],
        passes=get_pass_count(request.program, outcome),
        unread=machine_state.unread_count if request.program.input.kind == "stream" else None,
        guesses=decode_guesses(outcome.guesses or (), loaded_input),
        accepted=outcome.accepted,
        note=note,
        frames=frames,
        globals=build_registers(layout.charged_globals, machine_state.globals),
        catalysts=build_registers(layout.catalysts, machine_state.globals),
        program_counter=machine_state.pc,
        address_bits=layout.pc_bits,
        instruction=format_instruction(next_instruction) if next_instruction else None,
        source=request.program.get_source_line(next_instruction.location) if next_instruction else None,
        output=decode_output_tape(outcome, loaded_input),
        queries=get_query_counts(request.program, outcome),
        status="trap" if outcome.trap else "running" if next_instruction else "halted",
        trap=build_trap_report(request, layout, outcome.trap) if outcome.trap else None,
    )
