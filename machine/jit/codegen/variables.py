"""Where one function's variables are, and what is known of their values at the point being written."""

from collections.abc import Mapping, Sequence, Set

from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.llvm.integers import (
    NEGATED_RELATIONS,
    SWAPPED_RELATIONS,
    BoundedInteger,
    IntegerFactory,
    get_value_interval,
)
from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.jit.runtime.calling_convention import CallingConvention, count_value_words
from spacebound.machine.jit.runtime.cells import CellStorage


class Variables:
    """`known` holds values that have been read or written, in ranges as narrow as the checks so far make them."""

    def __init__(self, unit: Unit, convention: CallingConvention, numbers: IntegerFactory, arena: Pointer) -> None:
        self._numbers, self._slots, code = numbers, convention.frame.visible_slots, numbers.builder
        self._globals, self._cells, self._arena = unit.globals, convention.arena_variables, arena
        self.registers = {
            s.name: code.declare_local(s.bounds.lo, 64 * count_value_words(s.bounds)) for s in convention.register_slots
        }
        self.passed_arrays: dict[str, Pointer] = {}
        self.known: dict[str, BoundedInteger] = {}
        # Whether each register that skipped trips would have overwritten still holds an older value.
        scratched = {name for plan in unit.loops[convention.name].values() for name in plan.scratched}
        self.stale = {name: code.declare_local(0) for name in sorted(scratched) if unit.meter.supports_deoptimization}

    def slot(self, name: str) -> Slot:
        return self._slots[name]

    def home(self, name: str) -> tuple[CellStorage, Pointer]:
        if name in self.passed_arrays:
            return CellStorage(self.slot(name)), self.passed_arrays[name]
        if name in self._cells:
            cells, offset = self._cells[name]
            return cells, self._arena.offset_by(offset)
        cells, region = self._globals[name]
        return cells, region.get_pointer(self._numbers.builder)

    def read_cell(self, array: str, offset: BoundedInteger) -> BoundedInteger:
        cells, base = self.home(array)
        return cells.emit_load(self._numbers, base, offset)

    def write_cell(self, array: str, offset: BoundedInteger, value: BoundedInteger) -> None:
        cells, base = self.home(array)
        cells.emit_store(base, offset, value)

    def read(self, name: str) -> BoundedInteger:
        if name in self.known:
            return self.known[name]
        if name in self.registers:
            value = self._numbers.make_integer(*get_value_interval(self.slot(name).bounds), self.registers[name].value)
        else:
            value = self.read_cell(name, self._numbers.coerce_integer(0))
        self._learn(name, value)
        return value

    def write(self, name: str, value: BoundedInteger, only_if: Word | None = None) -> None:
        if register := self.registers.get(name):
            word = value.to_word(register.bits // 64)
            register.set(word if only_if is None else only_if.select(word, register.value))
        else:
            self.write_cell(name, self._numbers.coerce_integer(0), value)
        if name in self.stale:
            self.stale[name].set(0 if only_if is None else only_if.select(0, self.stale[name].value))
        self._learn(name, value)

    def _learn(self, name: str, value: BoundedInteger) -> None:
        self.known.pop(name, None)
        if not isinstance(value.data, Pointer):
            self.known[name] = value

    def meet(self, paths: Sequence[Mapping[str, BoundedInteger]], names: Set[str]) -> None:
        """Of these registers, keep the ranges that hold on all the paths that lead here."""
        self.known = {}
        for name, register in self.registers.items():
            if name in names and all(name in known for known in paths):
                lo, hi = min(known[name].lo for known in paths), max(known[name].hi for known in paths)
                if (lo, hi) != get_value_interval(self.slot(name).bounds):
                    self.known[name] = self._numbers.make_integer(lo, hi, register.value)

    def narrow(self, old: BoundedInteger, new: BoundedInteger) -> None:
        if new is not old:
            self.known = {name: new if value is old else value for name, value in self.known.items()}

    def assume(self, condition: BoundedInteger, holds: bool) -> None:
        if condition.relation:
            name, a, b = condition.relation
            name = name if holds else NEGATED_RELATIONS[name]
            if not isinstance(a.data, Pointer) and not isinstance(b.data, Pointer):
                self.narrow(a, a.assume_relation(name, b))
                self.narrow(b, b.assume_relation(SWAPPED_RELATIONS[name], a))
