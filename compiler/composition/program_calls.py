"""Extends function lowering with calls of other programs, and with the inputs that those calls define."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import attrs

from spacebound.compiler.composition import defined_inputs, purity_checks, runtime_checks
from spacebound.compiler.composition.defined_inputs import DefinedInput
from spacebound.compiler.composition.inner_program import InnerProgram
from spacebound.compiler.composition.invocation import Invocation
from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower import calls, loops, sequences
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.driver import create_intervals, lower_program
from spacebound.compiler.lower.module_context import ModuleContext
from spacebound.compiler.lower.statements import FunctionLowerer
from spacebound.compiler.lower.values import (
    Callback,
    RValue,
    Storage,
    get_variable_symbol,
    make_literal,
    synthesize_name,
)
from spacebound.compiler.parse import syntax as s
from spacebound.compiler.parse.module_loader import SourceModule, make_standalone
from spacebound.compiler.resolve.resolver import resolve_program
from spacebound.compiler.resolve.symbols import (
    BOOL,
    VERTEX,
    Array,
    Builtin,
    InputSequence,
    InputSymbol,
    ProgramSymbol,
    Scalar,
    Signature,
)
from spacebound.machine.ir.program import MAX_CODE_POINT, InputType, Range
from spacebound.machine.sizes.expressions import apply, collect_free_names

DEFAULT_KEYWORD = "default"

_GRAPH_INPUT_HINT = (
    "write `graph(SIZE, lambda u, v: ...)` or `subgraph(lambda v: ...)`; give no input for this program's own graph"
)
_SEQUENCE_INPUT_HINT = (
    "write `word(SIZE, lambda i: ...)` or `array(SIZE, lambda i: ...)`, or pass a string, an array or a run"
)


@lru_cache(maxsize=16)
def _lower_inner_program(module: SourceModule) -> InnerProgram:
    resolved = resolve_program(make_standalone(module), header_only=False)
    intervals = create_intervals(resolved.header)
    return InnerProgram(resolved.header, lower_program(resolved, intervals, ProgramCallLowerer), intervals)


def _is_program_call(node: s.Node) -> bool:
    return isinstance(node, s.Call) and isinstance(node.function.symbol, ProgramSymbol)


def _find_default(call: s.Call) -> s.Keyword | None:
    """Return the `default=` argument of `call`, unless the program has a parameter of that name."""
    assert isinstance(call.function.symbol, ProgramSymbol)
    parameters = _lower_inner_program(call.function.symbol.module).header.parameters
    if any(parameter.name == DEFAULT_KEYWORD for parameter in parameters):
        return None
    return next(
        (
            argument
            for argument in call.arguments
            if isinstance(argument, s.Keyword) and argument.name == DEFAULT_KEYWORD
        ),
        None,
    )


class ProgramCallLowerer(FunctionLowerer):
    def __init__(self, module: ModuleContext, prefix: str, result_type: Scalar | None = None) -> None:
        super().__init__(module, prefix, result_type)
        self._monotone_calls: set[s.Node] = set()

    def _lower_expression(self, node: s.Node) -> RValue:
        match node:
            case s.Call() if _is_program_call(node):
                return self._lower_program_call(node)
            case s.Call(s.Name(_, Builtin("len")), (call,)) if _is_program_call(call):
                return self._bind_invocation(call).emit_length()
            case s.OutputIndex(call, index) if _is_program_call(call):
                invocation, position = self._bind_invocation(call), self.lower_value(index)
                if not self.intervals.algebra.prove_at_most(1, position.range.lo):
                    message = "an output has no position {}: the first is 1"
                    is_positive = self.emit_binary(node.span, ">=", position, make_literal(1))
                    runtime_checks.emit_assert(self, node.span, is_positive, message, position)
                return invocation.build_item_entry(position.range).emit_call(self, node.span, position)
            case s.OutputIndex():
                raise CompileError(
                    node.span,
                    "only a program's output can be indexed",
                    "remove the `[...]`: a function returns one value",
                )
            case s.Call(s.Name(_, Builtin("graph" | "subgraph" | "word" | "array" as kind))):
                hint = "pass it straight to a program that you run: `use program NAME`, then `NAME(...)`"
                raise CompileError(node.span, f"`{kind}(...)` defines an input, and is not a value", hint)
        return super()._lower_expression(node)

    def _lower_statement(self, node: s.Node) -> None:
        match node:
            case s.Emit(s.Call(s.Name(_, ProgramSymbol(module))) as call) if "emit" in _lower_inner_program(
                module
            ).opcodes and not _find_default(call):
                self._bind_invocation(call).emit_output_copy()
                return
            case s.ExpressionStatement(call) if _is_program_call(call):
                raise CompileError(node.span, "the answer of this run is not used", "test it, or copy it with `emit`")
            case s.If():
                self._monotone_calls.update(purity_checks.find_monotone_calls(node))
        super()._lower_statement(node)

    @contextmanager
    def open_program_output(self, node: s.Call) -> Iterator[tuple[RValue, Callable[[RValue], RValue]]]:
        invocation = self._bind_invocation(node)
        length, item_entry, start = (
            invocation.emit_length(),
            invocation.build_item_entry(),
            len(self.builder.instructions),
        )
        yield length, lambda position: item_entry.emit_call(self, node.span, position)
        body, captures = self.builder.instructions[start:], item_entry.inlined_program.get_capture_operands(self)
        self.module.deferred_checks.append(
            lambda dependencies: purity_checks.check_output_loop(
                dependencies, node.span, item_entry.inlined_program.name, captures, body
            )
        )

    def _lower_program_call(self, node: s.Call) -> RValue:
        """Lower `p(...)`, which evaluates to its `default=`, if any, when the input or a parameter is invalid."""
        if not (default := _find_default(node)):
            return self._bind_invocation(node).emit_value()
        code, arguments = self.builder, tuple(argument for argument in node.arguments if argument is not default)
        call = s.Call(node.function, arguments, span=node.span)
        if node in self._monotone_calls:
            self._monotone_calls.add(call)
        register, handler, end_label = code.new_register(node.span), code.new_label(), code.new_label()
        code.merge_into(node.span, register, result := self._bind_invocation(call, handler).emit_value())
        code.emit_op(node.span, "jump", end_label)
        code.bind_label(handler)
        code.merge_into(node.span, register, fallback := self.lower_value(default.value))
        code.bind_label(end_label)
        return self.join_values(register, [result, fallback])

    def _bind_invocation(self, node: s.Node, handler: int | None = None) -> Invocation:
        assert isinstance(node, s.Call) and isinstance(node.function.symbol, ProgramSymbol)
        invocation = Invocation(self, node, _lower_inner_program(node.function.symbol.module), handler)
        if "guess" in invocation.inner.opcodes and node not in self._monotone_calls:
            message = f"`{invocation.name}` guesses, so a branch on which it does not accept shows nothing"
            hint = (
                f"only its acceptance can be used: `if {invocation.name}(...): accept`, "
                f"or `if not {invocation.name}(...): reject`"
            )
            raise CompileError(node.span, message, hint)
        inputs = [argument for argument in node.arguments if not isinstance(argument, s.Keyword)]
        keywords = {argument.name: argument for argument in node.arguments if isinstance(argument, s.Keyword)}
        if len(inputs) > 1 or len(inputs) + len(keywords) < len(node.arguments):
            hint = f"pass the input first, and then each parameter once, by name: `{invocation.name}(..., s=1)`"
            raise CompileError(node.span, "a program takes one input, and its parameters by name", hint)
        source, expected_type = inputs[0] if inputs else None, invocation.inner.header.input
        is_caller_input = not source or (isinstance(source, s.Name) and isinstance(source.symbol, InputSymbol))
        if is_caller_input and _is_input_subtype(self.module.input_type, expected_type):
            invocation.bind_own_input()
            invocation.bind_parameters(keywords)
        elif expected_type.kind == "graph":
            graph = self._define_graph_input(invocation, source)
            invocation.bind_input_size(graph.size)
            invocation.bind_input(graph)
            invocation.bind_parameters(keywords)
        else:
            # The item range may depend on the parameters, so bind them before lowering the item function.
            size, define_sequence = self._define_sequence_input(invocation, source)
            invocation.bind_input_size(size)
            invocation.bind_parameters(keywords)
            invocation.bind_input(define_sequence())
        return invocation

    def _define_function_input(
        self, node: s.Node, name: str, argument_types: tuple[Scalar, ...], result_type: Scalar, size: RValue
    ) -> DefinedInput:
        signature = Signature(argument_types, result_type)
        closure, captured = calls.lower_callback(self, node, signature)
        function = synthesize_name(name, "let", node.span)
        self.locals[get_variable_symbol(function)] = Storage(captured, Callback(closure, signature))
        static_types = tuple(
            argument_type for argument_type in closure.signature.arguments if isinstance(argument_type, Scalar)
        )

        def emit_read(context: FunctionContext, span: Span, *positions: RValue) -> RValue:
            return context.lower_value(
                s.Call(function, tuple(context.bind_temporary(span, position) for position in positions), span=span)
            )

        return DefinedInput(
            size,
            emit_read,
            (get_variable_symbol(function),),
            (self.module.specialize_function(closure, static_types, node.span),),
        )

    def _get_position_type(self, size: RValue) -> Scalar:
        is_n = size.range == Range("n", "n") and self.module.input_type.has_vertices
        return VERTEX if is_n else Scalar(Range(1, size.range.hi))

    def _define_graph_input(self, invocation: Invocation, source: s.Node | None) -> DefinedInput:
        def emit_arc(context: FunctionContext, span: Span, u: RValue, v: RValue) -> RValue:
            return context.builder.emit_value(span, BOOL, "edge", u.operand, v.operand)

        span, has_graph = invocation.span, self.module.input_type.kind == "graph"
        match source:
            case None if has_graph:
                return DefinedInput(self.emit_input_size(span, "n"), emit_arc, has_same_vertices=True)
            case s.Call(s.Name(_, Builtin("graph")), (size_node, function)):
                size = self.lower_value(size_node)
                return self._define_function_input(function, "edge", (self._get_position_type(size),) * 2, BOOL, size)
            case s.Call(s.Name(_, Builtin("subgraph")), (function,)) if has_graph:
                predicate = self._define_function_input(function, "keeps", (VERTEX,), BOOL, make_literal(0))
                size = defined_inputs.emit_count(
                    self, span, self.emit_input_size(span, "n"), lambda v: predicate.emit_read(self, span, v)
                )
                return attrs.evolve(predicate, size=size, emit_read=emit_arc, vertex_filter=predicate.emit_read)
        hint = _GRAPH_INPUT_HINT if has_graph else "write `graph(SIZE, lambda u, v: ...)`"
        raise CompileError(
            (source or invocation).span, f"`{invocation.name}` reads a graph, and is not given one", hint
        )

    def _define_sequence_input(
        self, invocation: Invocation, source: s.Node | None
    ) -> tuple[RValue, Callable[[], DefinedInput]]:
        """Return the length of the sequence `source`, and a function that creates its `DefinedInput`."""
        expected_type, span = invocation.inner.header.input, (source or invocation).span
        if expected_type.edges:
            hint = "it can be run only on its caller's own stream of edges"
            raise CompileError(span, f"`{invocation.name}` reads a stream of edges, which cannot be defined", hint)

        def check_kind(tag: str) -> None:
            if (tag == "symbol") != bool(expected_type.alphabet):
                actual_kind = "numbers" if expected_type.alphabet else "symbols"
                message = f"`{invocation.name}` reads `{expected_type}`, and is given {actual_kind}"
                raise CompileError(span, message, "a symbol is written `'1'`; `'0' + x` and `int(c)` convert a digit")

        match source:
            case s.Call(s.Name(_, Builtin("word" | "array" as kind)), (size_node, function)):
                check_kind("symbol" if kind == "word" else "int")
                size = self.lower_value(size_node)
                return size, lambda: self._define_function_input(
                    function, "item", (self._get_position_type(size),), _get_item_type(invocation), size
                )
            case s.Call() if _is_program_call(source):
                producer = self._bind_invocation(source)
                size, item_entry = producer.emit_length(), producer.build_item_entry()
                check_kind(producer.element_type.tag)
                return size, lambda: DefinedInput(
                    size, item_entry.emit_call, tuple(producer.captures), (item_entry.inlined_program.name,)
                )
            case s.String() if (text := s.get_plain_text(source)) is not None:
                check_kind("symbol")
                size, symbols = (
                    make_literal(len(text)),
                    sequences.make_symbol_literals(text or expected_type.alphabet[0]),
                )
                return size, lambda: DefinedInput(
                    size, lambda context, read_span, i: loops.emit_select(context, read_span, symbols, i, None)
                )
        storage = self.get_storage(source) if isinstance(source, s.Name) else None
        if not source:
            storage = next(
                (candidate for name, candidate in self.module.storage.items() if isinstance(name, InputSymbol)), None
            )
        if not (storage and isinstance(array_type := storage.static_type, Array)) or array_type.axes:
            raise CompileError(
                span, f"`{invocation.name}` reads `{expected_type}`, and is not given one", _SEQUENCE_INPUT_HINT
            )
        if isinstance(array_type, InputSequence) and array_type.input_type.kind == "stream":
            message = f"`{invocation.name}` reads `{expected_type}`, and this is a `{array_type.input_type}`"
            raise CompileError(span, message, "a stream can be passed only to a program that reads the same")
        check_kind(array_type.element.tag)
        array, index_offset = synthesize_name("cells", "let", span), apply("-", array_type.index.lo, 1)
        self.locals[get_variable_symbol(array)] = storage
        size = self.emit_size(span, apply("max", apply("-", array_type.index.hi, index_offset), 0))

        def emit_read(context: FunctionContext, read_span: Span, position: RValue) -> RValue:
            index = (
                position
                if array_type.index.lo == 1
                else context.emit_binary(read_span, "+", position, context.emit_size(read_span, index_offset))
            )
            return context.lower_value(s.Index(array, context.bind_temporary(read_span, index), span=read_span))

        return size, lambda: DefinedInput(size, emit_read, (get_variable_symbol(array),))


def _get_item_type(invocation: Invocation) -> Scalar:
    """Return the result type of a sequence's item function. A symbol is checked against the alphabet when read."""
    values = invocation.inner.header.input.values
    return Scalar(invocation.sizes.compute_hull(values)) if values else Scalar(Range(0, MAX_CODE_POINT), "symbol")


def _is_input_subtype(actual_type: InputType, expected_type: InputType) -> bool:
    """Return whether every input of `actual_type` is of `expected_type`, and is read by the same instructions."""
    values = expected_type.values
    has_same_values = actual_type.values == values and (
        not values or collect_free_names(values.lo) | collect_free_names(values.hi) <= {"n"}
    )
    is_subalphabet = set(actual_type.alphabet) <= set(expected_type.alphabet) and bool(actual_type.alphabet) == bool(
        expected_type.alphabet
    )
    return (
        (actual_type.kind, actual_type.edges) == (expected_type.kind, expected_type.edges)
        and actual_type.undirected >= expected_type.undirected
        and has_same_values
        and is_subalphabet
    )
