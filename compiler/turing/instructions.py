"""Translates the instructions of one function to Turing machine states."""

from collections.abc import Callable
from contextlib import suppress
from string import Formatter

from spacebound.compiler.turing import arithmetic
from spacebound.compiler.turing.arrays import ArrayAccessor
from spacebound.compiler.turing.encoding import TAG_MARKS
from spacebound.compiler.turing.frames import CallSite
from spacebound.compiler.turing.numerals import (
    append_numeral,
    emit_increment,
    emit_jump_if,
    load_accumulator,
    write_text,
)
from spacebound.compiler.turing.operands import BackendContext, OperandAccessor, RangedValue
from spacebound.compiler.turing.peephole import PeepholeAnalysis
from spacebound.compiler.turing.table_builder import Label
from spacebound.compiler.turing.tapes import OUTPUT, Field, Number, get_accumulator, is_signed
from spacebound.machine.errors import LimitError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import DIVISION_BY_ZERO, END_OF_STREAM
from spacebound.machine.ir.listing_writer import format_instruction
from spacebound.machine.ir.program import (
    DISCARD,
    MAX_CODE_POINT,
    Function,
    Operand,
    Program,
    Range,
    SourceLocation,
    Tag,
)
from spacebound.machine.sizes.expressions import COMPARISON_OPCODES, apply
from spacebound.machine.sizes.intervals import BIT_RANGE, make_singleton
from spacebound.machine.turing.transition_table import BLANK, Origin

_NEGATED_COMPARISONS = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}

# The method that translates each opcode. A program with any other opcode is rejected.
OPCODE_HANDLERS: dict[str, Callable[..., None]] = {}


