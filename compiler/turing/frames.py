"""Lays out variables and stack frames on the tapes, and emits calls, returns and lookups of array arguments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacebound.compiler.turing.arithmetic import emit_subtract
from spacebound.compiler.turing.numerals import (
    advance_by_width,
    append_numeral,
    emit_decrement,
    emit_jump_if,
    pop_fields,
    push_field,
    skip_numeral,
)
from spacebound.compiler.turing.sizes import SizeEvaluator
from spacebound.compiler.turing.table_builder import Label, TableBuilder, TapeAction
from spacebound.compiler.turing.tapes import (
    BITS,
    BOOKMARK,
    COMMA,
    FRAME_END,
    GLOBALS,
    MINUS,
    STACK,
    Field,
    Number,
    encode_numeral,
    get_field_mark,
    is_signed,
)
from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.program import Function, Instruction, Program, Variable
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.turing.transition_table import BLANK, LEFT, RIGHT, STAY


class CallSite(NamedTuple):
    """The call at `instruction_index` in `caller`."""

    caller: Function
    instruction_index: int

    @property
    def instruction(self) -> Instruction:
        return self.caller.code[self.instruction_index]


def get_frame_marks(function: Function) -> str:
    """Return the field marks of a frame: at least one letter, then the field for a callee's return address."""
    return (
        "".join(get_field_mark(field_index) for field_index in range(max(1, len(function.stored_variables))))
        + FRAME_END
    )


