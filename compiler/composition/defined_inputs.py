"""Represents an input that the caller defines, and emits the code for each query on it."""

from collections.abc import Callable

import attrs

from spacebound.compiler.composition import runtime_checks
from spacebound.compiler.composition.inlined_program import InlinedProgram
from spacebound.compiler.errors import Span
from spacebound.compiler.lower import loops
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue, build_size_expression, make_literal
from spacebound.compiler.parse import syntax as s
from spacebound.compiler.resolve.symbols import BOOL, VERTEX, Scalar, VariableSymbol
from spacebound.machine.ir.program import InputType, Range
from spacebound.machine.sizes.expressions import apply

# Called with a `FunctionContext`, a `Span`, and one or two positions.
type QueryEmitter = Callable[..., RValue]
type PredicateEmitter = Callable[[RValue], RValue]


@attrs.frozen
class DefinedInput:
    """An input that is recomputed on each query. `emit_read` emits the read of a sequence item or of an arc.

    That code needs the variables in `captures` and calls the functions in `function_names`. For a subgraph,
    `vertex_filter` selects among the caller's vertices, and `emit_read` takes the caller's vertex ids. With
    `has_same_vertices`, the input has all of the caller's vertices.
    """

    size: RValue
    emit_read: QueryEmitter
    captures: tuple[VariableSymbol, ...] = ()
    function_names: tuple[str, ...] = ()
    vertex_filter: QueryEmitter | None = None
    has_same_vertices: bool = False


def emit_count(context: FunctionContext, span: Span, last: RValue, predicate: PredicateEmitter) -> RValue:
    """Emit a loop that counts the values in 1..`last` that satisfy `predicate`."""
    range_ = Range(0, context.intervals.algebra.simplify_max(last.range.hi, 0))
    total = context.builder.new_register(span, range_)
    context.builder.emit_op(span, "move", total, 0)
    with loops.emit_counted_loop(
        context, span, s.Number(1, span=span), context.bind_temporary(span, last), "int", None
    ) as loop:
        context.builder.emit_op(span, "add", total, total, predicate(loop.item).operand)
    return RValue(total, range_)


def _emit_return_nth(
    context: FunctionContext, span: Span, last: RValue, predicate: PredicateEmitter, rank: RValue
) -> None:
    """Emit a loop that returns the `rank`-th value in 1..`last` that satisfies `predicate`, or falls through."""
    match_count = RValue(context.builder.new_register(span, Range(0, last.range.hi)), Range(0, last.range.hi))
    context.builder.emit_op(span, "move", match_count.operand, 0)
    with loops.emit_counted_loop(
        context, span, s.Number(1, span=span), context.bind_temporary(span, last), "int", None
    ) as loop:
        context.emit_jump_if(span, predicate(loop.item), False, loop.continue_label)
        context.builder.emit_op(span, "add", match_count.operand, match_count.operand, 1)
        context.emit_jump_if(span, context.emit_binary(span, "==", match_count, rank), False, loop.continue_label)
        context.builder.emit_op(span, "return", loop.item.operand)


