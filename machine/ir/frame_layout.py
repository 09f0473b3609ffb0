"""Frame layout: the exact width in bits of every variable, frame and address of a program at given sizes.

local x: 0..n                        at n = 100: 7 bits
local a: array[1..n] of -1..1        100 cells of 2 bits, including the sign
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

import attrs

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.program import Function, Instruction, Program, Range, Variable
from spacebound.machine.ir.traps import Fault, abbreviate_integer
from spacebound.machine.sizes.expressions import evaluate_size

MAX_WIDTH = 2**20


@attrs.frozen
class Bounds:
    lo: int
    hi: int

    @property
    def width(self) -> int:
        return max(abs(self.lo), abs(self.hi)).bit_length() + (self.lo < 0)

    @property
    def value_count(self) -> int:
        return max(0, self.hi - self.lo + 1)

    def __str__(self) -> str:
        return f"{abbreviate_integer(self.lo)}..{abbreviate_integer(self.hi)}"


def evaluate_range(range_: Range, sizes: Mapping[str, int]) -> Bounds:
    return Bounds(evaluate_size(range_.lo, sizes), evaluate_size(range_.hi, sizes))


@attrs.frozen(slots=False)
class Slot:
    """A variable whose ranges are evaluated at concrete sizes."""

    variable: Variable
    bounds: Bounds
    index_bounds: Bounds | None
    axes: tuple[Bounds, ...] = ()

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def cell_count(self) -> int:
        return self.index_bounds.value_count if self.index_bounds else 1

    @property
    def bits(self) -> int:
        return self.cell_count * self.bounds.width

    @cached_property
    def overflow_fault(self) -> Fault:
        target = "the result" if self.name == "return" else f"`{self.name}`"
        return Fault("overflow", f"{{}} does not fit {target}, whose range is {self.bounds}")

    @cached_property
    def index_fault(self) -> Fault:
        return Fault("index", f"`{self.name}` has no cell {{}}: its indices are {self.index_bounds}")

    @cached_property
    def table_index_fault(self) -> Fault:
        cell, axes = ", ".join(["{}"] * len(self.axes)), ", ".join(map(str, self.axes))
        return Fault("index", f"`{self.name}` has no cell [{cell}]: its indices are [{axes}]")


@attrs.frozen(eq=False)
class FrameLayout:
    """The layout of one function. `visible_slots` has every variable in scope, and the result under `return`."""

    function: Function
    start_address: int
    return_address_bits: int
    arguments: tuple[Slot, ...]
    stored_slots: tuple[Slot, ...]
    visible_slots: Mapping[str, Slot]
    bits: int


def compute_address_bits(program: Program) -> int:
    """Return the width of the program counter and of a return address. One extra address means "halted"."""
    return sum(len(function.code) for function in program.functions).bit_length()


class ProgramLayout:
    """The layout of `program` at `sizes`. The space in use is `base_bits` plus the `bits` of each live frame."""

    def __init__(self, program: Program, sizes: Mapping[str, int]) -> None:
        self.program = program
        self.sizes = sizes
        self.pc_bits = compute_address_bits(program)
        self.globals = self._build_slots(program.globals)
        self.charged_globals = [self.globals[variable.name] for variable in program.charged_globals]
        self.catalysts = [self.globals[variable.name] for variable in program.catalysts]
        self.base_bits = self.pc_bits + sum(slot.bits for slot in self.charged_globals)
        self.frames: dict[str, FrameLayout] = {}
        self.code: list[tuple[FrameLayout, Instruction]] = []
        for function in program.functions:
            frame = self.frames[function.name] = self._build_frame(function)
            self.code += [(frame, instruction) for instruction in function.code]
        self.entry_frame = self.frames[program.functions[0].name]
        self.halt_address = len(self.code)

    def get_frame_at(self, address: int) -> FrameLayout:
        return self.entry_frame if address == self.halt_address else self.code[address][0]

    def _build_frame(self, function: Function) -> FrameLayout:
        result_variables = [Variable("return", function.result, location=function.location)] if function.result else []
        slots = self._build_slots([*function.arguments, *function.locals, *result_variables])
        stored_slots = tuple(slots[variable.name] for variable in function.stored_variables)
        return_bits = self.pc_bits if self.code else 0
        return FrameLayout(
            function,
            start_address=len(self.code),
            return_address_bits=return_bits,
            arguments=tuple(slots[argument.name] for argument in function.arguments),
            stored_slots=stored_slots,
            visible_slots={**self.globals, **slots},
            bits=return_bits + sum(slot.bits for slot in stored_slots),
        )

    def _build_slots(self, variables: Iterable[Variable]) -> dict[str, Slot]:
        slots = {}
        for variable in variables:
            try:
                index_bounds = evaluate_range(variable.index_range, self.sizes) if variable.index_range else None
                axes = tuple(evaluate_range(axis, self.sizes) for axis in variable.axes)
                bounds = evaluate_range(variable.range, self.sizes)
                slot = slots[variable.name] = Slot(variable, bounds, index_bounds, axes)
                if slot.bounds.width > MAX_WIDTH:
                    raise LimitError(f"it is {slot.bounds.width:,} bits wide, and the limit is {MAX_WIDTH:,}")
            except SpaceboundError as error:
                context = f"the range of `{variable.name}` at n = {abbreviate_integer(self.sizes['n'])}"
                raise type(error)(f"{context}: {error}", variable.location) from None
        return slots
