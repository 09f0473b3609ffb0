"""Emits the fragments that read the input tape. Between fragments, its head is never before the first item."""

from spacebound.compiler.turing.arithmetic import emit_subtract
from spacebound.compiler.turing.numerals import (
    assign_field,
    build_writer_states,
    copy_numeral,
    copy_to_scratch,
    emit_decrement,
    emit_increment,
    emit_jump_if,
    load_accumulator,
    skip_numeral,
)
from spacebound.compiler.turing.table_builder import Label, State, TableBuilder, TapeAction
from spacebound.compiler.turing.tapes import (
    ACCUMULATOR,
    COMMA,
    INPUT,
    STACK,
    Field,
    Number,
    encode_numeral,
    get_accumulator,
)
from spacebound.machine.ir.program import InputType
from spacebound.machine.turing.transition_table import BLANK, LEFT, RIGHT, NegatedSymbols

_UNSIGNED_ACCUMULATOR = get_accumulator(signed=False)


def skip_items(table: TableBuilder, tape: int, count: Field, separator: str | None = COMMA) -> None:
    """Move the head of `tape` over `count` items, consuming `count`. If `separator` is None, an item is one cell."""
    with table.emit_loop() as end_label:
        emit_decrement(table, count, end_label)
        _skip_item(table, tape, separator)


def _skip_item(table: TableBuilder, tape: int, separator: str | None) -> None:
    if separator:
        table.emit_scan("skip", tape, separator, RIGHT, final_move=RIGHT)
    else:
        table.emit_step("skip", TapeAction(tape, move=RIGHT))


class InputReader:
    """Reads input items: the symbols of a word, the numerals of an array, or the rows of an adjacency matrix."""

    def __init__(self, table: TableBuilder, input_type: InputType, boundary: str) -> None:
        self.table, self._alphabet, self._boundary = table, input_type.alphabet, boundary
        self._separator = None if input_type.alphabet else COMMA

    def rewind_input(self) -> None:
        self.table.emit_step("rewind", TapeAction(INPUT, move=LEFT))
        self.table.emit_scan("rewind", INPUT, self._boundary, LEFT, final_move=RIGHT)

    def seek_item(self, position: Number) -> None:
        self.rewind_input()
        skip_items(self.table, INPUT, emit_subtract(self.table, position, 1), self._separator)

    def jump_if_symbol(self, symbol: str, label: Label, equal: bool = True) -> None:
        """Jump to `label` if the input head is on `symbol` or, when `equal` is false, if it is not."""
        with self.table.emit_block() as fallthrough:
            match_label, mismatch_label = (label, fallthrough) if equal else (fallthrough, label)
            self.table.emit_switch(
                "look",
                {TapeAction(INPUT, symbol): match_label, TapeAction(INPUT, NegatedSymbols(symbol)): mismatch_label},
            )

    def read_numeral(self, signed: bool) -> Field:
        """Load the numeral at the head, and move over it."""
        self.table.seek_field(get_accumulator())
        copy_numeral(
            self.table, ACCUMULATOR, Field(INPUT, 0, signed), old_symbols=get_accumulator().symbols, terminator=COMMA
        )
        self.table.emit_step("skip", TapeAction(INPUT, move=RIGHT))
        return get_accumulator(signed)

    def read_item(self, signed: bool) -> None:
        """Load the symbol or the numeral at the head, and move over it."""
        if not self._alphabet:
            self.read_numeral(signed)
            return
        table = self.table
        table.seek_field(get_accumulator())
        # A symbol's value is its code point. Numerals with a common suffix share the states that write it.
        state, next_state = table.begin_fragment("symbol")
        writers: dict[str, State] = {"": next_state}
        for symbol in self._alphabet:
            code = encode_numeral(ord(symbol))
            for start in reversed(range(len(code))):
                if code[start:] not in writers:
                    writers[code[start:]] = build_writer_states(
                        table, ACCUMULATOR, code[start], writers[code[start + 1 :]]
                    )
            table.add_rule(state, writers[code], TapeAction(INPUT, symbol, move=RIGHT))
        skip_numeral(table, get_accumulator(), write=BLANK)

    def count_items(self, group_size: int = 1) -> Field:
        """Count the groups of `group_size` items from the head to the end of the input."""
        load_accumulator(self.table, 0)
        with self.table.emit_loop() as end_label:
            self.jump_if_symbol(BLANK, end_label)
            for _ in range(group_size):
                _skip_item(self.table, INPUT, self._separator)
            emit_increment(self.table, _UNSIGNED_ACCUMULATOR)
        return _UNSIGNED_ACCUMULATOR

    def seek_edge(self, u: Number, v: Number) -> None:
        """Move the head to entry (`u`, `v`) of the adjacency matrix."""
        self.seek_item(u)
        skip_items(self.table, INPUT, emit_subtract(self.table, v, 1), separator=None)

    def count_ones(self) -> Field:
        """Count the 1s in the matrix row that starts at the head, and move past that row."""
        table = self.table
        load_accumulator(table, 0)
        with table.emit_loop() as end_label:
            state, next_state = table.begin_fragment("row")
            table.add_rule(state, state, TapeAction(INPUT, "0", move=RIGHT))
            table.add_rule(state, next_state, TapeAction(INPUT, "1", move=RIGHT))
            table.add_rule(state, table.make_exit_state(end_label), TapeAction(INPUT, COMMA, move=RIGHT))
            emit_increment(table, _UNSIGNED_ACCUMULATOR)
        return _UNSIGNED_ACCUMULATOR

    def compute_max_degree(self) -> Field:
        table = self.table
        self.rewind_input()
        with copy_to_scratch(table, STACK, 0) as max_degree:
            with table.emit_loop() as end_label, table.emit_block() as next_row:
                self.jump_if_symbol(BLANK, end_label)
                emit_jump_if(table, self.count_ones(), "le", max_degree, next_row)
                assign_field(table, max_degree, _UNSIGNED_ACCUMULATOR)
            return load_accumulator(table, max_degree)

    def find_neighbor(self, v: Number, i: Number) -> None:
        """Load the column of the `i`-th 1 in row `v`, or 0 if there is none."""
        table, missing_label = self.table, Label()
        self.seek_item(v)
        with copy_to_scratch(table, STACK, emit_subtract(table, i, 1)) as skip_count, table.emit_block() as found_label:
            emit_jump_if(table, skip_count, "lt", 0, missing_label)
            load_accumulator(table, 0)
            with table.emit_loop(), table.emit_block() as next_column:
                emit_increment(table, _UNSIGNED_ACCUMULATOR)
                edge_label = Label()
                cases = {
                    TapeAction(INPUT, "0", move=RIGHT): next_column,
                    TapeAction(INPUT, "1", move=RIGHT): edge_label,
                }
                table.emit_switch("row", cases | {TapeAction(INPUT, COMMA): missing_label})
                table.resume_at(edge_label)
                emit_decrement(table, skip_count, found_label)
            table.resume_at(missing_label)
            load_accumulator(table, 0)
