"""Resolves a function's operands to tape fields and ranges, and emits their range checks."""

from typing import NamedTuple

from spacebound.compiler.turing.frames import FrameManager
from spacebound.compiler.turing.input_reader import InputReader
from spacebound.compiler.turing.numerals import assign_field, emit_jump_if
from spacebound.compiler.turing.sizes import SizeEvaluator
from spacebound.compiler.turing.table_builder import Label, TableBuilder
from spacebound.compiler.turing.tapes import Field, Number
from spacebound.machine.ir.program import Function, Operand, Program, Range
from spacebound.machine.ir.traps import Fault, TrapKind
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.machine.sizes.intervals import IntervalArithmetic, make_singleton


class BackendContext(NamedTuple):
    """The state shared by the translators of a program's functions."""

    program: Program
    table: TableBuilder
    reader: InputReader
    sizes: SizeEvaluator
    frames: FrameManager
    intervals: IntervalArithmetic


class RangedValue(NamedTuple):
    """A `number` and the range that it is known to lie in, if any."""

    number: Number
    known_range: Range | None


class OperandAccessor:
    """Accesses operands. The registers in `definitely_assigned` are written before they are read.

    `size_aliases` maps a register to a size that was assigned to it without a store: reads use the size's own field.
    """

    def __init__(self, context: BackendContext, function: Function, definitely_assigned: set[str]) -> None:
        self._table, self._sizes, self._frames = context.table, context.sizes, context.frames
        self._function, self._definitely_assigned = function, definitely_assigned
        self._prove_at_most = context.intervals.algebra.prove_at_most
        self.variables = {
            variable.name: variable for variable in (*context.program.globals, *function.arguments, *function.locals)
        }
        self.size_aliases: dict[str, Size] = {}

    def get_field(self, name: str) -> Field:
        field = self._frames.find_field(self._function, name)
        assert field
        return field

    def get_number(self, operand: Operand) -> Number:
        if isinstance(operand, int):
            return operand
        return self._sizes[self.size_aliases[operand]] if operand in self.size_aliases else self.get_field(operand)

    def get_range(self, operand: Operand) -> Range:
        if isinstance(operand, int):
            return make_singleton(operand)
        if operand in self.size_aliases:
            return make_singleton(self.size_aliases[operand])
        declared_range = self.variables[operand].range
        if operand in self._definitely_assigned or self._prove_at_most(declared_range.lo, declared_range.hi):
            return declared_range
        # A variable starts at the lower bound of its range, even if the range is empty.
        return Range(declared_range.lo, apply("max", declared_range.lo, declared_range.hi))

    def get_value(self, operand: Operand) -> RangedValue:
        return RangedValue(self.get_number(operand), self.get_range(operand))

    def get_trap_label(self, kind: TrapKind, message: str) -> Label:
        return self._table.get_halt_label("trap", Fault(kind, message.replace("{", "{{").replace("}", "}}")))

    def emit_range_check(self, value: RangedValue, lo: Size, hi: Size | None, kind: TrapKind, message: str) -> Number:
        """Emit a trap of `kind` unless `value` is in `lo`..`hi`. A bound that is proved statically takes no states."""
        number, known_range = value
        if not (known_range and self._prove_at_most(lo, known_range.lo)):
            emit_jump_if(self._table, number, "lt", self._sizes[lo], self.get_trap_label(kind, message))
        if isinstance(number, Field) and self._prove_at_most(0, lo):
            number = number._replace(signed=False)
        if hi is not None and not (known_range and self._prove_at_most(known_range.hi, hi)):
            emit_jump_if(self._table, number, "gt", self._sizes[hi], self.get_trap_label(kind, message))
        return number

    def emit_vertex_check(self, operand: Operand) -> Number:
        return self.emit_range_check(self.get_value(operand), 1, "n", "index", f"`{operand}` is not a vertex")

    def emit_index_check(self, operand: Operand, array: str, indices: Range) -> Number:
        message = f"`{array}` has no such cell: its indices are {indices}"
        return self.emit_range_check(self.get_value(operand), indices.lo, indices.hi, "index", message)

    def emit_overflow_check(self, value: RangedValue, declared_range: Range, subject: str) -> Number:
        return self.emit_range_check(
            value, declared_range.lo, declared_range.hi, "overflow", _format_overflow_message(subject, declared_range)
        )

    def emit_variable_check(self, name: str, value: RangedValue) -> Number:
        return self.emit_overflow_check(value, self.variables[name].range, f"`{name}`")

    def get_overflow_label(self, name: str) -> Label:
        return self.get_trap_label("overflow", _format_overflow_message(f"`{name}`", self.variables[name].range))

    def write_register(self, register: str, value: RangedValue) -> None:
        assign_field(self._table, self.get_field(register), self.emit_variable_check(register, value))
        self.size_aliases.pop(register, None)


def _format_overflow_message(subject: str, declared_range: Range) -> str:
    return f"a value does not fit {subject}, whose range is {declared_range}"
