"""Decompose the space bound into one term per variable. Excluding catalysts, the bound is O(1 + the largest term)."""

from collections.abc import Iterator
from functools import cache, lru_cache

import attrs

from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Function, Range, Variable
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.machine.sizes.magnitudes import MagnitudeEstimator
from spacebound.machine.sizes.polynomials import Polynomial
from spacebound.proof.checker.stacks import Recursion, StackModel
from spacebound.proof.checker.sums import multiply_sizes

_LOG_N = apply("log", "n")
_MAX_NODES = 200


@attrs.frozen
class BoundTerm:
    """The space of `variable`: a global, one frame's copy if `owner` is a function, or all copies in a recursion.

    For large n, `bits` is O(1 + the largest size) in each tuple of `estimates`, which are ordered from coarse to exact.
    Most terms share the coarse estimates, so a few small proofs cover a whole program.
    """

    variable: Variable
    owner: Function | Recursion | None
    bits: Size
    estimates: tuple[tuple[Size, ...], ...]
    # The same estimates, for one cell in one frame.
    width_estimates: tuple[tuple[Size, ...], ...]


@lru_cache(maxsize=8)
def list_bound_terms(stack_model: StackModel) -> tuple[BoundTerm, ...]:
    return tuple(_iter_bound_terms(stack_model, build_algebra(stack_model.program)))


def _iter_bound_terms(stack_model: StackModel, algebra: Algebra) -> Iterator[BoundTerm]:
    program = stack_model.program
    sizes = get_input_model(program.input).sizes
    ranges = {name: Range(size.lo, size.hi) for name, size in sizes.items() if size.hi is not None}
    ranges |= {parameter.name: parameter.range for parameter in program.parameters}
    estimators = MagnitudeEstimator(algebra, _MAX_NODES, ranges), MagnitudeEstimator(algebra, _MAX_NODES)

    @cache
    def estimate_range_widths(range_: Range) -> list[list[Size]]:
        return [_estimate_widths(range_, estimator) for estimator in estimators]

    def make_term(variable: Variable, owner: Function | Recursion | None, frame_count: Size) -> BoundTerm:
        cell_count, width = (1, 1) if variable.name == "return" else stack_model.shapes[variable]
        total_cells = multiply_sizes(frame_count, cell_count)
        width_estimates = [*estimate_range_widths(variable.range), [width]]
        total_estimates = tuple(
            tuple(multiply_sizes(total_cells, estimate) for estimate in widths) for widths in width_estimates
        )
        return BoundTerm(
            variable, owner, multiply_sizes(total_cells, width), total_estimates, tuple(map(tuple, width_estimates))
        )

    yield from (make_term(variable, None, 1) for variable in program.globals)
    yield from (
        make_term(variable, function, 1)
        for function in stack_model.reachable_functions
        for variable in function.stored_variables
    )
    for recursion in _filter_deepest_recursions(stack_model.recursions, algebra):
        return_address = Variable("return", Range(0, 1), location=recursion.functions[0].location)
        for variable in (
            return_address,
            *(variable for function in recursion.functions for variable in function.stored_variables),
        ):
            yield make_term(variable, recursion, recursion.max_depth)


def _estimate_widths(range_: Range, estimator: MagnitudeEstimator) -> list[Size]:
    """Return simple sizes such that, for large n, the bit width of `range_` is O(the largest)."""
    estimate = estimator.bound_log_magnitude(range_.lo) + estimator.bound_log_magnitude(range_.hi)
    widths = [Polynomial(((monomial, 1),)).to_size() for monomial, _ in estimate.terms if monomial]
    # Any other width may be 0, while the range still takes a few bits.
    return widths if _LOG_N in widths else [1, *widths]


def _filter_deepest_recursions(recursions: tuple[Recursion, ...], algebra: Algebra) -> list[Recursion]:
    """Drop each of `recursions` whose `max_depth` is provably at most that of another on the same cycle."""
    deepest = list(recursions)
    for recursion in recursions:
        same_cycle = (other for other in deepest if other is not recursion and other.functions == recursion.functions)
        if any(algebra.prove_at_most(recursion.max_depth, other.max_depth) for other in same_cycle):
            deepest.remove(recursion)
    return deepest
