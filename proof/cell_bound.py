"""The bound on the tape cells of a compiled Turing machine: the simulation theorem of spec/simulation.md."""

from collections.abc import Iterator
from functools import lru_cache

import attrs

from spacebound.machine.ir.frame_layout import Bounds
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import OperandKind, iter_typed_operands
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program, Range, Variable
from spacebound.machine.sizes.expressions import Apply, Size, collect_free_names, evaluate_size, format_size
from spacebound.proof.bound import SpaceBound
from spacebound.proof.checker.stacks import ComputedSize, build_stack_model, compute_bit_width
from spacebound.proof.checker.sums import add_sizes, multiply_sizes
from spacebound.proof.inference.strategy import StagedSearch

# A marker cell before each numeral, and a blank after it.
FIELD_PADDING = 2
# How many numerals of maximum length one instruction, or the computation of one size, may hold at once.
SCRATCH_FIELD_COUNT = 6


class CellBound(SpaceBound):
    """A `SpaceBound` in tape cells instead of bits. `sizes` are the expressions that the machine computes."""

    def __init__(self, program: Program, sizes: tuple[Size, ...]) -> None:
        stack_model, algebra = build_stack_model(program, StagedSearch, FIELD_PADDING), build_algebra(program)
        location = program.functions[0].location
        # Each stored size counts as a global, so a claim must cover it. The scratch is then O(some bound term).
        # A vertex parameter counts with its whole range, so that the bound does not depend on its value.
        ranges: dict[Size, Range] = {
            parameter.name: parameter.range for parameter in program.parameters if parameter.tag == "vertex"
        }
        stored_sizes = _list_stored_sizes(program, sizes)
        size_variables = [
            ComputedSize(format_size(size), ranges.get(size, Range(size, size)), location=location)
            for size in stored_sizes
        ]
        shapes: dict[Variable, tuple[Size, Size]]
        shapes = {
            variable: (1, add_sizes([compute_bit_width(variable.range, algebra), FIELD_PADDING]))
            for variable in size_variables
        }
        field_widths = {width: None for _, width in (*stack_model.shapes.values(), *shapes.values())}
        max_width = algebra.simplify_max(_compute_max_literal_width(program, sizes) + FIELD_PADDING, *field_widths)
        equations = {
            **stack_model.equations,
            "cells[sizes]": add_sizes(width for _, width in shapes.values()),
            "cells[scratch]": multiply_sizes(SCRATCH_FIELD_COUNT, add_sizes([max_width, 1])),
        }
        self.program, self.failure_reasons = program, stack_model.failure_reasons
        self.stack_model = attrs.evolve(
            stack_model,
            program=attrs.evolve(program, globals=(*size_variables, *program.globals)),
            peak=add_sizes([stack_model.peak, "cells[sizes]", "cells[scratch]"]),
            equations=equations,
            shapes={**stack_model.shapes, **shapes},
        )


def _list_stored_sizes(program: Program, sizes: tuple[Size, ...]) -> list[Size]:
    """List `sizes` and the range endpoints of the queries used, as a result is stored before its range check."""
    queries = get_input_model(program.input).queries
    used_ops = {
        instruction.op: None
        for function in program.functions
        for instruction in function.code
        if instruction.op in queries
    }
    endpoints = (
        endpoint
        for op in used_ops
        for endpoint in (queries[op].range.lo, queries[op].range.hi)
        if not isinstance(endpoint, int)
    )
    return [*dict.fromkeys([*sizes, *endpoints])]


def _compute_max_literal_width(program: Program, sizes: tuple[Size, ...]) -> int:
    return max(Bounds(value, value).width for value in (1, *_iter_literals(program, sizes)))


def _iter_literals(program: Program, sizes: tuple[Size, ...]) -> Iterator[int]:
    """Yield the constants encoded in the states: literal operands, range endpoints and operands of `sizes`."""
    for function in program.functions:
        operands = (pair for instruction in function.code for pair in iter_typed_operands(instruction))
        yield from (operand for kind, operand in operands if isinstance(operand, int) and kind is not OperandKind.LABEL)
    variables: list[Variable] = [
        *program.globals,
        *(variable for function in program.functions for variable in function.stored_variables),
    ]
    ranges = [query.range for query in get_input_model(program.input).queries.values()]
    ranges += [range_ for variable in variables for range_ in (variable.index_range, *variable.axes) if range_]
    endpoints = [endpoint for range_ in ranges for endpoint in (range_.lo, range_.hi)]
    size_operands = [operand for size in sizes if isinstance(size, Apply) for operand in size.operands]
    yield from (
        evaluate_size(size, {})
        for size in (*endpoints, *size_operands)
        if not collect_free_names(size) and size not in sizes
    )


@lru_cache(maxsize=16)
def compute_cell_bound(program: Program, sizes: tuple[Size, ...]) -> CellBound:
    return CellBound(program, sizes)
