"""Emits as explicit code the checks that the machine makes for a standalone program. Each is an `assert` trap."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.expressions import Size


def escape_braces(text: str) -> str:
    """Escape `text` for the format string of a `fail` instruction."""
    return text.replace("{", "{{").replace("}", "}}")


@contextmanager
def emit_unless(context: FunctionContext, span: Span, value: RValue) -> Iterator[None]:
    """Make the code emitted in the `with` block run only if `value` is 0."""
    end_label = context.builder.new_label()
    context.emit_jump_if(span, value, True, end_label)
    yield
    context.builder.bind_label(end_label)


def emit_assert(
    context: FunctionContext, span: Span, condition: RValue, message: str, *values: RValue, handler: int | None = None
) -> None:
    with emit_unless(context, span, condition):
        emit_failure(context, span, message, values, handler)


def emit_failure(
    context: FunctionContext, span: Span, message: str, values: Iterable[RValue], handler: int | None
) -> None:
    """Trap with `message`, or jump to the label `handler` if there is one. Only a trap evaluates `values`."""
    if handler is None:
        context.builder.emit_op(span, "fail", message, *[value.operand for value in values])
    else:
        context.builder.emit_op(span, "jump", handler)


def emit_range_check(
    context: FunctionContext,
    span: Span,
    value: RValue,
    range_: Range,
    emit_size: Callable[[Size], RValue],
    checked_bounds: tuple[bool, bool],
    message: str,
    handler: int | None = None,
) -> None:
    """Emit a check of `value` against the bounds of `range_` that `checked_bounds`, a (lo, hi) pair, selects.

    `message` is formatted with the value and both bounds. For `handler`, see `emit_failure`.
    """
    if not any(checked_bounds):
        return
    failure_label, success_label = context.builder.new_label(), context.builder.new_label()
    if checked_bounds[0]:
        is_below = context.emit_binary(span, "<", _retag_as_int(value), _retag_as_int(emit_size(range_.lo)))
        context.emit_jump_if(span, is_below, True, failure_label)
    if checked_bounds[1]:
        is_within = context.emit_binary(span, "<=", _retag_as_int(value), _retag_as_int(emit_size(range_.hi)))
        context.emit_jump_if(span, is_within, True, success_label)
    else:
        context.builder.emit_op(span, "jump", success_label)
    context.builder.bind_label(failure_label)
    emit_failure(context, span, message, chain([value], map(emit_size, (range_.lo, range_.hi))), handler)
    context.builder.bind_label(success_label)


def narrow_range(
    context: FunctionContext, span: Span, value: RValue, range_: Range, message: str = "{} is not in {}..{}"
) -> RValue:
    """Check `value` against `range_`, in the caller's sizes, and return it with that range.

    A check that cannot fail serves only to give the prover the fact.
    """
    prove_at_most = context.intervals.algebra.prove_at_most
    checked_bounds = (not prove_at_most(range_.lo, value.range.lo), not prove_at_most(value.range.hi, range_.hi))
    emit_range_check(context, span, value, range_, lambda size: context.emit_size(span, size), checked_bounds, message)
    return attrs.evolve(value, range=range_)


def _retag_as_int(value: RValue) -> RValue:
    return attrs.evolve(value, tag="int")
