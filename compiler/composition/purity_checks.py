"""Purity, reentrancy and monotonicity checks, which reject a composition that would be unsound.

A defined input must be the same on each read, and so must an output that is recomputed. The checks of this need the IR
of all callees, so they are deferred until those are lowered.
"""

from collections.abc import Iterable, Iterator, Sequence

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower.function_ir import DependencyGraph
from spacebound.compiler.parse import syntax as s
from spacebound.compiler.resolve.symbols import Builtin
from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.def_use import get_changes, get_operand_names
from spacebound.machine.analysis.mod_ref import ModRef
from spacebound.machine.ir.instructions import OperandKind
from spacebound.machine.ir.program import Instruction, Operand

_PURITY_HINT = "it is called again for each query, so it may only compute its answer"
_IMPURE_OPCODES = {
    "coin": ("draws a coin", "each query would see another input: use `tape`, which can be read again"),
    "guess": ("guesses", "each query would see another input: guess first, and let the function capture the guess"),
    "emit": ("emits", _PURITY_HINT),
    "accept": ("accepts", _PURITY_HINT),
    "reject": ("rejects", _PURITY_HINT),
}


def check_input_purity(
    dependencies: DependencyGraph, span: Span, functions: Sequence[str], reader_has_tape: bool
) -> None:
    """Raise `CompileError` if the `functions` that define an input are impure, or share the tape with its reader."""
    for instruction in _iter_reachable_code(dependencies, functions):
        if instruction.op in _IMPURE_OPCODES:
            verb, hint = _IMPURE_OPCODES[instruction.op]
            raise CompileError(span, f"the function that defines this input {verb}, at {instruction.location}", hint)
        if instruction.op == "tape" and reader_has_tape:
            message = (
                f"this input is made from the random tape, at {instruction.location}, "
                "and the program reads that tape too"
            )
            raise CompileError(span, message, "its random choices would depend on its input: let one of them use none")
    modified = _analyze_modifications(dependencies, functions).summaries
    for name in sorted(name for function in functions for name in modified[function]):
        raise CompileError(span, f"the function that defines this input changes `{name}`", _PURITY_HINT)


def check_output_loop(
    dependencies: DependencyGraph, span: Span, entry: str, captures: Iterable[Operand], body: Sequence[Instruction]
) -> None:
    """Raise `CompileError` if the `body` of a loop over an output modifies a variable that `entry` reads."""
    kinds = (OperandKind.SOURCE, OperandKind.ARRAY, OperandKind.ARGUMENT)
    read_variables = {
        *captures,
        *(
            name
            for instruction in _iter_reachable_code(dependencies, [entry])
            for name in get_operand_names(instruction, *kinds)
            if name in dependencies.globals
        ),
    }
    callees = [name for instruction in body for name in get_operand_names(instruction, OperandKind.FUNCTION)]
    if read_variables & (
        _analyze_modifications(dependencies, callees).find_accessed(body) - _get_run_globals(dependencies)
    ):
        message = "this loop changes a variable from which the output that it reads is recomputed"
        raise CompileError(span, message, "each value would come from another run: change a copy instead")


def check_not_reentrant(dependencies: DependencyGraph, span: Span, entry: str) -> None:
    """Raise `CompileError` if `entry`, which has state in globals, can call itself."""
    if any(
        entry in get_operand_names(instruction, OperandKind.FUNCTION)
        for instruction in _iter_reachable_code(dependencies, [entry])
    ):
        message = "this run can start again before it has ended, and the two would share the program's variables"
        raise CompileError(span, message, "define its input without calling the function that runs it")


def find_monotone_calls(node: s.If) -> Iterator[s.Call]:
    """Yield the calls in the conditions of `node` in which acceptance is monotone.

    Only these may call a nondeterministic program, whose result means "some branch accepts".
    """
    for condition, block in zip(node.tests, node.blocks, strict=True):
        match block:
            case (s.Jump("accept" | "reject" as verdict),):
                yield from _find_positive_calls(condition, verdict == "accept")


def _find_positive_calls(node: s.Node, positive: bool) -> Iterator[s.Call]:
    match node:
        case s.Unary("not", operand):
            yield from _find_positive_calls(operand, not positive)
        case s.Logical(_, operands):
            for operand in operands:
                yield from _find_positive_calls(operand, positive)
        case s.Call(s.Name(_, Builtin("any" | "all")), (s.Generator(_, element),)):
            yield from _find_positive_calls(element, positive)
        case s.Call() if positive:
            yield node


def _find_reachable_functions(dependencies: DependencyGraph, roots: Iterable[str]) -> list[str]:
    return [node for node in dependencies.find_reachable(roots, dependencies.globals.values()) if isinstance(node, str)]


def _iter_reachable_code(dependencies: DependencyGraph, roots: Iterable[str]) -> Iterator[Instruction]:
    return (
        instruction
        for name in _find_reachable_functions(dependencies, roots)
        for instruction in dependencies.get_function(name).function.code
    )


def _analyze_modifications(dependencies: DependencyGraph, roots: Sequence[str]) -> ModRef:
    """Return what the functions reachable from `roots` modify."""
    functions = {
        name: dependencies.get_function(name).function for name in _find_reachable_functions(dependencies, roots)
    }
    return ModRef(
        CallGraph(functions, roots), get_changes, dependencies.globals.keys() - _get_run_globals(dependencies)
    )


def _get_run_globals(dependencies: DependencyGraph) -> set[str]:
    """Return the globals of inner programs. Each run initializes its own, so a change to one is not observable."""
    return {name for name, variable in dependencies.globals.items() if variable.symbol.role == "run"}
