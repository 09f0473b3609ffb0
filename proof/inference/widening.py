"""An unproved check in; out, a wider range with which it is proved, if one is found. It serves only as advice."""

from collections.abc import Collection, Iterator

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import Function, Program, Range, SourceLocation, Variable
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.proof.checker.array_invariants import ArrayExecution
from spacebound.proof.checker.inlining import MAX_INLINED_INSTRUCTIONS, inline_small_functions
from spacebound.proof.checker.paths import RangeTarget, VerificationCondition
from spacebound.proof.checker.prover import Prover
from spacebound.proof.checker.ranges import discharge_conditions
from spacebound.proof.checker.solver import Solver
from spacebound.proof.inference.strategy import StagedSearch

# Each try is a proof of the whole program.
_MAX_TRIES = 3
# The compiler would give the temporaries wider ranges too.
_ANY = Range("%lowest", "%highest")


class Widening:
    def __init__(self, program: Program, unproved: Collection[SourceLocation]) -> None:
        self.program, self.unproved = program, set(unproved)
        is_short = sum(len(each.code) for each in program.functions) <= MAX_INLINED_INSTRUCTIONS
        self._tries = _MAX_TRIES if is_short and len(self.unproved) <= _MAX_TRIES else 0

    def wider(self, check: VerificationCondition, holder: RangeTarget, prover: Prover) -> Range | None:
        """With it the check's line is proved, and every line that was before."""
        for end in dict.fromkeys(_ends(check, prover)):
            if not self._tries:
                break
            self._tries -= 1
            range_ = Range(end, holder.range.hi) if check.side > 0 else Range(holder.range.lo, end)
            left = _unproved(_widened(self.program, holder, range_), prover)
            if left <= self.unproved - {check.instruction.location}:
                return range_
        return None


def _ends(check: VerificationCondition, prover: Prover) -> Iterator[Size]:
    """Where the value is proved to stay, unless that is just a step past the range; and then the usual ends."""
    algebra, limit, outwards = prover.algebra, check.limit, -check.side
    reaches = prover.inference.propose_bounds(check.value.term, check.side, check.point_before)
    reaches.sort(key=lambda each: (each - algebra.to_polynomial(limit)).value is not None)
    usual = [algebra.to_polynomial(each) * outwards for each in ("n", apply("*", "n", "n"))]
    for end in (*reaches[:1], *usual):
        excess = ((end - algebra.to_polynomial(limit)) * outwards).to_size()
        if not algebra.prove_at_most(excess, 0):
            covers = isinstance(limit, int) or algebra.prove_nonnegative(excess)
            yield (
                end.to_size()
                if covers
                else algebra.simplify_size(apply("max" if outwards > 0 else "min", limit, end.to_size()))
            )


def _widened(program: Program, holder: RangeTarget, range_: Range) -> Program:
    def variable(each: Variable) -> Variable:
        if each.name.startswith("%"):
            return attrs.evolve(each, range=_ANY)
        return attrs.evolve(each, range=range_) if (each.name, each.range) == (holder.name, holder.range) else each

    def function(each: Function) -> Function:
        if identify_intrinsic(each):
            return each
        result = range_ if (holder.role, holder.name) == ("result", each.name) else each.result
        arguments, locals_ = tuple(map(variable, each.arguments)), tuple(map(variable, each.locals))
        return attrs.evolve(each, arguments=arguments, locals=locals_, result=result)

    functions, globals_ = tuple(map(function, program.functions)), tuple(map(variable, program.globals))
    return attrs.evolve(program, functions=functions, globals=globals_)


def _unproved(program: Program, like: Prover) -> set[SourceLocation]:
    graph, left = ProgramAnalysis(inline_small_functions(ProgramAnalysis(program))), set[SourceLocation]()
    with Solver() as solver:
        for function in (each for each in graph.functions.values() if not identify_intrinsic(each)):
            paths = ArrayExecution(graph, function, like.algebra).execute_function()
            checks = [
                each
                for each in paths.checks
                if not (isinstance(each.subject, RangeTarget) and each.subject.range == _ANY)
            ]
            prover = Prover(graph, function, like.algebra, solver, StagedSearch, paths)
            left.update(each.instruction.location for each in discharge_conditions(prover, checks))
    return left
