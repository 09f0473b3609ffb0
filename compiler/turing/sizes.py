"""Emits the machine's prologue, which reads the parameters, measures the input and evaluates the sizes."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from spacebound.compiler.turing import arithmetic
from spacebound.compiler.turing.encoding import list_prefix_sizes
from spacebound.compiler.turing.input_reader import InputReader
from spacebound.compiler.turing.numerals import (
    assign_field,
    copy_to_scratch,
    emit_decrement,
    emit_increment,
    emit_jump_if,
    load_accumulator,
    pop_fields,
    push_field,
)
from spacebound.compiler.turing.table_builder import Label, TableBuilder, TapeAction
from spacebound.compiler.turing.tapes import BITS, GLOBALS, INPUT, STACK, Field, Number, get_accumulator
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.program import Program
from spacebound.machine.ir.traps import Fault
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import COMPARISON_OPCODES, Apply, Size, collect_free_names, evaluate_size
from spacebound.machine.turing.transition_table import BLANK, RIGHT, STAY

_UNDEFINED_SIZE_FAULT = Fault("division", "a size has no value on this input")
_COMPARISON_OPCODES = {symbol: name for name, symbol in COMPARISON_OPCODES.items()}
_MAX_LITERAL_BITS = 64
_UNSIGNED_ACCUMULATOR = get_accumulator(signed=False)


def fold_constant(size: Size) -> int | None:
    """Return the value of `size` if it is constant, and short enough to be cheaper as a literal than computed."""
    if isinstance(size, int):
        return size
    with suppress(SpaceboundError):
        if not collect_free_names(size) and (value := evaluate_size(size, {})).bit_length() <= _MAX_LITERAL_BITS:
            return value
    return None


def list_subexpressions(sizes: Iterable[Size]) -> list[Size]:
    """Return `sizes` and their subexpressions in postorder, without the operands that fold to constants."""

    def list_operands(size: Size) -> list[Size]:
        return (
            [operand for operand in size.operands if fold_constant(operand) is None] if isinstance(size, Apply) else []
        )

    return compute_postorder(sizes, list_operands)


class SizeEvaluator:
    """Gives each of `cached_sizes` a field on the globals tape. Intermediate results are stored on the stack."""

    def __init__(self, reader: InputReader, algebra: Algebra, cached_sizes: Iterable[Size]) -> None:
        self._table, self._reader, self._algebra = reader.table, reader, algebra
        self._fields: dict[Size, Field] = {}
        self._cached_sizes = list(cached_sizes)
        self.requested_sizes: dict[Size, None] = {}

    def __getitem__(self, size: Size) -> Number:
        """Return the number for `size`. An uncached one gets a placeholder: the first pass only collects requests."""
        if (value := fold_constant(size)) is not None:
            return value
        self.requested_sizes[size] = None
        return self._fields.get(size, Field(GLOBALS, 0, not self._algebra.prove_nonnegative(size)))

    def compute_sizes(self, program: Program) -> None:
        table, reader, required_sizes = self._table, self._reader, list_subexpressions(self._cached_sizes)
        for name in list_prefix_sizes(program):
            if name in required_sizes:
                self._store_size(name, reader.read_numeral(not self._algebra.prove_nonnegative(name)))
            else:
                table.emit_scan("skip", INPUT, ",", RIGHT, final_move=RIGHT)
        if list_prefix_sizes(program):
            table.emit_step("skip", TapeAction(INPUT, move=RIGHT))
        measures: Mapping[str, Callable[[], Field]] = {
            "n": reader.count_items,
            "edge_count": lambda: reader.count_items(group_size=2),
            "max_degree": reader.compute_max_degree,
        }
        for name, measure in measures.items():
            if name in required_sizes and name not in self._fields:
                self._store_size(name, measure())
        if program.input.kind == "stream":
            table.emit_scan("skip", INPUT, BLANK, RIGHT, final_move=STAY)
        for size in required_sizes:
            if isinstance(size, Apply):
                self._store_size(size, self._emit_operation(size))
        pop_fields(table, Field(STACK, 0))

    def _store_size(self, size: Size, value: Field) -> None:
        tape = GLOBALS if size in self._cached_sizes or isinstance(size, str) else STACK
        signed = value.signed and not self._algebra.prove_nonnegative(size)
        self._fields[size] = push_field(self._table, tape, value._replace(signed=signed))

    def _emit_operation(self, size: Apply) -> Field:
        table = self._table
        operands = [
            self._fields[operand] if (value := fold_constant(operand)) is None else value for operand in size.operands
        ]
        match size.op, operands:
            case "+", [a, b]:
                return arithmetic.emit_add(table, a, b)
            case "-", [a, b]:
                return arithmetic.emit_subtract(table, a, b)
            case "*", [a, b]:
                return arithmetic.emit_multiply(table, a, b)
            case "//" | "%", [a, b]:
                emit_jump_if(table, b, "eq", 0, table.get_halt_label("trap", _UNDEFINED_SIZE_FAULT))
                return arithmetic.emit_divide(table, a, b, remainder=size.op == "%")
            case "**", [a, b]:
                if not self._algebra.prove_nonnegative(size.operands[1]):
                    emit_jump_if(table, b, "lt", 0, table.get_halt_label("trap", _UNDEFINED_SIZE_FAULT))
                return _emit_power(table, a, b)
            case "min" | "max", _:
                return _emit_min_max(table, "le" if size.op == "min" else "ge", operands)
            case "log", [a]:
                return _emit_log(table, a)
            case "log_star", [a]:
                return _emit_log_star(table, a)
            case "sqrt", [a]:
                return _emit_sqrt(table, a)
            case op, [a, b] if op in _COMPARISON_OPCODES:
                return _emit_comparison(table, a, _COMPARISON_OPCODES[op], b)
        raise SpaceboundError(f"a Turing machine cannot be made to compute `{size.op}` in the size `{size}`")


def _emit_comparison(table: TableBuilder, a: Number, relation: str, b: Number) -> Field:
    true_label = Label()
    with table.emit_block() as end_label:
        emit_jump_if(table, a, relation, b, true_label)
        load_accumulator(table, 0)
        table.emit_jump(end_label)
        table.resume_at(true_label)
        load_accumulator(table, 1)
    return _UNSIGNED_ACCUMULATOR


def _emit_min_max(table: TableBuilder, relation: str, operands: list[Number]) -> Field:
    extremum = load_accumulator(table, operands[0])
    for operand in operands[1:]:
        with table.emit_block() as skip_label:
            emit_jump_if(table, extremum, relation, operand, skip_label)
            extremum = get_accumulator(load_accumulator(table, operand).signed or extremum.signed)
    return extremum


def _emit_power(table: TableBuilder, base: Number, exponent: Number) -> Field:
    if base == 2:
        return arithmetic.emit_shift_left(table, 1, exponent)
    if exponent == 2:
        return arithmetic.emit_multiply(table, base, base)
    # The powers of -1, 0 and 1 repeat, so their exponent is reduced to 2 or 3.
    # For any other base, the exponent is at most the bit length of the result.
    with table.emit_block() as exponent_ready:
        load_accumulator(table, exponent)
        emit_jump_if(table, exponent, "lt", 2, exponent_ready)
        emit_jump_if(table, base, "gt", 1, exponent_ready)
        emit_jump_if(table, base, "lt", -1, exponent_ready)
        arithmetic.emit_add(table, arithmetic.emit_bitwise(table, "and", exponent, 1), 2)
    counter = push_field(table, STACK, _UNSIGNED_ACCUMULATOR)
    product = table.get_open_field(STACK)
    assign_field(table, product, 1)
    with table.emit_loop() as end_label:
        emit_decrement(table, counter, end_label)
        with copy_to_scratch(table, GLOBALS, base) as factor:
            assign_field(table, product, arithmetic.emit_multiply(table, product, factor))
    load_accumulator(table, product)
    assign_field(table, product, 0)
    pop_fields(table, counter)
    return get_accumulator()


def _emit_log(table: TableBuilder, x: Number) -> Field:
    """Emit `log(x)` as the bit length of `x - 1`."""
    with (
        copy_to_scratch(table, STACK, arithmetic.emit_subtract(table, x, 1)) as predecessor,
        table.emit_block() as end_label,
    ):
        load_accumulator(table, 0)
        emit_jump_if(table, predecessor, "lt", 0, end_label)
        table.seek_field(predecessor)
        with table.emit_loop():
            with table.emit_block() as next_bit:
                table.emit_switch(
                    "bit",
                    {TapeAction(STACK, bit, move=RIGHT): next_bit for bit in BITS}
                    | {TapeAction(STACK, BLANK): end_label},
                )
            emit_increment(table, _UNSIGNED_ACCUMULATOR)
    return _UNSIGNED_ACCUMULATOR


def _emit_log_star(table: TableBuilder, x: Number) -> Field:
    current = push_field(table, STACK, x)
    with copy_to_scratch(table, GLOBALS, 0) as iteration_count:
        with table.emit_loop() as end_label:
            emit_jump_if(table, current, "le", 1, end_label)
            assign_field(table, current, _emit_log(table, current))
            emit_increment(table, iteration_count)
        load_accumulator(table, iteration_count)
    pop_fields(table, current)
    return _UNSIGNED_ACCUMULATOR


def _emit_sqrt(table: TableBuilder, x: Number) -> Field:
    """Emit the ceiling square root of `x` as `isqrt(x - 1) + 1`, by Newton's method starting from `x - 1`."""
    with table.emit_block() as end_label:
        load_accumulator(table, 0)
        emit_jump_if(table, x, "le", 0, end_label)
        radicand = push_field(table, STACK, arithmetic.emit_subtract(table, x, 1)._replace(signed=False))
        root = push_field(table, STACK, _UNSIGNED_ACCUMULATOR)
        with table.emit_loop() as converged_label:
            emit_jump_if(table, root, "eq", 0, converged_label)
            total = arithmetic.emit_add(table, arithmetic.emit_divide(table, radicand, root, remainder=False), root)
            emit_jump_if(table, arithmetic.emit_shift_right(table, total, 1), "ge", root, converged_label)
            assign_field(table, root, _UNSIGNED_ACCUMULATOR)
        arithmetic.emit_add(table, root, 1)
        pop_fields(table, radicand)
    return _UNSIGNED_ACCUMULATOR
