"""Symbolic execution that tracks array contents, and Houdini for universally quantified array invariants.

An array's contents are a ghost variable, whose value is a *version*: a number that identifies one state of the cells.
Two more ghosts count the cells that equal each endpoint of the element range. A store creates a new version:

    a[i] = x    gives, for all k:   k != i implies new[k] == old[k],   and   k == i implies new[k] == x
"""

from collections.abc import Iterable, Mapping

from spacebound.machine.analysis.def_use import get_operand_names
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.instructions import Number, OperandKind
from spacebound.machine.ir.program import Function, Instruction, Range, Variable
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import Clause, make_disjunction
from spacebound.machine.sizes.expressions import Apply, apply, collect_free_names
from spacebound.machine.sizes.polynomials import Polynomial, make_atom
from spacebound.proof.checker.execution import SymbolicExecution
from spacebound.proof.checker.paths import (
    GHOST_PREFIX,
    QUANTIFIED_INDEX,
    ArrayInvariant,
    ArrayRecord,
    LoopRecord,
    SymbolicValue,
    get_symbols,
    make_cell_term,
    parse_version,
)
from spacebound.proof.checker.prover import Prover


def _encode_equal(a: Polynomial, b: Polynomial) -> list[Clause]:
    return [(a - b,), (b - a,)]


def _encode_not_equal(a: Polynomial, b: Polynomial) -> Clause:
    return a - b - 1, b - a - 1


class ArrayExecution(SymbolicExecution):
    """Tracks the arrays of `function`, except those that may be aliased: parameters, and arrays passed in any call."""

    def __init__(self, analysis: ProgramAnalysis, function: Function, algebra: Algebra) -> None:
        super().__init__(analysis, function, algebra)
        passed = {
            name
            for caller in analysis.functions.values()
            for instruction in caller.code
            for name in get_operand_names(instruction, OperandKind.ARGUMENT)
        }
        used = {name for instruction in function.code for name in get_operand_names(instruction, OperandKind.ARRAY)}
        self._arrays, self._ghost_arrays = self.paths.arrays, dict[str, str]()
        for array in (*analysis.program.globals, *function.locals):
            if array.index_range and array.name in used - passed:
                self._track_array(array, array.index_range)

    def _track_array(self, array: Variable, index_range: Range) -> None:
        contents = f"{GHOST_PREFIX}contents of {array.name}"
        count_ghosts = {
            f"{GHOST_PREFIX}{array.name} at {endpoint}": self.algebra.to_polynomial(endpoint)
            for endpoint in (array.range.lo, array.range.hi)
        }
        axes = [make_cell_term(make_atom(self.paths.new_symbol(f"{GHOST_PREFIX}axis"))) for _ in array.axes] or [
            make_atom(QUANTIFIED_INDEX)
        ]
        self._arrays[array.name] = ArrayRecord(array, contents, count_ghosts, axes)
        cell_count = self.algebra.simplify_max(0, apply("+", apply("-", index_range.hi, index_range.lo), 1))
        for ghost in (contents, *count_ghosts):
            self._ghost_arrays[ghost] = array.name
            self.variables[ghost] = Variable(ghost, Range(0, cell_count), location=array.location)

    def make_unknown(self, name: str, interval: Range, symbol: str | None = None) -> SymbolicValue:
        """Create a fresh value. That of a contents ghost is a version, which is unconstrained."""
        if name in self._ghost_arrays and name == self._arrays[self._ghost_arrays[name]].contents_ghost:
            return SymbolicValue(make_atom(symbol or self.paths.new_symbol(name)), interval)
        return super().make_unknown(name, interval, symbol)

    def _havoc_ghost(self, ghost: str) -> Polynomial:
        self.values[ghost] = self.make_unknown(ghost, self.variables[ghost].range)
        return self.values[ghost].term

    def _assume_invariants(self, array: ArrayRecord, clauses: Iterable[Clause]) -> None:
        self.point = self.paths.add_point(self.point, [])
        self.point.array_invariants += [ArrayInvariant(clause, array.indices) for clause in clauses]

    def _list_tracked_registers(self, block: int) -> list[str]:
        return [*super()._list_tracked_registers(block), *self._ghost_arrays]

    def _initialize_state(self) -> None:
        super()._initialize_state()
        for ghost in self._ghost_arrays:
            self._havoc_ghost(ghost)
        is_entry_function = self.function is self.analysis.program.functions[0]
        for array in self._arrays.values():
            if (is_entry_function or array.variable in self.function.locals) and not array.variable.catalytic:
                initial_value = self.algebra.to_polynomial(array.variable.range.lo)
                self._assume_invariants(
                    array, _encode_equal(make_cell_term(self.values[array.contents_ghost].term), initial_value)
                )

    def _find_modified_variables(self, instruction: Instruction) -> set[str]:
        changed = super()._find_modified_variables(instruction)
        return changed | {ghost for ghost, array in self._ghost_arrays.items() if array in changed}

    def enter_function(self, destination: str, function: str, arguments: list[Number]) -> None:
        super().enter_function(destination, function, arguments)
        for ghost, array in self._ghost_arrays.items():
            if array in self.analysis.effects[function].written:
                self._havoc_ghost(ghost)

    def flatten_indices(self, array: str, indices: tuple[Number, ...]) -> Number:
        index = super().flatten_indices(array, indices)
        if record := self._arrays.get(array):
            is_other_index = _encode_not_equal(make_atom(QUANTIFIED_INDEX), index.symbolic_value.term)
            for axis, coordinate in zip(record.axes, indices, strict=True):
                axis_equality = _encode_equal(axis, coordinate.symbolic_value.term)
                self._assume_invariants(record, (is_other_index + inequality for inequality in axis_equality))
        return index

    def read_cell(self, array: str, offset: Number) -> Number:
        value = super().read_cell(array, offset)
        if array in self._arrays:
            self._assume_cell_value(self._arrays[array], offset.symbolic_value.term, value.symbolic_value.term)
        return value

    def write_cell(self, array: str, offset: Number, value: Number) -> None:
        if record := self._arrays.get(array):
            index, new_value = offset.symbolic_value.term, value.symbolic_value.term
            old_value = self.read_cell(array, offset).symbolic_value.term
            before = make_cell_term(self.values[record.contents_ghost].term)
            after = make_cell_term(self._havoc_ghost(record.contents_ghost))
            index_equality = _encode_equal(make_atom(QUANTIFIED_INDEX), index)
            unchanged_elsewhere = (a + b for a in index_equality for b in _encode_equal(before, after))
            self._assume_invariants(record, unchanged_elsewhere)
            for ghost, endpoint in record.count_ghosts.items():
                increment, decrement = (
                    self.algebra.to_polynomial(apply("==", value_term.to_size(), endpoint.to_size()))
                    for value_term in (new_value, old_value)
                )
                count = self.values[ghost].term + increment - decrement
                self._assume_invariants(record, _encode_equal(self._havoc_ghost(ghost), count))
            self._assume_cell_value(record, index, new_value)
        super().write_cell(array, offset, value)

    def _assume_cell_value(self, array: ArrayRecord, index: Polynomial, value: Polynomial) -> None:
        """Assume that `array[index] == value`, and that this cell is included in or excluded from each ghost count."""
        if index not in array.indices:
            array.indices.append(index)
        is_other_index = _encode_not_equal(make_atom(QUANTIFIED_INDEX), index)
        clauses = [
            is_other_index + inequality
            for inequality in _encode_equal(make_cell_term(self.values[array.contents_ghost].term), value)
        ]
        for ghost, endpoint in array.count_ghosts.items():
            count, cell_count = self.values[ghost].term, self.algebra.to_polynomial(self.variables[ghost].range.hi)
            clauses.append((*_encode_not_equal(value, endpoint), count - 1))
            clauses += [(*inequality, cell_count - 1 - count) for inequality in _encode_equal(value, endpoint)]
        self._assume_invariants(array, (simplified for clause in clauses for simplified in make_disjunction(clause)))


