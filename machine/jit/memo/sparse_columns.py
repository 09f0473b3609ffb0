"""The column for a call that only some trips make."""

from collections.abc import Callable

from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.bitsets import Mask, emit_count_bits, emit_set_bit
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.masked_reductions import IterationRange, MaskedSum, SparseIterationRange
from spacebound.machine.jit.memo.columns import OWN_WORDS, Column

_CLASSES = 8
_CLASS_COUNT = OWN_WORDS[0]


class SparseColumn(Column):
    """Knows any positions. Those with one of the first few costs met are counted by mask, and the rest added up.

    For that, word j of every position's cost is in one row, which is skipped for as long as it holds only zeros.
    """

    def _lay_out(self) -> None:
        self._edits, self._version = self._memory.reserve_region(), self._part(1)
        self._known = self._part(self._mask_words)
        self._members = self._part((_CLASSES + 1) * self._mask_words)
        self._class_costs = self._part(_CLASSES * self.cost_words)
        self._in_use = self._part(self.cost_words)

    def _forget(self, column: Pointer) -> None:
        self.known(column).fill_words(self._mask_words)
        column.offset_by(self._members).fill_words(column[_CLASS_COUNT] * self._mask_words)
        self._note_edit(column)
        super()._forget(column)

    def _note_edit(self, column: Pointer) -> None:
        column[self._version] = version = self._edits.emit_load(column.builder) + 1
        self._edits.emit_store(column.builder, version)

    def known(self, column: Pointer) -> Pointer:
        return column.offset_by(self._known)

    def version(self, column: Pointer) -> Word:
        """It is new whenever the column has changed."""
        return column[self._version]

    def has_many_costs(self, column: Pointer) -> Word:
        return column[_CLASS_COUNT] > _CLASSES

    def uses_row(self, column: Pointer, j: Word) -> Word:
        return column[self._in_use + j].not_equals(0)

    def _row(self, column: Pointer, j: Word) -> Pointer:
        return self._cost_word(column, j * (64 * self._mask_words))

    def learn(self, code: IRFunction, column: Pointer, position: Word) -> Word:
        """Whether the position has just become known."""
        return self._routine(code, self._learn, column, position)

    def _learn(self, code: IRFunction, column: Pointer, position: Word) -> Word:
        with code.breakable_block() as nothing_new:
            code.jump_if((self.known(column)[position >> 6] >> (position & 63)).resize(1), nothing_new)
            cost = self._fetch(code, column, position, nothing_new).costs()
            with (
                code.for_range(0, self.cost_words) as j,
                code.if_then((column[self._in_use + j] | cost[j]).not_equals(0)),
            ):
                column[self._in_use + j] = 1
                self._row(column, j)[position] = cost[j]
            kind = code.declare_local(0)
            with code.loop() as found:
                home = column.offset_by(self._class_costs + kind.value * self.cost_words)
                code.jump_if(kind.value.equals(_CLASSES), found)
                with code.if_then(kind.value.equals(column[_CLASS_COUNT])):
                    home.copy_from(cost, self.cost_words)
                code.jump_if(code.call_helper(limbs.emit_compare, home, cost, self.cost_words).equals(0), found)
                kind.add(1)
            column[_CLASS_COUNT] = column[_CLASS_COUNT].max(kind.value + 1)
            emit_set_bit(column.offset_by(self._members + kind.value * self._mask_words), position)
            emit_set_bit(self.known(column), position)
            self._note_edit(column)
            code.emit_return(code.make_bool(True))
        return code.make_bool(False)

    def add_costs(self, total: Pointer, column: Pointer, called: Mask, start: Word, stop: Word) -> None:
        code = total.builder
        bits = (
            self._memory.get_or_reserve(("called", self._mask_words), self._mask_words)
            .get_pointer(code)
            .with_alias_class(None)
        )
        with code.for_range(start >> 6, stop + 63 >> 6) as k:
            bits[k] = called(k)
        self._routine(code, self._weigh, total, column, bits, start, stop)

    def _weigh(
        self, code: IRFunction, total: Pointer, column: Pointer, called: Pointer, start: Word, stop: Word
    ) -> None:
        # No counter overflows its limbs, so the costs can be added as one long number.
        with code.for_range(0, column[_CLASS_COUNT].min(_CLASSES)) as kind:
            members = column.offset_by(self._members + kind * self._mask_words)
            (count,) = emit_count_bits(code, lambda k: [called[k] & members[k]], start, stop)
            cost = column.offset_by(self._class_costs + kind * self.cost_words)
            code.call_helper(limbs.emit_multiply_add, total, cost, count, self.cost_words)
        others = column.offset_by(self._members + _CLASSES * self._mask_words)
        with code.if_then(self.has_many_costs(column)):
            self.add_each_cost(total, column, lambda k: called[k] & others[k], IterationRange(start, stop))

    def addends(self, column: Pointer, j: Word, called: Mask) -> MaskedSum:
        """Word j of the costs of those calls."""
        row = self._row(column, j)
        return MaskedSum([(called, lambda lanes, position: lanes.load(row.offset_by(position)))], signed=False)

    def add_each_cost(
        self, total: Pointer, column: Pointer, called: Mask, positions: IterationRange | SparseIterationRange
    ) -> None:
        self.add_rows(total, column, lambda j: positions.emit_sum(self.addends(column, j, called)))

    def add_rows(self, total: Pointer, column: Pointer, row_total: Callable[[Word], Word]) -> None:
        """`row_total` gives the sum of word j of the costs, in 128 bits."""
        code = total.builder
        carry = code.declare_local(0, 128)
        with code.for_range(0, self.cost_words) as j:
            with code.if_then(self.uses_row(column, j)):
                carry.add(row_total(j))
            carry.add(total[j].resize(128))
            total[j] = carry.value.resize(64)
            carry.set(carry.value >> 64)
