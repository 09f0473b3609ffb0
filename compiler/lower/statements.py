"""Lowers the statements of a function body to instructions.

`while x: BODY` becomes `header: jz x, break`, then BODY, then `jump header`.
"""

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower import arrays, calls, loops, packing, sequences
from spacebound.compiler.lower.expressions import ExpressionLowerer
from spacebound.compiler.lower.function_ir import FunctionIR
from spacebound.compiler.lower.module_context import ModuleContext
from spacebound.compiler.lower.values import (
    RValue,
    StaticType,
    Storage,
    build_size_expression,
    flatten_argument,
    get_variable_symbol,
    make_variable,
)
from spacebound.compiler.lower.vertex_uses import VertexUses
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import (
    Array,
    Builtin,
    FunctionSymbol,
    InputSequence,
    PackedTuple,
    ProgramSymbol,
    Scalar,
    VariableSymbol,
)
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.ir.program import DISCARD, Function

# For a `return` of a value, in the functions that cannot have a result type.
_ENTRY_RETURN_HINTS = {
    "main": "`main` gives a verdict with `accept` or `reject`, and writes a value with `emit`; a bare `return` ends it",
    "verify": "`verify` passes the output by ending, and fails it with `assert CONDITION`",
}


class FunctionLowerer(ExpressionLowerer):
    def __init__(self, module: ModuleContext, prefix: str, result_type: Scalar | None = None) -> None:
        super().__init__(module, prefix)
        self._result_type = result_type
        self.variable_names = UniqueNames(module.reserved_names)
        self._emitted_values: list[tuple[Span, RValue]] = []
        self._loop_labels: list[tuple[int, int]] = []
        self._array_names: dict[tuple[str, Array], str] = {}
        self._has_error = False
        self._function_name = ""

    def declare_argument(self, span: Span, argument: VariableSymbol, static_type: StaticType) -> Storage:
        """Declare the machine-level arguments that hold `argument`, and return its storage."""
        variables = [
            make_variable(self.variable_names.allocate_name(name), leaf_type, span.location)
            for name, leaf_type in flatten_argument(argument.name, static_type)
        ]
        self.builder.arguments += variables
        self.locals[argument] = Storage(tuple(variable.name for variable in variables), static_type)
        return self.locals[argument]

    def build_function_ir(self, name: str, span: Span) -> FunctionIR:
        """Return the IR of the lowered body. After an error, the function has no code."""
        if self._has_error:
            return FunctionIR(Function(name, (), (), None, (), span.location))
        function = self.builder.build_function(
            name,
            packing.compute_packed_type(self.intervals, self._result_type).range if self._result_type else None,
            span.location,
        )
        if self._result_type and (function.code[-1].op, function.code[-1].operands) == ("return", ()):
            hint = "end every path with `return VALUE`"
            self.module.diagnostics.add_diagnostic(
                span, "this function can reach its end without returning a value", hint
            )
        return FunctionIR(function, self.builder.virtual_registers, tuple(self._emitted_values))

    def lower_function(self, block: syntax.Block, name: str) -> None:
        self._function_name = name
        self.vertex_uses = VertexUses(block, self._result_type, self.get_signature)
        self.lower_block(block)

    def lower_block(self, block: syntax.Block) -> None:
        for node in block:
            try:
                self._lower_statement(node)
            except CompileError as error:
                self.module.diagnostics.add_error(error)
                self._has_error = True
                # Later statements in the block may use the variable whose declaration failed.
                if isinstance(node, syntax.Declare | syntax.Unpack):
                    break

    def _lower_statement(self, node: syntax.Node) -> None:
        span, builder = node.span, self.builder
        match node:
            case syntax.Declare():
                self._lower_declaration(node)
            case syntax.Unpack(names, source):
                for name, element in zip(names, self._lower_tuple(source, len(names)), strict=True):
                    if name.text != DISCARD:
                        self._lower_declaration(
                            syntax.Declare("let", name, None, self.bind_temporary(span, element), span=span)
                        )
            case syntax.Assign(syntax.Tuple(targets), "", source):
                # All values are read before any target is written, so `a, b = b, a` swaps.
                first, *remaining = self._lower_tuple(source, len(targets))
                mutable_registers = self.mutable_registers | self.module.mutable_registers
                remaining = [
                    self.emit_copy(span, element) if element.operand in mutable_registers else element
                    for element in remaining
                ]
                for target, element in zip(targets, (first, *remaining), strict=True):
                    self._lower_assignment(syntax.Assign(target, "", self.bind_temporary(span, element), span=span))
            case syntax.Assign(syntax.Tuple()):
                raise CompileError(span, "only `=` assigns several values", "change them one at a time")
            case syntax.Assign():
                self._lower_assignment(node)
            case syntax.If():
                self._lower_if(node)
            case syntax.While(test, measure, body):
                if measure:
                    builder.loop_measures.append(loops.convert_loop_measure(self, measure))
                header_label, break_label = builder.new_label(), builder.new_label()
                builder.bind_label(header_label)
                self.lower_branch(test, False, break_label)
                self._lower_loop_body(body, header_label, break_label)
                builder.emit_op(span, "jump", header_label)
                builder.bind_label(break_label)
            case syntax.For(name, iterable, body, second_name):
                with loops.lower_for_loop(self, name, iterable, second_name) as loop:
                    self._lower_loop_body(body, loop.continue_label, loop.break_label)
            case syntax.Jump("pass"):
                pass
            case syntax.Jump("accept" | "reject" as verdict):
                builder.emit_op(span, verdict)
            case syntax.Jump(keyword):
                if not self._loop_labels:
                    raise CompileError(span, f"`{keyword}` is outside a loop", "leave a function with `return`")
                continue_label, break_label = self._loop_labels[-1]
                builder.emit_op(span, "jump", break_label if keyword == "break" else continue_label)
            case syntax.Return(syntax.Node() as source) if isinstance(self._result_type, PackedTuple):
                values = self._lower_tuple(source, len(self._result_type.parts))
                builder.emit_op(span, "return", packing.emit_pack(self, span, values, self._result_type).operand)
            case syntax.Return(syntax.Node()) if self._function_name in _ENTRY_RETURN_HINTS:
                hint = _ENTRY_RETURN_HINTS[self._function_name]
                raise CompileError(span, f"`{self._function_name}` has no result type, and returns no value", hint)
            case syntax.Return(syntax.Tuple()):
                hint = "give each a type, as in `-> (bool, 0..n)`"
                raise CompileError(span, "this function does not return several values", hint)
            case syntax.Return(None) if self._result_type:
                raise CompileError(span, "this `return` needs a value", "write `return VALUE`, of the result type")
            case syntax.Return(syntax.Node()) if not self._result_type:
                hint = "add `-> TYPE` before the `:` of its `def`, as in `-> bool` or `-> 0..n`"
                raise CompileError(span, "this function has no result type", hint)
            case syntax.Return(value):
                builder.emit_op(span, "return", *([self.lower_value(value).operand] if value else []))
            case syntax.Emit(syntax.Tuple(parts)):
                for part in parts:
                    self._lower_statement(syntax.Emit(part, span=span))
            case syntax.Emit(syntax.Call(syntax.Name(_, FunctionSymbol() | VariableSymbol())) as call):
                for element in calls.lower_call_results(self, call):
                    self.emit_output(span, element)
            case syntax.Emit(operand) if sequences.is_text_expression(operand):
                self._emit_text(span, operand)
            case syntax.Emit(operand):
                self._emit_expression(span, operand)
            case syntax.Assert():
                self._lower_assert(node)
            case syntax.ExpressionStatement(syntax.Call(function) as call):
                if isinstance(function.symbol, Builtin):
                    self.lower_value(call)
                else:
                    calls.lower_call_statement(self, call)
            case syntax.ExpressionStatement(value):
                if syntax.get_plain_text(value) is None:
                    self.lower_value(value)
                    hint = "assign with `=`, or write it out with `emit`; a lambda without a result must be a call"
                    raise CompileError(span, "this value is not used", hint)

    def _lower_tuple(self, node: syntax.Node, expected_count: int) -> list[RValue]:
        """Lower `node`, which must produce `expected_count` values."""
        if isinstance(node, syntax.Conditional):
            return self._lower_conditional_tuple(node, expected_count)
        is_user_call = isinstance(node, syntax.Call) and not isinstance(node.function.symbol, Builtin | ProgramSymbol)
        values = (
            calls.lower_call_results(self, node)
            if isinstance(node, syntax.Call) and is_user_call
            else self.lower_values(syntax.get_elements(node))
        )
        if len(values) != expected_count:
            message = f"{expected_count} values are needed here, and this gives {len(values)}"
            raise CompileError(node.span, message, "write them with commas, or call a function that returns several")
        return values

    def _lower_conditional_tuple(self, node: syntax.Conditional, expected_count: int) -> list[RValue]:
        span, builder = node.span, self.builder
        registers = [builder.new_register(span) for _ in range(expected_count)]
        else_label, end_label = builder.new_label(), builder.new_label()
        self.lower_branch(node.test, False, else_label)
        branch_values = []
        for branch, label in ((node.then_value, else_label), (node.else_value, end_label)):
            branch_values.append(self._lower_tuple(branch, expected_count))
            for register, value in zip(registers, branch_values[-1], strict=True):
                builder.emit_move(span, register, value)
            builder.emit_op(span, "jump", end_label)
            builder.bind_label(label)
        return [self.join_values(register, values) for register, *values in zip(registers, *branch_values, strict=True)]

    def _emit_expression(self, span: Span, operand: syntax.Node) -> None:
        """Lower `emit operand`. An integer used as a vertex prints as a label, or gets a note if that needs a check."""
        value = self.lower_value(operand)
        if value.tag == "int" and self.vertex_uses.is_checked_vertex(operand, self._is_vertex):
            self._emitted_values.append((span, attrs.evolve(value, tag="vertex")))
            self.builder.emit_op(span, "emit", value.operand, "vertex")
            return
        if value.tag == "int" and self.vertex_uses.is_unchecked_vertex(operand, self._is_vertex):
            text = " ".join(operand.span.source.text[operand.span.start : operand.span.end].split())
            self.module.notes[span.location] = (
                f"`{text}` is used as a vertex, but prints as a plain number. To print the label of a number x, "
                "write `emit vertex(x)`, under `if 1 <= x <= n:` if x may be outside that range."
            )
        self.emit_output(span, value)

    def emit_output(self, span: Span, value: RValue) -> None:
        builder = self.builder
        self._emitted_values.append((span, value))
        if value.tag != "vertex" or self.intervals.algebra.prove_at_most(1, value.range.lo):
            builder.emit_op(span, "emit", value.operand, value.tag)
            return
        # The value comes from `neighbor`, which may return 0. That is not a vertex, and has no label.
        zero_label, end_label = builder.new_label(), builder.new_label()
        self.emit_jump_if(span, value, False, zero_label)
        builder.emit_op(span, "emit", value.operand, "vertex")
        builder.emit_op(span, "jump", end_label)
        builder.bind_label(zero_label)
        builder.emit_op(span, "emit", 0, "int")
        builder.bind_label(end_label)

    def _emit_text(self, span: Span, node: syntax.Node) -> None:
        if isinstance(node, syntax.Conditional):
            then_block = (syntax.Emit(node.then_value, span=span),)
            else_block = (syntax.Emit(node.else_value, span=span),)
            self._lower_if(syntax.If((node.test,), (then_block,), else_block, span=span))
            return
        if (text := syntax.get_plain_text(node)) is None:
            raise CompileError(node.span, "an f-string cannot be emitted", "emit its parts one at a time")
        for symbol in sequences.make_symbol_literals(text):
            self.emit_output(span, symbol)

    def _lower_loop_body(self, body: syntax.Block, continue_label: int, break_label: int) -> None:
        self._loop_labels.append((continue_label, break_label))
        self.lower_block(body)
        self._loop_labels.pop()

    def _lower_if(self, node: syntax.If) -> None:
        end_label = self.builder.new_label()
        for test, block in zip(node.tests, node.blocks, strict=True):
            else_label = self.builder.new_label()
            self.lower_branch(test, False, else_label)
            self.lower_block(block)
            self.builder.emit_op(test.span, "jump", end_label)
            self.builder.bind_label(else_label)
        self.lower_block(node.else_block)
        self.builder.bind_label(end_label)

    def _lower_assert(self, node: syntax.Assert) -> None:
        if isinstance(node.test, syntax.Tuple):
            hint = 'write `assert x, "why"` without brackets'
            raise CompileError(node.test.span, "a list of values cannot be a condition", hint)
        success_label = self.builder.new_label()
        self.lower_branch(node.test, True, success_label)
        message = node.message or syntax.String(("assertion failed",), span=node.span)
        if not isinstance(message, syntax.String):
            raise CompileError(message.span, "the message of an `assert` is a string", 'show a value with f"{x}"')
        fields = self.lower_values([part for part in message.parts if isinstance(part, syntax.Node)])
        placeholders = iter("{}" if field.tag == "int" else f"{{{field.tag}}}" for field in fields)
        template = "".join(
            part.replace("{", "{{").replace("}", "}}") if isinstance(part, str) else next(placeholders)
            for part in message.parts
        )
        self.builder.emit_op(node.span, "fail", template, *(field.operand for field in fields))
        self.builder.bind_label(success_label)

    def _lower_declaration(self, node: syntax.Declare) -> None:
        name, span, builder = node.name.text, node.span, self.builder
        symbol = get_variable_symbol(node.name)
        static_type = symbol.type
        if isinstance(static_type, Array):
            self.locals[symbol] = Storage((self._declare_array(node, static_type),), static_type)
            return
        value = self.lower_value(node.value or build_size_expression(static_type.range.lo if static_type else 0, span))
        static_type = static_type or value.type
        # A temporary whose range is proved to fit becomes the variable's register, which avoids a copy.
        temporary = builder.get_temporary(value.operand)
        is_in_range = temporary and self.intervals.prove_contains(static_type.range, temporary.range)
        if temporary and is_in_range and (not temporary.is_checked or temporary.range == static_type.range):
            register = builder.new_variable(span, name, static_type, str(value.operand))
        else:
            builder.emit_move(span, register := builder.new_variable(span, name, static_type), value)
        builder.virtual_registers[register].is_checked = bool(symbol.type)
        if node.value and not symbol.type and node.keyword != "var":
            self.bind_untyped(node.name, RValue(register, static_type.range, static_type.tag), node.value)
        else:
            self.locals[symbol] = Storage((register,), static_type)
        if node.keyword == "var":
            self.mutable_registers.add(register)

    def _declare_array(self, node: syntax.Declare, array_type: Array) -> str:
        """Declare a local array and return its name. An out-of-scope array of the same name and type is reused."""
        span = node.span
        existing_array = self._array_names.get((node.name.text, array_type))
        array = existing_array or self.variable_names.allocate_name(node.name.text)
        if not existing_array:
            self.builder.arrays.append(make_variable(array, array_type, span.location))
            if node.name.text != DISCARD:
                self._array_names[node.name.text, array_type] = array
        is_fresh = not (existing_array or self._loop_labels)
        if node.value or not is_fresh:
            initializer = node.value or build_size_expression(array_type.element.range.lo, span)
            arrays.initialize_array(self, array, array_type, initializer, is_fresh)
        return array

    def _lower_assignment(self, node: syntax.Assign) -> None:
        span, target, builder = node.span, node.target, self.builder
        if not isinstance(target, syntax.Index):
            storage = self.get_storage(target) if isinstance(target, syntax.Name) else None
            if not (storage and isinstance(storage.static_type, Scalar)):
                raise CompileError(span, "an array cannot be assigned as a whole", "assign its cells in a loop")
            expression = syntax.Binary(node.op, target, node.value, span=span) if node.op else node.value
            builder.emit_move(span, storage.operands[0], self.lower_value(expression))
            return
        array, array_type = self.get_indexed_array(target)
        if isinstance(array_type, InputSequence):
            hint = "the input is read-only: a copy in a `var` array can be changed, and its bits count"
            raise CompileError(target.span, f"`{target.array.text}` cannot be changed", hint)
        if node.op:
            index = self.copy_if_clobbered(arrays.lower_index(self, target), span, [node.value])
            old_value = builder.emit_value(span, array_type.element, "load", array, index.operand)
            value = self.emit_binary(span, node.op, old_value, self.lower_value(node.value))
        else:
            value = self.copy_if_clobbered(self.lower_value(node.value), node.value.span, [target.index])
            index = arrays.lower_index(self, target)
        builder.emit_op(span, "store", array, index.operand, value.operand)