def run_array_houdini(prover: Prover, candidates: Iterable[tuple[LoopRecord, ArrayInvariant]]) -> None:
    """Like `Prover.run_houdini`, for `candidates` that are assumed for all indices and proved for an arbitrary one."""
    assumed: dict[LoopRecord, list[ArrayInvariant]] = {}
    for loop, invariant in candidates:
        if _may_be_invariant(prover, loop, invariant.clause):
            assumed.setdefault(loop, []).append(invariant)
            loop.header.array_invariants.append(invariant)
    dropped = True
    while dropped:
        dropped = False
        for loop, invariants in assumed.items():
            edges = [
                (loop.initial_values, loop.entry),
                *([(loop.next_values, loop.back_edge)] if loop.back_edge else []),
            ]
            for values, point in edges:
                goals = [
                    tuple(_substitute_values(literal, values) for literal in invariant.clause)
                    for invariant in invariants
                ]
                for invariant in [invariants[index] for index in prover.find_unproved(goals, point)]:
                    invariants.remove(invariant)
                    loop.header.array_invariants.remove(invariant)
                    dropped = True


def _may_be_invariant(prover: Prover, loop: LoopRecord, clause: Clause) -> bool:
    """Whether `clause` has symbols of `loop`, directly or as versions, and otherwise only loop-invariant symbols."""
    symbols = {parse_version(name) or name for literal in clause for name in get_symbols(literal)}
    outer_symbols = symbols.difference(loop.initial_values)
    compound_atoms = [make_atom(atom) for literal in clause for atom in literal.atoms if isinstance(atom, Apply)]
    # z3 treats a compound atom as one unknown, so it must not vary with the iteration or the index.
    are_atoms_invariant = all(
        get_symbols(atom) <= outer_symbols
        and QUANTIFIED_INDEX not in collect_free_names(atom.to_size())
        and prover.is_total(atom)
        for atom in compound_atoms
    )
    return (
        are_atoms_invariant
        and outer_symbols != symbols
        and all(prover.is_loop_invariant(symbol, loop) for symbol in outer_symbols)
    )


def _substitute_values(literal: Polynomial, values: Mapping[str, Polynomial]) -> Polynomial:
    cells = {
        name: make_cell_term(values[version])
        for name in get_symbols(literal)
        if (version := parse_version(name)) in values
    }
    return literal.substitute_names({**values, **cells})
