"""Termination analysis: check the `decreases` measures, and derive a `CallFact` for every call.

    f(k) with `decreases k` calls f(k - 1)    gives    measure_change="lowers", and a range for each measure

The space bound needs no other analysis. A program without recursion needs no symbolic execution, and z3 is used only
for a measure that elimination cannot decide.
"""

from collections.abc import Mapping
from typing import Literal

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.program import Function, Program, Range
from spacebound.machine.ir.verifier import verify_ir
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import convert_to_cnf, iter_definedness_conditions, negate_literal
from spacebound.machine.sizes.expressions import substitute_names
from spacebound.machine.sizes.polynomials import Polynomial
from spacebound.proof.checker.paths import PathPoint
from spacebound.proof.checker.prover import Backend, InferenceFactory, Prover
from spacebound.proof.checker.restored_globals import RestoredGlobalsAnalysis
from spacebound.proof.checker.shrink_rates import ShrinkRate, find_shrink_rate
from spacebound.proof.checker.solver import Solver


@attrs.frozen
class CallFact:
    """What holds whenever a call instruction enters its callee, on every run, including one that traps later.

    `measure_change` is set only for a call within a cycle: "lowers" is by at least 1, and "keeps" is no increase.
    If the call `has_variable_decrease`, a `shrink_rate` may be proved: a decrease by a factor or to a square root.
    A frame's measure is evaluated on its arguments, and on the values of the globals at the time of the call.
    The two ranges are over the sizes alone, and are None if the function has no measure or no bound was found.
    """

    measure_change: Literal["lowers", "keeps"] | None = None
    caller_measure: Range | None = None
    callee_measure: Range | None = None
    is_reachable: bool = True
    has_variable_decrease: bool = False
    shrink_rate: ShrinkRate | None = None


# Keyed by the caller's name and the call's position. It covers every call in a function reachable from `main`.
type CallFacts = Mapping[tuple[str, int], CallFact]


def derive_call_facts(program: Program, algebra: Algebra, inference_factory: InferenceFactory) -> CallFacts:
    verify_ir(program)
    analysis = ProgramAnalysis(program)
    measured = {name for name in analysis.recursive if analysis.functions[name].measure is not None}
    facts: dict[tuple[str, int], CallFact] = {}
    cycles = {name: component for component in analysis.components for name in component}
    with Solver() as solver:
        globals_analysis = RestoredGlobalsAnalysis(analysis, algebra, solver, inference_factory)
        for name, function in analysis.functions.items():
            calls = {
                position: str(instruction.operands[1])
                for position, instruction in enumerate(function.code)
                if instruction.op == "call"
            }
            function_facts = dict.fromkeys(calls, CallFact())
            if measured & {name, *calls.values()}:
                callees = {position: analysis.functions[callee] for position, callee in calls.items()}
                call_analysis = _CallAnalysis(globals_analysis.create_prover(function), function, measured)
                function_facts = call_analysis.derive_facts(callees, cycles[name])
            facts |= {(name, position): fact for position, fact in function_facts.items()}
    return facts


@attrs.frozen
class _CallAnalysis:
    prover: Prover
    caller: Function
    measured_functions: set[str]

    def derive_facts(self, callees: dict[int, Function], cycle: list[str]) -> dict[int, CallFact]:
        facts: dict[int, CallFact] = {}
        decreases: dict[int, Polynomial] = {}
        variable_decreases: dict[int, tuple[Polynomial, Polynomial]] = {}
        for position, callee in callees.items():
            call = self.prover.paths.calls.get(position)
            if call is None or self.prover.is_unreachable(call.point):
                facts[position] = CallFact(is_reachable=False)
                continue
            before = self._instantiate_measure(self.caller, self.prover.paths.arguments, call.point)
            after = self._instantiate_measure(callee, call.arguments, call.point)
            for check in call.checks if after else ():
                self.prover.assume_passed(check)
            facts[position] = CallFact(
                None, self._bound_measure(before, call.point), self._bound_measure(after, call.point)
            )
            if callee.name in cycle and before and after:
                decreases[position] = before - after
                if decreases[position].value is None:
                    variable_decreases[position] = before, after
        for backends in self.prover.inference.run_stages():
            for position, decrease in list(decreases.items()):
                facts[position], is_final = self._classify_decrease(
                    facts[position], decrease, self.prover.paths.calls[position].point, backends
                )
                if is_final:
                    del decreases[position]
            if not decreases:
                break
        for position, (before, after) in variable_decreases.items():
            if facts[position].measure_change == "lowers":
                rate = find_shrink_rate(self.prover, before, after, self.prover.paths.calls[position].point)
                facts[position] = attrs.evolve(facts[position], has_variable_decrease=True, shrink_rate=rate)
        return facts

    def _classify_decrease(
        self, fact: CallFact, decrease: Polynomial, point: PathPoint, backends: Backend
    ) -> tuple[CallFact, bool]:
        """Return `fact` with what `backends` prove about `decrease`, and whether that result is final."""
        if self.prover.prove_clause((decrease - 1,), point, backends):
            return attrs.evolve(fact, measure_change="lowers"), True
        if self.prover.prove_clause((decrease,), point, backends):
            fact = attrs.evolve(fact, measure_change="keeps")
        return fact, self.prover.prove_clause((-decrease if fact.measure_change else negate_literal(decrease),), point)

    def _instantiate_measure(
        self, function: Function, arguments: dict[str, Polynomial], point: PathPoint
    ) -> Polynomial | None:
        """Return the measure of `function` applied to `arguments`, if it is proved to be defined at `point`."""
        if function.name not in self.measured_functions or function.measure is None:
            return None
        algebra = self.prover.algebra
        measure = substitute_names(function.measure, {name: term.to_size() for name, term in arguments.items()})
        goals = (
            clause
            for condition in iter_definedness_conditions(measure)
            for clause in convert_to_cnf(algebra.to_polynomial, condition)
        )
        defined = all(self.prover.prove_clause(goal, point, Backend.ELIMINATION_AND_SMT) for goal in goals)
        return algebra.to_polynomial(measure) if defined else None

    def _bound_measure(self, measure: Polynomial | None, point: PathPoint) -> Range | None:
        if measure is None:
            return None
        lo, hi = (self.prover.find_bound(measure, side, point, Backend.ELIMINATION_AND_SMT) for side in (1, -1))
        return None if lo is None or hi is None else Range(lo, hi)
