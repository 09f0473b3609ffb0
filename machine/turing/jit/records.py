"""A machine's state records. A state gets a rule table when a run approaches it, and code when its shape is hot."""

import threading
import time
from collections import deque
from itertools import islice

import attrs
import numpy as np
from numpy.typing import NDArray

from spacebound.machine.jit.llvm.ir import IRModule
from spacebound.machine.jit.loader.linker import CachedMachineCode
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.turing.jit import convention
from spacebound.machine.turing.jit.convention import StateFunction
from spacebound.machine.turing.jit.runtime import emit_runtime
from spacebound.machine.turing.jit.shapes import StateShape, SymbolEncoding, find_sweep_rules
from spacebound.machine.turing.jit.state_emitter import StateEmitter
from spacebound.machine.turing.jit.sweeps import emit_sweep
from spacebound.machine.turing.jit.table_interpreter import MAX_TABLE_RULES, MOVES_UNTIL_COMPILE, build_rule_table
from spacebound.machine.turing.transition_table import TuringMachine

_LINK_BATCH_SIZE, _COMPILE_BATCH_SIZE = 16, 24
# For a state with more rules, optimisation costs more time than it saves.
_MAX_OPTIMISED_RULES = 256

# `CachedMachineCode` requires a `start` function, but only the runtime module's is called.
_START_STUB_IR = "define void @start(ptr %memory, i64 %stack) { ret void }\n"


@attrs.define(eq=False)
class _ShapeGroup:
    """The states of one shape: the address of their code, and the word offset of each state's record."""

    shape: StateShape
    table: NDArray[np.uint64]
    code_address: int
    record_offsets: list[int] = attrs.field(factory=list)


class StateRecords:
    def __init__(self, machine: TuringMachine, options: JitOptions) -> None:
        self._options = options
        self.compile_seconds, self._lock = 0.0, threading.Lock()
        self.encoding = SymbolEncoding(machine)
        self._tape_count = len(self.encoding.is_tape_charged)
        emit_runtime(module := IRModule(), self.encoding)
        runtime = CachedMachineCode(module.to_text(), optimise=True, skip_ir_passes=True)
        self.entry_point, self._modules = runtime.entry_point, [runtime]
        self.routine_addresses = {
            convention.EXIT_ROUTINE: runtime.get_function_address("leave"),
            convention.SLOW_PATH_ROUTINE: runtime.get_function_address("prepare"),
        }

        self._rules = [() if state.ending else state.rules for state in machine.states]
        record_sizes = np.array([convention.TARGETS_OFFSET + len(rules) for rules in self._rules])
        self._record_offsets = record_sizes.cumsum() - record_sizes
        self._words = np.zeros(record_sizes.sum(), np.int64)
        self.record_addresses = self._words.ctypes.data + 8 * self._record_offsets
        self._words[self._record_offsets + convention.CODE_OFFSET] = runtime.get_function_address("no_code")
        self._words[self._record_offsets + convention.SWEEP_OFFSET] = runtime.get_function_address("no_sweep")
        is_target = np.arange(len(self._words)) - self._record_offsets.repeat(record_sizes) >= convention.TARGETS_OFFSET
        self._words[is_target] = self.record_addresses[[rule.target for rules in self._rules for rule in rules]]

        self._interpreter_address = runtime.get_function_address("lookup")
        self._shape_groups: dict[object, _ShapeGroup] = {}
        self._group_by_state: dict[int, _ShapeGroup] = {}
        self._sweep_addresses: dict[StateShape, int] = {}

    def find_state_index(self, address: int) -> int:
        return int(self.record_addresses.searchsorted(address))

    def handle_code_request(self, reason: int, record_address: int) -> None:
        """Link or compile the code that the exit `reason` requests, for the state at `record_address`."""
        with self._lock:
            start_time, state = time.perf_counter(), self.find_state_index(record_address)
            if reason == convention.STATE_UNLINKED:
                self._link_reachable_states(state)
            elif reason == convention.SWEEP_UNLINKED:
                self._link_sweep(state)
            else:
                self._compile_hot_shapes(self._group_by_state[state])
            self.compile_seconds += time.perf_counter() - start_time

    def _link_reachable_states(self, start_state: int) -> None:
        worklist, max_linked_count = deque([start_state]), len(self._group_by_state) + _LINK_BATCH_SIZE
        while worklist and len(self._group_by_state) < max_linked_count:
            if (state := worklist.popleft()) not in self._group_by_state:
                group = self._group_by_state[state] = self._get_shape_group(state)
                group.record_offsets.append(offset := int(self._record_offsets[state]))
                self._words[offset + convention.TABLE_OFFSET] = group.table.ctypes.data
                self._words[offset + convention.CODE_OFFSET] = group.code_address
                worklist += [rule.target for rule in self._rules[state]]

    def _get_shape_group(self, state: int) -> _ShapeGroup:
        rules = self._rules[state]
        key = tuple([(*rule[:3], rule.coin, rule.target == state) for rule in rules])
        if key not in self._shape_groups:
            shape = tuple(self.encoding.encode_rule(rule, rule.target == state) for rule in rules)
            # A shape that is too large for a table is compiled at its first move.
            table = (
                build_rule_table(shape, self.encoding, self._options.turing_compile_threshold_moves)
                if len(shape) <= MAX_TABLE_RULES
                else build_rule_table((), self.encoding, 0)
            )
            self._shape_groups[key] = _ShapeGroup(shape, table, self._interpreter_address)
        return self._shape_groups[key]

    def _compile_module(self, module: IRModule, rule_count: int) -> CachedMachineCode:
        self._modules.append(
            CachedMachineCode(
                _START_STUB_IR + module.to_text(), rule_count <= _MAX_OPTIMISED_RULES, skip_ir_passes=True
            )
        )
        return self._modules[-1]

    def _compile_hot_shapes(self, hot_group: _ShapeGroup) -> None:
        """Compile `hot_group`. To amortise the fixed cost, include other shapes that are at half the threshold."""
        interpreted_groups = (
            group
            for group in self._shape_groups.values()
            if group.code_address == self._interpreter_address and group is not hot_group
        )
        max_moves_left = self._options.turing_compile_threshold_moves // 2
        warm_groups = (group for group in interpreted_groups if 0 < group.table[MOVES_UNTIL_COMPILE] <= max_moves_left)
        groups = {
            f"shape{index}": group for index, group in enumerate([hot_group, *islice(warm_groups, _COMPILE_BATCH_SIZE)])
        }
        module = IRModule()
        for name, group in groups.items():
            builder = StateFunction(module, name, self._tape_count)
            StateEmitter(builder, group.shape, self.encoding.all_codes).emit_state()
        compiled = self._compile_module(module, len(hot_group.shape))
        for name, group in groups.items():
            group.code_address = compiled.get_function_address(name)
            self._words[np.array(group.record_offsets) + convention.CODE_OFFSET] = group.code_address

    def _link_sweep(self, state: int) -> None:
        if (sweep := find_sweep_rules(self._group_by_state[state].shape)) not in self._sweep_addresses:
            emit_sweep(StateFunction(module := IRModule(), "sweep", self._tape_count), sweep, self.encoding.all_codes)
            self._sweep_addresses[sweep] = self._compile_module(module, len(sweep)).get_function_address("sweep")
        self._words[self._record_offsets[state] + convention.SWEEP_OFFSET] = self._sweep_addresses[sweep]
