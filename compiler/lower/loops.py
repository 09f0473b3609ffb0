"""Lowers `for` statements and generators to loops. Each is a context manager, and the caller lowers the body in it.

`for i in a..b: BODY` tests before it increments, so that `i` never exceeds its range:

          if a > b: goto break      (omitted if a <= b is proved)
          i = a
    head: BODY
          if i >= b: goto break
          i = i + 1
          goto head
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower import sequences
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import (
    RValue,
    Storage,
    build_size_expression,
    get_variable_symbol,
    make_literal,
    synthesize_name,
)
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.ranges import convert_to_size, get_symbol_size
from spacebound.compiler.resolve.symbols import (
    ALL_VERTICES,
    Array,
    Builtin,
    InputSequence,
    ProgramSymbol,
    Scalar,
    SizeParameter,
)
from spacebound.machine.ir.program import Range, Tag
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names

_MAX_SMALL_OFFSET = 9


@attrs.frozen
class LoopScope:
    """An open loop. `item` is the current element, and `max_trip_count` bounds the number of iterations."""

    item: RValue
    continue_label: int
    break_label: int
    max_trip_count: Size


def get_range_endpoints(node: syntax.Node) -> tuple[syntax.Node, syntax.Node, Tag] | None:
    """Return the first value, last value and tag of `a..b` or `vertices`, or None for any other node."""
    if isinstance(node, syntax.Name) and node.symbol == ALL_VERTICES:
        return syntax.Number(1, span=node.span), build_size_expression("n", node.span), "vertex"
    if not isinstance(node, syntax.Interval):
        return None
    return node.lo, node.hi, "int" if None in map(syntax.get_symbol_code, (node.lo, node.hi)) else "symbol"


def convert_loop_measure(context: FunctionContext, measure: syntax.Node) -> Size:
    """Convert the `decreases` expression of a `while` to a size, with each variable under its source name."""
    non_size_names = [name for name in syntax.iter_names(measure) if get_symbol_size(name.symbol) is None]
    variables = [
        name
        for name in non_size_names
        if (storage := context.get_storage(name)) and isinstance(storage.static_type, Scalar)
    ]
    return convert_to_size(measure, {name.symbol: name.text for name in variables})


def _new_loop_register(context: FunctionContext, span: Span, name: syntax.Name | None, type_: Scalar) -> str:
    return (
        context.builder.new_variable(name.span, name.text, type_)
        if name
        else context.builder.new_register(span, type_.range)
    )


def _lower_loop_limit(context: FunctionContext, span: Span, node: syntax.Node) -> RValue:
    """Lower the bound at which a loop stops. A `var` is copied, because the body may modify it."""
    value = context.lower_value(node)
    is_mutable = value.operand in context.module.mutable_registers or value.operand in context.mutable_registers
    return context.emit_copy(span, value) if is_mutable else value


@contextmanager
def emit_counted_loop(
    context: FunctionContext,
    span: Span,
    lo: syntax.Node,
    hi: syntax.Node,
    tag: Tag,
    name: syntax.Name | None,
    descending: bool = False,
) -> Iterator[LoopScope]:
    builder, algebra = context.builder, context.intervals.algebra
    header_label, continue_label, break_label = builder.new_label(), builder.new_label(), builder.new_label()
    # An upper bound that is a size parameter is reloaded for each test, so it occupies no register in the body.
    size_name = (
        hi.symbol.name
        if not descending and isinstance(hi, syntax.Name) and isinstance(hi.symbol, SizeParameter)
        else None
    )
    if descending:
        low = _lower_loop_limit(context, span, lo)
    else:
        low = context.copy_if_clobbered(context.lower_value(lo), span, [hi])
    if size_name:
        high = RValue(size_name, Range(size_name, size_name), context.module.parameter_tags.get(size_name, "int"))
    else:
        high = context.lower_value(hi) if descending else _lower_loop_limit(context, span, hi)

    def emit_upper_bound() -> RValue:
        return context.emit_input_size(span, size_name) if size_name else high

    if name or descending:
        _warn_if_descending(context, span, low, high)
    if not algebra.prove_at_most(low.range.hi, high.range.lo):
        context.emit_jump_if(span, context.emit_binary(span, ">", low, emit_upper_bound()), True, break_label)
    type_ = Scalar(Range(low.range.lo, high.range.hi), "vertex" if low.tag == high.tag == "vertex" else tag)
    counter = _new_loop_register(context, span, name, type_)
    item = RValue(counter, type_.range, type_.tag)
    builder.emit_move(span, counter, high if descending else low)
    builder.bind_label(header_label)
    max_trip_count = algebra.simplify_max(apply("+", apply("-", high.range.hi, low.range.lo), 1), 0)
    yield LoopScope(item, continue_label, break_label, max_trip_count)
    builder.bind_label(continue_label)
    if descending:
        is_last = context.emit_binary(span, "<=", item, low)
    else:
        is_last = context.emit_binary(span, ">=", item, emit_upper_bound())
    context.emit_jump_if(span, is_last, True, break_label)
    builder.emit_op(span, "sub" if descending else "add", counter, counter, 1)
    builder.emit_op(span, "jump", header_label)
    builder.bind_label(break_label)


def _warn_if_descending(context: FunctionContext, span: Span, lo: RValue, hi: RValue) -> None:
    """Add a note for a range such as `n..1` or `i - 1..1`, which was probably meant to count down."""
    prove_at_most, text = context.intervals.algebra.prove_at_most, span.source.text[span.start : span.end]
    # Treat `n - 2` as positive, although it is not on the smallest inputs.
    min_start = -_MAX_SMALL_OFFSET if collect_free_names(lo.range.hi) else 0
    is_descending = prove_at_most(hi.range.hi, lo.range.lo) or (
        hi.operand in (0, 1) and prove_at_most(min_start, lo.range.lo)
    )
    if is_descending and ".." in text and not prove_at_most(lo.range.hi, hi.range.lo):
        first, _, last = (" ".join(endpoint.split()) for endpoint in text.partition(".."))
        context.module.notes[span.location] = (
            f"`{first}..{last}` counts up, so it is empty whenever its first end is the greater. "
            f"To count down, write `reversed({last}..{first})`."
        )


def emit_index_loop(
    context: FunctionContext, span: Span, index: Range, descending: bool = False
) -> AbstractContextManager[LoopScope]:
    lo, hi = build_size_expression(index.lo, span), build_size_expression(index.hi, span)
    return emit_counted_loop(context, span, lo, hi, "int", None, descending)


def emit_cell_loop(
    context: FunctionContext, span: Span, array_type: Array, descending: bool = False
) -> AbstractContextManager[LoopScope]:
    index = array_type.index
    if array_type.axes:
        index = context.intervals.make_range(index.lo, index.hi)
    return emit_index_loop(context, span, index, descending)


def emit_select(
    context: FunctionContext, span: Span, values: list[RValue], position: RValue, name: syntax.Name | None
) -> RValue:
    """Emit the selection of the element of `values` at the 1-based `position`."""
    tag = values[0].tag if len({value.tag for value in values}) == 1 else "int"
    type_ = Scalar(context.intervals.join_ranges(*(value.range for value in values)), tag)
    register, end_label = _new_loop_register(context, span, name, type_), context.builder.new_label()
    for index, value in enumerate(values, 1):
        context.builder.emit_op(span, "move", register, value.operand)
        if index < len(values):
            context.emit_jump_if(span, context.emit_binary(span, "==", position, make_literal(index)), True, end_label)
    context.builder.bind_label(end_label)
    return RValue(register, type_.range, tag)


@contextmanager
def _emit_stream_loop(
    context: FunctionContext, span: Span, sequence: InputSequence, name: syntax.Name, second_name: syntax.Name | None
) -> Iterator[LoopScope]:
    if sequence.input_type.edges and not second_name:
        raise CompileError(span, "an edge has two ends", "write `for u, v in ...`")
    registers = [_new_loop_register(context, span, name if name.text else None, sequence.element)]
    if second_name:
        registers.append(_new_loop_register(context, span, second_name, sequence.element))
        context.locals[get_variable_symbol(second_name)] = Storage((registers[1],), sequence.element)
    with sequences.emit_stream_pass(context, span, registers) as (continue_label, break_label):
        item = RValue(registers[0], sequence.element.range, sequence.element.tag)
        yield LoopScope(item, continue_label, break_label, sequence.index.hi)


@contextmanager
def lower_for_loop(
    context: FunctionContext, name: syntax.Name, iterable: syntax.Node, second_name: syntax.Name | None = None
) -> Iterator[LoopScope]:
    """Emit a loop over a range, `vertices`, a string, a tuple, an array, the input or a program's output.

    Binds `name` to each element, and `second_name` to the second endpoint of a streamed edge.
    """
    descending = False
    while (
        isinstance(iterable, syntax.Call)
        and iterable.function.symbol == Builtin("reversed")
        and len(iterable.arguments) == 1
    ):
        descending, iterable = not descending, iterable.arguments[0]
    span, variable_name = iterable.span, name if name.text else None
    named_array = None if get_range_endpoints(iterable) else context.find_array(iterable)
    sequence = named_array[1] if named_array and isinstance(named_array[1], InputSequence) else None
    if second_name and not (sequence and sequence.input_type.edges):
        hint = "for a graph's edges, nest two loops over `vertices` and test `edge(u, v)`"
        if named_array or context.module.input_type.kind != "graph":
            hint = "loop with one variable, and count the positions in a `var`"
        raise CompileError(second_name.span, "only a stream of edges gives a loop two variables", hint)
    with ExitStack() as stack:
        if endpoints := get_range_endpoints(iterable):
            loop = stack.enter_context(emit_counted_loop(context, span, *endpoints, variable_name, descending))
        elif sequence and sequence.input_type.kind == "stream":
            if descending:
                raise CompileError(span, "a stream is read only forwards", "a word or an array can be reversed")
            loop = stack.enter_context(_emit_stream_loop(context, span, sequence, name, second_name))
        elif text := syntax.get_plain_text(iterable):
            loop = stack.enter_context(emit_index_loop(context, span, Range(1, len(text)), descending))
            values = sequences.make_symbol_literals(text)
            loop = attrs.evolve(loop, item=emit_select(context, span, values, loop.item, variable_name))
        elif isinstance(iterable, syntax.Tuple):
            values = [
                context.emit_copy(span, element) if isinstance(element.operand, str) else element
                for element in context.lower_values(iterable.elements)
            ]
            loop = stack.enter_context(emit_index_loop(context, span, Range(1, len(values)), descending))
            loop = attrs.evolve(loop, item=emit_select(context, span, values, loop.item, variable_name))
        elif isinstance(iterable, syntax.Call) and isinstance(iterable.function.symbol, ProgramSymbol):
            length, emit_read = stack.enter_context(context.open_program_output(iterable))
            positions = (syntax.Number(1, span=span), context.bind_temporary(span, length))
            loop = stack.enter_context(emit_counted_loop(context, span, *positions, "int", None, descending))
            value = emit_read(loop.item)
            register = _new_loop_register(context, span, variable_name, value.type)
            context.builder.emit_move(span, register, value)
            loop = attrs.evolve(loop, item=attrs.evolve(value, operand=register))
        elif named_array:
            array, array_type = named_array
            loop = stack.enter_context(emit_cell_loop(context, span, array_type, descending))
            register = _new_loop_register(context, span, variable_name, array_type.element)
            if sequence:
                context.builder.emit_op(span, "read", register, loop.item.operand)
            else:
                context.builder.emit_op(span, "load", register, array, loop.item.operand)
            loop = attrs.evolve(loop, item=RValue(register, array_type.element.range, array_type.element.tag))
        else:
            raise CompileError(span, "cannot loop over this", "loop over `a..b`, `vertices`, an array or the input")
        context.bind_untyped(name, loop.item, iterable)
        yield loop


@contextmanager
def lower_generator(context: FunctionContext, call: syntax.Call) -> Iterator[tuple[syntax.Node, Size]]:
    """Emit the loops and filters of the only argument of `call`. Yield its element and a bound on the trip count."""
    if len(call.arguments) != 1:
        name = call.function.text
        raise CompileError(call.span, f"`{name}` takes one generator", f"write `{name}(... for i in 1..n)`")
    (node,) = call.arguments
    if not isinstance(node, syntax.Generator):
        element = synthesize_name("", "for", node.span)
        node = syntax.Generator((syntax.ForClause(element, node, span=node.span),), element, span=node.span)
    max_trip_count: Size = 1
    with ExitStack() as stack:
        for clause in node.clauses:
            if isinstance(clause, syntax.ForClause):
                loop = stack.enter_context(lower_for_loop(context, clause.name, clause.iterable, clause.second_name))
                max_trip_count = context.intervals.make_range(0, apply("*", max_trip_count, loop.max_trip_count)).hi
            else:
                context.lower_branch(clause, False, loop.continue_label)
        yield node.element, max_trip_count


def lower_membership_test(
    context: FunctionContext, item: syntax.Node, collection: syntax.Node, match_label: int
) -> None:
    """Jump to `match_label` if `item in collection`, and otherwise fall through."""
    value = context.copy_if_clobbered(context.lower_value(item), item.span, [collection])
    if (text := syntax.get_plain_text(collection)) is not None:
        for symbol in sequences.make_symbol_literals(text):
            context.emit_jump_if(item.span, context.emit_binary(item.span, "==", value, symbol), True, match_label)
        return
    with lower_for_loop(context, synthesize_name("", "for", item.span), collection) as loop:
        context.emit_jump_if(item.span, context.emit_binary(item.span, "==", value, loop.item), True, match_label)