def _register_handler(*ops: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def register(method: Callable[..., None]) -> Callable[..., None]:
        OPCODE_HANDLERS.update(dict.fromkeys(ops, method))
        return method

    return register


def make_origin(program: Program, description: str, location: SourceLocation) -> Origin:
    return Origin(description, location, program.get_source_line(location) or "")


class FunctionTranslator:
    def __init__(self, context: BackendContext, function: Function) -> None:
        self._program, self._table, self._reader, self._sizes, self._frames, self._intervals = context
        self._function, self._algebra = function, context.intervals.algebra
        self._peephole = PeepholeAnalysis(function)
        self._operands = OperandAccessor(context, function, self._peephole.definitely_assigned)
        self._arrays = ArrayAccessor(context.table, context.frames, function)
        self._labels = {target: Label() for target in self._peephole.jump_targets}
        self._epilogue_label = Label()
        self._instruction_index = 0

    @property
    def _opcode(self) -> str:
        return self._function.code[self._instruction_index].op

    def translate_function(self) -> None:
        table, function = self._table, self._function
        table.origin = make_origin(self._program, f"(make the frame of {function.name})", function.location)
        self._frames.emit_prologue(function, self._peephole.live_in_locals)
        while self._instruction_index < len(function.code):
            instruction = function.code[self._instruction_index]
            if self._instruction_index in self._labels:
                table.bind_label(self._labels[self._instruction_index])
                self._operands.size_aliases.clear()
            table.origin = make_origin(self._program, format_instruction(instruction), instruction.location)
            OPCODE_HANDLERS[instruction.op](self, *instruction.operands)
            self._instruction_index += 1
        if self._epilogue_label.head_fields is not None:
            table.origin = make_origin(self._program, f"(erase the frame of {function.name})", function.location)
            table.resume_at(self._epilogue_label)
            self._frames.emit_epilogue(function)

    def _get_accumulator_value(self, known_range: Range) -> RangedValue:
        return RangedValue(get_accumulator(signed=not self._algebra.prove_nonnegative(known_range.lo)), known_range)

    def _emit_condition(self, destination: str, emit_test: Callable[[bool, Label], None]) -> None:
        """Store a condition in `destination`, or fuse it with the next branch if nothing else reads it.

        `emit_test(jump_when, label)` emits a jump to `label` that is taken if the condition equals `jump_when`.
        """
        table, operands = self._table, self._operands
        jump = self._peephole.find_fusable_branch(self._instruction_index)
        if jump and self._intervals.prove_contains(operands.variables[destination].range, BIT_RANGE):
            emit_test(jump.op == "jnz", self._labels[int(jump.operands[1])])
            self._instruction_index += 1
            return
        false_label = Label()
        with table.emit_block() as end_label:
            emit_test(False, false_label)
            operands.write_register(destination, operands.get_value(1))
            table.emit_jump(end_label)
            table.resume_at(false_label)
            operands.write_register(destination, operands.get_value(0))

    # Registers and arithmetic.

    @_register_handler("move")
    def _translate_move(self, destination: str, a: Operand) -> None:
        self._operands.write_register(destination, self._operands.get_value(a))

    @_register_handler("input")
    def _translate_input(self, destination: str, size: str) -> None:
        value = RangedValue(self._sizes[size], make_singleton(size))
        if self._peephole.is_block_local(self._instruction_index):
            self._operands.emit_variable_check(destination, value)
            self._operands.size_aliases[destination] = size
        else:
            self._operands.write_register(destination, value)

    @_register_handler(*COMPARISON_OPCODES)
    def _translate_compare(self, destination: str, a: Operand, b: Operand) -> None:
        relation, x, y = self._opcode, self._operands.get_number(a), self._operands.get_number(b)

        def emit_test(jump_when: bool, label: Label) -> None:
            emit_jump_if(self._table, x, relation if jump_when else _NEGATED_COMPARISONS[relation], y, label)

        self._emit_condition(destination, emit_test)

    @_register_handler("add", "sub", "mul", "div", "mod", "shl", "shr", "and", "or", "xor")
    def _translate_arithmetic(self, destination: str, a: Operand, b: Operand) -> None:
        operands, x = self._operands, self._operands.get_number(a)
        in_place = a == destination and destination not in operands.size_aliases
        if self._opcode == "add" and b == 1 and in_place and not is_signed(x):
            emit_jump_if(
                self._table,
                x,
                "ge",
                self._sizes[operands.variables[destination].range.hi],
                operands.get_overflow_label(destination),
            )
            emit_increment(self._table, operands.get_field(destination))
            return
        known_range = None
        with suppress(LimitError):
            known_range = self._intervals.apply_opcode(self._opcode, operands.get_range(a), operands.get_range(b))
        operands.write_register(destination, RangedValue(self._emit_arithmetic(destination, x, b), known_range))

    def _emit_arithmetic(self, destination: str, x: Number, b: Operand) -> Field:
        table, operands, op, y = self._table, self._operands, self._opcode, self._operands.get_number(b)
        if op in ("div", "mod"):
            if not self._algebra.prove_at_most(1, operands.get_range(b).lo):
                emit_jump_if(table, y, "eq", 0, table.get_halt_label("trap", DIVISION_BY_ZERO))
            return arithmetic.emit_divide(table, x, y, remainder=op == "mod")
        if op in ("shl", "shr"):
            shift_count = operands.emit_range_check(
                operands.get_value(b), 0, None, "overflow", "a shift is by a negative number of bits"
            )
            if op == "shr":
                return arithmetic.emit_shift_right(table, x, shift_count)
            return arithmetic.emit_shift_left(
                table,
                x,
                shift_count,
                width_limit=(operands.get_field(destination), operands.get_overflow_label(destination)),
            )
        if op in ("and", "or", "xor"):
            return arithmetic.emit_bitwise(table, op, x, y)
        emitters = {"add": arithmetic.emit_add, "sub": arithmetic.emit_subtract, "mul": arithmetic.emit_multiply}
        return emitters[op](table, x, y)

    # Control.

    @_register_handler("jump")
    def _translate_jump(self, label: int) -> None:
        self._table.emit_jump(self._labels[label])

    @_register_handler("jz", "jnz")
    def _translate_branch(self, a: Operand, label: int) -> None:
        emit_jump_if(
            self._table, self._operands.get_number(a), "eq" if self._opcode == "jz" else "ne", 0, self._labels[label]
        )

    @_register_handler("call")
    def _translate_call(self, destination: str, callee_name: str, *arguments: Operand) -> None:
        operands, callee = self._operands, self._frames.functions_by_name[callee_name]
        numbers = [
            operands.emit_overflow_check(operands.get_value(operand), parameter.range, f"`{parameter.name}`")
            for parameter, operand in zip(callee.arguments, arguments, strict=True)
            if parameter.index_range is None
        ]
        self._frames.emit_call(CallSite(self._function, self._instruction_index), callee, numbers)
        if destination != DISCARD:
            assert callee.result
            operands.write_register(destination, self._get_accumulator_value(callee.result))

    @_register_handler("return")
    def _translate_return(self, *value: Operand) -> None:
        if self._function is self._program.functions[0]:
            self._table.emit_jump(self._table.get_halt_label("halt", "halt"))
            return
        if result_range := self._function.result:
            result = self._operands.emit_overflow_check(self._operands.get_value(value[0]), result_range, "the result")
            load_accumulator(self._table, result)
        self._table.emit_jump(self._epilogue_label)

    @_register_handler("accept", "reject")
    def _translate_verdict(self) -> None:
        self._table.emit_jump(
            self._table.get_halt_label(self._opcode, "accept" if self._opcode == "accept" else "reject")
        )

    @_register_handler("fail")
    def _translate_fail(self, message: str, *values: Operand) -> None:
        """Emit a trap. A state cannot hold a value, so each field of `message` becomes its operand's name."""
        operands, parts = iter(values), Formatter().parse(message)
        text = "".join(literal if field is None else f"{literal}<{next(operands)}>" for literal, field, _, _ in parts)
        self._table.emit_jump(self._operands.get_trap_label("assert", text))

    # Arrays.

    def _get_index_range(self, array: str) -> Range:
        indices = self._operands.variables[array].index_range
        assert indices
        return indices

    @_register_handler("load")
    def _translate_load(self, destination: str, array: str, i: Operand) -> None:
        operands, indices = self._operands, self._get_index_range(array)
        arithmetic.emit_subtract(self._table, operands.emit_index_check(i, array, indices), self._sizes[indices.lo])
        self._arrays.emit_load(array)
        operands.write_register(destination, self._get_accumulator_value(operands.get_range(array)))

    @_register_handler("store")
    def _translate_store(self, array: str, i: Operand, a: Operand) -> None:
        operands, indices = self._operands, self._get_index_range(array)
        index = operands.emit_index_check(i, array, indices)
        value = operands.emit_variable_check(array, operands.get_value(a))
        arithmetic.emit_subtract(self._table, index, self._sizes[indices.lo])
        self._arrays.emit_store(array, value)

    @_register_handler("cell")
    def _translate_cell(self, destination: str, array: str, *indices: Operand) -> None:
        table, axes, flat_index = self._table, self._operands.variables[array].axes, get_accumulator(signed=False)
        first_index, *other_indices = (
            self._operands.emit_index_check(operand, array, axis) for operand, axis in zip(indices, axes, strict=True)
        )
        arithmetic.emit_subtract(table, first_index, self._sizes[axes[0].lo])
        for index, axis in zip(other_indices, axes[1:], strict=True):
            length = self._algebra.simplify_size(apply("+", apply("-", axis.hi, axis.lo), 1))
            arithmetic.emit_multiply(table, flat_index, self._sizes[length])
            arithmetic.emit_subtract(table, arithmetic.emit_add(table, flat_index, index), self._sizes[axis.lo])
        self._operands.write_register(destination, RangedValue(flat_index, self._get_index_range(array)))

    # The input.

    def _store_query_result(self, destination: str) -> None:
        self._operands.write_register(
            destination, self._get_accumulator_value(get_input_model(self._program.input).queries[self._opcode].range)
        )

    @_register_handler("edge")
    def _translate_edge(self, destination: str, u: Operand, v: Operand) -> None:
        self._reader.seek_edge(self._operands.emit_vertex_check(u), self._operands.emit_vertex_check(v))
        self._emit_condition(
            destination, lambda jump_when, label: self._reader.jump_if_symbol("1", label, equal=jump_when)
        )

    @_register_handler("degree")
    def _translate_degree(self, destination: str, v: Operand) -> None:
        self._reader.seek_item(self._operands.emit_vertex_check(v))
        self._reader.count_ones()
        self._store_query_result(destination)

    @_register_handler("neighbor")
    def _translate_neighbor(self, destination: str, v: Operand, i: Operand) -> None:
        self._reader.find_neighbor(self._operands.emit_vertex_check(v), self._operands.get_number(i))
        self._store_query_result(destination)

    @_register_handler("read")
    def _translate_read(self, destination: str, i: Operand) -> None:
        position = self._operands.emit_range_check(
            self._operands.get_value(i), 1, "n", "index", "the input has no such position"
        )
        self._reader.seek_item(position)
        self._read_item(destination)

    @_register_handler("next")
    def _translate_next(self, destination: str) -> None:
        self._reader.jump_if_symbol(BLANK, self._table.get_halt_label("trap", END_OF_STREAM))
        self._read_item(destination)

    def _read_item(self, destination: str) -> None:
        self._reader.read_item(
            signed=not self._algebra.prove_nonnegative(get_input_model(self._program.input).item_query.range.lo)
        )
        self._store_query_result(destination)

    @_register_handler("rewind")
    def _translate_rewind(self) -> None:
        self._reader.rewind_input()

    @_register_handler("more")
    def _translate_more(self, destination: str) -> None:
        self._emit_condition(
            destination, lambda jump_when, label: self._reader.jump_if_symbol(BLANK, label, equal=not jump_when)
        )

    # Coins, guesses and the output.

    @_register_handler("coin")
    def _translate_coin(self, destination: str) -> None:
        def emit_coin_flip(jump_when: bool, label: Label) -> None:
            state, next_state = self._table.begin_fragment("flip")
            self._table.add_rule(state, self._table.make_exit_state(label), coin=int(jump_when))
            self._table.add_rule(state, next_state, coin=int(not jump_when))

        self._emit_condition(destination, emit_coin_flip)

    @_register_handler("guess")
    def _translate_guess(self, destination: str, lo: Operand, hi: Operand, _: Tag) -> None:
        table, operands = self._table, self._operands
        difference = arithmetic.emit_subtract(table, operands.get_number(hi), operands.get_number(lo))
        if not self._algebra.prove_at_most(operands.get_range(lo).hi, operands.get_range(hi).lo):
            emit_jump_if(table, difference, "lt", 0, operands.get_trap_label("index", "there is nothing to guess"))
        guessed = arithmetic.emit_add(table, arithmetic.emit_bounded_guess(table, difference), operands.get_number(lo))
        operands.write_register(
            destination, RangedValue(guessed, Range(operands.get_range(lo).lo, operands.get_range(hi).hi))
        )

    @_register_handler("emit")
    def _translate_emit(self, a: Operand, tag: Tag) -> None:
        table, operands = self._table, self._operands
        if tag == "bool":
            with table.emit_block() as false_label:
                emit_jump_if(table, operands.get_number(a), "eq", 0, false_label)
                append_numeral(table, OUTPUT, 1)
        elif tag == "symbol":
            message = f"`{a}` is not the code of a symbol"
            append_numeral(
                table, OUTPUT, operands.emit_range_check(operands.get_value(a), 0, MAX_CODE_POINT, "index", message)
            )
        else:
            append_numeral(table, OUTPUT, operands.emit_vertex_check(a) if tag == "vertex" else operands.get_number(a))
        write_text(table, OUTPUT, TAG_MARKS[tag])
