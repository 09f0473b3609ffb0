"""The `Stepper` that runs compiled code. Each call makes a bounded number of moves, so stopping needs no thread."""

import ctypes
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime import randomness
from spacebound.machine.turing.configuration import Configuration, PauseReason, Stepper
from spacebound.machine.turing.jit import convention
from spacebound.machine.turing.jit.buffers import TapeBuffer, build_coin_buffer, decode_tape, encode_tape
from spacebound.machine.turing.jit.records import StateRecords
from spacebound.machine.turing.transition_table import TuringMachine

_MAX_MOVES_PER_CALL = 2**23

_records_cache: WeakKeyDictionary[TuringMachine, dict[JitOptions, StateRecords]] = WeakKeyDictionary()


class NativeStepper(Stepper):
    def __init__(self, machine: TuringMachine, seed: int, cell_limit: int, options: JitOptions) -> None:
        self._roles, self._cell_limit = machine.roles, cell_limit
        self._coin_key = randomness.derive_stream_key(seed, "coin")
        records_by_options = _records_cache.setdefault(machine, {})
        self._records = records_by_options[options] = records_by_options.get(options) or StateRecords(machine, options)
        self._prior_compile_seconds = self._records.compile_seconds
        self._encoding = self._records.encoding
        self._memory = (ctypes.c_int64 * convention.MEMORY_WORDS)()
        for offset, address in self._records.routine_addresses.items():
            self._memory[offset] = address
        self._buffers: dict[int, TapeBuffer] = {}

    @property
    def compile_seconds(self) -> float:
        return self._records.compile_seconds - self._prior_compile_seconds

    def _install_buffer(self, tape: int, buffer: TapeBuffer, head: int) -> None:
        self._buffers[tape] = buffer
        for offset, cell in (
            (convention.HEADS, head),
            (convention.BUFFER_FIRST, buffer.first_index),
            (convention.BUFFER_LAST, buffer.last_index),
        ):
            self._memory[offset + tape] = buffer.origin_address + cell

    def load_configuration(self, configuration: Configuration) -> None:
        self._loaded_configuration = configuration
        self.move_count, self._last_growth_move = configuration.move_count, configuration.last_growth_move
        self._memory[convention.STATE_RECORD] = int(self._records.record_addresses[configuration.state])
        self._memory[convention.FREE_CELLS] = self._cell_limit - configuration.cell_count
        for index, (role, tape) in enumerate(zip(self._roles, configuration.tapes, strict=True)):
            # The branches of a search share their input.
            buffer = self._buffers.get(index) if role == "input" else None
            if not (buffer and buffer.first_index <= tape.head <= buffer.last_index):
                buffer = encode_tape(tape, self._encoding)
            self._install_buffer(index, buffer, tape.head)
        if self._encoding.uses_coins:
            self._install_buffer(
                len(self._roles), build_coin_buffer(configuration.coin_count, self._coin_key), configuration.coin_count
            )

    def run_moves(self, max_moves: int) -> PauseReason:
        memory, start_move = self._memory, self.move_count
        end_move = start_move + min(max_moves, _MAX_MOVES_PER_CALL)
        while True:
            memory[convention.FUEL], memory[convention.FUEL_AT_GROWTH] = end_move - self.move_count, 0
            self._records.entry_point(ctypes.addressof(memory), 0)
            self.move_count = end_move - memory[convention.FUEL]
            if memory[convention.FUEL_AT_GROWTH]:
                self._last_growth_move = end_move - memory[convention.FUEL_AT_GROWTH] + 1
            if memory[convention.EXIT_REASON] == convention.OUT_OF_BUFFER:
                self._grow_buffers()
            elif memory[convention.EXIT_REASON] in (
                convention.STATE_UNLINKED,
                convention.SWEEP_UNLINKED,
                convention.HOT_SHAPE,
            ):
                self._records.handle_code_request(memory[convention.EXIT_REASON], memory[convention.STATE_RECORD])
                # Compilation took time, so return early and let the caller check its timeout.
                end_move = min(end_move, max(self.move_count, start_move + 1))
            else:
                return PauseReason(memory[convention.EXIT_REASON])

    def _grow_buffers(self) -> None:
        for tape, head in enumerate(self.get_head_positions()):
            if (buffer := self._buffers[tape]).is_at_edge(head):
                is_coin_stream = tape == len(self._roles)
                new_buffer = (
                    build_coin_buffer(head, self._coin_key)
                    if is_coin_stream
                    else buffer.grow_buffer(self._encoding.is_tape_charged[tape])
                )
                self._install_buffer(tape, new_buffer, head)

    def get_head_positions(self) -> Sequence[int]:
        """Return each head's position. If the machine uses coins, the last is the position in the coin stream."""
        return [self._memory[convention.HEADS + tape] - buffer.origin_address for tape, buffer in self._buffers.items()]

    def get_configuration(self) -> Configuration:
        heads = self.get_head_positions()
        tapes = tuple(
            decode_tape(
                self._buffers[index], heads[index], role, self._loaded_configuration.tapes[index], self._encoding
            )
            for index, role in enumerate(self._roles)
        )
        state = self._records.find_state_index(self._memory[convention.STATE_RECORD])
        return Configuration(
            state, tapes, heads[-1] if self._encoding.uses_coins else 0, self.move_count, self._last_growth_move
        )
