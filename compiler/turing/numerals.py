"""Emits the single-pass fragments over one numeral, or over two in lockstep: copy, count, add and compare."""

import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from spacebound.compiler.turing.table_builder import Label, State, TableBuilder, TapeAction
from spacebound.compiler.turing.tapes import (
    ACCUMULATOR,
    BITS,
    GLOBALS,
    MINUS,
    STACK,
    Field,
    Number,
    encode_numeral,
    get_accumulator,
    is_signed,
)
from spacebound.machine.turing.transition_table import BLANK, LEFT, RIGHT

# Maps two bits to the amount that they add to the carry. Past the ends of both numerals, it is applied to their
# sign extensions, 0 or -1 each, and gives the value of all the remaining bits.
type BitOperation = Callable[[int, int], int]


def build_writer_states(table: TableBuilder, tape: int, text: str, next_state: State) -> State:
    """Create states that write `text` from the head on and go to `next_state`. Return the first of them."""
    for state, symbol in reversed([(table.new_state("write"), symbol) for symbol in text]):
        table.add_rule(state, next_state, TapeAction(tape, write=symbol, move=RIGHT))
        next_state = state
    return next_state


def write_text(table: TableBuilder, tape: int, text: str) -> None:
    for symbol in text:
        table.emit_step("write", TapeAction(tape, write=symbol, move=RIGHT))


def append_numeral(table: TableBuilder, tape: int, source: Number) -> None:
    """Write `source`, a literal or a field of another tape, on the blank cells at the head of `tape`."""
    if isinstance(source, int):
        write_text(table, tape, encode_numeral(source))
    else:
        table.seek_field(source)
        copy_numeral(table, tape, source)


def copy_numeral(table: TableBuilder, tape: int, source: Field, old_symbols: str = "", terminator: str = BLANK) -> None:
    """Copy from the head of `source`'s tape, up to `terminator`, to the head of `tape`.

    What remains of a longer previous numeral, made of `old_symbols`, is erased.
    """
    state, next_state = table.begin_fragment("copy")
    for symbol in source.symbols:
        table.add_rule(
            state, state, TapeAction(source.tape, symbol, move=RIGHT), TapeAction(tape, write=symbol, move=RIGHT)
        )
    for symbol in old_symbols:
        table.add_rule(state, state, TapeAction(source.tape, terminator), TapeAction(tape, symbol, BLANK, RIGHT))
    table.add_rule(
        state, next_state, TapeAction(source.tape, terminator), TapeAction(tape, BLANK if old_symbols else None)
    )


def overwrite_numeral(table: TableBuilder, target: Field, source: Number) -> None:
    """Replace the numeral at the head of `target`'s tape with `source`."""
    if isinstance(source, int):
        write_text(table, target.tape, encode_numeral(source))
        skip_numeral(table, target, write=BLANK)
    else:
        table.seek_field(source)
        copy_numeral(table, target.tape, source, old_symbols=target.symbols)


def skip_numeral(table: TableBuilder, field: Field, write: str | None = None) -> None:
    """Move the head to the end of the numeral of `field`, overwriting it with `write` if that is given."""
    state, next_state = table.begin_fragment("clear" if write else "pass")
    for symbol in field.symbols:
        table.add_rule(state, state, TapeAction(field.tape, symbol, write, RIGHT))
    table.add_rule(state, next_state, TapeAction(field.tape, BLANK))


def assign_field(table: TableBuilder, target: Field, source: Number) -> None:
    """Copy `source` to `target`. A copy between two fields of one tape goes through the accumulator."""
    if isinstance(source, Field) and source.tape == target.tape:
        if source.field_index == target.field_index:
            return
        source = load_accumulator(table, source)
    table.seek_field(target)
    overwrite_numeral(table, target, source)


def load_accumulator(table: TableBuilder, source: Number) -> Field:
    assign_field(table, get_accumulator(), source)
    return get_accumulator(is_signed(source))


@contextmanager
def copy_to_scratch(table: TableBuilder, tape: int, source: Number) -> Iterator[Field]:
    """Yield a copy of `source` in the open field of `tape`, and clear that field afterwards."""
    field = table.get_open_field(tape, is_signed(source))
    assert tape not in table.scratch_tapes
    assign_field(table, field, source)
    table.scratch_tapes.add(tape)
    yield field
    table.scratch_tapes.remove(tape)
    assign_field(table, table.get_open_field(tape), 0)


