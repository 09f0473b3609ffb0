"""The routine that fills part of a sheet: one loop over the vertices, with the function and its helpers inlined."""

from typing import cast

from spacebound.machine.jit.codegen.accounts import FAILED, Account
from spacebound.machine.jit.codegen.blocks import FunctionEmitter
from spacebound.machine.jit.codegen.frames import Bill, Calls, Frame
from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.codegen.variables import Variables
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory, get_value_interval
from spacebound.machine.jit.llvm.ir import IRFunction, LocalVariable, Pointer, Word
from spacebound.machine.jit.memo.lookahead import Lookahead
from spacebound.machine.jit.memo.sheets import Sheets
from spacebound.machine.jit.runtime.calling_convention import count_value_words
from spacebound.machine.jit.runtime.meter import SIGNAL_STOP

# Skipping 2**this trips takes about as long as taking one.
_SKIPPED_PER_TRIP = 9


class Filler:
    """`space` and `depth` are those of a call that is being made, and stand for all the calls."""

    def __init__(self, unit: Unit, lookahead: Lookahead) -> None:
        self.unit, self._lookahead = unit, lookahead
        self.sheets = sheets = lookahead.sheets
        self.code = code = IRFunction(unit.module, sheets.filler, "noinline")
        self.numbers = IntegerFactory(code, unit.memory)
        self.sheet, self._start, self._stop = (
            code.add_parameter("ptr"),
            code.add_parameter("i64"),
            code.add_parameter("i64"),
        )
        self.space, self.depth = code.add_parameter("i64"), code.add_parameter("i64")
        self._others = [
            self.numbers.make_integer(*get_value_interval(slot.bounds), code.add_parameter("i64"))
            for slot in sheets.others
        ]
        self.account, self._trips = Account(unit, sheets.costs, self.numbers), code.declare_local(0)
        self._all_trips = code.declare_local(0)
        # For each call that reads a sheet, the directory entry of the one that it has at hand, or 0.
        self.at_hand = self.account.kept(sheets.plan.calls)
        self.readers = iter(range(sheets.plan.calls))

    def emit(self) -> None:
        code, account, sheets = self.code, self.account, self.sheets
        code.jump("prepare")
        code.fall_through_to("prepared")
        with code.for_range(self._start, self._stop) as position, code.breakable_block() as done:
            code.jump_if(sheets.knows(self.sheet, position), done, unlikely=True)
            account.open()
            self._trips.set(0)
            account.need(self.unit.meter.flush_trigger.get_pointer(code).load(volatile=True).not_equals(SIGNAL_STOP))
            arguments = list(self._others)
            arguments.insert(sheets.plan.vertex, self.numbers.make_integer(1, self.unit.variant.graph.n, position + 1))
            result = _TentativeFrame(self, sheets.convention.name, arguments, 0, 0).run()
            sheets.note(
                self.sheet,
                position,
                self.numbers.coerce_integer(0 if result is None else result),
                *account.close(),
                FAILED,
            )
            self._all_trips.add(self._trips.value)
            code.jump(done)
            code.fall_through_to(FAILED)
            account.forget()
            with code.if_then(self._lookahead.note_failure(code, self._trips.value)):
                self._give(position + 1)
        self._give(self._stop)
        code.fall_through_to("prepare")
        account.prepare()
        code.jump("prepared")
        code.finish_function()

    def _give(self, reached: Word) -> None:
        self.sheets.trips.emit_store(self.code, self.sheets.trips.emit_load(self.code) + self._all_trips.value)
        self.code.emit_return(reached)

    def put_down(self) -> None:
        for reader in range(self.sheets.plan.calls):
            self.at_hand[reader] = 0

    def count_trips(self, trips: Word | int) -> None:
        self._trips.add(trips)
        if not self.sheets.plan.bounded:
            self.account.need(self._trips.value <= self.sheets.plan.most_trips)

    def reach(self, height: Word, depth: Word) -> None:
        self.account.need(self.unit.meter.emit_peak_guard(self.code, self.space + height, self.depth + depth))
        self.sheets.reach(self.sheet, height, depth)


