"""Propagates `decreases` measures to the lambdas and higher-order functions in a cycle of the call graph.

A measure crosses a call that passes the arguments in it unchanged. If `f(t) decreases t` passes
`lambda v: f(t - 1)` to `g`, then `g` and the lambda both get the captured `t` as their measure.

A propagated measure is only a candidate: the prover checks it like one that the user wrote.
"""

from collections.abc import Collection, Mapping

import attrs

from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.ir.program import Function, Operand, Variable
from spacebound.machine.sizes.expressions import Size, collect_free_names, substitute_names


def propagate_measures(functions: Mapping[str, Function], eligible_names: Collection[str]) -> list[Function]:
    """Return `functions` with propagated measures. Only those in `eligible_names` may receive one."""
    measures = {name: function.measure for name, function in functions.items() if function.measure is not None}
    for component in CallGraph(functions, roots=functions).components:
        calls = [
            (functions[name], functions[str(instruction.operands[1])], instruction.operands[2:])
            for name in component
            for instruction in functions[name].code
            if instruction.op == "call" and instruction.operands[1] in component
        ]
        while any(
            _propagate_across_call(*call, to_callee, measures, eligible_names)
            for to_callee in (True, False)
            for call in calls
        ):
            pass
    return [attrs.evolve(function, measure=measures.get(name)) for name, function in functions.items()]


def remove_unused_globals(function: Function, unused: Collection[Variable]) -> Function:
    """Substitute 0 for the `unused` globals in the measure of `function`. They never change, so any constant works."""
    if function.measure is None:
        return function
    return attrs.evolve(function, measure=substitute_names(function.measure, {variable.name: 0 for variable in unused}))


def _propagate_across_call(
    caller: Function,
    callee: Function,
    operands: tuple[Operand, ...],
    to_callee: bool,
    measures: dict[str, Size],
    eligible_names: Collection[str],
) -> bool:
    """Add one entry to `measures`, for `callee` if `to_callee` and else for `caller`. Return whether it was added."""
    source, target = (caller, callee) if to_callee else (callee, caller)
    if source.name not in measures or target.name in measures or target.name not in eligible_names:
        return False
    caller_arguments = {argument.name for argument in caller.arguments}
    pairs = [
        (str(operand), argument.name)
        for operand, argument in zip(operands, callee.arguments, strict=True)
        if operand in caller_arguments
    ]
    # Prefer the first pair: captures come first, and are invariant around the cycle.
    renaming = dict(reversed(pairs)) if to_callee else {callee_name: caller_name for caller_name, callee_name in pairs}
    argument_names = collect_free_names(measures[source.name]) & {argument.name for argument in source.arguments}
    if not argument_names <= renaming.keys():
        return False
    measures[target.name] = substitute_names(measures[source.name], renaming)
    return True
