"""Sheets: the summaries of f(..., v, ...) for all vertices v, which are worked out ahead of the program's calls.

A sheet is a header and a cell for each vertex's result, which holds 0 until that is known. Costs are split, and kept
only once for as long as all are the same. The header has the greatest height and depth.

Work ahead changes nothing but sheets. It gives up on a call that would trap, set a new peak or take too long, so a
sheet holds only what the call would really do.
"""

from collections.abc import Callable

import attrs

from spacebound.machine.ir.frame_layout import Bounds
from spacebound.machine.jit.llvm.bitsets import emit_compare_cells, emit_find_first_set
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory, get_value_interval
from spacebound.machine.jit.llvm.ir import LINE_WORDS, IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.llvm.vectors import Vector
from spacebound.machine.jit.memo.long_costs import LongCosts
from spacebound.machine.jit.memo.tables import DirectTable
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.calling_convention import CallingConvention
from spacebound.machine.runtime.inputs import count_words_for_bits

# A sheet's header. Its first cost follows. The costs are `_STRIDE` words apart: 0, while that one serves for all.
_HEIGHT, _DEPTH, _COSTS, _STRIDE, _HAS_RECORDS, _OWN_COSTS, _OWNER, _MISFITS, _HEADER = range(9)

# The directory's entry for one choice of the other arguments. It ends in notes on which calls have been made.
_SHEET, _SHEETS_HAD, _DECLINED = range(3)
NOTES = range(3, 8)

# The name of a word that counts the trips of all fillers, since one's work includes that of those that it sets off.
TRIPS = "trips ahead"

# Where sheets are reused: how many there are, and how many one choice of arguments may have before it needs a table.
_REUSED, _MOST_HAD = 4, 4


def kept_results(bounds: Bounds) -> Bounds:
    """The results that a sheet or a column can hold. A call with another is left to ordinary code."""
    lo, hi = get_value_interval(bounds)
    if hi - lo < 2**63:
        return bounds
    least = max(lo, min(-(2**62), hi - 2**63 + 1))
    return Bounds(least, least + 2**63 - 1)


@attrs.frozen
class SheetPlan:
    """`vertex` is the position of v among the arguments.

    If another argument is a vertex too, there are too many sheets to keep, and they are `reused` from the start.
    A `light` call takes little time, so it is worth working out even for vertices that may never be asked for.
    With all that it inlines, the function has that many `calls` of others. A call is given up after `most_trips` round
    its loops, which need no check if the loops are `bounded` by that.
    """

    vertex: int
    reused: bool
    light: bool
    calls: int
    most_trips: int
    bounded: bool