class _TentativeFrame(Frame):
    """`bits` and `depth` are this frame's top, above the start of the call that is being worked out."""

    def __init__(self, filler: Filler, name: str, arguments: list[BoundedInteger], bits: int, depth: int) -> None:
        self.filler, self._account, self._arguments = filler, filler.account, arguments
        self.unit, self.code, self.numbers, self.counts = filler.unit, filler.code, filler.numbers, self._account.counts
        self.convention = self.unit.conventions[name]
        self._bits, self._depth = bits + self.convention.frame.bits, depth
        self.variables = Variables(self.unit, self.convention, self.numbers, self.code.memory)
        self._soon, self._looks_ahead = self.code.declare_local(1), False
        self._name, slot = self.code.make_name("frame"), self.convention.result_slot
        self._result: LocalVariable | None = (
            self.code.declare_local(0, 64 * count_value_words(slot.bounds)) if slot else None
        )

    def run(self) -> BoundedInteger | None:
        _TentativeEmitter(self).emit()
        slot = self.convention.result_slot
        return (
            self.numbers.make_integer(*get_value_interval(slot.bounds), self._result.value)
            if slot and self._result
            else None
        )

    def label(self, block: int) -> str:
        return f"{self._name}.{block}"

    def reads_list(self, place: Word, reverse: bool) -> None:
        if self.unit.variant.graph.n >= self.unit.options.min_dense_table_prefetch_vertices:
            self._looks_ahead = True
            self._soon.set(self.unit.inputs.load_prefetch_vertex(self.code, place, reverse))

    def _reach(self, bits: Word | int, depth: Word | int) -> None:
        self.filler.reach(self.code.make_word(bits + self._bits), self.code.make_word(depth + self._depth))

    def _reach_once(self, bits: int, depth: int) -> None:
        reached = self._account.kept(1)
        with self.code.if_then(reached[0].equals(0), unlikely=True):
            self._reach(bits, depth)
            reached[0] = 1

    def push(self) -> None:
        if self._depth:
            self._reach_once(0, 0)
        for slot, argument in zip(self.convention.frame.arguments, self._arguments, strict=True):
            self.variables.write(slot.name, argument)

    def call(self, function: str, arguments: list[BoundedInteger | Pointer]) -> BoundedInteger | None:
        passed = cast(list[BoundedInteger], arguments)
        if self.unit.sheet_plans.is_inlined(function):
            return _TentativeFrame(self.filler, function, passed, self._bits, self._depth + 1).run()
        sheets = self.unit.summaries[function].sheets
        return self._read_sheet(sheets, passed) if sheets else self._look_up(function, passed)

    def _read_sheet(self, sheets: Sheets, arguments: list[BoundedInteger]) -> BoundedInteger:
        """The sheet's header is kept at hand. Unless this routine fills it, only working out more can change it."""
        code, filler = self.code, self.filler
        at_hand = filler.at_hand.offset_by(next(filler.readers))
        held_sheet, held_costs, held_stride, has_records = (self._account.kept(1) for _ in range(4))
        entry, position = sheets.entry(code, arguments).to_address(), sheets.position(arguments)
        with code.loop() as found:
            with code.breakable_block() as missed:
                code.jump_if(entry.not_equals(at_hand[0]), missed, unlikely=True)
                code.jump_if(~sheets.knows(held_sheet.load_pointer(None), position), missed, unlikely=True)
                code.jump(found)
            space, depth = filler.space + self._bits, filler.depth + (self._depth + 1)
            sheet = sheets.find_or_work_out(code, arguments, space, depth, FAILED, filler.put_down)
            self._account.need(sheet.to_address().not_equals(filler.sheet.to_address()))
            height, depth = sheets.extent(sheet)
            self._reach(height, depth + 1)
            costs, stride = sheets.costs_of(sheet)
            held_sheet.store(sheet)
            held_costs.store(costs)
            held_stride[0], has_records[0], at_hand[0] = stride, sheets.has_records(sheet), entry
        sheet, costs, stride = held_sheet.load_pointer(None), held_costs.load_pointer(None), held_stride[0]
        if self._looks_ahead:
            # The vertices are taken in order, so the lists are too.
            sheets.cell(sheet, self._soon.value - 1).prefetch()
            costs.offset_by((self._soon.value - 1) * stride).prefetch()
        self._account.add(costs.offset_by(position * stride), has_records[0].not_equals(0))
        return sheets.result(self.numbers, sheet, position)

    def _look_up(self, function: str, arguments: list[BoundedInteger]) -> BoundedInteger | None:
        summaries = self.unit.summaries[function]
        slot = summaries.convention.result_slot
        words = count_value_words(slot.bounds) if slot else 0
        kept = self._account.kept(words)

        def add_costs(cost: Pointer, counters: list[str]) -> tuple[Word, Word]:
            entry = summaries.lookup(self.code, arguments)
            self._account.need(entry.present())
            if (result := entry.result(self.numbers)) is not None:
                result.store(kept, words)
            summaries.add_costs(cost, counters, entry.costs())
            return entry.height(), entry.depth() + 1

        self._pay_calls(Calls(add_costs, [each.to_word() for each in arguments]))
        return self.numbers.make_integer(*get_value_interval(slot.bounds), kept) if slot else None

    def _pay_calls(self, calls: Calls) -> None:
        """The same key comes again for most vertices, so its split cost is kept."""
        code, account, costs = self.code, self._account, self.filler.sheets.costs
        cost, is_kept, key = account.kept(costs.words), account.kept(1), account.kept(len(calls.key or ()))
        is_new = code.make_bool(True) if calls.key is None else is_kept[0].equals(0) | ~key.equals_words(calls.key)
        with code.if_then(is_new, unlikely=calls.key is not None):
            is_kept[0] = 0
            wide = code.allocate_buffer(len(costs.counters) * costs.limbs)
            wide.fill_words(len(costs.counters) * costs.limbs)
            self._reach(*calls.add_costs(wide, costs.counters))
            account.need(costs.split(cost, wide))
            key.store_words(calls.key or ())
            is_kept[0] = 1
        account.add(cost, code.make_bool(True))

    def pay(self, bill: Bill, give_up: str) -> None:
        if bill.depth:
            self._reach_once(bill.bits, bill.depth)
        if bill.calls:
            self._pay_calls(bill.calls)
        for counter, amount in bill.own.items():
            self.counts.running[counter].add(amount)
        if bill.examined is not None:
            self.filler.count_trips(bill.examined >> _SKIPPED_PER_TRIP)

    def leave(self, value: BoundedInteger | None) -> None:
        if self._result and value is not None:
            self._result.set(value.to_word(self._result.bits // 64))
        self.code.jump(f"{self._name}.end")

    def finish(self) -> None:
        self.code.fall_through_to(f"{self._name}.end")


class _TentativeEmitter(FunctionEmitter):
    frame: _TentativeFrame

    def _emit_instructions(self, block: range) -> None:
        if block.start in self._loops:
            self.frame.filler.count_trips(1)
        super()._emit_instructions(block)
