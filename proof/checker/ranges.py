"""Range proofs: find each run-time check and `assert` that is not proved to pass on every run."""

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program, SourceLocation
from spacebound.machine.ir.verifier import verify_ir
from spacebound.machine.sizes.algebra import Algebra
from spacebound.proof.checker.array_invariants import ArrayExecution
from spacebound.proof.checker.inlining import inline_small_functions
from spacebound.proof.checker.interval_analysis import IntervalAnalysis
from spacebound.proof.checker.paths import VerificationCondition
from spacebound.proof.checker.prover import Backend, InferenceFactory, Prover
from spacebound.proof.checker.restored_globals import RestoredGlobalsAnalysis
from spacebound.proof.checker.solver import Solver

# Identifies the range checks (True) or the asserts (False) at one source location.
LineKey = tuple[SourceLocation, bool]


def find_unproved_conditions(
    program: Program, inference_factory: InferenceFactory
) -> list[tuple[VerificationCondition, Prover]]:
    """Skip the intrinsics, which are proved once for all ranges: see machine/ir/intrinsics.py."""
    verify_ir(program)
    analysis, algebra = ProgramAnalysis(program), build_algebra(program)
    with Solver() as solver:
        globals_analysis = RestoredGlobalsAnalysis(analysis, algebra, solver, inference_factory)
        provers = (
            globals_analysis.create_prover(function)
            for function in analysis.functions.values()
            if not identify_intrinsic(function)
        )
        unproved = [
            (check, prover)
            for prover in provers
            for check in discharge_conditions(prover, prover.paths.checks + prover.paths.asserts)
        ]
        if unproved:
            lines = _retry_with_inlining(
                {_get_line_key(check) for check, _ in unproved}, analysis, algebra, solver, inference_factory
            )
            unproved = [(check, prover) for check, prover in unproved if _get_line_key(check) in lines]
    return unproved


def _get_line_key(check: VerificationCondition) -> LineKey:
    return check.instruction.location, bool(check.goal)


def _retry_with_inlining(
    lines: set[LineKey],
    analysis: ProgramAnalysis,
    algebra: Algebra,
    solver: Solver,
    inference_factory: InferenceFactory,
) -> set[LineKey]:
    """Return the `lines` still unproved by a more expensive analysis, which inlines calls and tracks array contents."""
    inlined, unproved_lines = ProgramAnalysis(inline_small_functions(analysis)), set[LineKey]()
    locations = {location for location, _ in lines}
    for function in inlined.functions.values():
        if identify_intrinsic(function) or locations.isdisjoint(instruction.location for instruction in function.code):
            continue
        paths = ArrayExecution(inlined, function, algebra).execute_function()
        pending = [check for check in paths.checks + paths.asserts if _get_line_key(check) in lines]
        if paths.arrays or function != analysis.functions[function.name]:
            pending = discharge_conditions(
                Prover(inlined, function, algebra, solver, inference_factory, paths), pending
            )
        unproved_lines.update(map(_get_line_key, pending))
    return unproved_lines


def discharge_conditions(prover: Prover, pending: list[VerificationCondition]) -> list[VerificationCondition]:
    """Try to prove `pending` after each inference stage; return the conditions that remain unproved."""
    prover.pending_conditions = pending
    for backends in prover.inference.run_stages():
        intervals, unproved = IntervalAnalysis(prover), []
        for check in pending:
            proved = intervals.prove_condition(check) if check.goal else prover.is_unreachable(check.point_before)
            if not (proved or prover.prove_clause(check.goal, check.point_before, backends)):
                unproved.append(check)
                # Report a fault once, and not again at each later use of the value.
                if backends is Backend.ELIMINATION_AND_SMT:
                    prover.assume_passed(check)
        pending = prover.pending_conditions = unproved
        if not pending:
            break
    return pending
