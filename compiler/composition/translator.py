"""Translates an inner program's IR into functions of its caller: the construction of the composition lemma.

Instructions are copied, except those that read the input, write the output or halt. A dynamic range is widened, and an
explicit check replaces the machine's. For a call that uses the verdict:

    accept    becomes    move answer, 1; jump STOP

`STOP` labels the function's unwinding code, which returns `answer` from the entry.
"""

from typing import cast

import attrs

from spacebound.compiler.composition.defined_inputs import InputQueries
from spacebound.compiler.composition.inner_program import ENTRY_NAME
from spacebound.compiler.composition.inner_variables import (
    InnerValue,
    TranslationContext,
    VariableLocation,
    VariableTranslator,
    format_overflow_message,
)
from spacebound.compiler.lower.function_ir import UNDEFINED, FunctionIR
from spacebound.compiler.lower.values import RValue, make_literal
from spacebound.compiler.resolve.symbols import VERTEX, Scalar
from spacebound.machine.analysis.control_flow import get_jump_targets
from spacebound.machine.ir.instructions import OPCODES, OperandKind, iter_typed_operands
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import DISCARD, Instruction, Operand, Tag, Variable
from spacebound.machine.sizes.expressions import Size, substitute_names
from spacebound.machine.sizes.intervals import BIT_RANGE, VERTEX_RANGE, make_singleton

# Opcodes whose result range comes from interval arithmetic, and is at most twice as wide as the operands.
_ARITHMETIC_OPCODES = ("add", "sub", "mul", "div", "mod", "shr", "and", "or", "xor")


def translate_program(context: TranslationContext) -> None:
    for name, translated_name in context.function_names.items():
        context.inlined_program.functions[translated_name] = _FunctionTranslator(context, name).translate_function()


