"""Bound the cost of a recursion's whole call tree from the cost of one frame of each function in the cycle.

one recursive call per frame, d levels:     d * (the cost of a frame)
b >= 2 recursive calls per frame:           2 * b**(d - 1) * (the cost of a frame)
"""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from operator import or_

import attrs

from spacebound.machine.analysis.control_flow import find_reachable_positions
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.ir.program import Function
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial
from spacebound.proof.checker.counts import (
    FORMULA_VARIABLE,
    Cost,
    Count,
    collect_products,
    derive_count,
    make_unbounded_count,
    multiply_cost,
    sum_products,
)
from spacebound.proof.checker.prover import Backend, Prover
from spacebound.proof.checker.sums import multiply_sizes


def _compute_local_cost(frame_cost: Cost) -> Cost:
    """Return `frame_cost` without the recursive calls, and with each count reduced to its `upper_bound`."""
    local_cost = Cost()
    for (unit, counts), coefficient in frame_cost.items():
        if unit != "calls":
            local_cost += multiply_cost(
                Cost({(unit, ()): coefficient}),
                *(attrs.evolve(count, formula=FORMULA_VARIABLE, term=None) for count in counts),
            )
    return local_cost


def compute_cycle_cost(
    frame_costs: Sequence[Cost], level_count: Size | None, function: Function, algebra: Algebra
) -> Cost:
    """The calls that lower the measure split a stack into at most `level_count` segments of distinct functions."""
    local_cost = reduce(or_, map(_compute_local_cost, frame_costs))
    calls = [collect_products(frame_cost, "calls") for frame_cost in frame_costs]
    if level_count is None:
        unbounded = make_unbounded_count(function.location, f"the recursion of `{function.name}` has no proved depth")
        return multiply_cost(local_cost, unbounded)
    if None in calls:
        all_counts = (count for frame_cost in frame_costs for _, counts in frame_cost for count in counts)
        return multiply_cost(local_cost, next(count for count in all_counts if count.upper_bound is None))
    fan_out = algebra.simplify_size(
        multiply_sizes(*(algebra.simplify_max(1, sum_products(products)) for products in calls if products is not None))
    )
    segment_count = level_count
    if fan_out != 1:
        segment_count = multiply_sizes(2, apply("**", algebra.simplify_max(2, fan_out), apply("-", level_count, 1)))
    frames_per_segment = 1 if len(frame_costs) == 1 else multiply_sizes(len(frame_costs), fan_out)
    factors = map(algebra.simplify_size, (segment_count, frames_per_segment))
    return multiply_cost(local_cost, *(Count(factor, location=function.location) for factor in factors))


def bound_divide_and_conquer(
    prover: Prover, flow: FunctionAnalysis, frame_cost: Cost, level_count: Size | None, backends: Backend
) -> Cost | None:
    """Bound a recursion whose calls partition their caller's weight, so that no level outweighs the root; else None."""
    function, calls = flow.function, collect_products(frame_cost, "calls")
    if level_count is None or not calls or calls.keys() != {()} or calls[()] < 2:
        return None
    stages = takewhile(lambda stage: stage in backends, prover.inference.run_stages())
    weights = (_find_partitioned_weight(prover, flow, offset, stage) for stage in stages for offset in (0, 1))
    weight = next(filter(None, weights), None)
    start = prover.paths.start
    if not weight or not (total_weight := derive_count(prover, FORMULA_VARIABLE, weight, start, backends)):
        return None
    total_weight = attrs.evolve(total_weight, location=function.location)
    # The number of frames that make calls is less than twice the weight.
    frame_counts = Count(2 * calls[()]), total_weight
    depth = Count(level_count, location=function.location)
    linear_limit = prover.algebra.to_polynomial(apply("max", 0, weight.to_size())) + 2

    def is_linear(count: Count) -> bool:
        if not count.term:
            return False
        value = prover.algebra.to_polynomial(substitute_names(count.formula, {FORMULA_VARIABLE: count.term.to_size()}))
        return prover.prove_clause((linear_limit - value,), start, backends)

    cost = Cost()
    for (unit, counts), coefficient in frame_cost.items():
        index = next((index for index, count in enumerate(counts) if is_linear(count)), None)
        other_counts = tuple(count for other_index, count in enumerate(counts) if other_index != index)
        other_factors = _compute_local_cost(Cost({(unit, other_counts): coefficient}))
        cost += (
            multiply_cost(other_factors, *frame_counts)
            if index is None
            else multiply_cost(other_factors, depth, total_weight)
            + multiply_cost(other_factors, Count(2), *frame_counts)
        )
    return cost


def _find_partitioned_weight(
    prover: Prover, flow: FunctionAnalysis, offset: int, backends: Backend
) -> Polynomial | None:
    """Return measure + `offset` if each call's weight is less than the caller's, and their sum is at most that."""
    function, caller_arguments = flow.function, prover.paths.arguments
    constant_names = {
        *(argument.name for argument in function.arguments),
        *(precondition.size_name for precondition in prover.algebra.preconditions),
    }
    if function.measure is None or not collect_free_names(function.measure) <= constant_names:
        return None

    def compute_weight(arguments: dict[str, Polynomial]) -> Polynomial:
        values = {name: term.to_size() for name, term in arguments.items()}
        return prover.algebra.to_polynomial(substitute_names(function.measure or 0, values)) + offset

    calls = {
        position: call
        for position, call in prover.paths.calls.items()
        if function.code[position].operands[1] == function.name
    }
    reachable = {position: find_reachable_positions(function, [position + 1]) for position in calls}
    if any(position in reachable[position] for position in calls) or not all(
        prover.is_total(compute_weight(call.arguments)) for call in calls.values()
    ):
        return None
    for position, call in calls.items():
        # An earlier call may have been skipped, and then its weight only makes the sum larger.
        callee_weights = [
            compute_weight(other.arguments)
            for other_position, other in calls.items()
            if position in (other_position, *reachable[other_position])
        ]
        goals = (
            compute_weight(caller_arguments) - compute_weight(call.arguments) - 1,
            compute_weight(caller_arguments) - sum(callee_weights, ZERO),
            *callee_weights,
        )
        if not all(prover.prove_clause((goal,), call.point, backends) for goal in goals):
            return None
    return compute_weight(caller_arguments) if prover.is_total(compute_weight(caller_arguments)) else None
