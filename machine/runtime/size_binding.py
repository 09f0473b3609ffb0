"""Size binding: compute the value of every size that a program can name, from its input and its parameters."""

from collections.abc import Mapping

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout, evaluate_range
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import Program
from spacebound.machine.ir.traps import abbreviate_integer
from spacebound.machine.ir.verifier import collect_used_sizes
from spacebound.machine.runtime.inputs import Input, SequenceInput
from spacebound.machine.sizes.expressions import Size, collect_free_names, evaluate_size, format_size


def compute_input_sizes(program: Program, graph: Input, *extra_sizes: Size) -> dict[str, int]:
    """Return `n`, and each input size that `program` or `extra_sizes` uses. Computing one may scan the whole input."""
    used_names = collect_used_sizes(program).union({"n"}, *map(collect_free_names, extra_sizes))
    input_sizes = get_input_model(program.input).sizes
    return {name: size.compute_value(graph) for name, size in input_sizes.items() if name in used_names}


def check_input(layout: ProgramLayout, input_: Input) -> None:
    """Raise `SpaceboundError` unless `input_` has the program's input type. The engines and the prover rely on this.

    The input loader rejects such an input earlier, and reports the location of the error.
    """
    input_type, model = layout.program.input, get_input_model(layout.program.input)
    is_valid = isinstance(input_, SequenceInput) == (input_type.kind != "graph")
    if is_valid and isinstance(input_, SequenceInput):
        bounds = evaluate_range(model.item_query.range, layout.sizes)
        in_range = all(bounds.lo <= value <= bounds.hi for value in input_.min_and_max)
        is_valid = in_range and len(input_.values) == evaluate_size(model.length, layout.sizes)
    if not is_valid:
        raise SpaceboundError(f"this input does not fit `input {input_type}`")


def bind_parameters(program: Program, input_sizes: Mapping[str, int], arguments: Mapping[str, Size]) -> dict[str, int]:
    """Return `input_sizes` plus each parameter's value, from `arguments` or its default; check the `require` lines.

    Parameters are evaluated in declaration order.
    """
    parameter_names = [parameter.name for parameter in program.parameters]
    for name in arguments:
        if name not in parameter_names:
            hint = f"its parameters are {', '.join(parameter_names)}" if parameter_names else "it has none"
            raise SpaceboundError(f"the program has no parameter `{name}`: {hint}")
    sizes = dict(input_sizes)
    pending = list(program.requirements)

    # A requirement is checked as soon as its names are bound: a later default may be undefined without it.
    def check_requirements() -> None:
        ready = [requirement for requirement in pending if collect_free_names(requirement.condition) <= sizes.keys()]
        for requirement in ready:
            pending.remove(requirement)
            if not evaluate_size(requirement.condition, sizes):
                bindings = ", ".join(
                    f"{name} = {abbreviate_integer(sizes[name])}"
                    for name in sorted(collect_free_names(requirement.condition))
                )
                suffix = f", and here {bindings}" if bindings else ""
                cause = f"requires {format_size(requirement.condition)}{suffix}"
                message = f"{requirement.message} ({cause})" if requirement.message else cause
                raise SpaceboundError(message, requirement.location)

    check_requirements()
    for parameter in program.parameters:
        name = parameter.name
        size = arguments.get(name, parameter.default)
        if size is None:
            raise SpaceboundError(f"the parameter `{name}` ({parameter.range}) is missing: give it with -p {name}=...")
        value, bounds = evaluate_size(size, sizes), evaluate_range(parameter.range, sizes)
        if not bounds.lo <= value <= bounds.hi:
            default_hint = "" if name in arguments else f" by default; give another with -p {name}=..."
            raise SpaceboundError(
                f"the parameter `{name}` must be in {bounds}, but is {abbreviate_integer(value)}{default_hint}"
            )
        sizes[name] = value
        check_requirements()
    return sizes
