"""Packs a multi-value result into one mixed-radix number, and unpacks it at the call site.

For the result type `(0..9, 1..4)`, `return a, b` returns `a * 4 + (b - 1)`, in 0..39.

The machine's `call` has one result. Packing keeps a multi-value function pure, and every bit of it is metered.
"""

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue
from spacebound.compiler.resolve.symbols import PackedTuple, Scalar
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.machine.sizes.intervals import IntervalArithmetic


def get_result_types(result_type: Scalar | None) -> tuple[Scalar, ...]:
    return result_type.parts if isinstance(result_type, PackedTuple) else (result_type,) if result_type else ()


def _compute_radix(part: Scalar) -> Size:
    return apply("max", apply("+", apply("-", part.range.hi, part.range.lo), 1), 1)


def compute_packed_type(intervals: IntervalArithmetic, result_type: Scalar) -> Scalar:
    """Return the machine-level type of `result_type`: 0..N - 1 for a `PackedTuple` of N values, or else itself."""
    if not isinstance(result_type, PackedTuple):
        return result_type
    value_count: Size = 1
    for part in result_type.parts:
        value_count = apply("*", value_count, _compute_radix(part))
    return Scalar(intervals.make_range(0, apply("-", value_count, 1)))


def emit_pack(context: FunctionContext, span: Span, values: list[RValue], result_type: PackedTuple) -> RValue:
    digits = []
    for position, (value, part) in enumerate(zip(values, result_type.parts, strict=True), 1):
        if not context.intervals.prove_contains(part.range, value.range):
            register = context.builder.new_variable(span, f"result_{position}", part)
            context.builder.emit_op(span, "move", register, value.operand)
            context.builder.virtual_registers[register].is_checked = True
            value = RValue(register, part.range)
        if part.range.lo != 0:
            value = context.emit_binary(span, "-", value, context.emit_size(span, part.range.lo))
        digits.append(value)
    packed = digits[0]
    for digit, part in zip(digits[1:], result_type.parts[1:], strict=True):
        shifted = context.emit_binary(span, "*", packed, context.emit_size(span, _compute_radix(part)))
        packed = context.emit_binary(span, "+", shifted, digit)
    return packed


def emit_unpack(context: FunctionContext, span: Span, packed: RValue, result_type: PackedTuple) -> list[RValue]:
    values: list[RValue] = []
    for part in reversed(result_type.parts):
        radix = context.emit_size(span, _compute_radix(part))
        digit_type = Scalar(Range(0, context.intervals.algebra.simplify_size(apply("-", _compute_radix(part), 1))))
        value = context.builder.emit_value(span, digit_type, "mod", packed.operand, radix.operand)
        if part.range.lo != 0:
            value = context.emit_binary(span, "+", value, context.emit_size(span, part.range.lo))
        values.append(value)
        if len(values) < len(result_type.parts):
            packed = context.emit_binary(span, "//", packed, radix)
    return values[::-1]
