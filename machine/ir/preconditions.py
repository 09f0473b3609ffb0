"""The preconditions on a program's sizes. They are all that the compiler and the provers assume about the sizes."""

from collections.abc import Iterable

from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import OUTPUT_LENGTH, InputType, Parameter, Program, Requirement
from spacebound.machine.sizes.algebra import Algebra, Precondition


def collect_preconditions(
    input_: InputType,
    parameters: Iterable[Parameter] = (),
    requirements: Iterable[Requirement] = (),
    in_verify: bool = False,
) -> list[Precondition]:
    """Return the ranges of the input's sizes, then those of `parameters`, then `requirements`.

    A range names only earlier sizes. With `in_verify`, `OUTPUT_LENGTH` is a size too.
    """
    input_sizes = get_input_model(input_).sizes
    preconditions = [Precondition.from_range(name, size.lo, size.hi) for name, size in input_sizes.items()]
    preconditions += [
        Precondition.from_range(parameter.name, parameter.range.lo, parameter.range.hi) for parameter in parameters
    ]
    if in_verify:
        preconditions.append(Precondition.from_range(OUTPUT_LENGTH, 0, None))
    return preconditions + [Precondition(requirement.condition) for requirement in requirements]


def build_algebra(program: Program) -> Algebra:
    return Algebra(collect_preconditions(program.input, program.parameters, program.requirements))
