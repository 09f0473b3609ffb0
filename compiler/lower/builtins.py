"""Lowers calls of the built-in functions."""

from collections.abc import Callable

import attrs

from spacebound.compiler.errors import CompileError
from spacebound.compiler.lower import loops, sequences
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue, build_size_expression, make_literal
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import ALL_VERTICES, BOOL, VERTEX, Builtin, Scalar
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.program import OUTPUT, Range, Tag
from spacebound.machine.sizes.algebra import MONOTONE_FUNCTIONS
from spacebound.machine.sizes.expressions import FUNCTIONS, apply
from spacebound.machine.sizes.intervals import BIT_RANGE


def lower_builtin_call(context: FunctionContext, name: str, node: syntax.Call) -> RValue:
    if query := context.module.input_model.queries.get(name):
        return _lower_as_instruction(context, name, node, Scalar(query.range, query.tag))
    if name == "coin":
        return _lower_as_instruction(context, name, node, Scalar(BIT_RANGE))
    if name in ("int", "chr", "ord"):
        return sequences.lower_conversion(context, node.span, name, *context.lower_values(_check_arguments(node, "x")))
    if name in (*MONOTONE_FUNCTIONS, "abs", "vertex", "bool"):
        return _lower_unary(context, name, node, *context.lower_values(_check_arguments(node, "x")))
    if name in ("min", "max"):
        positional = [argument for argument in node.arguments if not isinstance(argument, syntax.Keyword)]
        return (_lower_min_max_arguments if len(positional) > 1 else _lower_min_max_generator)(context, name, node)
    if name in ("any", "all"):
        return context.lower_condition_value(node)
    if name in _BUILTIN_HANDLERS:
        return _BUILTIN_HANDLERS[name](context, node)
    if name == "reversed":
        raise CompileError(node.span, "`reversed(...)` is not a value", "loop over it: `for i in reversed(1..n)`")
    hint = "write `for v in vertices`, without brackets; there are `n` of them"
    if name == OUTPUT:
        hint = "write a value to the output with `emit`; `verify` reads it as `output[i]`"
    raise CompileError(node.span, f"`{name}` is not a function", hint)


def _check_arguments(node: syntax.Call, usage: str) -> tuple[syntax.Node, ...]:
    """Return the arguments of `node`, which must be as many as in `usage`, such as `"i, LO..HI"`."""
    if len(node.arguments) != len(usage.split()):
        name = node.function.text
        raise CompileError(node.span, f"`{name}` has the wrong number of arguments", f"write `{name}({usage})`")
    return node.arguments


def _lower_as_instruction(context: FunctionContext, op: str, node: syntax.Call, result_type: Scalar) -> RValue:
    """Lower a built-in to the single instruction `op`. Its arguments are the operands after the destination."""
    _, *operands = OPCODES[op].operands
    values = context.lower_values(_check_arguments(node, ", ".join(operands)))
    return context.builder.emit_value(node.span, result_type, op, *(value.operand for value in values))


def _lower_unary(context: FunctionContext, name: str, node: syntax.Call, x: RValue) -> RValue:
    span, builder = node.span, context.builder
    if name == "vertex":
        return context.emit_checked_cast(span, x, VERTEX)
    if name == "bool":
        return context.emit_binary(span, "!=", x, make_literal(0))
    if isinstance(x.operand, int):
        return make_literal(abs(x.operand) if name == "abs" else FUNCTIONS[name](x.operand))
    if name != "abs":
        return context.emit_intrinsic_call(span, name, context.intervals.apply_monotone(name, x.range), x)
    range_ = context.intervals.abs(x.range)
    register, negative_label, end_label = builder.new_register(span, range_), builder.new_label(), builder.new_label()
    context.emit_jump_if(span, context.emit_binary(span, "<", x, make_literal(0)), True, negative_label)
    builder.emit_op(span, "move", register, x.operand)
    builder.emit_op(span, "jump", end_label)
    builder.bind_label(negative_label)
    builder.emit_op(span, "sub", register, 0, x.operand)
    builder.bind_label(end_label)
    return RValue(register, range_)