class FrameManager:
    """`functions` lists the reachable functions. A return address is a call's index among its callee's call sites."""

    def __init__(self, table: TableBuilder, program: Program, sizes: SizeEvaluator, algebra: Algebra) -> None:
        self._table, self._sizes, self._algebra = table, sizes, algebra
        self._globals: dict[str, Field] = {}
        self.functions_by_name = {function.name: function for function in program.functions}
        reachable = CallGraph(self.functions_by_name, roots=[program.functions[0].name]).functions
        self.functions = [function for function in program.functions if function.name in reachable]
        self._call_sites: dict[str, list[CallSite]] = {name: [] for name in reachable}
        for function in self.functions:
            for callee, site in _list_call_sites(function):
                self._call_sites[callee].append(site)
        self._entry_labels = {name: Label() for name in reachable}
        self._return_labels = {site: Label() for sites in self._call_sites.values() for site in sites}

    def find_field(self, function: Function, name: str) -> Field | None:
        """Return the field of the variable `name`, or None if it is an array argument."""
        for field_index, variable in enumerate(function.stored_variables):
            if variable.name == name:
                return Field(STACK, field_index, not self._algebra.prove_nonnegative(variable.range.lo))
        return self._globals.get(name)

    def _assume_frame(self, function: Function, field_index: int | None = None) -> None:
        """Record that the stack head is in a frame of `function`, in field `field_index`, or by default the last."""
        marks = get_frame_marks(function)
        self._table.assume_layout(STACK, marks, len(marks) - 1 if field_index is None else field_index)

    def allocate_globals(self, variables: Sequence[Variable]) -> None:
        table = self._table
        for variable in variables:
            self._globals[variable.name] = table.get_open_field(
                GLOBALS, not self._algebra.prove_nonnegative(variable.range.lo)
            )
            # One head cannot both measure and write, so the bounds of the range are copied to the stack.
            bounds = self._sizes[variable.range.lo], self._sizes[variable.range.hi]
            lo, hi = (bound if isinstance(bound, int) else push_field(table, STACK, bound) for bound in bounds)
            self._allocate_variable(GLOBALS, variable, lo, hi)
            table.add_field(GLOBALS)
            pop_fields(table, Field(STACK, 0))

    def emit_prologue(self, function: Function, live_in_locals: frozenset[str]) -> None:
        """Allocate the locals after the arguments. Only a register in `live_in_locals` needs its initial value."""
        table, marks = self._table, get_frame_marks(function)
        argument_count = len(function.stored_variables) - len(function.locals)
        table.assume_layout(STACK, marks[: argument_count + 1], argument_count)
        table.resume_at(self._entry_labels[function.name])
        for variable in function.locals:
            lo = variable.range.lo
            needs_lo = (
                variable.index_range or variable.name in live_in_locals or not self._algebra.prove_nonnegative(lo)
            )
            self._allocate_variable(STACK, variable, self._sizes[lo] if needs_lo else 0, self._sizes[variable.range.hi])
            table.add_field(STACK, marks[len(table.marks[STACK])])
        if not function.stored_variables:
            table.seek_field(Field(STACK, 0))
            table.add_field(STACK, FRAME_END)

    def _allocate_variable(self, tape: int, variable: Variable, lo: Number, hi: Number) -> None:
        table = self._table
        if variable.index_range is None:
            table.seek_field(table.get_open_field(tape))
            self._allocate_cell(tape, lo, hi)
            return
        remaining_count = emit_subtract(
            table, self._sizes[variable.index_range.hi], self._sizes[variable.index_range.lo]
        )
        table.seek_field(table.get_open_field(tape))
        with table.emit_block() as end_label:
            emit_jump_if(table, remaining_count, "lt", 0, end_label)
            with table.emit_loop():
                self._allocate_cell(tape, lo, hi)
                emit_decrement(table, remaining_count, end_label)
                table.emit_step("mark", TapeAction(tape, write=COMMA, move=RIGHT))

    def _allocate_cell(self, tape: int, lo: Number, hi: Number) -> None:
        """Write `lo`, and move one blank past the longer of `lo` and `hi`. No value between them is longer."""
        table = self._table
        if lo == 0:
            advance_by_width(table, hi, tape)
            return
        append_numeral(table, tape, lo)
        table.emit_step("back", TapeAction(tape, move=LEFT))
        state, next_state = table.begin_fragment("back")
        for symbol in BITS + MINUS if is_signed(lo) else BITS:
            table.add_rule(state, state, TapeAction(tape, symbol, move=LEFT))
        for mark in (table.marks[tape][-1], COMMA):
            table.add_rule(state, next_state, TapeAction(tape, mark, move=RIGHT))
        advance_by_width(table, hi, tape)
        table.emit_step("back", TapeAction(tape, move=LEFT))
        skip_numeral(table, Field(tape, 0, is_signed(lo)))
        table.emit_step("space", TapeAction(tape, move=RIGHT))

    def jump_to_main(self) -> None:
        self._table.emit_jump(self._entry_labels[self.functions[0].name])

    def emit_call(self, site: CallSite, callee: Function, arguments: Sequence[Number]) -> None:
        """Emit a call, which leaves any result in the accumulator. Arguments are immutable, so need no padding."""
        table = self._table
        push_field(table, STACK, self._call_sites[callee.name].index(site), get_field_mark(0))
        for number, next_mark in zip(arguments, get_frame_marks(callee)[1:], strict=False):
            push_field(table, STACK, number, next_mark)
        self._assume_frame(callee, len(arguments))
        table.emit_jump(self._entry_labels[callee.name])
        self._assume_frame(site.caller)
        table.resume_at(self._return_labels[site])

    def emit_epilogue(self, function: Function) -> None:
        for site in self._dispatch_return_address(function, erase=True):
            self._table.emit_jump(self._return_labels[site])

    def _dispatch_return_address(self, function: Function, erase: bool) -> Iterator[CallSite]:
        """Move below the frame of `function`, and branch on its return address. Yield each call site in its branch."""
        table, write = self._table, BLANK if erase else None
        if erase:
            table.seek_field(table.get_open_field(STACK))
        table.seek_field(Field(STACK, 0), erase)
        table.emit_step("back", TapeAction(STACK, move=LEFT))
        table.emit_step("back", TapeAction(STACK, write=write, move=LEFT))
        table.emit_step("back", TapeAction(STACK, move=LEFT))
        sites = {encode_numeral(site_index): site for site_index, site in enumerate(self._call_sites[function.name])}
        # The address is read from right to left, so there is one label for each suffix.
        suffix_labels = {address[start:]: Label() for address in sites for start in reversed(range(len(address) + 1))}
        table.emit_jump(suffix_labels[""])
        for bits, label in suffix_labels.items():
            table.resume_at(label)
            cases = {
                TapeAction(STACK, bit, write, LEFT): suffix_labels[bit + bits]
                for bit in BITS
                if bit + bits in suffix_labels
            }
            match_label = Label()
            table.emit_switch(
                "address", cases | {TapeAction(STACK, FRAME_END, move=RIGHT): match_label} if bits in sites else cases
            )
            if bits in sites:
                table.resume_at(match_label)
                self._assume_frame(sites[bits].caller)
                yield sites[bits]

    def _get_argument_name(self, function: Function, name: str, site: CallSite) -> str:
        return str(site.instruction.operands[2 + [argument.name for argument in function.arguments].index(name)])

    def _list_array_sources(self, array: tuple[str, str]) -> list[tuple[str, str]]:
        """Return the callers' arrays that `array` may alias. Each array is a (function name, variable name) pair."""
        function, name = self.functions_by_name[array[0]], array[1]
        if self.find_field(function, name):
            return []
        return [
            (site.caller.name, self._get_argument_name(function, name, site))
            for site in self._call_sites[function.name]
        ]

    def find_static_array(self, function: Function, name: str) -> Field | None:
        """Return the field of the array `name`, or None if that depends on the call stack."""
        if field := self.find_field(function, name):
            return field
        origins = {
            self.find_field(self.functions_by_name[function_name], array_name)
            for function_name, array_name in compute_postorder([(function.name, name)], self._list_array_sources)
        }
        field, *others = origins - {None}
        return field if field and field.tape == GLOBALS and not others else None

    def visit_passed_array(self, function: Function, name: str, emit_access: Callable[[Field], None]) -> None:
        """Follow the return addresses to the frame that owns array `name`, call `emit_access`, and restore the head."""
        table = self._table
        arrays = compute_postorder([(function.name, name)], self._list_array_sources)[::-1]
        labels: Mapping[tuple[str, str], Label] = {
            array: Label() for array in arrays if self._list_array_sources(array)
        }
        table.seek_field(table.get_open_field(STACK))
        table.emit_step("back", TapeAction(STACK, move=LEFT))
        table.emit_step("mark", TapeAction(STACK, write=BOOKMARK))
        table.emit_step("back", TapeAction(STACK, move=LEFT))
        self._assume_frame(function, len(get_frame_marks(function)) - 2)
        table.emit_jump(labels[function.name, name])

        def seek_bookmark() -> None:
            table.emit_scan("seek", STACK, BOOKMARK, RIGHT, final_move=STAY)
            table.emit_step("mark", TapeAction(STACK, write=FRAME_END))
            self._assume_frame(function)

        with table.emit_block() as end_label:
            for (owner, array_name), label in labels.items():
                self._assume_frame(self.functions_by_name[owner])
                table.resume_at(label)
                for site in self._dispatch_return_address(self.functions_by_name[owner], erase=False):
                    caller_array_name = self._get_argument_name(self.functions_by_name[owner], array_name, site)
                    if not (field := self.find_field(site.caller, caller_array_name)):
                        table.emit_jump(labels[site.caller.name, caller_array_name])
                        continue
                    if field.tape == STACK:
                        emit_access(field)
                    seek_bookmark()
                    if field.tape == GLOBALS:
                        emit_access(field)
                    table.emit_jump(end_label)
            self._assume_frame(function)


def _list_call_sites(function: Function) -> list[tuple[str, CallSite]]:
    calls = (
        (instruction_index, instruction)
        for instruction_index, instruction in enumerate(function.code)
        if instruction.op == "call"
    )
    return [
        (str(instruction.operands[1]), CallSite(function, instruction_index))
        for instruction_index, instruction in calls
    ]
