"""Emits the routines that all states of a machine share: entry, exit, the slow path and the link stubs."""

from collections.abc import Sequence

from spacebound.machine.jit.llvm.ir import IRFunction, IRModule
from spacebound.machine.turing.configuration import PauseReason
from spacebound.machine.turing.jit import convention
from spacebound.machine.turing.jit.convention import StateFunction, load_pointer_at
from spacebound.machine.turing.jit.shapes import VISITED_BIT, SymbolEncoding
from spacebound.machine.turing.jit.table_interpreter import emit_table_interpreter


def emit_runtime(module: IRModule, encoding: SymbolEncoding) -> None:
    tape_count = len(encoding.is_tape_charged)
    _emit_entry(module, tape_count)
    _emit_exit(StateFunction(module, "leave", tape_count))
    _emit_slow_path(StateFunction(module, "prepare", tape_count), encoding.is_tape_charged)
    emit_table_interpreter(StateFunction(module, "lookup", tape_count), encoding)
    for name, reason in (("no_code", convention.STATE_UNLINKED), ("no_sweep", convention.SWEEP_UNLINKED)):
        stub = StateFunction(module, name, tape_count)
        stub.emit_tail_call("@leave", reason)
        stub.finish_function()


def _emit_entry(module: IRModule, tape_count: int) -> None:
    builder = IRFunction(module, "start", linkage="")
    builder.add_parameter("i64")
    record = load_pointer_at(builder.memory, convention.STATE_RECORD)
    heads = [load_pointer_at(builder.memory, convention.HEADS + tape) for tape in range(tape_count)]
    arguments = ", ".join(
        map(str, [builder.memory, record, builder.memory[convention.FUEL], builder.make_word(0), *heads])
    )
    state_code = load_pointer_at(record, convention.CODE_OFFSET)
    builder.emit_line(f"call {convention.CALLING_CONVENTION} void {state_code.ref}({arguments})")
    builder.emit_return()
    builder.finish_function()


def _emit_exit(builder: StateFunction) -> None:
    """Emit the routine that saves the machine state and returns to the host. Its `argument` is the exit reason."""
    memory = builder.memory
    record_address = builder.record.to_address()
    memory[convention.EXIT_REASON] = builder.argument
    memory[convention.STATE_RECORD] = record_address
    memory[convention.FUEL] = builder.fuel
    for tape, head in enumerate(builder.heads):
        memory[convention.HEADS + tape] = head.to_address()
    builder.emit_return()
    builder.finish_function()


def _emit_slow_path(builder: StateFunction, is_tape_charged: Sequence[bool]) -> None:
    """Emit the routine for a move that has no fuel or enters unvisited cells. Its `argument` is the packed moves.

    It counts the new cells, marks them as visited, and re-enters the state.
    """
    memory = builder.memory
    with builder.if_then(builder.fuel.equals(0)):
        builder.emit_tail_call("@leave", PauseReason.OUT_OF_FUEL)
    next_heads = builder.compute_next_heads(builder.argument)
    free_cells = memory[convention.FREE_CELLS]
    for tape, cell in enumerate(next_heads):
        is_before_buffer = cell.to_address() < memory[convention.BUFFER_FIRST + tape]
        is_after_buffer = cell.to_address() > memory[convention.BUFFER_LAST + tape]
        with builder.if_then(is_before_buffer | is_after_buffer):
            builder.emit_tail_call("@leave", convention.OUT_OF_BUFFER)
        if is_tape_charged[tape]:
            free_cells -= (cell.load(8) & VISITED_BIT).equals(0).resize(64)
    with builder.if_then(free_cells < 0):
        builder.emit_tail_call("@leave", PauseReason.CELL_LIMIT)
    for cell in next_heads:
        cell.store(cell.load(8) | VISITED_BIT)
    memory[convention.FREE_CELLS], memory[convention.FUEL_AT_GROWTH] = free_cells, builder.fuel
    builder.jump_to_state(builder.record)
    builder.finish_function()
