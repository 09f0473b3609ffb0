"""Emits array loads and stores. An array is one field, with commas between its cells."""

from collections.abc import Callable
from functools import partial

from spacebound.compiler.turing.frames import FrameManager
from spacebound.compiler.turing.input_reader import skip_items
from spacebound.compiler.turing.numerals import copy_numeral, ensure_on_tape, overwrite_numeral
from spacebound.compiler.turing.table_builder import TableBuilder
from spacebound.compiler.turing.tapes import ACCUMULATOR, GLOBALS, Field, Number, get_accumulator, get_other_tape
from spacebound.machine.ir.program import Function


class ArrayAccessor:
    """Accesses the array cell whose zero-based offset is in the accumulator."""

    def __init__(self, table: TableBuilder, frames: FrameManager, function: Function) -> None:
        self._table, self._frames, self._function = table, frames, function

    def emit_load(self, name: str) -> None:
        self._visit_array(name, self._load_cell)

    def emit_store(self, name: str, value: Number) -> None:
        if isinstance(value, int) or self._frames.find_static_array(self._function, name):
            self._visit_array(name, partial(self._store_cell, value))
            return
        # Copy `value` first: the stack head leaves its frame to find the array.
        with ensure_on_tape(self._table, GLOBALS, value) as saved_value:
            self._visit_array(name, partial(self._store_cell, saved_value))

    def _visit_array(self, name: str, emit_access: Callable[[Field], None]) -> None:
        if array := self._frames.find_static_array(self._function, name):
            emit_access(array)
        else:
            self._frames.visit_passed_array(self._function, name, emit_access)

    def _seek_cell(self, array: Field) -> None:
        self._table.seek_field(array)
        skip_items(self._table, array.tape, get_accumulator(signed=False))

    def _load_cell(self, array: Field) -> None:
        self._seek_cell(array)
        self._table.seek_field(get_accumulator())
        copy_numeral(self._table, ACCUMULATOR, array, old_symbols=get_accumulator().symbols)

    def _store_cell(self, value: Number, array: Field) -> None:
        if isinstance(value, int):
            self._seek_cell(array)
            overwrite_numeral(self._table, array, value)
            return
        with ensure_on_tape(self._table, get_other_tape(array), value) as source:
            self._seek_cell(array)
            overwrite_numeral(self._table, array, source)
