"""Emits schoolbook binary arithmetic on numerals. Each operation leaves its result in the accumulator."""

import itertools
import operator
from collections.abc import Callable

from spacebound.compiler.turing.numerals import (
    append_numeral,
    assign_field,
    copy_numeral,
    copy_to_scratch,
    emit_bit_serial_op,
    emit_decrement,
    emit_jump_if,
    ensure_on_tape,
    load_accumulator,
    spill_accumulator,
)
from spacebound.compiler.turing.table_builder import Label, TableBuilder, TapeAction
from spacebound.compiler.turing.tapes import (
    ACCUMULATOR,
    BITS,
    GLOBALS,
    MINUS,
    STACK,
    Field,
    Number,
    get_accumulator,
    get_other_tape,
    is_signed,
)
from spacebound.machine.turing.transition_table import BLANK, LEFT, RIGHT

# Up to this magnitude, a literal term, factor or shift count takes fewer states than the general algorithm.
_MAX_INLINE_LITERAL = 4


def emit_add(table: TableBuilder, a: Number, b: Number) -> Field:
    if isinstance(a, int):
        a, b = b, a
    if isinstance(b, Field):
        return emit_bit_serial_op(table, "add", operator.add, load_accumulator(table, a), b)
    if b == 0:
        return load_accumulator(table, a)
    if abs(b) <= _MAX_INLINE_LITERAL:
        return emit_bit_serial_op(table, "add", operator.add, load_accumulator(table, a), carry=b)
    with spill_accumulator(table, a) as field:
        return emit_bit_serial_op(table, "add", operator.add, load_accumulator(table, b), field)


def emit_subtract(table: TableBuilder, a: Number, b: Number) -> Field:
    if isinstance(b, int):
        return emit_add(table, a, -b)
    if a == 0:
        return emit_bit_serial_op(table, "negate", lambda x, _: -x, load_accumulator(table, b))
    return emit_bit_serial_op(table, "subtract", operator.sub, load_accumulator(table, a), b)


def emit_bitwise(table: TableBuilder, opcode: str, a: Number, b: Number) -> Field:
    """Emit `a opcode b`, where `opcode` is "and", "or" or "xor"."""
    if isinstance(b, int):
        a, b = b, a
    with spill_accumulator(table, b) as field:
        return emit_bit_serial_op(table, opcode, getattr(operator, f"__{opcode}__"), load_accumulator(table, a), field)


def _scan_bits_from_msb(
    table: TableBuilder, field: Field, if_negative: Callable[[], object], on_bit: Callable[[int], object]
) -> None:
    """Emit a loop over the bits of `field`, most significant first. `on_bit` runs with the head on that bit."""
    tape, negative_label, loop_label, bit_labels = field.tape, Label(), Label(), {bit: Label() for bit in BITS}
    table.seek_field(field)
    state, next_state = table.begin_fragment("pass")
    for bit in BITS:
        table.add_rule(state, state, TapeAction(tape, bit, move=RIGHT))
    table.add_rule(state, next_state, TapeAction(tape, BLANK))
    if field.signed:
        table.add_rule(state, table.make_exit_state(negative_label), TapeAction(tape, MINUS))
        table.emit_jump(loop_label)
        table.resume_at(negative_label)
        if_negative()
    table.bind_label(loop_label)
    with table.emit_loop() as end_label:
        table.emit_step("back", TapeAction(tape, move=LEFT))
        table.emit_switch(
            "bit",
            {TapeAction(tape, table.marks[tape][field.field_index]): end_label}
            | {TapeAction(tape, bit): bit_labels[bit] for bit in BITS},
        )
        with table.emit_block() as next_bit:
            for bit, label in bit_labels.items():
                table.resume_at(label)
                on_bit(int(bit))
                table.emit_jump(next_bit)


