"""Lowers array indexing and array initializers."""

from collections.abc import Iterator

from spacebound.compiler.errors import CompileError
from spacebound.compiler.lower import loops
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import Array, Scalar
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.expressions import apply


def lower_index(context: FunctionContext, node: syntax.Index) -> RValue:
    """Return the index operand of `load` and `store`, which is a flat index for a multidimensional array."""
    (array, array_type), indices = context.get_indexed_array(node), syntax.get_elements(node.index)
    if len(indices) != (expected_count := len(array_type.axes) or 1):
        noun = "indices" if array_type.axes else "index"
        message = f"`{node.array.text}` takes {expected_count} {noun}, not {len(indices)}"
        raise CompileError(node.span, message, "an `array[1..n, 1..n]` is indexed as `a[i, j]`, one cell at a time")
    values = context.lower_values(indices)
    if not array_type.axes:
        return values[0]
    index_type = Scalar(context.intervals.make_range(array_type.index.lo, array_type.index.hi))
    return context.builder.emit_value(node.span, index_type, "cell", array, *(value.operand for value in values))


def initialize_array(
    context: FunctionContext, array: str, array_type: Array, value: syntax.Node, is_fresh: bool
) -> None:
    """Store `value` in every cell of `array`, or, if `value` is a list, one element in each cell.

    `is_fresh` means that every cell already holds the lower bound of the element range.
    """
    span = value.span
    if isinstance(value, syntax.Tuple):
        for offset, element in enumerate(_flatten_initializer(context, value, array_type.axes or (array_type.index,))):
            index = context.emit_size(span, apply("+", array_type.index.lo, offset))
            context.builder.emit_op(element.span, "store", array, index.operand, context.lower_value(element).operand)
        return
    fill_value = context.lower_value(value)
    if not (is_fresh and isinstance(fill_value.operand, int) and fill_value.operand == array_type.element.range.lo):
        with loops.emit_cell_loop(context, span, array_type) as loop:
            context.builder.emit_op(span, "store", array, loop.item.operand, fill_value.operand)


def _flatten_initializer(context: FunctionContext, node: syntax.Node, axes: tuple[Range, ...]) -> Iterator[syntax.Node]:
    if not axes:
        yield node
        return
    length = context.intervals.algebra.simplify_size(apply("+", apply("-", axes[0].hi, axes[0].lo), 1))
    if not isinstance(node, syntax.Tuple) or len(node.elements) != length:
        hint = "list a value for each cell, with brackets around each row; or give one value for all"
        raise CompileError(node.span, f"this is not a list with one entry for each of {axes[0]}", hint)
    for element in node.elements:
        yield from _flatten_initializer(context, element, axes[1:])
