"""The reference interpreter: a direct implementation of spec/machine.md that executes one instruction at a time."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import attrs

from spacebound.machine.ir.frame_layout import FrameLayout, ProgramLayout, Slot
from spacebound.machine.ir.instructions import OPCODES, OperandKind, SizedMachine, iter_typed_operands
from spacebound.machine.ir.program import DISCARD, Instruction, Tag
from spacebound.machine.ir.traps import (
    DEPTH_LIMIT_EXCEEDED,
    EMISSION_REACHED,
    INTERRUPTED,
    SPACE_LIMIT_EXCEEDED,
    STEP_LIMIT_REACHED,
    TIMED_OUT,
    Fault,
    Trap,
)
from spacebound.machine.runtime import catalysts, profile, randomness
from spacebound.machine.runtime.guesses import MISSING_GUESS, make_guess_range_fault
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.outcome import (
    COUNTER_NAMES,
    MAX_OUTPUT_WORDS,
    Outcome,
    Peak,
    Settings,
    count_output_words,
    make_output_limit_error,
)
from spacebound.machine.runtime.state import FrameState, MachineState, VariableContent, build_initial_values
from spacebound.machine.sizes.expressions import log


class TrapSignal(Exception):
    def __init__(self, trap: Trap) -> None:
        self.trap = trap


@attrs.define
class _Activation:
    """An activation record. `values` also has the array arguments, which alias arrays that the frame does not own."""

    frame_layout: FrameLayout
    values: dict[str, Any]
    return_address: int | None
    parent: _Activation | None

    def get_call_stack(self, pc: int) -> tuple[int, ...]:
        return (*(frame.return_address for frame in self.list_activations() if frame.return_address is not None), pc)

    def list_activations(self) -> list[_Activation]:
        frames = [self]
        while frames[-1].parent:
            frames.append(frames[-1].parent)
        return frames[::-1]


def _copy_content(content: VariableContent, slot: Slot) -> VariableContent:
    if isinstance(content, int):
        return content
    return {offset: value for offset, value in content.items() if value != slot.bounds.lo}


def _decode_instruction(instruction: Instruction) -> tuple[Callable[..., None], list[tuple[Any, bool]]]:
    operands = [
        (operand, kind in (OperandKind.SOURCE, OperandKind.ARGUMENT) and isinstance(operand, str))
        for kind, operand in iter_typed_operands(instruction)
    ]
    return OPCODES[instruction.op].execute, operands


def build_initial_state(
    layout: ProgramLayout, settings: Settings, preset: Mapping[str, VariableContent]
) -> MachineState:
    catalyst_values = {
        slot.name: catalysts.generate_initial_content(slot, settings.seed, settings.catalyst)
        for slot in layout.catalysts
    }
    return MachineState(
        0,
        {**build_initial_values(layout.charged_globals), **catalyst_values, **preset},
        (FrameState(None, build_initial_values(layout.entry_frame.stored_slots)),),
    )


class ReferenceInterpreter(SizedMachine):
    """An interpreter that starts in `state` (by default the initial state), with its counters set to `counts`."""

    def __init__(
        self,
        layout: ProgramLayout,
        graph: Input,
        settings: Settings,
        state: MachineState | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        state = state or build_initial_state(layout, settings, {})
        self.layout, self.settings = layout, settings
        # The verifier lets a program use only the instructions that read its own kind of input.
        self.graph: Any = graph
        self._unread_count, self._input_length = state.unread_count, int(super().get_input_length())
        profile_counters = profile.list_function_counters(layout, layout.frames) if settings.profile else []
        self.counts = {**dict.fromkeys((*COUNTER_NAMES, *profile_counters), 0), **(counts or {})}
        self.output: list[int] = []
        self.output_tags: list[Tag] = []
        self.accepted: bool | None = None
        self.pc = self._next_pc = state.pc
        self.depth = len(state.frames) - 1
        self.space_bits = layout.base_bits + sum(layout.get_frame_at(address).bits for address in state.stack)
        self._globals: dict[str, Any] = {
            name: _copy_content(state.globals[name], slot) for name, slot in layout.globals.items()
        }
        self._stream_keys = {stream: randomness.derive_stream_key(settings.seed, stream) for stream in ("coin", "tape")}
        # Instructions are decoded lazily, because many runs take only a few steps.
        self._decode_at = cache(lambda pc: _decode_instruction(layout.code[pc][1]))
        self._output_word_count = 0
        for frame, address in zip(state.frames, state.stack, strict=True):
            self._restore_frame(frame, layout.get_frame_at(address))
        self._peak = (self.space_bits, self.counts["steps"], self._top_frame, self.pc)

    def _restore_frame(self, frame: FrameState, frame_layout: FrameLayout) -> None:
        values = {slot.name: _copy_content(frame.values[slot.name], slot) for slot in frame_layout.stored_slots}
        if frame.return_address is None:
            self._top_frame = _Activation(frame_layout, values, None, None)
            return
        # The operands of the call at the return address name the arrays that were passed.
        arguments = zip(frame_layout.arguments, self.layout.code[frame.return_address][1].operands[2:], strict=True)
        values |= {slot.name: self.read_variable(str(name)) for slot, name in arguments if slot.index_bounds}
        self._top_frame = _Activation(frame_layout, values, frame.return_address, self._top_frame)

    @property
    def is_halted(self) -> bool:
        return self.pc == self.layout.halt_address

    def execute_step(self) -> None:
        """Execute one instruction, or raise `TrapSignal`."""
        execute, operands = self._decode_at(self.pc)
        if self.settings.profile:
            for counter in profile.list_instruction_counters(self.layout, self.pc):
                self.counts[counter] += 1
        self._next_pc = self.pc + 1
        execute(self, *[self.read_variable(operand) if is_read else operand for operand, is_read in operands])
        self.counts["steps"] += 1
        self.pc = self._next_pc

    def run_to_completion(self) -> Outcome:
        settings, trap = self.settings, None
        start_time = last_report_time = time.monotonic()
        try:
            while not self.is_halted:
                steps = self.counts["steps"]
                if settings.max_steps is not None:
                    self.trap_unless(steps < settings.max_steps, STEP_LIMIT_REACHED, settings.max_steps)
                now = time.monotonic()
                if settings.timeout is not None:
                    self.trap_unless(now - start_time <= settings.timeout, TIMED_OUT)
                if settings.progress and now - last_report_time > 0.2:
                    settings.progress(steps)
                    last_report_time = now
                self.execute_step()
            for slot in self.layout.catalysts:
                self.require_restored(slot.name)
        except TrapSignal as signal:
            trap = signal.trap
        except KeyboardInterrupt:
            trap = Trap(INTERRUPTED, (), self._top_frame.get_call_stack(min(self.pc, self.layout.halt_address - 1)))
        if self.output and settings.on_output:
            settings.on_output(len(self.output))
        is_state_exact = (
            trap is None or trap.fault == STEP_LIMIT_REACHED or (trap.fault.kind == "catalyst" and self.is_halted)
        )
        state = self.capture_state() if settings.keep_state and is_state_exact else None
        bits, step, frame, pc = self._peak
        verify_slots = [] if trap else [self.layout.globals[name] for name in self.layout.program.verify_global_names]
        verify_globals = {slot.name: _copy_content(self._globals[slot.name], slot) for slot in verify_slots}
        peak = Peak(bits, step, frame.get_call_stack(pc))
        return Outcome(
            self.output, self.output_tags, self.counts, peak, trap, state, verify_globals, accepted=self.accepted
        )

    def require_restored(self, catalyst: str) -> None:
        if catalysts.has_mutable_cells(slot := self.layout.globals[catalyst]):
            initial = catalysts.generate_initial_cells(slot, self.settings.seed, self.settings.catalyst)
            final = catalysts.to_biased_cells(slot, self._globals[slot.name])
            if trap := catalysts.find_restoration_trap(slot, initial, final, self._top_frame.get_call_stack(self.pc)):
                self.accepted = None
                raise TrapSignal(trap)

    def capture_state(self) -> MachineState:
        frames = [
            FrameState(
                frame.return_address,
                {slot.name: _copy_content(frame.values[slot.name], slot) for slot in frame.frame_layout.stored_slots},
            )
            for frame in self._top_frame.list_activations()
        ]
        globals_ = {name: _copy_content(self._globals[name], slot) for name, slot in self.layout.globals.items()}
        return MachineState(self.pc, globals_, tuple(frames), self._unread_count)

    def _get_scope(self, name: str) -> dict[str, Any]:
        return self._globals if name in self._globals else self._top_frame.values

    def read_variable(self, name: str) -> Any:
        return self._get_scope(name)[name]

    def get_slot(self, name: str) -> Slot:
        return self._top_frame.frame_layout.visible_slots[name]

    def trap_unless(self, condition: int, fault: Fault, *values: int) -> None:
        if not condition:
            raise TrapSignal(Trap(fault, tuple(map(int, values)), self._top_frame.get_call_stack(self.pc)))

    def check_range(self, value: int, lo: int | None, hi: int | None, fault: Fault, *values: int) -> int:
        if (lo is not None and value < lo) or (hi is not None and value > hi):
            self.trap_unless(False, fault, *values)
        return int(value)

    def clamp_to_max(self, value: int, limit: int) -> int:
        return min(value, limit)

    def write_register(self, register: str, value: int) -> None:
        self._get_scope(register)[register] = value

    def read_cell(self, array: str, offset: int) -> int:
        cells: dict[int, int] = self.read_variable(array)
        return cells.get(offset, self.get_slot(array).bounds.lo)

    def write_cell(self, array: str, offset: int, value: int) -> None:
        self.read_variable(array)[offset] = value

    def has_edge(self, u: int, v: int) -> int:
        return int(self.graph.has_edge(u, v))

    def get_degree(self, v: int) -> int:
        return int(self.graph.degrees[v - 1])

    def get_neighbor(self, v: int, i: int) -> int:
        return int(self.graph.neighbors(v)[i - 1]) if 1 <= i <= self.get_degree(v) else 0

    def get_input_length(self) -> int:
        return self._input_length

    def read_item(self, position: int) -> int:
        return int(self.graph.values[position - 1])

    def get_unread_count(self) -> int:
        return self._unread_count

    def move_head(self, unread: int) -> None:
        self._unread_count = unread

    def get_next_coin(self) -> int:
        return randomness.compute_coin(self._stream_keys["coin"], self.counts["coin"])

    def read_random_tape(self, position: int, count: int) -> tuple[int, int]:
        return randomness.compute_tape_cell(self._stream_keys["tape"], position, count), log(count)

    def choose_guess(self, lo: int, hi: int, tag: Tag) -> int:
        guesses, index = self.settings.guesses or (), self.counts["guess"]
        self.trap_unless(index < len(guesses), MISSING_GUESS, index + 1)
        value = guesses[index].get_value(tag)
        fault = make_guess_range_fault(tag)
        return self.check_range(lo - 1 if value is None else value, lo, hi, fault, index + 1, lo, hi)

    def increment_counter(self, counter: str, amount: int = 1) -> None:
        self.counts[counter] += amount

    def write_output(self, value: int, tag: Tag) -> None:
        self.trap_unless(len(self.output) + 1 != self.settings.until_emission, EMISSION_REACHED)
        self._output_word_count += count_output_words(value)
        if self._output_word_count > MAX_OUTPUT_WORDS:
            raise make_output_limit_error()
        self.output.append(int(value))
        self.output_tags.append(tag)

    def branch_if(self, condition: int, label: int) -> None:
        if condition:
            self._next_pc = self._top_frame.frame_layout.start_address + label

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        frame_layout = self.layout.frames[function]
        space_bits, bit_limit = self.space_bits + frame_layout.bits, self.settings.bit_limit
        self.trap_unless(self.depth < self.settings.max_depth, DEPTH_LIMIT_EXCEEDED, self.settings.max_depth)
        self.trap_unless(space_bits <= bit_limit, SPACE_LIMIT_EXCEEDED, space_bits, bit_limit)
        values = build_initial_values(frame_layout.stored_slots) | {
            slot.name: argument for slot, argument in zip(frame_layout.arguments, arguments, strict=True)
        }
        self._top_frame = _Activation(frame_layout, values, self.pc, self._top_frame)
        self.space_bits, self.depth, self._next_pc = space_bits, self.depth + 1, frame_layout.start_address
        if space_bits > self._peak[0]:
            self._peak = (space_bits, self.counts["steps"] + 1, self._top_frame, frame_layout.start_address)

    def halt_with_verdict(self, accepted: bool) -> None:
        self._top_frame, self.depth = self._top_frame.list_activations()[0], 0
        self.space_bits = self.layout.base_bits + self.layout.entry_frame.bits
        self._next_pc, self.accepted = self.layout.halt_address, accepted

    def leave_function(self, value: int | None) -> None:
        frame = self._top_frame
        if frame.parent is None or frame.return_address is None:
            self._next_pc = self.layout.halt_address
            return
        self._top_frame, self.depth = frame.parent, self.depth - 1
        self.space_bits -= frame.frame_layout.bits
        # The call instruction stores the result, so an overflow is reported at its address.
        self.pc, self._next_pc = frame.return_address, frame.return_address + 1
        destination = str(self.layout.code[frame.return_address][1].operands[0])
        if destination != DISCARD:
            self.write_checked(destination, value)
