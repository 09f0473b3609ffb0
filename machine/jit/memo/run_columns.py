"""The column for a call that every plain trip makes."""

from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.bitsets import emit_mask_from_bit
from spacebound.machine.jit.llvm.integers import IntegerFactory
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.memo.columns import OWN_WORDS, Column
from spacebound.machine.jit.memo.sheets import Sheets

_FIRST, _LAST, _UNEVEN, _TRUE_ROOM, _TRUE_END = OWN_WORDS


class RunColumn(Column):
    """Knows one unbroken run of positions. It keeps their one cost, or prefix sums once the costs are uneven.

    Results of 0 or 1 are counted by rank: for each word of their bits, how many in the words before it are set.
    """

    def _lay_out(self) -> None:
        self._even_cost = self._part(self.cost_words)
        self._ranks = self._part(self._mask_words + 2 if self._truth else 0)

    def count_true(self, column: Pointer, start: Word, stop: Word) -> Word:
        def rank(position: Word) -> Word:
            below = self.values(column)[position >> 6] & ~emit_mask_from_bit(position)
            return column[self._ranks + (position >> 6)] + below.popcount()

        return rank(stop) - rank(start)

    def clip_to_true(self, column: Pointer, start: Word, stop: Word) -> tuple[Word, Word]:
        """A part of the stretch, perhaps empty, outside which every result is 0."""
        return start.max(self.capacity - column[_TRUE_ROOM]), stop.min(column[_TRUE_END])

    def _rank(self, code: IRFunction, column: Pointer, first: Word, last: Word) -> None:
        """The run has grown from first..last. Bits outside it may be anything, and cancel out."""
        bits, ranks = self.values(column), column.offset_by(self._ranks)

        def note_ones(k: Word) -> Word:
            with code.if_then(bits[k].not_equals(0)):
                column[_TRUE_ROOM] = column[_TRUE_ROOM].max(self.capacity - k * 64 - bits[k].count_trailing_zeros())
                column[_TRUE_END] = column[_TRUE_END].max(k * 64 + bits[k].bit_length())
            return bits[k].popcount()

        # The words that have changed below the old run, and above it, may be one and the same.
        lowest = column[_FIRST] >> 6
        with code.for_range(0, (first >> 6) - lowest + 1) as i:
            k = (first >> 6) - i
            ranks[k] = ranks[k + 1] - note_ones(k)
        with code.for_range(last >> 6, (column[_LAST] >> 6) + 1) as k:
            ranks[k + 1] = ranks[k] + note_ones(k)

    def _sum(self, column: Pointer, position: Word) -> Pointer:
        return self._cost_word(column, position * self.cost_words)

    def _add(self, result: Pointer, a: Pointer, b: Pointer, subtract: bool = False) -> None:
        # No counter overflows its limbs, so differences of sums are right as one long number.
        limbs.emit_add(result, a, b, self.cost_words, subtract)

    def _start_sums(self, code: IRFunction, column: Pointer) -> None:
        column[_UNEVEN] = 1
        with code.for_range(column[_FIRST], column[_LAST]) as position:
            self._add(self._sum(column, position + 1), self._sum(column, position), column.offset_by(self._even_cost))

    def _grow(self, code: IRFunction, column: Pointer, upward: Word, stuck: str) -> None:
        position = upward.select(column[_LAST], column[_FIRST] - 1)
        costs, even_cost = self._fetch(code, column, position, stuck).costs(), column.offset_by(self._even_cost)
        with code.if_then(column[_UNEVEN].equals(0)):
            with code.if_then(column[_FIRST].equals(column[_LAST])):
                even_cost.copy_from(costs, self.cost_words)
            with code.if_then(code.call_helper(limbs.emit_compare, even_cost, costs, self.cost_words).not_equals(0)):
                self._routine(code, self._start_sums, column)
        with code.if_then(column[_UNEVEN].not_equals(0) & upward):
            self._add(self._sum(column, position + 1), self._sum(column, position), costs)
        with code.if_then(column[_UNEVEN].not_equals(0) & ~upward):
            self._add(self._sum(column, position), self._sum(column, position + 1), costs, subtract=True)
        column[_FIRST], column[_LAST] = column[_FIRST].min(position), column[_LAST].max(position + 1)

    def _copy_from_sheet(self, code: IRFunction, column: Pointer, stop: Word, sheets: Sheets) -> None:
        """If the last position came from a sheet, take the known ones after it there. An even sheet's cost the same."""
        numbers, start, values = IntegerFactory(code, self._memory), column[_LAST], self.values(column)
        with code.breakable_block() as done:
            sheet = sheets.find(code, self._arguments(numbers, column, start - 1, done), done)
            end = sheets.known_from(sheet, start, stop)
            with code.if_then(column[_UNEVEN].equals(0) & ~sheets.is_even(sheet)):
                self._routine(code, self._start_sums, column)
            with code.if_then(column[_UNEVEN].not_equals(0)), code.for_range(start, end) as position:
                cost = code.allocate_buffer(self.cost_words)
                sheets.costs.join(cost, sheets.cost(sheet, position), sheets.convention.counters)
                self._add(self._sum(column, position + 1), self._sum(column, position), cost)
            if self._truth:
                with code.for_range(start >> 6, end + 63 >> 6) as k:
                    kept = k.equals(start >> 6).select(~emit_mask_from_bit(start), 0)
                    values[k] = values[k] & kept | sheets.ones(sheet, k) & ~kept
            elif self.cells:
                with code.for_range(start, end) as position:
                    result = sheets.result(numbers, sheet, position)
                    self.cells.emit_store(values, numbers.make_integer(0, self.capacity, position), result)
            column[_LAST] = end

    def cover(self, code: IRFunction, column: Pointer, start: Word, stop: Word) -> Word:
        """How far the column reaches from `start`, up to `stop`."""
        with code.if_then((start < column[_FIRST]) | (stop > column[_LAST])):
            self._routine(code, self._extend, column, start, stop)
        return column[_LAST].min(stop)

    def _extend(self, code: IRFunction, column: Pointer, start: Word, stop: Word) -> None:
        sheets = self._summaries.sheets
        first, last = code.declare_local(column[_FIRST]), code.declare_local(column[_LAST])
        with code.loop() as covered:
            with code.loop() as stuck:
                upward = column[_FIRST] <= start
                code.jump_if(upward & (column[_LAST] >= stop), stuck)
                self._grow(code, column, upward, stuck)
                if sheets and self._key.indexed == tuple(i == sheets.plan.vertex for i in range(self._fixed + 1)):
                    with code.if_then(upward):
                        self._copy_from_sheet(code, column, stop, sheets)
            code.jump_if((column[_FIRST] <= start) & (start <= column[_LAST]), covered)
            # Only differences of the sums are used, so a new run can start from whatever is there.
            self._forget(column)
            column[_FIRST] = column[_LAST] = start
            first.set(start)
            last.set(start)
        if self._truth:
            self._rank(code, column, first.value, last.value)

    def add_costs(self, total: Pointer, column: Pointer, start: Word, stop: Word) -> None:
        self._routine(total.builder, self._add_stretch, total, column, start, stop)

    def _add_stretch(self, code: IRFunction, total: Pointer, column: Pointer, start: Word, stop: Word) -> None:
        with code.if_then(column[_UNEVEN].equals(0)):
            code.call_helper(
                limbs.emit_multiply_add, total, column.offset_by(self._even_cost), stop - start, self.cost_words
            )
            code.emit_return()
        self._add(total, total, self._sum(column, stop))
        self._add(total, total, self._sum(column, start), subtract=True)
