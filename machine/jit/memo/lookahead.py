"""Deciding which calls to work out ahead, when no sheet holds one that is made. A bad guess only loses time."""

from spacebound.machine.jit.llvm.integers import IntegerFactory, get_value_interval
from spacebound.machine.jit.llvm.ir import IRFunction, IRModule, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.memo.sheets import NOTES, Sheets
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.meter import Meter

# For one choice of the other arguments: the calls that were missed, the next position in order and how many have come
# so, and how far a sweep of the whole sheet has got in how many trips.
_MISSES, _NEXT, _STREAK, _SWEPT, _SWEPT_TRIPS = NOTES


_FEWEST_AHEAD = 16

# For each call that the program has made, work that it may never want can take this many trips round loops.
_TRIPS_AHEAD = 2048

# Past the first few sheets, each new one must be earned by credit of this share of n. Reuse takes no memory.
_FREE_SHEETS, _SHEET_PRICE, _REUSE_PRICE = 8, 1 / 2, 1 / 32

# Work that is given up leaves a debt, which later calls and successes pay off. Nothing is tried while it is high.
_MOST_DEBT, _FAILURE_DEBT, _SUCCESS_CREDIT = 256, 8, 4


class Lookahead:
    """Writes the sheets' `finder`, which returns whether a sheet holds the call now.

    It is `eager` if its caller is working ahead too.
    """

    def __init__(self, sheets: Sheets, module: IRModule, memory: MemoryMap, n: int, options: JitOptions) -> None:
        self.sheets, self._n = sheets, n
        self._fill_threshold = int(n * options.dense_table_fill_fraction)
        self._debt, self._last_streak = memory.reserve_region(), memory.reserve_region()
        self._code = code = IRFunction(module, sheets.finder, "noinline")
        self._eager, self._space, self._depth = (
            code.add_parameter("i1"),
            code.add_parameter("i64"),
            code.add_parameter("i64"),
        )
        numbers, slots = IntegerFactory(code, memory), sheets.convention.frame.arguments
        arguments = [
            numbers.make_integer(*get_value_interval(slot.bounds), code.add_parameter("i64")) for slot in slots
        ]
        self._entry, self._position = sheets.entry(code, arguments), sheets.position(arguments)
        self._others = [each.to_word() for i, each in enumerate(arguments) if i != sheets.plan.vertex]

    def note_failure(self, code: IRFunction, trips: Word) -> Word:
        """Returns whether to stop trying for now."""
        self._debt.emit_store(code, self._debt.emit_load(code) + _FAILURE_DEBT + _SUCCESS_CREDIT + trips)
        return self._debt.emit_load(code) > _MOST_DEBT

    def emit(self, meter: Meter, recursive: bool) -> None:
        code, sheets, entry, position = self._code, self.sheets, self._entry, self._position
        with code.breakable_block() as unknown:
            self._debt.emit_store(code, self._debt.emit_load(code) - 1)
            code.jump_if(self._debt.emit_load(code) > _MOST_DEBT, unknown)
            code.jump_if(~meter.emit_peak_guard(code, self._space + sheets.convention.frame.bits, self._depth), unknown)
            if recursive:
                code.jump_if(code.get_stack_pointer() < meter.stack_limit.emit_load(code), unknown)
            entry[_MISSES] += 1
            entry[_STREAK] = streak = position.equals(entry[_NEXT]).select(entry[_STREAK] + 1, 1)
            entry[_NEXT], last_streak = position + 1, self._last_streak.emit_load(code)
            self._last_streak.emit_store(code, streak)
            with code.if_then(~sheets.sheet_of(entry)[0]):
                code.jump_if(~self._deserves_a_sheet(streak.max(last_streak)), unknown)
                sheets.make(entry, unknown, recursive)
                entry[_SWEPT] = entry[_SWEPT_TRIPS] = 0
            _, trips = self._fill(position, position + 1)
            code.jump_if(~sheets.knows(sheets.sheet_of(entry)[1], position), unknown)
            self._follow_streak(streak, trips)
            if sheets.plan.light and not sheets.plan.reused:
                self._sweep()
            code.emit_return(code.make_bool(True))
        sheets.decline(entry)
        code.emit_return(code.make_bool(False))
        code.finish_function()

    def _deserves_a_sheet(self, streak: Word) -> Word:
        code, reused = self._code, self.sheets.plan.reused
        price = (self.sheets.made.emit_load(code) - _FREE_SHEETS) * int(
            self._n * (_REUSE_PRICE if reused else _SHEET_PRICE)
        )
        is_wanted = streak > 1 if reused else (self._entry[_MISSES] > 1) | self._eager
        return is_wanted & (self._debt.emit_load(code) + price <= _MOST_DEBT)

    def _fill(self, start: Word, stop: Word) -> tuple[Word, Word]:
        """How far the filler has got, and in how many trips."""
        code, sheets = self._code, self.sheets
        before, (_, sheet) = sheets.trips.emit_load(code), sheets.sheet_of(self._entry)
        arguments: list[Word | Pointer] = [sheet, start, stop.min(self._n), self._space, self._depth, *self._others]
        (reached,) = code.emit_call(sheets.filler, ["i64"], arguments)
        self._debt.emit_store(code, self._debt.emit_load(code) - _SUCCESS_CREDIT * (reached - start).max(0))
        return code.make_word(reached), sheets.trips.emit_load(code) - before

    def _follow_streak(self, streak: Word, trips: Word) -> None:
        """Calls in order are likely to go on. The last took that many `trips`."""
        with self._code.if_then(streak > 1):
            start, affordable = self._position + 1, streak * _TRIPS_AHEAD // (trips + 1)
            ahead = (streak >> 2) + affordable.min(streak * 4 if self.sheets.plan.light else _FEWEST_AHEAD)
            reached, _ = self._fill(start, start + ahead)
            self._entry[_NEXT], self._entry[_STREAK] = reached, streak + reached - start

    def _sweep(self) -> None:
        """Many calls in any order are likely to become all."""
        code, entry, part = self._code, self._entry, max(_FEWEST_AHEAD, self._fill_threshold)
        misses = entry[_MISSES]
        with code.if_then(misses > self._fill_threshold), code.loop() as end:
            start = entry[_SWEPT]
            code.jump_if((start >= self._n) | (entry[_SWEPT_TRIPS] > misses * _TRIPS_AHEAD), end)
            # No call that this one sets off is to sweep the same sheet.
            entry[_SWEPT] = self._n
            entry[_SWEPT], trips = self._fill(start, start + part)
            entry[_SWEPT_TRIPS] += trips
            code.jump_if(self._debt.emit_load(code) > _MOST_DEBT, end)