@contextmanager
def ensure_on_tape(table: TableBuilder, tape: int, source: Number) -> Iterator[Field]:
    """Yield `source` if it is on `tape`, and otherwise a scratch copy there."""
    if isinstance(source, Field) and source.tape == tape:
        yield source
    else:
        with copy_to_scratch(table, tape, source) as field:
            yield field


def spill_accumulator(table: TableBuilder, source: Number) -> AbstractContextManager[Field]:
    """Provide `source` in place, or as a copy on the stack if it is a literal or in the accumulator."""
    is_on_globals = isinstance(source, Field) and source.tape == GLOBALS
    return ensure_on_tape(table, GLOBALS if is_on_globals else STACK, source)


def push_field(table: TableBuilder, tape: int, source: Number, next_mark: str | None = None) -> Field:
    """Write `source` in the open field of `tape`, close it at exactly that width, and open another."""
    if isinstance(source, Field) and source.tape == tape:
        source = load_accumulator(table, source)
    field = table.get_open_field(tape, is_signed(source))
    table.seek_field(field)
    append_numeral(table, tape, source)
    table.emit_step("space", TapeAction(tape, move=RIGHT))
    table.add_field(tape, next_mark)
    return field


def pop_fields(table: TableBuilder, field: Field) -> None:
    """Erase `field` and all later fields. `field` becomes the open field."""
    if table.get_open_field(field.tape).field_index > field.field_index:
        table.seek_field(table.get_open_field(field.tape))
        table.seek_field(field, erase=True)
        table.assume_layout(field.tape, table.marks[field.tape][: field.field_index + 1], field.field_index)


def emit_increment(table: TableBuilder, field: Field) -> None:
    """Add 1 to `field`, which must be nonnegative."""
    table.seek_field(field)
    state, next_state = table.begin_fragment("up")
    table.add_rule(state, state, TapeAction(field.tape, "1", "0", RIGHT))
    table.add_rule(state, next_state, TapeAction(field.tape, "0", "1"))
    table.add_rule(state, next_state, TapeAction(field.tape, BLANK, "1"))


def emit_decrement(table: TableBuilder, field: Field, zero_label: Label) -> None:
    """Subtract 1 from `field`, keeping its length. If it is 0, jump to `zero_label` and leave it undefined."""
    table.seek_field(field)
    state, next_state = table.begin_fragment("down")
    table.add_rule(state, state, TapeAction(field.tape, "0", "1", RIGHT))
    table.add_rule(state, next_state, TapeAction(field.tape, "1", "0"))
    table.add_rule(state, table.make_exit_state(zero_label), TapeAction(field.tape, BLANK))


def _list_read_cases(field: Field | None) -> list[tuple[tuple[TapeAction, ...], int, bool]]:
    """Return (tape actions, digit value, whether the numeral has ended) for each symbol that `field` can have."""
    if field is None:
        return [((), 0, True)]
    bit_cases = [((TapeAction(field.tape, bit, move=RIGHT),), int(bit), False) for bit in BITS]
    terminators = {BLANK: 0, MINUS: -1} if field.signed else {BLANK: 0}
    return [*bit_cases, *(((TapeAction(field.tape, symbol),), digit, True) for symbol, digit in terminators.items())]


