"""Lowers reads of a word or array input, passes over a stream, and symbol conversions."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.function_ir import DependencyGraph
from spacebound.compiler.lower.module_context import ModuleContext
from spacebound.compiler.lower.values import RValue, make_literal
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import BOOL, InputSequence, Scalar
from spacebound.machine.ir.program import Range

_NESTED_PASS_HINT = "a stream has one head: finish this pass first, and keep what you need of it in a `var`"


def lower_input_read(context: FunctionContext, node: syntax.Index, sequence: InputSequence) -> RValue:
    name = node.array.text
    if sequence.input_type.kind == "stream":
        variables = "u, v" if sequence.input_type.edges else "item"
        hint = f"read it in passes, with `for {variables} in {name}`; a word or an array can be read at any position"
        raise CompileError(node.span, "a stream cannot be indexed", hint)
    position = context.lower_value(node.index).operand
    if isinstance(position, int) and position < 1:
        hint = f"the first item is `{name}[1]`, and the last is `{name}[n]`"
        raise CompileError(node.span, f"`{name}` has no position {position}", hint)
    return context.builder.emit_value(node.span, sequence.element, "read", position)


@contextmanager
def emit_stream_pass(context: FunctionContext, span: Span, registers: list[str]) -> Iterator[tuple[int, int]]:
    """Emit a loop whose iterations read an item into each of `registers`. Yield its `continue` and `break` labels."""
    if context.in_stream_pass:
        raise CompileError(span, "this starts a pass over the stream inside another", _NESTED_PASS_HINT)
    builder = context.builder
    header_label, break_label = builder.new_label(), builder.new_label()
    builder.emit_op(span, "rewind")
    builder.bind_label(header_label)
    for register in registers:
        # An edge always has a second endpoint, but the prover needs this test to show it.
        context.emit_jump_if(span, builder.emit_value(span, BOOL, "more"), False, break_label)
        builder.emit_op(span, "next", register)
    context.in_stream_pass = True
    try:
        yield header_label, break_label
    finally:
        context.in_stream_pass = False
    builder.emit_op(span, "jump", header_label)
    builder.bind_label(break_label)


def check_nested_passes(module: ModuleContext, dependencies: DependencyGraph) -> None:
    """Report each call inside a pass over the stream that can start another pass."""
    for span, callee in module.calls_in_stream_pass:
        reachable = dependencies.find_reachable([callee], dependencies.globals.values())
        function_names = (definition for definition in reachable if isinstance(definition, str))
        rewind_locations = [
            instruction.location
            for name in function_names
            for instruction in dependencies.get_function(name).function.code
            if instruction.op == "rewind"
        ]
        if rewind_locations:
            module.diagnostics.add_diagnostic(
                span, f"this call is inside a pass, and starts another at {rewind_locations[0]}", _NESTED_PASS_HINT
            )


def make_symbol_literals(text: str) -> list[RValue]:
    return [make_literal(ord(character), "symbol") for character in text]


def lower_conversion(context: FunctionContext, span: Span, name: str, x: RValue) -> RValue:
    """Lower `chr`, `ord` or `int`. They change only the tag of `x`, but `int` of a symbol is its value as a digit."""
    if name == "int" and x.tag == "symbol":
        digit = context.emit_binary(span, "-", x, *make_symbol_literals("0"))
        return context.emit_checked_cast(span, digit, Scalar(Range(0, 9)))
    return attrs.evolve(x, tag="symbol" if name == "chr" else "int")


def is_text_expression(node: syntax.Node) -> bool:
    """Return whether `node` may be a string other than a single symbol, so that `emit` writes other than one value."""
    if isinstance(node, syntax.Conditional):
        return is_text_expression(node.then_value) or is_text_expression(node.else_value)
    return isinstance(node, syntax.String) and syntax.get_symbol_code(node) is None
