"""The native engine's side of the instruction set's primitives, but for those that move control."""

from spacebound.machine.ir.frame_layout import Slot, evaluate_range
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import SizedMachine
from spacebound.machine.ir.program import TAGS, Tag
from spacebound.machine.ir.traps import EMISSION_REACHED, Fault
from spacebound.machine.jit.codegen.frames import Frame
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.llvm.ir import Word
from spacebound.machine.jit.runtime.inputs import get_max_degree
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.runtime.catalysts import has_mutable_cells
from spacebound.machine.runtime.guesses import MISSING_GUESS, make_guess_range_fault
from spacebound.machine.runtime.outcome import MAX_OUTPUT_WORDS


class Primitives(SizedMachine):
    """`varying` holds the registers that the innermost loop around the current instruction writes.

    In an arm of a short `if`, an instruction is computed regardless, but has its effect only when `enabled`.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame, self.unit, self.layout = frame, frame.unit, frame.unit.layout
        self.code, self.numbers, self.counts, self.variables = frame.code, frame.numbers, frame.counts, frame.variables
        self.varying: frozenset[str] = frozenset()
        self.enabled: Word | None = None

    def get_slot(self, name: str) -> Slot:
        return self.variables.slot(name)

    def trap_unless(self, condition: BoundedInteger | int, fault: Fault, *values: BoundedInteger | int) -> None:
        fails = self.numbers.coerce_integer(condition) == 0
        if fails.hi:
            self.counts.stop_if(fails.to_condition(), fault, *values)

    def check_range(
        self, value: BoundedInteger | int, lo: int | None, hi: int | None, fault: Fault, *values: BoundedInteger
    ) -> BoundedInteger:
        number = self.numbers.coerce_integer(value)
        inside, narrowed = number.test_range(lo, hi)
        self.trap_unless(inside, fault, *values)
        self.variables.narrow(number, narrowed)
        return narrowed

    def check_variable_range(self, value: BoundedInteger | int, name: str) -> BoundedInteger:
        value, bounds = self.numbers.coerce_integer(value), self.get_slot(name).bounds
        if self.enabled is None or bounds.lo <= value.lo <= value.hi <= bounds.hi:
            return self.check_range(value, bounds.lo, bounds.hi, self.get_slot(name).overflow_fault, value)
        # The old value fits. If LLVM knew that, it would branch on `enabled` after all.
        old = self.variables.registers[name].value.resize(64 * value.word_count, signed=True)
        chosen = self.enabled.select(value.to_word(value.word_count), old).make_opaque()
        self.check_slot_range(
            self.numbers.make_integer(min(value.lo, bounds.lo), max(value.hi, bounds.hi), chosen), self.get_slot(name)
        )
        return value.test_range(bounds.lo, bounds.hi)[1]

    def clamp_to_max(self, value: BoundedInteger, limit: int) -> BoundedInteger:
        return value.clamp_to_max(limit)

    def write_register(self, register: str, value: BoundedInteger) -> None:
        self.variables.write(register, value, only_if=self.enabled)

    def read_cell(self, array: str, offset: BoundedInteger) -> BoundedInteger:
        return self.variables.read_cell(array, offset)

    def write_cell(self, array: str, offset: BoundedInteger, value: BoundedInteger) -> None:
        self.variables.write_cell(array, offset, value)

    def require_restored(self, catalyst: str) -> None:
        if has_mutable_cells(self.get_slot(catalyst)):
            cells, held = self.variables.home(catalyst)
            first = self.unit.memory.get_or_reserve(("first contents", catalyst), cells.word_count).get_pointer(
                self.code
            )
            order = self.code.call_helper(
                limbs.emit_compare, held.with_alias_class(None), first.with_alias_class(None), cells.word_count
            )
            self.counts.stop_if(order.not_equals(0), StopReason.CATALYST_NOT_RESTORED)

    def has_edge(self, u: BoundedInteger, v: BoundedInteger) -> BoundedInteger:
        # In an undirected graph, stay in one row for as long as the loop allows.
        assert self.counts.address is not None
        _, first, second = self.layout.code[self.counts.address][1].operands
        if first in self.varying and second not in self.varying and not self.unit.variant.graph.directed:
            u, v = v, u
        return self.numbers.make_integer(0, 1, self.unit.inputs.emit_edge_test(self.code, u.to_word(), v.to_word()))

    def get_degree(self, v: BoundedInteger) -> BoundedInteger:
        return self.numbers.make_integer(
            0, get_max_degree(self.layout), self.unit.inputs.load_degree(self.code, v.to_word())
        )

    def get_neighbor(self, v: BoundedInteger, i: BoundedInteger) -> BoundedInteger:
        n = self.layout.sizes["n"]
        rank = i.to_word() if i.word_count == 1 else i.test_range(1, n)[0].to_condition().select(i.to_word(), 0)
        found = self.unit.inputs.load_neighbor(self.code, v.to_word(), rank, self.frame.reads_list)
        return self.numbers.make_integer(0, n, found)

    def read_item(self, position: BoundedInteger) -> BoundedInteger:
        bounds = evaluate_range(get_input_model(self.layout.program.input).item_query.range, self.layout.sizes)
        lo, hi = (0, 255) if self.unit.variant.graph.item_bits == 8 else (-(2**63), 2**63 - 1)
        held = self.unit.inputs.load_item(self.code, position.to_word())
        return self.numbers.make_integer(max(lo, bounds.lo), min(hi, bounds.hi), held)

    def get_unread_count(self) -> BoundedInteger:
        return self.numbers.make_integer(0, self.get_input_length(), self.unit.inputs.unread_count.emit_load(self.code))

    def move_head(self, unread: BoundedInteger | int) -> None:
        self.unit.inputs.unread_count.emit_store(self.code, self.numbers.coerce_integer(unread).to_word())

    def get_next_coin(self) -> BoundedInteger:
        position = (
            self.unit.meter.wide_counters["coin"].emit_load(self.code) + self.counts["coin"] + self.counts.owed["coin"]
        )
        return self.numbers.make_integer(0, 1, self.unit.inputs.emit_coin(self.code, position))

    def read_random_tape(
        self, position: BoundedInteger, count: BoundedInteger
    ) -> tuple[BoundedInteger, BoundedInteger]:
        value, bits = self.unit.inputs.emit_random_tape_cell(self.code, position, count)
        least, most = ((end - 1).bit_length() for end in (count.lo, count.hi))
        return self.numbers.make_integer(0, count.hi - 1, value), self.numbers.make_integer(least, most, bits)

    def choose_guess(self, lo: BoundedInteger, hi: BoundedInteger, tag: Tag) -> BoundedInteger:
        made = (
            self.unit.meter.wide_counters["guess"].emit_load(self.code)
            + self.counts["guess"]
            + self.counts.owed["guess"]
        )
        self.counts.stop_if(made >= self.unit.guesses.emit_guess_count(self.code), MISSING_GUESS, made + 1)
        fits, value = self.unit.guesses.emit_read_guess(made, lo, hi, tag)
        self.counts.stop_if(~fits.to_condition(), make_guess_range_fault(tag), made + 1, lo, hi)
        return value

    def increment_counter(self, counter: str, amount: BoundedInteger | int = 1) -> None:
        amount = self.numbers.coerce_integer(amount)
        if amount.data is None:
            self.counts.owed[counter] += amount.lo
        else:
            self.counts.running[counter].add(amount.to_word())

    def write_output(self, value: BoundedInteger, tag: Tag) -> None:
        """Each value's limbs go on one tape, and its length and tag on another."""
        code, unit = self.code, self.unit
        count, used, held = (
            unit.output_count.emit_load(code),
            unit.output_used.emit_load(code),
            value.to_limbs(value.word_count),
        )
        length = (
            code.make_word(1)
            if value.word_count == 1
            else code.call_helper(limbs.emit_signed_length, held, value.word_count)
        )
        if unit.variant.stepwise:
            self.counts.stop_if(
                unit.memory.get_or_reserve("last emission", 1).emit_load(code).equals(count + 1), EMISSION_REACHED
            )
        self.counts.stop_if(used + length > MAX_OUTPUT_WORDS, StopReason.OUTPUT_FULL)
        unit.memory.get_or_reserve("output", MAX_OUTPUT_WORDS).get_pointer(code).offset_by(used).copy_from(held, length)
        marks = unit.memory.get_or_reserve("output marks", MAX_OUTPUT_WORDS // 2).get_pointer(code)
        marks.offset_by(count, 32).store((length << 2 | TAGS.index(tag)).resize(32))
        unit.output_count.emit_store(code, count + 1)
        unit.output_used.emit_store(code, used + length)
