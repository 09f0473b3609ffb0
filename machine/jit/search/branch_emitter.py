"""Emits a deterministic function for a search. The running branch may end in it, by a verdict or in a cycle."""

from collections.abc import Iterable, Mapping

from spacebound.machine.ir.instructions import COIN_HEAD, STREAM_HEAD
from spacebound.machine.ir.program import Tag
from spacebound.machine.jit.codegen.blocks import FunctionEmitter
from spacebound.machine.jit.codegen.frames import NativeFrame
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.jit.search.keys import StateKey
from spacebound.machine.jit.search.unit import UNWIND_ACCEPT, UNWIND_FAIL, SearchUnit
from spacebound.machine.runtime import randomness

# Before this many iterations, a loop only increments `iteration_count`.
_MIN_CYCLE_CHECK_ITERATIONS = 32


class BranchFrame(NativeFrame):
    def push(self) -> None:
        super().push()
        if self.unit.checks_depth:
            self.unit.meter.update_high_water(self.code, self.space, self.depth)


class BranchEmitter(FunctionEmitter):
    unit: SearchUnit

    def __init__(self, frame: BranchFrame) -> None:
        super().__init__(frame)
        self.name = frame.convention.name
        # The iterations of cycle-checked loops since the last choice, and the loop header of the last snapshot.
        self.iteration_count, self._snapshot_header = self.code.declare_local(0), self.code.declare_local(0)
        self._snapshot_buffer: Pointer | None = None

    def build_state_key(
        self, names: Iterable[str], array_arguments: Mapping[str, tuple[CellStorage, Pointer]] | None = None
    ) -> StateKey:
        """Return the key of the variables `names`.

        With `array_arguments`, the names are those of a callee: globals, or its array parameters.
        """
        key, unit = StateKey(self.code), self.unit
        for name in names:
            if name in (COIN_HEAD, STREAM_HEAD):
                key.add_memory(
                    (unit.coins_read if name == COIN_HEAD else unit.inputs.unread_count).get_pointer(self.code), 1
                )
            elif array_arguments is None and name in self.variables.registers:
                key.add_register(self.variables.registers[name], self.get_slot(name).bounds)
            else:
                cells, start = (
                    array_arguments[name] if array_arguments and name in array_arguments else self.variables.home(name)
                )
                key.add_memory(start, cells.word_count)
        return key

    def _emit_instructions(self, block: range) -> None:
        if block.start in self.unit.cycle_checked_headers[self.name]:
            self._emit_cycle_check(block.start)
        for position in block:
            self.emit_instruction_prologue(position)
            super()._emit_instructions(range(position, position + 1))

    def emit_instruction_prologue(self, position: int) -> None:
        pass

    def _emit_cycle_check(self, header: int) -> None:
        """Emit Brent's cycle detection: snapshot the state at iteration 32, 64..., and end the branch if it recurs."""
        builder, choices = self.code, self.unit.choices
        self.iteration_count.set(iterations := self.iteration_count.value + 1)
        with builder.if_then(iterations >= _MIN_CYCLE_CHECK_ITERATIONS):
            key, snapshot = self.build_state_key(choices.get_loop_key(self.name, header)), self._get_snapshot_buffer()
            with builder.breakable_block() as no_cycle:
                builder.jump_if(
                    iterations.equals(_MIN_CYCLE_CHECK_ITERATIONS) | self._snapshot_header.value.not_equals(header),
                    no_cycle,
                )
                key.jump_unless_equal(snapshot, no_cycle)
                self.end_branch(accepts=False)
            with builder.if_then((iterations & iterations - 1).equals(0), unlikely=True):
                self._snapshot_header.set(header)
                key.emit_save(snapshot)

    def _get_snapshot_buffer(self) -> Pointer:
        headers, choices = self.unit.cycle_checked_headers[self.name], self.unit.choices
        word_count = max(
            1, *(self.build_state_key(choices.get_loop_key(self.name, header)).word_count for header in headers)
        )
        if self.name not in self.unit.calls.recursive:
            return self.unit.memory.get_or_reserve(("kept state", self.name), word_count).get_pointer(self.code)
        self._snapshot_buffer = self._snapshot_buffer or self.code.allocate_buffer(word_count)
        return self._snapshot_buffer

    def end_branch(self, accepts: bool) -> None:
        self.unit.unwind_reason.emit_store(self.code, UNWIND_ACCEPT if accepts else UNWIND_FAIL)
        self.code.jump("unwind")

    def halt_with_verdict(self, accepted: bool) -> None:
        self._pay_with_step()
        if not accepted:
            self.stop_if_only_branch()
        self.end_branch(accepted)

    def stop_if_only_branch(self) -> None:
        """Emit, for a failing branch, a stop that records its trail for the host if no other branch exists."""
        self.counts.stop_if(self.unit.has_branched.emit_load(self.code).equals(0), StopReason.REJECTED)

    def get_next_coin(self) -> BoundedInteger:
        position = self.unit.coins_read.emit_load(self.code)
        key = self.unit.inputs.coin_key.get_read_only_pointer(self.code).load()
        self.unit.coins_read.emit_store(self.code, position + 1)
        coins: Word = randomness.absorb(key, position >> 6)  # type: ignore[type-var]
        return self.numbers.make_integer(0, 1, coins >> (position & 63) & 1)

    def write_output(self, value: BoundedInteger, tag: Tag) -> None:
        """Emit nothing: the output comes from replaying the one branch that the search selects."""
