"""Call summaries: a pure function's result and costs are recorded once, and charged on later calls."""

from collections.abc import Callable, Mapping
from typing import cast

import attrs

from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory, get_value_interval
from spacebound.machine.jit.llvm.ir import IRFunction, IRModule, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.memo import reentry
from spacebound.machine.jit.memo.pool import CostPool
from spacebound.machine.jit.memo.sheets import Sheets
from spacebound.machine.jit.memo.tables import RANK_MASK, DirectTable, HashTable
from spacebound.machine.jit.memo.thrashing import Crowding, Room
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.calling_convention import (
    CallArguments,
    CallingConvention,
    CallResult,
    count_value_words,
)
from spacebound.machine.jit.runtime.meter import Meter, StopReason, StopSite

# A function whose arguments and result are longer than this is not summarised.
MAX_ENTRY_WORDS = 2**11

_USUAL_COST_WORDS = 128

# A table earns credit, in steps, from its hits and spends it on misses. Out of credit, it is bypassed for a while.
_MISS_PRICE = 400
_MOST_GAIN = 2**20
_TRIAL_MISSES = 2**10
_SHORTEST_BYPASS, _LONGEST_BYPASS = 2**16, 2**23


@attrs.frozen
class Entry:
    """Its words: the peak and the depth above the caller's, the rank, the result, then a wide cost for each counter.

    The rank is the steps while they are few, and grows with their length from there. With a `pool`, the costs'
    position there stands in for them.
    """

    words: Pointer
    convention: CallingConvention
    pool: CostPool | None

    @property
    def result_words(self) -> int:
        return count_value_words(self.convention.result_slot.bounds) if self.convention.result_slot else 0

    def present(self) -> Word:
        present: Word = self.words[0].not_equals(0)
        if self.pool:
            present &= self.pool.holds(self.words.builder, self.tail()[0])
        return present

    def rank(self) -> Word:
        return self.words[1] & RANK_MASK

    def height(self) -> Word:
        return self.words[0] >> 32

    def depth(self) -> Word:
        return self.words[0] & 2**32 - 1

    def result(self, numbers: IntegerFactory) -> BoundedInteger | None:
        slot = self.convention.result_slot
        return numbers.make_integer(*get_value_interval(slot.bounds), self.words.offset_by(2)) if slot else None

    def tail(self) -> Pointer:
        return self.words.offset_by(2 + self.result_words)

    def stored(self) -> tuple[Pointer, Word | None]:
        """The costs, and their length if it is not the full one."""
        return self.pool.stored(self.words.builder, self.tail()[0]) if self.pool else (self.tail(), None)

    def costs(self) -> Pointer:
        """To be used before the costs of another call of this function are asked for."""
        return self.pool.costs(self.words.builder, self.tail()[0]) if self.pool else self.tail()