def _lower_sum(context: FunctionContext, node: syntax.Call) -> RValue:
    total = context.builder.new_register(node.span)
    context.builder.emit_op(node.span, "move", total, 0)
    with loops.lower_generator(context, node) as (element, max_trip_count):
        term = context.lower_value(element)
        if term.tag == "symbol":
            hint = "add digits with `int(c)`, codes with `ord(c)`, or count with `c == '1'`"
            raise CompileError(node.span, "this adds up symbols", hint)
        context.builder.emit_op(node.span, "add", total, total, term.operand)
    # Joining with 0 makes the range contain the initial value of `total`, even if the generator is always empty.
    term_range = context.intervals.join_ranges(term.range, Range(0, 0))
    range_ = context.intervals.make_range(
        apply("*", max_trip_count, term_range.lo), apply("*", max_trip_count, term_range.hi)
    )
    return context.join_values(total, [RValue(total, range_)])


def _lower_min_max_arguments(context: FunctionContext, name: str, node: syntax.Call) -> RValue:
    span, builder = node.span, context.builder
    extremum, *others = context.lower_values(node.arguments)
    for other in others:
        range_ = context.intervals.apply_min_max(name, extremum.range, other.range)
        tag = extremum.tag if extremum.tag == other.tag else "int"
        if isinstance(extremum.operand, int) and isinstance(other.operand, int):
            extremum = make_literal(FUNCTIONS[name](extremum.operand, other.operand), tag)
            continue
        register, update_label, end_label = builder.new_register(span, range_), builder.new_label(), builder.new_label()
        comparison = context.emit_binary(span, "<" if name == "min" else ">", other, extremum)
        context.emit_jump_if(span, comparison, True, update_label)
        builder.emit_op(span, "move", register, extremum.operand)
        builder.emit_op(span, "jump", end_label)
        builder.bind_label(update_label)
        builder.emit_op(span, "move", register, other.operand)
        builder.bind_label(end_label)
        extremum = RValue(register, range_, tag)
    return extremum


def _lower_min_max_generator(context: FunctionContext, name: str, node: syntax.Call) -> RValue:
    span, builder = node.span, context.builder
    defaults: list[RValue] = []
    match node.arguments:
        case (collection, syntax.Keyword("default", default)):
            defaults.append(context.copy_if_clobbered(context.lower_value(default), span, [collection]))
            node = syntax.Call(node.function, (collection,), span=span)
        case (_, syntax.Keyword("key") as key):
            hint = "keep the best so far in a `var`, and update it in a loop"
            raise CompileError(key.span, f"`{name}` has no `key=`", hint)
    extremum, has_value = builder.new_register(span, is_checked=True), builder.new_register(span)
    update_label, skip_label, end_label = builder.new_label(), builder.new_label(), builder.new_label()
    builder.mark_defined(span, extremum)
    builder.emit_op(span, "move", has_value, 0)
    with loops.lower_generator(context, node) as (element, _):
        term = context.lower_value(element)
        builder.emit_op(span, "jz", has_value, update_label)
        comparison = context.emit_binary(span, "<" if name == "min" else ">", term, RValue(extremum, term.range))
        context.emit_jump_if(span, comparison, False, skip_label)
        builder.bind_label(update_label)
        builder.emit_op(span, "move", extremum, term.operand)
        builder.emit_op(span, "move", has_value, 1)
        builder.bind_label(skip_label)
    builder.emit_op(span, "jnz", has_value, end_label)
    if defaults:
        builder.emit_op(span, "move", extremum, defaults[0].operand)
    else:
        builder.emit_op(span, "fail", f"`{name}` of no values; give it a `default=`")
    builder.bind_label(end_label)
    return context.join_values(extremum, [term, *defaults])


