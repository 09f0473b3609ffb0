"""One function's frame: pushing it, calling from it, and leaving it by a return or a stop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

import attrs

from spacebound.machine.ir.traps import DEPTH_LIMIT_EXCEEDED, SPACE_LIMIT_EXCEEDED
from spacebound.machine.jit.codegen.counts import Counts
from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.codegen.variables import Variables
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.runtime.calling_convention import CallArguments, CallingConvention, CallResult
from spacebound.machine.jit.runtime.meter import DIRTY_BIT, StopReason

_MOST_MERGES = 10_000
_MOST_UNFOLDED = 64


@attrs.frozen
class Calls:
    """The calls in a stretch of skipped trips. Their costs follow from the `key`, if there is one.

    `add_costs` adds to a wide number for each of some counters, and returns the calls' height and depth.
    """

    add_costs: Callable[[Pointer, list[str]], tuple[Word, Word]]
    key: list[Word] | None


@attrs.frozen
class Bill:
    """A stretch of skipped trips. The `own` counts, `bits` and `depth` include the calls that its plan has inlined.

    The trips of a gap between neighbours are not `examined`.
    """

    examined: Word | None
    own: Mapping[str, Word]
    bits: int
    depth: int
    calls: Calls | None


class Frame(ABC):
    """What a function's blocks are written into."""

    unit: Unit
    convention: CallingConvention
    code: IRFunction
    numbers: IntegerFactory
    counts: Counts
    variables: Variables

    def label(self, block: int) -> str:
        return f"block{block}"

    def reads_list(self, place: Word, reverse: bool) -> None:  # noqa: B027
        """A hint: the code has read a neighbour at this place in the graph's lists."""

    @abstractmethod
    def push(self) -> None: ...

    @abstractmethod
    def call(self, function: str, arguments: list[BoundedInteger | Pointer]) -> BoundedInteger | None: ...

    @abstractmethod
    def pay(self, bill: Bill, give_up: str) -> None:
        """Or go to `give_up` with nothing changed, if the trips must really be taken."""

    @abstractmethod
    def leave(self, value: BoundedInteger | None) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...