@attrs.frozen
class InputQueries:
    """Emits queries. `emit_size` computes the inner `n`; `position_type` is the type of an inner vertex or position."""

    inlined_program: InlinedProgram
    defined_input: DefinedInput
    input_type: InputType
    emit_size: Callable[[FunctionContext], RValue]
    position_type: Scalar

    def emit_outer_vertex(self, context: FunctionContext, span: Span, v: RValue) -> RValue:
        """Return the caller's id for inner vertex `v`: in a subgraph, the `v`-th vertex that passes the filter."""
        vertex_filter, call_span = self.defined_input.vertex_filter, self.inlined_program.span
        if not vertex_filter:
            return v
        if v.operand == 1:
            # The first vertex always exists, and an inline loop needs no stack frame.
            with loops.emit_counted_loop(
                context, span, s.Number(1, span=span), build_size_expression("n", span), "vertex", None
            ) as loop:
                context.emit_jump_if(span, vertex_filter(context, span, loop.item), True, loop.break_label)
            return loop.item

        def build_body(body: FunctionContext, rank: RValue) -> RValue:
            _emit_return_nth(
                body, call_span, body.emit_input_size(call_span, "n"), lambda u: vertex_filter(body, call_span, u), rank
            )
            body.builder.emit_op(call_span, "fail", "the subgraph has no vertex {}", rank.operand)
            return make_literal(1)

        return self.inlined_program.emit_helper_call(
            context, span, "vertex", {"rank": (self.position_type, v)}, VERTEX, build_body
        )

    def emit_edge(self, context: FunctionContext, span: Span, u: RValue, v: RValue) -> RValue:
        return self.emit_outer_edge(
            context, span, self.emit_outer_vertex(context, span, u), self.emit_outer_vertex(context, span, v)
        )

    def emit_outer_edge(self, context: FunctionContext, span: Span, u: RValue, v: RValue) -> RValue:
        """Emit an edge query on outer ids. No input has self-loops, and an undirected one has each arc's reverse."""
        defined_input, call_span = self.defined_input, self.inlined_program.span
        uses_outer_graph = defined_input.vertex_filter or defined_input.has_same_vertices
        needs_symmetrizing = self.input_type.undirected and not (
            uses_outer_graph and context.module.input_type.undirected
        )
        if uses_outer_graph and not needs_symmetrizing:
            return defined_input.emit_read(context, span, u, v)

        def build_body(body: FunctionContext, a: RValue, b: RValue) -> RValue:
            with runtime_checks.emit_unless(body, call_span, body.emit_binary(call_span, "!=", a, b)):
                body.builder.emit_op(call_span, "return", 0)
            if needs_symmetrizing:
                reverse_label = body.builder.new_label()
                body.emit_jump_if(call_span, defined_input.emit_read(body, call_span, a, b), False, reverse_label)
                body.builder.emit_op(call_span, "return", 1)
                body.builder.bind_label(reverse_label)
                a, b = b, a
            return defined_input.emit_read(body, call_span, a, b)

        vertex_type = VERTEX if uses_outer_graph else self.position_type
        return self.inlined_program.emit_helper_call(
            context, span, "edge", {"u": (vertex_type, u), "v": (vertex_type, v)}, BOOL, build_body
        )

    def emit_degree(self, context: FunctionContext, span: Span, v: RValue) -> RValue:
        call_span, degree_range = (
            self.inlined_program.span,
            context.intervals.make_range(0, apply("-", self.position_type.range.hi, 1)),
        )

        def build_body(body: FunctionContext, u: RValue) -> RValue:
            size = self.emit_size(body)
            degree = emit_count(body, call_span, size, lambda w: self.emit_edge(body, call_span, u, w))
            return runtime_checks.narrow_range(body, call_span, degree, degree_range)

        return self.inlined_program.emit_helper_call(
            context, span, "degree", {"v": (self.position_type, v)}, Scalar(degree_range), build_body
        )

    def emit_neighbor(self, context: FunctionContext, span: Span, v: RValue, i: RValue) -> RValue:
        call_span, result_type = self.inlined_program.span, Scalar(Range(0, self.position_type.range.hi))

        def build_body(body: FunctionContext, u: RValue, rank: RValue) -> RValue:
            _emit_return_nth(
                body, call_span, self.emit_size(body), lambda w: self.emit_edge(body, call_span, u, w), rank
            )
            return make_literal(0)

        arguments = {"v": (self.position_type, v), "i": (Scalar(i.range), i)}
        return self.inlined_program.emit_helper_call(
            context, span, "neighbor", arguments, result_type, build_body, key=i.range
        )

    def emit_item(self, context: FunctionContext, span: Span, i: RValue, item_type: Scalar) -> RValue:
        call_span, alphabet = self.inlined_program.span, self.input_type.alphabet

        def build_body(body: FunctionContext, position: RValue) -> RValue:
            value = self.defined_input.emit_read(body, call_span, position)
            if not alphabet:
                return runtime_checks.narrow_range(
                    body, call_span, value, item_type.range, "the input has {}, which is not in {}..{}"
                )
            valid_label = body.builder.new_label()
            for lo, hi in _find_symbol_ranges(alphabet):
                bounds = (
                    s.Number(lo, "symbol", span=call_span),
                    body.bind_temporary(call_span, value),
                    s.Number(hi, "symbol", span=call_span),
                )
                body.lower_branch(s.Compare(("<=", "<="), bounds, span=call_span), True, valid_label)
            type_text = runtime_checks.escape_braces(str(self.input_type))
            message = "the input has {symbol} at position {}, and must be a " + type_text
            body.builder.emit_op(call_span, "fail", message, value.operand, position.operand)
            body.builder.bind_label(valid_label)
            return value

        return self.inlined_program.emit_helper_call(
            context, span, "item", {"i": (self.position_type, i)}, item_type, build_body
        )


def _find_symbol_ranges(alphabet: str) -> list[tuple[int, int]]:
    """Return the maximal inclusive ranges of consecutive code points in `alphabet`."""
    codes = set(map(ord, alphabet))
    starts, ends = (sorted(code for code in codes if code + step not in codes) for step in (-1, 1))
    return list(zip(starts, ends, strict=True))
