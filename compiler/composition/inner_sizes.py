"""Translates an inner program's sizes to the caller's, bounds them, and emits the code that computes them.

A size is *static* if it is an expression in the caller's sizes. Any other is *dynamic*: a register holds it at run
time, and each range that depends on it is widened to cover all of its values. If the inner `n` is dynamic, with values
in `1..2 * n`, the inner range `0..n` becomes `0..2 * n`.
"""

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue, build_size_expression
from spacebound.compiler.parse import syntax as s
from spacebound.compiler.resolve.symbols import VariableSymbol
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.algebra import MONOTONE_FUNCTIONS, Algebra
from spacebound.machine.sizes.expressions import Apply, Size, apply, collect_free_names, substitute_names
from spacebound.machine.sizes.intervals import BIT_RANGE, IntervalArithmetic, is_singleton, make_singleton

_OPCODES = {"+": "add", "-": "sub", "*": "mul", "//": "div", "%": "mod"}


class InnerSizes:
    """`substitutions` maps each inner size to an expression in the caller's sizes, where `%x` is a dynamic size."""

    def __init__(self, intervals: IntervalArithmetic, inner_algebra: Algebra) -> None:
        self._intervals, self._inner_algebra = intervals, inner_algebra
        self.substitutions: dict[str, Size] = {}
        self.variables: dict[str, VariableSymbol] = {}
        self._ranges: dict[str, Range] = {}

    def add_dynamic_size(self, name: str, range_: Range, variable: VariableSymbol | None) -> None:
        """Declare `name` dynamic, with values in `range_`. Without a `variable`, it can be bounded but not computed."""
        self.substitutions[name], self._ranges[f"%{name}"] = f"%{name}", range_
        if variable:
            self.variables[f"%{name}"] = variable

    def translate_size(self, size: Size) -> Size:
        return substitute_names(size, self.substitutions)

    def is_static(self, *sizes: Size | Range) -> bool:
        bounds = (bound for size in sizes for bound in ((size.lo, size.hi) if isinstance(size, Range) else (size,)))
        return all(self._ranges.keys().isdisjoint(collect_free_names(self.translate_size(bound))) for bound in bounds)

    def bound_unchecked(self, size: Size) -> Range:
        """Return a range for `size` that holds even if the inner preconditions fail, as their checks require."""
        return self._evaluate_interval(self.translate_size(size))

    def compute_bounds(self, size: Size) -> Range:
        """Return a range for `size` in any valid run. Its bounds are defined even where no run is possible."""
        bounds = self.bound_unchecked(size)
        if (
            not is_singleton(bounds)
            and (lower_bound := next((x for x in (1, 0) if self._inner_algebra.prove_at_most(x, size)), None))
            is not None
        ):
            return self._intervals.apply_min_max("max", bounds, make_singleton(lower_bound))
        return bounds

    def compute_hull(self, range_: Range) -> Range:
        return Range(self.compute_bounds(range_.lo).lo, self.compute_bounds(range_.hi).hi)

    def emit_size(self, context: FunctionContext, span: Span, size: Size) -> RValue:
        bounds = self.compute_bounds(size)
        return context.emit_size(span, bounds.lo) if is_singleton(bounds) else self.lower_unchecked(context, span, size)

    def lower_unchecked(self, context: FunctionContext, span: Span, size: Size) -> RValue:
        """Compute `size` without assuming the inner program's preconditions."""
        if is_singleton(bounds := self.bound_unchecked(size)):
            return context.emit_size(span, bounds.lo)

        def bind_dynamic_sizes(node: s.Node) -> s.Node:
            if isinstance(node, s.Name) and node.text in self._ranges:
                return s.Name(node.text, self.variables[node.text], span=span)
            return s.map_children(node, bind_dynamic_sizes)

        return context.lower_value(bind_dynamic_sizes(build_size_expression(self.translate_size(size), span)))

    def _evaluate_interval(self, size: Size) -> Range:
        intervals = self._intervals
        if not isinstance(size, Apply):
            return self._ranges.get(str(size), make_singleton(size))
        op, operands = size.op, [self._evaluate_interval(operand) for operand in size.operands]
        if op in _OPCODES:
            return intervals.apply_opcode(_OPCODES[op], *operands)
        if op in MONOTONE_FUNCTIONS:
            return intervals.apply_monotone(op, *operands)
        if op in ("min", "max"):
            return intervals.apply_min_max(op, *operands)
        if op == "**":
            base, exponent = operands
            return intervals.square(base) if exponent == make_singleton(2) else intervals.power(base, exponent)
        if self._is_always_true(op, operands):
            return make_singleton(1)
        return (
            make_singleton(Apply(op, tuple(operand.lo for operand in operands)))
            if all(map(is_singleton, operands))
            else BIT_RANGE
        )

    def _is_always_true(self, op: str, operands: list[Range]) -> bool:
        """Return whether the condition `op` provably holds for all values in the ranges `operands`."""
        if op in ("and", "or"):
            return (all if op == "and" else any)(operand == make_singleton(1) for operand in operands)
        if op not in ("<", "<=", ">", ">="):
            return False
        lesser, greater = operands if "<" in op else operands[::-1]
        return self._intervals.algebra.prove_at_most(apply("+", lesser.hi, int("=" not in op)), greater.lo)