class Summaries:
    """The table of one function, and the code under `symbol` that stands in for the function.

    Calls that its `sheets` hold never reach the table. A run stops at `full_site` if the table proves too small.
    """

    def __init__(
        self,
        convention: CallingConvention,
        meter: Meter,
        memory: MemoryMap,
        room: Room,
        n: int,
        recursive: bool,
        all_sheets: Mapping[str, Sheets],
        options: JitOptions,
    ) -> None:
        self._options = options
        self.convention, self._meter, self._memory, self.room = convention, meter, memory, room
        self.sheets = all_sheets.get(convention.name)
        # A peak that lags behind would keep sheets from being filled, and their calls are not counted as new.
        self._may_put_off_peaks = recursive and not meter.supports_deoptimization and not all_sheets
        # Each empties some columns, which may have taken their height from a sheet that is dropped.
        self.on_drop: list[Callable[[IRFunction], None]] = []
        self.symbol = f"{convention.symbol}.summarised"
        self.cost_words = len(convention.counters) * meter.counter_words
        size = DirectTable.size(convention.frame.arguments)
        self._table, self._pool = self._lay_out(size, recursive)
        entries = min(self._table.most_entries, self._pool.fewest_records if self._pool else size)
        # Without recursion, lost summaries cannot make the time exponential, so the run is left to finish.
        watched = self._loses_entries() and (recursive or not room.final)
        self._crowding = Crowding(memory, entries, room.final, options.min_thrashing_repeats) if watched else None
        self.full_site = StopSite(StopReason.TABLE_FULL)
        # Enough to fill a few loops over the vertices before the first hit. A small table never needs bypassing.
        trial = 2**14 + 4 * n
        self._grace = trial * _MISS_PRICE if size > trial else None
        self._credit, self._bypass, self._last_bypass = (
            memory.reserve_region(),
            memory.reserve_region(),
            memory.reserve_region(),
        )

    def _lay_out(self, size: int, recursive: bool) -> tuple[DirectTable | HashTable, CostPool | None]:
        convention, memory, room = self.convention, self._memory, self.room.words
        arguments, pooled = convention.frame.arguments, self.cost_words >= self._options.min_pooled_cost_words
        entry_words = 2 + (count_value_words(convention.result_slot.bounds) if convention.result_slot else 0)
        entry_words += 1 if pooled else self.cost_words
        table: DirectTable | HashTable
        fits = size * entry_words <= (room // 2 if pooled else room)
        if fits and (self.room.grown or DirectTable.suits(size, recursive, self._options.max_direct_table_entries)):
            table = DirectTable(memory, arguments, entry_words, fills=not self.sheets)
            left, calls = room - size * entry_words, size
        else:
            # Half their full length is usual for costs, but long counters are mostly spare.
            usual = min(self.cost_words, _USUAL_COST_WORDS)
            left = room * usual // (usual + 8 * entry_words) if pooled else 0
            # A call that has been evicted may be recorded again and again.
            table, calls = HashTable(memory, arguments, entry_words, room - left), left + 1
        return table, CostPool(
            memory, len(convention.counters), self._meter.counter_words, calls, left
        ) if pooled else None

    def _loses_entries(self) -> bool:
        return isinstance(self._table, HashTable) or bool(self._pool and not self._pool.lossless)

    def _in_table(self, code: IRFunction, arguments: list[BoundedInteger]) -> Entry:
        return Entry(self._table.find(code, self._table.key(code, arguments)), self.convention, self._pool)

    def _blank_entry(self, code: IRFunction) -> Entry:
        result_words = count_value_words(self.convention.result_slot.bounds) if self.convention.result_slot else 0
        return Entry(code.allocate_buffer(2 + result_words + self.cost_words), self.convention, None)

    def _copy_from_sheet(
        self, entry: Entry, numbers: IntegerFactory, sheet: Pointer, arguments: list[BoundedInteger]
    ) -> None:
        assert self.sheets
        position, (height, depth) = self.sheets.position(arguments), self.sheets.extent(sheet)
        entry.words[0], entry.words[1] = height << 32 | depth, 0
        if self.convention.result_slot:
            self.sheets.result(numbers, sheet, position).store(entry.words.offset_by(2), entry.result_words)
        self.sheets.costs.join(entry.tail(), self.sheets.cost(sheet, position), self.convention.counters)

    def _copy_from_either(self, code: IRFunction, words: Pointer, *passed: Word) -> None:
        assert self.sheets
        entry, numbers = Entry(words, self.convention, None), IntegerFactory(code, self._memory)
        slots = self.convention.frame.arguments
        arguments = [
            numbers.make_integer(*get_value_interval(slot.bounds), word)
            for slot, word in zip(slots, passed, strict=True)
        ]
        with code.breakable_block() as unknown:
            self._copy_from_sheet(entry, numbers, self.sheets.find(code, arguments, unknown), arguments)
            code.emit_return()
        words[0] = 0
        # Even a look at the table can cost a fresh page.
        declined = self.sheets.has_declined(code, arguments)
        with code.if_then(declined), code.if_then((recorded := self._in_table(code, arguments)).present()):
            words.copy_from(recorded.words, 2 + entry.result_words)
            entry.tail().copy_from(recorded.costs(), self.cost_words)

    def lookup(self, code: IRFunction, arguments: list[BoundedInteger]) -> Entry:
        if not self.sheets:
            return self._in_table(code, arguments)
        entry = self._blank_entry(code)
        code.call_helper(
            self._copy_from_either, entry.words, *(each.to_word() for each in arguments), name=f"{self.symbol}.copy"
        )
        return entry

    def add_costs(self, total: Pointer, counters: list[str], costs: Pointer) -> None:
        """`total` has a wide number for each of the `counters`, which include this function's."""
        words = self._meter.counter_words
        for position, counter in enumerate(self.convention.counters):
            number = total.offset_by(counters.index(counter) * words)
            limbs.emit_add(number, number, costs.offset_by(position * words), words)

    def earn(self, code: IRFunction, steps: Word) -> None:
        if self._grace:
            self._credit.emit_store(code, self._credit.emit_load(code) + steps)

    def emit(self, module: IRModule) -> None:
        parts = (
            (self.symbol, self._charge_or_run, "" if self.sheets else "inlinehint"),
            (self._miss, self._record, "noinline"),
        )
        for name, write, hint in parts:
            code = IRFunction(module, name, hint)
            numbers = IntegerFactory(code, self._memory)
            write(code, numbers, self.convention.declare_parameters(numbers))
            code.finish_function()

    @property
    def _miss(self) -> str:
        return f"{self.convention.symbol}.miss"

    def _charge_or_run(self, code: IRFunction, numbers: IntegerFactory, call: CallArguments) -> None:
        convention, arguments = self.convention, cast(list[BoundedInteger], call.arguments)
        if self.sheets:
            with code.breakable_block() as elsewhere:
                sheet = self.sheets.find_or_work_out(code, arguments, call.space_bits, call.depth, elsewhere)
                self._copy_from_sheet(entry := self._blank_entry(code), numbers, sheet, arguments)
                with code.breakable_block() as misfit:
                    self._charge(numbers, call, entry, misfit)
                with code.if_then(self.sheets.note_misfit(sheet, arguments), unlikely=True):
                    for forget in self.on_drop:
                        forget(code)
            if not (heap := self.sheets.costs.heap).room.final:
                with code.if_then(heap.is_outgrown(code), unlikely=True):
                    self._meter.stop_site.emit_store(code, self._meter.register_stop_site(heap.full_site))
                    convention.emit_return(code, CallResult(code.make_bool(True), call.counts, None))
        if self._grace:
            with code.if_then(self._bypass.emit_load(code) > 0):
                self._bypass.emit_store(code, self._bypass.emit_load(code) - 1)
                convention.emit_return(code, convention.emit_call(numbers, convention.symbol, call))
        entry = self._in_table(code, arguments)
        with code.breakable_block() as miss:
            code.jump_if(~entry.present(), miss, unlikely=True)
            self._charge(numbers, call, entry, miss, to_the_ceiling=self._may_put_off_peaks)
        convention.emit_return(code, convention.emit_call(numbers, self._miss, call))

    def _charge(
        self, numbers: IntegerFactory, call: CallArguments, entry: Entry, must_run: str, to_the_ceiling: bool = False
    ) -> None:
        code, convention, meter = numbers.builder, self.convention, self._meter
        space, depth = call.space_bits + entry.height(), call.depth + entry.depth()
        code.jump_if(~meter.emit_peak_guard(code, space, depth, to_the_ceiling), must_run, unlikely=True)
        if entry.pool and not entry.pool.lossless:
            with code.if_then(entry.pool.is_ageing(code, entry.tail()[0]), unlikely=True):
                entry.tail()[0] = entry.pool.renew(code, entry.tail()[0])
        if meter.supports_deoptimization:
            code.jump_if(
                ~meter.emit_step_limit_guard(code, call.counts["steps"], entry.costs()), must_run, unlikely=True
            )
        meter.update_high_water(code, space, depth)
        if to_the_ceiling:
            meter.defer_peak(code, space)
        self.earn(code, entry.rank())
        full = meter.add_cost(code, convention.counters, *entry.stored())
        with code.if_then(full, unlikely=True):
            meter.stop_site.emit_store(code, meter.register_stop_site(StopSite(StopReason.COUNTER_OVERFLOW)))
        convention.emit_return(code, CallResult(full, call.counts, entry.result(numbers)))

    def _record(self, code: IRFunction, numbers: IntegerFactory, call: CallArguments) -> None:
        convention, meter = self.convention, self._meter
        key = self._table.key(code, cast(list[BoundedInteger], call.arguments))
        meter.flush_counters(code, call.counts, attributes="alwaysinline")
        bank = [meter.wide_counters[counter].get_pointer(code) for counter in convention.counters]
        earlier = meter.get_used_words(code) if self._pool else meter.counter_words
        before = code.allocate_dynamic_buffer(len(bank) * earlier)
        for position, total in enumerate(bank):
            limbs.emit_copy(before.offset_by(position * earlier), total, earlier)
        high, deep = meter.high_water_bits.emit_load(code), meter.high_water_depth.emit_load(code)
        meter.high_water_bits.emit_store(code, call.space_bits)
        meter.high_water_depth.emit_store(code, call.depth)
        reply = convention.emit_call(
            numbers, convention.symbol, attrs.evolve(call, counts=convention.make_zero_counts(code))
        )
        with code.if_then(reply.stopped, unlikely=True):
            convention.emit_return(code, reply)
        meter.flush_counters(code, reply.counts, attributes="alwaysinline")

        entry = Entry(self._table.place(code, key), convention, self._pool)
        again = entry.present()
        if self._may_put_off_peaks:
            reentry.note_recorded(code, self._memory, meter, again, self._options.deferred_peak_reentry_threshold)
        entry.words[0] = (
            meter.high_water_bits.emit_load(code) - call.space_bits << 32
            | meter.high_water_depth.emit_load(code) - call.depth
        )
        meter.update_high_water(code, high, deep)
        if reply.result is not None:
            reply.result.store(entry.words.offset_by(2), entry.result_words)
        if self._pool:
            # A call that was entered again has the costs that it had, and a lossless pool has room for them once.
            with code.if_then(~again):
                entry.tail()[0] = self._pool.keep(
                    code, bank, code.make_word(meter.get_used_words(code)), before, code.make_word(earlier)
                )
        else:
            for position, total in enumerate(bank):
                start = position * meter.counter_words
                limbs.emit_add(
                    entry.tail().offset_by(start), total, before.offset_by(start), meter.counter_words, subtract=True
                )
        costs, stored = entry.stored()
        length = code.call_helper(limbs.emit_signed_length, costs, meter.counter_words if stored is None else stored)
        few = length.equals(1) & costs[0].unsigned_less(_MOST_GAIN)
        rank = few.select(costs[0], _MOST_GAIN + length * 64 + costs[length - 1].bit_length())
        entry.words[1] = entry.words[1] & ~RANK_MASK | rank
        if self._crowding:
            with (
                code.if_then(~again),
                code.if_then(self._crowding.note(code, self._table.hash(code, key), rank), unlikely=True),
            ):
                meter.stop_site.emit_store(code, meter.register_stop_site(self.full_site))
                convention.emit_return(code, CallResult(code.make_bool(True), convention.make_zero_counts(code), None))
        if self._grace:
            # Recording a costly call is a small part of running it, and is always worth the risk.
            self.earn(code, (rank >> 4) - _MISS_PRICE)
            with code.if_then(self._credit.emit_load(code) < -self._grace, unlikely=True):
                self._credit.emit_store(code, _TRIAL_MISSES * _MISS_PRICE - self._grace)
                calls = (self._last_bypass.emit_load(code) * 2).max(_SHORTEST_BYPASS).min(_LONGEST_BYPASS)
                self._last_bypass.emit_store(code, calls)
                self._bypass.emit_store(code, calls)
        convention.emit_return(code, attrs.evolve(reply, counts=convention.make_zero_counts(code)))
