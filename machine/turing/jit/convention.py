"""The memory layout and the calling convention that compiled states share with the host."""

from collections.abc import Sequence

from spacebound.machine.jit.llvm.ir import IRFunction, IRModule, Pointer, Word
from spacebound.machine.turing.configuration import PauseReason
from spacebound.machine.turing.jit.shapes import VISITED_BIT
from spacebound.machine.turing.transition_table import MAX_TAPES

# Word offsets in the run's memory. `FUEL` is the number of moves left, and `FUEL_AT_GROWTH` its value when a work tape
# last grew. `EXIT_ROUTINE` and `SLOW_PATH_ROUTINE` hold the addresses of shared routines. The IR embeds no address, so
# its code can be cached on disk.
EXIT_REASON, STATE_RECORD, FUEL, FREE_CELLS, FUEL_AT_GROWTH, EXIT_ROUTINE, SLOW_PATH_ROUTINE = range(7)
# Arrays with one word per tape. A head's address lies in `BUFFER_FIRST..BUFFER_LAST`.
HEADS, BUFFER_FIRST, BUFFER_LAST, MEMORY_WORDS = range(7, 7 + 4 * (MAX_TAPES + 1), MAX_TAPES + 1)

# Word offsets in a state's record: the addresses of its code, its sweep's code, its rule table, and each rule's target.
CODE_OFFSET, SWEEP_OFFSET, TABLE_OFFSET, TARGETS_OFFSET = range(4)

# The exit reasons besides a `PauseReason`: a head is about to leave its buffer, a state or a sweep has no code yet, or
# a shape is hot enough to compile.
OUT_OF_BUFFER, STATE_UNLINKED, SWEEP_UNLINKED, HOT_SHAPE = range(len(PauseReason), len(PauseReason) + 4)

# The number of cells that a sweep processes at once. A buffer has `GUARD_CELLS` of padding at each end.
LANE_COUNT = 16
GUARD_CELLS = 2 * LANE_COUNT

# This convention passes every argument in a register, on every platform.
CALLING_CONVENTION = "preserve_nonecc"


class StateFunction(IRFunction):
    """A function that takes the whole machine state as its parameters, and ends in a tail call.

    Each such function defines the meaning of its `argument`.
    """

    def __init__(self, module: IRModule, name: str, tape_count: int) -> None:
        super().__init__(module, name, linkage=CALLING_CONVENTION)
        self.record: Pointer = self.add_parameter("ptr")
        self.fuel: Word = self.add_parameter("i64")
        self.argument: Word = self.add_parameter("i64")
        self.heads: list[Pointer] = [self.add_parameter("ptr") for _ in range(tape_count)]

    def emit_tail_call(self, routine: str, argument: Word | int = 0, record: Pointer | None = None) -> None:
        arguments = [self.memory, record or self.record, self.fuel, self.make_word(argument), *self.heads]
        self.emit_line(f"musttail call {CALLING_CONVENTION} void {routine}({', '.join(map(str, arguments))})")
        self.emit_return()

    def compute_next_heads(self, moves: Word) -> list[Pointer]:
        """Emit the head pointers after `moves`, which is in the format of `pack_moves`."""
        return [head.offset_by((moves >> 2 * tape & 3) - 1, 8) for tape, head in enumerate(self.heads)]

    def emit_fast_path_guard(self, cells: Sequence[Pointer]) -> Word:
        """Emit whether `fuel` is nonzero and all `cells` have been visited."""
        visited_bits = self.make_word(VISITED_BIT, 8)
        for cell in cells:
            visited_bits &= cell.load(8)
        return self.fuel.not_equals(0) & visited_bits.not_equals(0)

    def jump_to_state(self, record: Pointer) -> None:
        self.emit_tail_call(load_pointer_at(record, CODE_OFFSET).ref, record=record)


def load_pointer_at(base: Pointer, offset: Word | int) -> Pointer:
    return base.offset_by(offset).load_pointer(None)


def pack_moves(moves: Sequence[int]) -> int:
    """Pack `moves` into an integer, with two bits per tape."""
    return sum(move + 1 << 2 * tape for tape, move in enumerate(moves))