class NativeFrame(Frame):
    """`space` is the bits in use, with this frame's."""

    def __init__(self, unit: Unit, name: str) -> None:
        self.unit, self.convention = unit, unit.conventions[name]
        self._is_entry = self.convention is unit.entry
        self.code = IRFunction(unit.module, self.convention.symbol)
        self.numbers = IntegerFactory(self.code, unit.memory)
        self._request = request = self.convention.declare_parameters(self.numbers)
        self.space, self.depth = request.space_bits + self.convention.frame.bits, request.depth
        self.counts = Counts(unit, self.numbers, request.counts, makes_calls=bool(unit.calls.callees[name]))
        self.variables = Variables(unit, self.convention, self.numbers, request.arena)

    def push(self) -> None:
        if not self._is_entry:
            # The caller has counted the call, but an instruction that traps is no step.
            self.counts.owed["steps"] = -1
            self._check_limits()
            self.counts.owed.clear()
            if self.convention.arena_words:
                self._clear_arena()
        for slot, argument in zip(self.convention.frame.arguments, self._request.arguments, strict=True):
            if isinstance(argument, Pointer):
                self.variables.passed_arrays[slot.name] = argument
            else:
                self.variables.write(slot.name, argument)
                self.numbers.release_scratch()

    def _check_limits(self) -> None:
        code, meter, stop_if = self.code, self.unit.meter, self.counts.stop_if
        if self.unit.checks_depth:
            stop_if(self.depth > meter.max_depth, DEPTH_LIMIT_EXCEEDED, meter.max_depth)
            if self.convention.name in self.unit.recorded:
                meter.high_water_depth.emit_store(code, meter.high_water_depth.emit_load(code).max(self.depth))
        # The mark of the call being summarised is never above the peak or the ceiling, so one test usually does.
        with code.if_then(self.space > meter.high_water_bits.emit_load(code), unlikely=True):
            meter.high_water_bits.emit_store(code, self.space)
            with code.if_then(self.space > meter.peak.emit_load(code), unlikely=True):
                limit = meter.bit_limit.get_read_only_pointer(code).load()
                stop_if(self.space > limit, SPACE_LIMIT_EXCEEDED, self.space, limit)
                arguments = (self.space, self.depth, self.counts["steps"], self.convention.frame.start_address)
                code.call_helper(meter.record_peak, *arguments, attributes="noinline cold")
        if self.convention.name in self.unit.calls.recursive:
            stop_if(code.get_stack_pointer() < meter.stack_limit.emit_load(code), StopReason.STACK_FULL)

    def _clear_arena(self) -> None:
        arena, words = self._request.arena, self.convention.arena_words
        if not self.unit.has_large_arrays:
            arena.fill_words(words)
            return
        # Memory that no frame has had is still zero, and clearing it would make the system supply every page.
        mark = self.unit.arena_mark
        arena.fill_words((mark.emit_load(self.code) - arena.to_address()).emit_binary("ashr", 3).max(0).min(words))
        mark.emit_store(self.code, mark.emit_load(self.code).max(arena.offset_by(words).to_address()))

    def call(self, function: str, arguments: list[BoundedInteger | Pointer]) -> BoundedInteger | None:
        unit, callee = self.unit, self.unit.conventions[function]
        assert self.counts.address is not None
        unit.meter.call_stack.get_pointer(self.code)[self.depth] = self.counts.address | DIRTY_BIT
        counts = {counter: self.counts[counter] for counter in callee.counters}
        depth, arena = self.depth + 1, self._request.arena.offset_by(self.convention.arena_words)
        symbol = unit.summaries.get(function, callee).symbol
        reply = callee.emit_call(self.numbers, symbol, CallArguments(self.space, depth, arena, counts, arguments))
        for counter, count in reply.counts.items():
            self.counts.running[counter].set(count)
        self.code.jump_if(reply.stopped, "unwind", unlikely=True)
        for name in unit.calls.effects[function].written:
            self.variables.known.pop(name, None)
        return reply.result

    def pay(self, bill: Bill, give_up: str) -> None:
        code, meter, counters = self.code, self.unit.meter, self.convention.counters
        bits, depth, cost = (
            code.make_word(bill.bits),
            code.make_word(bill.depth),
            code.allocate_buffer(len(counters) * meter.counter_words),
        )
        cost.fill_words(len(counters) * meter.counter_words)
        if bill.calls:
            calls_bits, calls_depth = bill.calls.add_costs(cost, counters)
            bits, depth = bits.max(calls_bits), depth.max(calls_depth)
        if meter.supports_deoptimization:
            with_margin = code.allocate_buffer(meter.counter_words)
            limbs.emit_add(with_margin, cost, self.unit.skip_margin.get_pointer(code), meter.counter_words)
            affordable = meter.emit_step_limit_guard(code, self.counts["steps"] + bill.own["steps"], with_margin)
            code.jump_if(~affordable, give_up, unlikely=True)
        if bill.calls or bill.depth:
            code.jump_if(~meter.emit_peak_guard(code, self.space + bits, self.depth + depth), give_up, unlikely=True)
            meter.update_high_water(code, self.space + bits, self.depth + depth)
        for counter, amount in bill.own.items():
            self.counts.running[counter].add(amount)
        self.unit.skips.emit_store(code, 1)
        if bill.calls:
            self.counts.stop_if(meter.add_cost(code, counters, cost), StopReason.COUNTER_OVERFLOW)

    def leave(self, value: BoundedInteger | None) -> None:
        if self._is_entry:
            self.code.jump("halt")
        else:
            self._give(value, stopped=False)

    def _give(self, value: BoundedInteger | None, stopped: bool) -> None:
        self.convention.emit_return(self.code, CallResult(self.code.make_bool(stopped), self.counts.values(), value))

    def finish(self) -> None:
        """Write the ways out: the program halts, this function stops, or one that it called has stopped."""
        code, meter = self.code, self.unit.meter
        if self._is_entry:
            code.fall_through_to("halt")
            self._dump()
            self._give(None, stopped=False)
        code.fall_through_to("stop")
        meter.stop_site.emit_store(code, self.counts.stop_site.value)
        meter.stop_depth.emit_store(code, self.depth)
        code.fall_through_to("unwind")
        self._dump()
        self._give(None, stopped=True)
        code.finish_function(inline_recursion=self._is_worth_unfolding())

    def _is_worth_unfolding(self) -> bool:
        """Whether it is so short that much of its time goes to calling itself."""
        name, code = self.convention.name, self.convention.frame.function.code
        calls = sum(each.op == "call" and each.operands[1] == name for each in code)
        return 0 < calls * len(code) <= _MOST_UNFOLDED and name not in self.unit.summaries

    def _dump(self) -> None:
        code, unit, registers = self.code, self.unit, self.variables.registers
        if unit.meter.supports_deoptimization:
            used = unit.dump_used.emit_load(code)
            target, words = unit.dump.get_pointer(code).with_alias_class(None).offset_by(used), 0
            # LLVM would merge every register from every place that can stop. A volatile one stays in memory.
            crowded = len(registers) * len(self.convention.frame.function.code) > _MOST_MERGES
            for register in registers.values():
                target.offset_by(words).store(register.pointer.load(register.bits, volatile=crowded))
                words += register.bits // 64
            unit.dump_used.emit_store(code, used + words)
            for flag in self.variables.stale.values():
                unit.dump_stale.emit_store(code, unit.dump_stale.emit_load(code) | flag.value)