class _FunctionTranslator(VariableTranslator):
    def translate_function(self) -> FunctionIR:
        function, code, function_span = self._function_ir.function, self._code, self._span
        if self._name == ENTRY_NAME:
            self._emit_run_prologue()
        self._declare_variables()
        targets = {target for instruction in function.code for target in get_jump_targets(instruction)}
        self._labels = {index: code.new_label() for index in targets}
        latch_labels = {vertex_loop.latch: code.new_label() for vertex_loop in self._vertex_loops}
        for index, instruction in enumerate(function.code):
            self._span = self._context.make_span(instruction.location)
            if index in self._labels:
                code.bind_label(self._labels[index])
            for vertex_loop in (vertex_loop for vertex_loop in self._vertex_loops if vertex_loop.header == index):
                assert self._context.queries and self._context.queries.defined_input.vertex_filter
                in_subgraph = self._context.queries.defined_input.vertex_filter(
                    self._lowerer, self._span, self._read_operand(vertex_loop.counter).rvalue
                )
                self._lowerer.emit_jump_if(self._span, in_subgraph, False, latch_labels[vertex_loop.latch])
            if index in latch_labels:
                code.bind_label(latch_labels[index])
            if any(index in vertex_loop.instruction_indices for vertex_loop in self._vertex_loops):
                self._copy_instruction(instruction)
            else:
                self._translate_instruction(self._substitute_first_vertex(instruction, index))
        code.bind_label(self._stop_label)
        self._span = function_span
        self._emit_unwind()
        function_ir = self._lowerer.build_function_ir(self._context.function_names[self._name], function_span)
        with_measure = attrs.evolve(function_ir.function, measure=self._translate_measure())
        return attrs.evolve(
            function_ir, function=with_measure, needs_derived_measure=self._function_ir.needs_derived_measure
        )

    def _substitute_first_vertex(self, instruction: Instruction, instruction_index: int) -> Instruction:
        operands = list(instruction.operands)
        for operand_index in self._context.vertex_representation.list_first_vertex_operands(
            self._name, instruction_index
        ):
            # No inner variable has a name with a space.
            name = operands[operand_index] = f"operand {operand_index}"
            first_vertex = self._emit_outer_vertex(make_literal(1))
            variable = Variable("", VERTEX_RANGE, location=instruction.location)
            self._locations[name] = VariableLocation(
                str(first_vertex.operand), variable, VERTEX, has_declared_range=False
            )
        return attrs.evolve(instruction, operands=tuple(operands))

    def _emit_run_prologue(self) -> None:
        """Reset the shared state, so that no value remains from an earlier run."""
        self._adapter.emit_prologue(self._lowerer, self._span)
        if self._context.stopping_functions:
            self._code.emit_op(self._span, "move", self._context.stopped_flag, 0)
        for name, location in self._context.globals.items():
            # An array's initializer may rely on the cells having their default values.
            is_initialized = (
                len(self._context.inner.globals[name].initializer.function.code) > 1
                and not location.inner_variable.index_range
            )
            if not (is_initialized or location.inner_variable.catalytic):
                self._reset_variable(name, location)

    def _translate_measure(self) -> Size | None:
        function = self._function_ir.function
        if function.measure is None:
            return None
        registers = {
            name: str(self._lowerer.locals[symbol].operands[0]) for name, symbol in self._sizes.variables.items()
        }
        sizes = {name: substitute_names(size, registers) for name, size in self._sizes.substitutions.items()}
        return substitute_names(
            function.measure,
            sizes | {argument.name: self._locations[argument.name].operand for argument in function.arguments},
        )

    def _emit_unwind(self) -> None:
        """Emit the return path of a finished run, whose result is set. Callees also set `stopped_flag`."""
        if self._name == ENTRY_NAME:
            for location in (
                instruction for instruction in self._context.globals.values() if instruction.inner_variable.catalytic
            ):
                self._code.emit_op(self._span, "restored", location.operand)
            results = [self._adapter.result_value.operand] if self._result_type else []
            self._code.emit_op(self._span, "return", *results)
            return
        self._code.emit_op(self._span, "move", self._context.stopped_flag, 1)
        dummy_results = (
            [self._lowerer.emit_size(self._span, self._result_type.range.lo).operand] if self._result_type else []
        )
        self._code.emit_op(self._span, "return", *dummy_results)

    def _read_position(self, operand: Operand) -> RValue:
        noun = "vertex" if self._context.inner.header.input.has_vertices else "position"
        return self._emit_range_check(
            self._read_operand(operand), VERTEX_RANGE, "{} is not a " + noun + ": they are {}..{}"
        )

    def _read_outer_vertex(self, operand: Operand) -> RValue:
        position = self._read_position(operand)
        return position if self._uses_outer_ids(operand) else self._emit_outer_vertex(position)

    def _translate_operands(self, instruction: Instruction) -> list[Operand]:
        def translate_operand(kind: OperandKind, operand: Operand) -> Operand:
            if kind is OperandKind.LABEL:
                return self._labels[int(operand)]
            if kind is OperandKind.TAG:
                return "int" if operand == "vertex" and not self._context.has_same_vertices else operand
            if kind is OperandKind.MESSAGE:
                return operand if self._context.has_same_vertices else str(operand).replace("{vertex}", "{}")
            return (
                operand
                if kind is OperandKind.SIZE or operand == UNDEFINED
                else self._read_operand(operand).rvalue.operand
            )

        return [translate_operand(*typed_operand) for typed_operand in iter_typed_operands(instruction)]

    def _copy_instruction(self, instruction: Instruction) -> None:
        self._code.emit_op(self._span, instruction.op, *self._translate_operands(instruction))

    def _translate_instruction(self, instruction: Instruction) -> None:
        body, code, span, context = self._lowerer, self._code, self._span, self._context
        match instruction.op, instruction.operands:
            case "input", (destination, size) if self._uses_outer_ids(destination):
                self._write_register(
                    destination, InnerValue(self._emit_outer_vertex(self._emit_size(size)), VERTEX_RANGE)
                )
            case "input", (destination, size):
                self._write_register(destination, InnerValue(self._emit_size(size), make_singleton(size)))
            case "call", (destination, str(callee), *arguments):
                self._translate_call(destination, callee, arguments)
            case "return", () if self._name == ENTRY_NAME:
                self._adapter.handle_halt(body, self._inlined_program.span)
                code.emit_op(span, "jump", self._stop_label)
            case "return", (value,) if result_range := self._function_ir.function.result:
                checked = self._emit_range_check(self._read_operand(value), result_range, format_overflow_message(""))
                code.emit_op(span, "return", checked.operand)
            case ((("accept" | "reject") as verdict), ()):
                self._adapter.handle_verdict(body, self._inlined_program.span, verdict == "accept")
                code.emit_op(span, "jump", self._stop_label)
            case "emit", (value, tag):
                self._translate_emit(value, cast(Tag, tag))
            case "load", (destination, array, i):
                location = self._get_location(array)
                cell = code.emit_value(
                    span,
                    self._read_operand(array).rvalue.type,
                    "load",
                    location.operand,
                    self._emit_checked_index(location, i),
                )
                self._write_register(destination, InnerValue(cell, location.inner_variable.range))
            case "store", (array, i, value):
                location = self._get_location(array)
                index = self._emit_checked_index(location, i)
                stored = self._emit_range_check(
                    self._read_operand(value),
                    location.inner_variable.range,
                    format_overflow_message(location.inner_variable.name),
                )
                code.emit_op(span, "store", location.operand, index, stored.operand)
            case "cell", (destination, array, *indices) if not self._sizes.is_static(
                *self._get_location(array).inner_variable.axes
            ):
                self._write_register(
                    destination, InnerValue(self._emit_flat_index(self._get_location(array), indices), None)
                )
            case op, operands if context.queries and op in (
                *context.inner.model.queries,
                *context.inner.model.head_ops,
            ):
                self._translate_query(context.queries, op, operands)
            case op, (destination, *sources) if (
                OperandKind.DESTINATION in OPCODES[op].operands.values() and UNDEFINED not in sources
            ):
                self._translate_computation(instruction, destination, sources)
            case _:
                self._copy_instruction(instruction)

    def _translate_computation(self, instruction: Instruction, destination: Operand, sources: list[Operand]) -> None:
        location, body = self._get_location(destination), self._lowerer
        assert isinstance(location.static_type, Scalar)
        if instruction.op == "move" and location.has_declared_range:
            self._write_register(destination, self._read_operand(sources[0]))
        elif instruction.op in _ARITHMETIC_OPCODES and (location.has_declared_range or destination not in sources):
            a, b = map(self._read_operand, sources)
            assert a.inner_range and b.inner_range
            if self._sizes.is_static(a.inner_range, b.inner_range, location.inner_variable.range):
                self._code.emit_op(self._span, instruction.op, location.operand, a.rvalue.operand, b.rvalue.operand)
                return
            range_ = body.intervals.apply_opcode(instruction.op, a.rvalue.range, b.rvalue.range)
            value = self._code.emit_value(
                self._span, Scalar(range_), instruction.op, a.rvalue.operand, b.rvalue.operand
            )
            inner_range = self._context.inner.intervals.apply_opcode(instruction.op, a.inner_range, b.inner_range)
            self._write_register(destination, InnerValue(value, inner_range))
        else:
            self._copy_instruction(instruction)
            if location.has_declared_range:
                self._emit_range_check(
                    InnerValue(self._read_operand(destination).rvalue, None),
                    location.inner_variable.range,
                    format_overflow_message(location.inner_variable.name),
                )

    def _translate_call(self, destination: Operand, callee: str, arguments: list[Operand]) -> None:
        code, span, context = self._code, self._span, self._context
        function = context.inner.functions[callee].function
        values = []
        for operand, parameter in zip(arguments, function.arguments, strict=True):
            value = self._read_operand(operand)
            is_in_range = (
                not parameter.index_range
                and value.inner_range
                and context.inner.intervals.prove_contains(parameter.range, value.inner_range)
            )
            values.append(
                self._emit_range_check(value, parameter.range, "").operand if is_in_range else value.rvalue.operand
            )
        if intrinsic := identify_intrinsic(function):
            ranges = tuple(self._sizes.compute_hull(argument.range) for argument in function.arguments)
            name = self._inlined_program.module.instantiate_intrinsic(intrinsic, ranges, span)
            call_operands, result_range = [name, *values], self._inlined_program.module.functions[name].function.result
        else:
            result_type = context.translate_result_type(callee)
            captures = self._inlined_program.get_capture_operands(self._lowerer)
            call_operands = [context.function_names[callee], *captures, *values]
            result_range = result_type.range if result_type else None
        if destination == DISCARD or not result_range:
            code.emit_op(span, "call", DISCARD, *call_operands)
        elif callee not in context.stopping_functions and (
            intrinsic or self._sizes.is_static(self._get_location(destination).inner_variable.range)
        ):
            code.emit_op(span, "call", self._get_location(destination).operand, *call_operands)
            if self._get_location(destination).has_declared_range:
                self._emit_range_check(
                    InnerValue(self._read_operand(destination).rvalue, None),
                    self._get_location(destination).inner_variable.range,
                    format_overflow_message(self._get_location(destination).inner_variable.name),
                )
            return
        else:
            result = code.emit_value(span, Scalar(result_range), "call", *call_operands)
        if callee in context.stopping_functions:
            code.emit_op(span, "jnz", context.stopped_flag, self._stop_label)
        if destination != DISCARD:
            self._write_register(destination, InnerValue(result, function.result))

    def _translate_emit(self, operand: Operand, tag: Tag) -> None:
        queries, continue_label = self._context.queries, self._code.new_label()
        if tag != "vertex":
            value = attrs.evolve(self._read_operand(operand).rvalue, tag=tag)
        elif queries and queries.defined_input.vertex_filter:
            value = attrs.evolve(self._read_outer_vertex(operand), range=VERTEX.range, tag=tag)
        else:
            value = self._emit_range_check(
                self._read_operand(operand), VERTEX_RANGE, "{} is not a vertex: they are {}..{}", always=True
            )
            value = RValue(value.operand, self._sizes.compute_hull(VERTEX_RANGE), self._context.translate_tag(tag))
        self._adapter.handle_emit(self._lowerer, self._span, value, continue_label)
        if "emit" in self._adapter.stop_opcodes:
            self._code.emit_op(self._span, "jump", self._stop_label)
        self._code.bind_label(continue_label)

    def _translate_query(self, queries: InputQueries, op: str, operands: tuple[Operand, ...]) -> None:
        body, span, model, head = self._lowerer, self._span, self._context.inner.model, self._context.head_position
        match op, operands:
            case "rewind", ():
                self._code.emit_op(span, "move", head.operand, 0)
                return
            case "more", _:
                self._write_register(
                    operands[0], InnerValue(body.emit_binary(span, "<", head, self._emit_size("n")), BIT_RANGE)
                )
                return
            case "edge", (_, u, v):
                result = queries.emit_outer_edge(body, span, self._read_outer_vertex(u), self._read_outer_vertex(v))
            case "degree", (_, v):
                result = queries.emit_degree(body, span, self._read_position(v))
            case "neighbor", (_, v, i):
                result = queries.emit_neighbor(body, span, self._read_position(v), self._read_operand(i).rvalue)
            case _:
                if op == "next":
                    self._code.emit_op(span, "add", head.operand, head.operand, 1)
                position = head if op == "next" else self._read_position(operands[1])
                result = queries.emit_item(
                    body, span, position, Scalar(self._sizes.compute_hull(model.item_query.range))
                )
                self._emit_range_check(
                    InnerValue(result, None), model.item_query.range, "the input has {}, not in {}..{}"
                )
        if op in ("edge", "neighbor") and any(
            instruction.op == "degree" for instruction in self._function_ir.function.code
        ):
            self._emit_degree_assertion(queries, op, result, *operands[1:])
        self._write_register(operands[0], InnerValue(result, model.queries[op].range))

    def _emit_degree_assertion(self, queries: InputQueries, op: str, result: RValue, v: Operand, i: Operand) -> None:
        """Assert that `result` agrees with the degree of `v`. The check cannot fail.

        It gives the prover a fact that it assumes of a real graph, and that the inner program's proofs may need.
        """
        body, span, success_label = self._lowerer, self._span, self._code.new_label()
        if self._uses_outer_ids(v):
            return
        body.emit_jump_if(span, result, op == "neighbor", success_label)
        degree = queries.emit_degree(body, span, self._read_operand(v).rvalue)
        if op == "neighbor":
            rank = self._read_operand(i).rvalue
            body.emit_jump_if(span, body.emit_binary(span, "<", rank, make_literal(1)), True, success_label)
            body.emit_jump_if(span, body.emit_binary(span, ">", rank, degree), True, success_label)
        else:
            body.emit_jump_if(span, degree, True, success_label)
        self._code.emit_op(span, "fail", "the degree of a vertex disagrees with its edges")
        self._code.bind_label(success_label)