def emit_multiply(table: TableBuilder, a: Number, b: Number) -> Field:
    """Emit `a * b` by Horner's rule: for each bit of `b`, double the product, and add `a` if the bit is 1.

    The minus sign counts as a leading digit -1. For `b` = 5 (101), the product is successively `a`, `2a` and `5a`.
    """
    if isinstance(a, int):
        a, b = b, a
    if isinstance(b, int) and abs(b) <= _MAX_INLINE_LITERAL:
        factor = b
        return emit_bit_serial_op(table, "multiply", lambda x, _: factor * x, load_accumulator(table, a))
    if isinstance(a, Field) and a.tape == GLOBALS:
        a, b = b, a
    product = get_accumulator(is_signed(a) or is_signed(b))
    with ensure_on_tape(table, STACK, a) as addend, ensure_on_tape(table, GLOBALS, b) as multiplier:
        load_accumulator(table, 0)
        _scan_bits_from_msb(
            table,
            multiplier,
            if_negative=lambda: emit_subtract(table, 0, addend),
            on_bit=lambda bit: emit_bit_serial_op(
                table, "double", lambda x, y: 2 * x + y, product, addend if bit else None
            ),
        )
    return product


def _emit_long_division(table: TableBuilder, dividend: Field, divisor: Number, remainder: bool) -> None:
    """Emit restoring division by a positive `divisor`. The quotient's bits overwrite `dividend`, keeping its sign."""
    partial_remainder = get_accumulator(signed=False)

    def shift_in_bit(bit: int) -> None:
        emit_bit_serial_op(table, "double", lambda x, _: 2 * x, partial_remainder, carry=bit)
        # Both bit values share one copy of the subtraction.
        if bit == 0:
            table.emit_jump(subtract_label)
            return
        table.bind_label(subtract_label)
        table.emit_step("quotient", TapeAction(dividend.tape, write="0"))
        with table.emit_block() as skip_label:
            emit_jump_if(table, partial_remainder, "lt", divisor, skip_label)
            emit_subtract(table, partial_remainder, divisor)
            table.emit_step("quotient", TapeAction(dividend.tape, write="1"))

    subtract_label = Label()
    load_accumulator(table, 0)
    _scan_bits_from_msb(table, dividend, if_negative=lambda: emit_add(table, divisor, -1), on_bit=shift_in_bit)
    if not remainder:
        trim_sign_bits(table, dividend)


def trim_sign_bits(table: TableBuilder, number: Field) -> Field:
    """Load `number` into the accumulator without the high bits that only repeat its sign."""
    return emit_bit_serial_op(table, "tidy", operator.add, load_accumulator(table, number))


def emit_divide(table: TableBuilder, a: Number, b: Number, remainder: bool) -> Field:
    """Emit `a // b`, or `a % b` if `remainder`. `b` must not be 0."""
    if isinstance(b, int) and b > 0 and b.bit_count() == 1:
        return emit_bitwise(table, "and", a, b - 1) if remainder else emit_shift_right(table, a, b.bit_length() - 1)
    if isinstance(b, int) and b > _MAX_INLINE_LITERAL:
        with ensure_on_tape(table, GLOBALS, b) as field:
            return emit_divide(table, a, field, remainder)
    with table.emit_block() as end_label:
        if is_signed(b):
            with table.emit_block() as positive_label:
                emit_jump_if(table, b, "gt", 0, positive_label)
                with (
                    copy_to_scratch(table, STACK, emit_subtract(table, 0, b)._replace(signed=False)) as divisor,
                    copy_to_scratch(table, GLOBALS, emit_subtract(table, 0, a)) as dividend,
                ):
                    _emit_long_division(table, dividend, divisor, remainder)
                if remainder:
                    emit_subtract(table, 0, get_accumulator(signed=False))
                table.emit_jump(end_label)
        if isinstance(b, Field) or b > 0:
            with copy_to_scratch(table, get_other_tape(b), a) as dividend:
                _emit_long_division(table, dividend, b, remainder)
    return get_accumulator(is_signed(b) or (is_signed(a) and not remainder))