def _lower_len(context: FunctionContext, node: syntax.Call) -> RValue:
    (argument,) = _check_arguments(node, "array")
    if isinstance(argument, syntax.Name) and argument.symbol == ALL_VERTICES:
        return context.emit_input_size(node.span, "n")
    if (text := syntax.get_plain_text(argument)) is not None:
        return make_literal(len(text))
    if not (array := context.find_array(argument)):
        raise CompileError(argument.span, "`len` takes an array", "count other things with `sum(1 for ...)`")
    if array[1].axes:
        raise CompileError(argument.span, "a table has a length for each index", "write the size that you mean")
    index = array[1].index
    length = context.intervals.algebra.simplify_max(apply("+", apply("-", index.hi, index.lo), 1), 0)
    return attrs.evolve(context.lower_value(build_size_expression(length, node.span)), tag="int")


def _get_range_endpoints(node: syntax.Call, argument: syntax.Node) -> tuple[syntax.Node, syntax.Node, Tag]:
    if endpoints := loops.get_range_endpoints(argument):
        return endpoints
    raise CompileError(argument.span, f"`{node.function.text}` draws from a range", "write `LO..HI` or `vertices`")


def _add_offset(
    context: FunctionContext, node: syntax.Call, offset: RValue, lo: RValue, hi: RValue, tag: Tag
) -> RValue:
    """Emit `lo + offset`, which the caller guarantees to be at most `hi`."""
    if lo.operand == 0:
        return offset
    type_ = Scalar(Range(lo.range.lo, hi.range.hi), tag)
    return context.builder.emit_value(node.span, type_, "add", lo.operand, offset.operand)


def _lower_random(context: FunctionContext, node: syntax.Call) -> RValue:
    *endpoints, tag = _get_range_endpoints(node, *_check_arguments(node, "LO..HI"))
    lo, hi = context.lower_values(endpoints)
    max_offset = hi if lo.operand == 0 else context.emit_binary(node.span, "-", hi, lo)
    offset_range = Range(0, max_offset.range.hi)
    offset = context.emit_intrinsic_call(
        node.span, "random", offset_range, attrs.evolve(max_offset, range=offset_range)
    )
    return _add_offset(context, node, offset, lo, hi, tag)


def _lower_guess(context: FunctionContext, node: syntax.Call) -> RValue:
    span, builder = node.span, context.builder
    match node.arguments:
        case () | (syntax.Name(symbol=Builtin("bool")),):
            return builder.emit_value(span, BOOL if node.arguments else Scalar(BIT_RANGE), "guess", 0, 1, "int")
    *endpoints, tag = _get_range_endpoints(node, *_check_arguments(node, "LO..HI"))
    lo, hi = context.lower_values(endpoints)
    if not context.intervals.algebra.prove_at_most(lo.range.hi, hi.range.lo):
        # A guess from an empty range rejects this nondeterministic branch.
        nonempty_label = builder.new_label()
        context.emit_jump_if(span, context.emit_binary(span, "<=", lo, hi), True, nonempty_label)
        builder.emit_op(span, "reject")
        builder.bind_label(nonempty_label)
    return builder.emit_value(span, Scalar(Range(lo.range.lo, hi.range.hi), tag), "guess", lo.operand, hi.operand, tag)


def _lower_tape(context: FunctionContext, node: syntax.Call) -> RValue:
    span = node.span
    if len(node.arguments) == 1:
        position = context.lower_value(node.arguments[0])
        return context.builder.emit_value(span, Scalar(BIT_RANGE), "tape", position.operand, 2)
    index, range_node = _check_arguments(node, "i, LO..HI")
    *endpoints, tag = _get_range_endpoints(node, range_node)
    position, lo, hi = context.lower_values([index, *endpoints])
    if lo.operand == 1:
        value_count = hi
    else:
        value_count = context.emit_binary(span, "-", hi, context.emit_binary(span, "-", lo, make_literal(1)))
    offset_range = context.intervals.make_range(0, apply("-", value_count.range.hi, 1))
    offset = context.builder.emit_value(span, Scalar(offset_range), "tape", position.operand, value_count.operand)
    return _add_offset(context, node, offset, lo, hi, tag)


_BUILTIN_HANDLERS: dict[str, Callable[[FunctionContext, syntax.Call], RValue]] = {
    "sum": _lower_sum,
    "len": _lower_len,
    "random": _lower_random,
    "guess": _lower_guess,
    "tape": _lower_tape,
}