class Sheets:
    """The routines `finder` and `filler` are written elsewhere. One decides what to work out, and the other does it."""

    def __init__(
        self,
        plan: SheetPlan,
        convention: CallingConvention,
        costs: LongCosts,
        memory: MemoryMap,
        n: int,
        options: JitOptions,
    ) -> None:
        self._max_guard_failures = options.max_guard_failures_per_vertex * n
        self.plan, self.convention, self.costs, self._heap, self._n = plan, convention, costs, costs.heap, n
        self.filler, self.finder = f"{convention.symbol}.fill", f"{convention.symbol}.find"
        self.others = tuple(slot for i, slot in enumerate(convention.frame.arguments) if i != plan.vertex)
        self._directory = DirectTable(memory, self.others, NOTES.stop, fills=True)
        self.results = (
            get_value_interval(kept_results(convention.result_slot.bounds)) if convention.result_slot else (0, 0)
        )
        self._cell_bits = next(bits for bits in (8, 16, 32, 64) if self.results[1] - self.results[0] + 1 < 2**bits)
        self._cell_words = (count_words_for_bits(n) + 1) * self._cell_bits
        self.trips = memory.get_or_reserve(TRIPS)
        self.made, self._reusable = memory.reserve_region(), memory.reserve_region(_REUSED)

    def entry(self, code: IRFunction, arguments: list[BoundedInteger]) -> Pointer:
        return self._directory.key(code, [each for i, each in enumerate(arguments) if i != self.plan.vertex])

    def has_declined(self, code: IRFunction, arguments: list[BoundedInteger]) -> Word:
        """Whether any call that differs only in its vertex has been left to ordinary code."""
        return self.entry(code, arguments)[_DECLINED].not_equals(0)

    def position(self, arguments: list[BoundedInteger]) -> Word:
        return (arguments[self.plan.vertex] - 1).to_word()

    def cell(self, sheet: Pointer, position: Word) -> Pointer:
        return sheet.offset_by(_HEADER + self.costs.words).offset_by(position, self._cell_bits)

    def knows(self, sheet: Pointer, position: Word) -> Word:
        return self.cell(sheet, position).load(self._cell_bits).not_equals(0)

    def known_from(self, sheet: Pointer, start: Word, stop: Word) -> Word:
        """Where the known positions from `start` end, up to `stop`."""

        def unknown(k: Word) -> Word:
            return emit_compare_cells(self.cell(sheet, k * 64), self._cell_bits, True, sheet.builder.make_word(0))

        return emit_find_first_set(sheet.builder, unknown, start, stop.min(self._n))

    def ones(self, sheet: Pointer, k: Word) -> Word:
        """Word k of the bits that tell which results are 1."""
        return emit_compare_cells(
            self.cell(sheet, k * 64), self._cell_bits, True, sheet.builder.make_word(2 - self.results[0])
        )

    def find(self, code: IRFunction, arguments: list[BoundedInteger], unknown: str) -> Pointer:
        """The sheet that holds this call. If none does, it goes to `unknown`."""
        place = self.entry(code, arguments)[_SHEET]
        code.jump_if(place.equals(0), unknown, unlikely=True)
        sheet = self._heap.at(code, place)
        code.jump_if(~self.knows(sheet, self.position(arguments)), unknown, unlikely=True)
        return sheet

    def find_or_work_out(
        self,
        code: IRFunction,
        arguments: list[BoundedInteger],
        space: Word,
        depth: Word,
        unknown: str,
        before_work: Callable[[], None] | None = None,
    ) -> Pointer:
        """`space` and `depth` are the call's. Only a caller that is working ahead itself has to act `before_work`."""
        with code.loop() as found:
            with code.breakable_block() as missed:
                sheet = self.find(code, arguments, missed)
                code.jump(found)
            if before_work:
                before_work()
            eager, words = code.make_bool(before_work is not None), [each.to_word() for each in arguments]
            (known,) = code.emit_call(self.finder, ["i1"], [eager, space, depth, *words])
            code.jump_if(~known, unknown)
        return sheet

    def result(self, numbers: IntegerFactory, sheet: Pointer, position: Word) -> BoundedInteger:
        lo, hi = self.results
        return numbers.make_integer(0, hi - lo, self.cell(sheet, position).load(self._cell_bits).resize(64) - 1) + lo

    def costs_of(self, sheet: Pointer) -> tuple[Pointer, Word]:
        """The first position's cost, and the words from each to the next."""
        return sheet.offset_by(sheet[_COSTS]), sheet[_STRIDE]

    def cost(self, sheet: Pointer, position: Word) -> Pointer:
        first, stride = self.costs_of(sheet)
        return first.offset_by(position * stride)

    def is_even(self, sheet: Pointer) -> Word:
        """Whether all its calls cost the same."""
        return sheet[_STRIDE].equals(0)

    def has_records(self, sheet: Pointer) -> Word:
        return sheet[_HAS_RECORDS]

    def extent(self, sheet: Pointer) -> tuple[Word, Word]:
        return sheet[_HEIGHT], sheet[_DEPTH]

    def reach(self, sheet: Pointer, height: Word, depth: Word) -> None:
        sheet[_HEIGHT], sheet[_DEPTH] = sheet[_HEIGHT].max(height), sheet[_DEPTH].max(depth)

    def note(
        self, sheet: Pointer, position: Word, result: BoundedInteger, cost: Vector, is_long: Word, failed: str
    ) -> None:
        code = sheet.builder
        fits, result = result.test_range(*self.results)
        code.jump_if(~fits.to_condition(), failed, unlikely=True)
        with code.if_then(is_long):
            sheet[_HAS_RECORDS] = 1
        with code.breakable_block() as noted:
            with code.if_then(self.is_even(sheet)):
                first = cost.vector_type.load(sheet.offset_by(_HEADER))
                code.jump_if(~first.emit_binary("xor", cost).reduce_any(), noted)
                # A call takes at least one step, so a cost is never all zeros.
                with code.if_then(first.reduce_any(), unlikely=True):
                    code.jump_if(
                        ~code.call_helper(self._spread, sheet, name=f"{self.filler}.spread", attributes="noinline"),
                        failed,
                    )
            cost.store(self.cost(sheet, position))
        self.cell(sheet, position).store(((result - self.results[0]).to_word() + 1).resize(self._cell_bits))

    def _spread(self, code: IRFunction, sheet: Pointer) -> Word:
        """Give each position a cost of its own, if there is room."""
        with code.if_then(sheet[_OWN_COSTS].equals(0)):
            # No cost straddles two cache lines.
            place = self._heap.take(code, self._n * self.costs.words + LINE_WORDS)
            sheet[_OWN_COSTS] = place + (LINE_WORDS - 1) & -LINE_WORDS
        with code.if_then(sheet[_OWN_COSTS].equals(0)):
            code.emit_return(code.make_bool(False))
        sheet[_COSTS] = (self._heap.at(code, sheet[_OWN_COSTS]).to_address() - sheet.to_address()).emit_binary(
            "ashr", 3
        )
        sheet[_STRIDE] = self.costs.words
        with code.for_range(0, self._n) as position, code.if_then(self.knows(sheet, position), unlikely=True):
            self.cost(sheet, position).copy_from(sheet.offset_by(_HEADER), self.costs.words)
        return code.make_bool(True)

    def note_misfit(self, sheet: Pointer, arguments: list[BoundedInteger]) -> Word:
        """Returns whether the sheet is dropped for good: one tall call can keep all its others from being charged."""
        sheet[_MISFITS] += 1
        with sheet.builder.if_then(dropped := sheet[_MISFITS] > self._max_guard_failures):
            entry = self.entry(sheet.builder, arguments)
            entry[_SHEET], entry[_SHEETS_HAD] = 0, _MOST_HAD
        return dropped

    def decline(self, entry: Pointer) -> None:
        entry[_DECLINED] = 1

    def sheet_of(self, entry: Pointer) -> tuple[Word, Pointer]:
        """Whether it has one, and where."""
        return entry[_SHEET].not_equals(0), self._heap.at(entry.builder, entry[_SHEET])

    def make(self, entry: Pointer, no_room: str, recursive: bool) -> None:
        """Calls that are each made once could fill any memory. But a recursion may be filling several sheets now."""
        code, words = entry.builder, _HEADER + self.costs.words + self._cell_words
        code.jump_if(entry[_SHEETS_HAD] >= _MOST_HAD, no_room)
        turn = self._reusable.get_pointer(code).offset_by(self.made.emit_load(code) % _REUSED)
        reuses = code.make_bool(self.plan.reused) | code.make_bool(not recursive) & self._heap.is_running_out(code)
        with code.if_then(turn[0].equals(0) | ~reuses):
            turn[0] = self._heap.take(code, words)
            code.jump_if(turn[0].equals(0), no_room)
        sheet = self._heap.at(code, turn[0])
        with code.if_then(sheet[_OWNER].not_equals(0)):
            sheet.offset_by(_OWNER).load_pointer(None)[_SHEET] = 0
            own_costs = sheet[_OWN_COSTS]
            sheet.fill_words(words)
            sheet[_OWN_COSTS] = own_costs
        sheet[_OWNER] = entry.to_address()
        entry[_SHEETS_HAD] += 1
        self.made.emit_store(code, self.made.emit_load(code) + 1)
        entry[_SHEET], sheet[_COSTS], sheet[_HEIGHT] = turn[0], _HEADER, self.convention.frame.bits