def emit_shift_right(table: TableBuilder, a: Number, shift_count: Number) -> Field:
    """Emit `a >> shift_count`: skip that many low bits of `a`, and copy the others."""
    with spill_accumulator(table, a) as source:

        def skip_bit(exhausted_label: Label) -> None:
            with table.emit_block() as next_label:
                end_cases = {
                    TapeAction(source.tape, symbol): exhausted_label
                    for symbol in source.symbols + BLANK
                    if symbol not in BITS
                }
                table.emit_switch(
                    "shift", {TapeAction(source.tape, bit, move=RIGHT): next_label for bit in BITS} | end_cases
                )

        if isinstance(shift_count, int) and shift_count <= _MAX_INLINE_LITERAL:
            table.seek_field(source)
            with table.emit_block() as end_label:
                for _ in range(shift_count):
                    skip_bit(end_label)
        else:
            counter = load_accumulator(table, shift_count)
            table.seek_field(source)
            with table.emit_loop() as end_label:
                emit_decrement(table, counter, end_label)
                skip_bit(end_label)
        table.seek_field(get_accumulator())
        copy_numeral(table, ACCUMULATOR, source, old_symbols=get_accumulator().symbols)
    return get_accumulator(source.signed)


def emit_shift_left(
    table: TableBuilder, a: Number, shift_count: Number, width_limit: tuple[Field, Label] | None = None
) -> Field:
    """Emit `a << shift_count`: write that many 0s, then `a`.

    `width_limit` is a (field, label) pair: the code jumps to the label if there are more 0s than the field has cells.
    """
    if isinstance(shift_count, int) and 0 <= shift_count < _MAX_INLINE_LITERAL.bit_length():
        return emit_multiply(table, a, 2**shift_count)
    counter = table.get_open_field(get_other_tape(width_limit[0]) if width_limit else STACK, signed=False)
    assign_field(table, counter, shift_count)
    load_accumulator(table, 0)
    with table.emit_block() as zero_label:
        emit_jump_if(table, a, "eq", 0, zero_label)
        table.seek_field(get_accumulator())
        if width_limit:
            table.seek_field(width_limit[0])
        with table.emit_loop() as end_label:
            emit_decrement(table, counter, end_label)
            table.emit_step("shift", TapeAction(ACCUMULATOR, write="0", move=RIGHT))
            if width_limit:
                _consume_cell(table, *width_limit)
        append_numeral(table, ACCUMULATOR, a)
    assign_field(table, counter, 0)
    return get_accumulator(is_signed(a))


def _consume_cell(table: TableBuilder, field: Field, overflow_label: Label) -> None:
    next_mark = table.marks[field.tape][field.field_index + 1]
    with table.emit_block() as next_label:
        cases = {TapeAction(field.tape, symbol, move=RIGHT): next_label for symbol in field.symbols + BLANK}
        table.emit_switch("room", cases | {TapeAction(field.tape, next_mark): overflow_label})


def emit_bounded_guess(table: TableBuilder, upper_bound: Field) -> Field:
    """Guess one bit for each bit of `upper_bound`, which is nonnegative. A branch whose value exceeds it rejects."""
    guessed = get_accumulator(signed=False)
    with copy_to_scratch(table, STACK, upper_bound._replace(signed=False)) as bound_copy:
        load_accumulator(table, 0)
        table.seek_field(guessed)
        table.seek_field(bound_copy)
        state, next_state = table.begin_fragment("guess")
        for bit, any_bit in itertools.product(BITS, BITS):
            table.add_rule(
                state, state, TapeAction(STACK, any_bit, move=RIGHT), TapeAction(ACCUMULATOR, write=bit, move=RIGHT)
            )
        table.add_rule(state, next_state, TapeAction(STACK, BLANK))
        emit_jump_if(table, trim_sign_bits(table, guessed), "gt", bound_copy, table.get_halt_label("reject", "reject"))
    return guessed