def emit_bit_serial_op(
    table: TableBuilder, name_prefix: str, operation: BitOperation, a: Field, b: Field | None = None, carry: int = 0
) -> Field:
    """Replace `a`, the accumulator, with `operation(a, b) + carry`. There is one state for each carry value."""
    for field in filter(None, (a, b)):
        table.seek_field(field)
    start_state, next_state = table.begin_fragment(name_prefix)
    trim_states = {0: _build_trim_state(table, "0", next_state), -1: _build_trim_state(table, "1", next_state)}
    # Once a minus is overwritten, the state has to remember it.
    states, signed = {(carry, False): start_state}, False
    pending = list(states)
    for carry_in, is_past_minus in pending:
        state = states[carry_in, is_past_minus]
        for (a_action,), x, a_ended in (
            [((TapeAction(ACCUMULATOR, BLANK),), -1, True)] if is_past_minus else _list_read_cases(a)
        ):
            for b_actions, y, b_ended in _list_read_cases(b):
                if a_ended and b_ended:
                    high_part = operation(x, y) + carry_in
                    signed = signed or high_part < 0
                    if high_part in trim_states:
                        table.add_rule(
                            state, trim_states[high_part], a_action._replace(write=BLANK, move=LEFT), *b_actions
                        )
                    else:
                        target = build_writer_states(table, ACCUMULATOR, encode_numeral(high_part)[1:], next_state)
                        table.add_rule(
                            state, target, a_action._replace(write=encode_numeral(high_part)[0], move=RIGHT), *b_actions
                        )
                    continue
                total = operation(x & 1, y & 1) + carry_in
                key = total >> 1, x < 0
                if key not in states:
                    states[key] = table.new_state(name_prefix)
                    pending.append(key)
                table.add_rule(state, states[key], a_action._replace(write=str(total & 1), move=RIGHT), *b_actions)
    return get_accumulator(signed)


def _build_trim_state(table: TableBuilder, sign_bit: str, next_state: State) -> State:
    """Create a state that erases redundant sign bits from right to left, and then writes any minus sign."""
    state = table.new_state("trim")
    table.add_rule(state, state, TapeAction(ACCUMULATOR, sign_bit, BLANK, LEFT))
    target = build_writer_states(table, ACCUMULATOR, MINUS, next_state) if sign_bit == "1" else next_state
    for symbol in (BITS.replace(sign_bit, ""), table.marks[ACCUMULATOR]):
        table.add_rule(state, target, TapeAction(ACCUMULATOR, symbol, move=RIGHT))
    return state


def emit_jump_if(table: TableBuilder, a: Number, relation: str, b: Number, label: Label) -> None:
    """Jump to `label` if `a relation b`, by a bit-serial subtraction that writes nothing.

    If both are fields of one tape, `a` is first loaded into the accumulator.
    """
    if isinstance(a, int) and isinstance(b, int):
        if getattr(operator, relation)(a, b):
            table.emit_jump(label)
        return
    if isinstance(a, Field) and isinstance(b, Field) and a.tape == b.tape:
        a = load_accumulator(table, a)
    left, right = (operand if isinstance(operand, Field) else None for operand in (a, b))
    for field in filter(None, (left, right)):
        table.seek_field(field)
    start_state, next_state = table.begin_fragment("compare")
    taken = table.make_exit_state(label)
    # An ordering tests the sign of a - b, or of a - b - 1 for `le` and `gt`.
    is_equality = relation in ("eq", "ne")
    carry = (a if isinstance(a, int) else 0) - (b if isinstance(b, int) else 0) - (1 if relation in ("le", "gt") else 0)
    true_state, false_state = (taken, next_state) if relation in ("eq", "lt", "le") else (next_state, taken)
    states, pending = {carry: start_state}, [carry]
    for carry_in in pending:
        for a_actions, x, a_ended in _list_read_cases(left):
            for b_actions, y, b_ended in _list_read_cases(right):
                total = (x & 1) - (y & 1) + carry_in
                if a_ended and b_ended:
                    high_part = x - y + carry_in
                    target = true_state if (high_part == 0 if is_equality else high_part < 0) else false_state
                elif is_equality and total & 1:
                    target = false_state
                elif total >> 1 in states:
                    target = states[total >> 1]
                else:
                    target = states[total >> 1] = table.new_state("compare")
                    pending.append(total >> 1)
                table.add_rule(states[carry_in], target, *a_actions, *b_actions)


def advance_by_width(table: TableBuilder, number: Number, tape: int) -> None:
    """Move the head of `tape` right by the bit length of `number`, which is not on `tape`, plus one."""
    if isinstance(number, int):
        for _ in encode_numeral(number).removesuffix(MINUS):
            table.emit_step("measure", TapeAction(tape, move=RIGHT))
        table.emit_step("measure", TapeAction(tape, move=RIGHT))
        return
    table.seek_field(number)
    state, next_state = table.begin_fragment("measure")
    for actions, _, ended in _list_read_cases(number):
        table.add_rule(state, next_state if ended else state, *actions, TapeAction(tape, move=RIGHT))
