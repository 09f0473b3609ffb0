"""Run the prover on a program, and collect its verdicts, bounds and unproved conditions in a `CheckResult`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import attrs

from spacebound.api.results.check import (
    NOT_PROVED,
    PROVED,
    PROVED_UNLESS_TRAP,
    BoundExample,
    CallPathStep,
    CheckResult,
    ClaimResult,
)
from spacebound.api.results.costs import CostBound
from spacebound.api.results.findings import Finding
from spacebound.inputs.arguments import Expression, Params, bind_sizes_at, parse_expression, parse_parameters
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.model_features import UNIT_COST, get_model_features
from spacebound.machine.ir.preconditions import collect_preconditions
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.claims import Claim, Resource, convert_to_growth, parse_claim
from spacebound.machine.sizes.expressions import Range, Size, collect_free_names, evaluate_size, format_size
from spacebound.proof.bound import SpaceBound, compute_space_bound
from spacebound.proof.cell_bound import compute_cell_bound
from spacebound.proof.checker.stacks import FailureReason
from spacebound.proof.cost_verdict import CostClaimChecker
from spacebound.proof.costs import COST_KINDS, CostBounds, compute_cost_bounds, is_expected_cost
from spacebound.proof.inference.witness import example_sizes
from spacebound.proof.ranges import UnprovedCondition, find_size_limits, report_unproved
from spacebound.proof.verdict import ClaimChecker, Verdict
lazy from spacebound.compiler.turing.backend import compile_to_turing

# The last size is far beyond any real input, so that it exposes a huge constant.
EXAMPLE_SIZES = (10**3, 10**6, 2**100)


def prove_program(
    program: Program, claim: str | None, n: Expression | None, params: Params | None, turing: bool
) -> CheckResult:
    """Prove `claim`, or the program's claims if it is None.

    The result has the default `strict` and `allow`, on which no finding depends.
    """
    claims = program.claims if claim is None else (parse_claim(claim, program.constants),)
    notes = program.notes
    if turing:
        ram_claims = [parsed_claim for parsed_claim in claims if parsed_claim.kind != "space"]
        skipped_claim_notes = [f"`{ram_claim}` is about the RAM, and is not decided here" for ram_claim in ram_claims]
        if skipped_claim_notes and claim is not None:
            raise SpaceboundError("only a claim about space is decided for the Turing machine")
        claims = tuple(parsed_claim for parsed_claim in claims if parsed_claim.kind == "space")
        notes = (*notes, *skipped_claim_notes)
    bound = _compute_cell_bound(program) if turing else compute_space_bound(program)
    costs = compute_cost_bounds(program)
    checkers = [
        CostClaimChecker(costs, parsed_claim)
        if parsed_claim.kind in COST_KINDS
        else ClaimChecker(bound.stack_model, parsed_claim)
        for parsed_claim in claims or (Claim(1),)
    ]
    sizes = example_sizes(program) if n is None else _resolve_sizes(bound, n, params or {})
    verdicts = [checker.check_claim() for checker in checkers]
    verdicts = [_reject_if_capped(program, verdict) for verdict in verdicts]
    unproved = report_unproved(program)
    bound_value = None if n is None else bound.evaluate_bits(sizes)
    may_trap = bool(unproved.ranges or unproved.asserts)
    return CheckResult(
        claims=tuple(_build_claim_result(verdict, may_trap, program) for verdict in verdicts[: len(claims)]),
        model=get_model_features(program),
        input=str(program.input),
        catalysts={variable.name: format_size(bits) for variable, bits in bound.stack_model.catalyst_bits.items()},
        costs={kind: _build_cost_bound(costs, kind, None if n is None else sizes) for kind in costs.kinds},
        formula=bound.formula,
        definitions=bound.definitions,
        unit=bound.stack_model.unit,
        bound_bits=None if turing else bound_value,
        bound_cells=bound_value if turing else None,
        assumptions=_format_assumptions(program),
        unproved_ranges=_convert_findings(unproved.ranges),
        unproved_asserts=_convert_findings(unproved.asserts),
        examples=_compute_examples(bound) if n is None else (),
        no_bound=_convert_findings(bound.failure_reasons),
        path=_compute_call_path(bound, sizes),
        sizes=sizes,
        provable=None if claims else _format_complexity_class(1 if verdicts[0].proved else verdicts[0].provable_growth),
        notes=notes if claims else (*notes, *map(str, _convert_findings(find_size_limits(program, Claim(1))))),
    )


def _compute_cell_bound(program: Program) -> SpaceBound:
    return compute_cell_bound(program, compile_to_turing(program).sizes)


def _reject_if_capped(program: Program, verdict: Verdict) -> Verdict:
    """Return `verdict`, marked as not proved if a run-time check fails on every run once n is large enough."""
    size_limits = find_size_limits(program, verdict.claim)
    if reasons := tuple(FailureReason(limit.location, limit.message) for limit in size_limits):
        return attrs.evolve(
            verdict, proved=False, failure_reasons=(*reasons, *verdict.failure_reasons), provable_growth=None
        )
    return verdict


def _compute_examples(bound: SpaceBound) -> tuple[BoundExample, ...]:
    examples = []
    for n in EXAMPLE_SIZES:
        sizes = example_sizes(bound.program, [n])
        with suppress(SpaceboundError):
            if sizes and (bits := bound.evaluate_bits(sizes)) is not None:
                used_sizes = {name: sizes[name] for name in sizes if name in {"n", *bound.required_sizes}}
                examples.append(BoundExample(used_sizes, bits, bound.stack_model.unit))
    return tuple(examples)


def _format_assumptions(program: Program) -> tuple[str, ...]:
    """Format the preconditions of `program`, except those that hold for every input."""
    preconditions = collect_preconditions(program.input, program.parameters, program.requirements)
    return tuple(
        str(precondition)
        for precondition in preconditions
        if precondition.size_name not in get_input_model(program.input).sizes
    )


def _format_complexity_class(growth: Size | None, kind: Resource = "space") -> str | None:
    return None if growth is None else str(Claim(convert_to_growth(growth), kind=kind))


def _convert_findings(failures: Iterable[FailureReason | UnprovedCondition]) -> tuple[Finding, ...]:
    return tuple(Finding(failure.location.file, failure.location.line, failure.message) for failure in failures)


def _build_claim_result(verdict: Verdict, may_trap: bool, program: Program) -> ClaimResult:
    return ClaimResult(
        claim=str(verdict.claim),
        kind=verdict.claim.kind,
        proved=verdict.proved,
        verdict=NOT_PROVED if not verdict.proved else PROVED_UNLESS_TRAP if may_trap else PROVED,
        assumptions=verdict.assumptions,
        model=(*get_model_features(program), UNIT_COST) if verdict.wide_registers else get_model_features(program),
        wide_registers=_convert_findings(verdict.wide_registers),
        reasons=_convert_findings(verdict.failure_reasons),
        provable=_format_complexity_class(verdict.provable_growth, verdict.claim.kind),
        expected=verdict.proved and is_expected_cost(program, verdict.claim.kind),
    )


def _build_cost_bound(costs: CostBounds, kind: Resource, sizes: Mapping[str, int] | None) -> CostBound:
    formula, definitions = costs.format_formula(kind)
    return CostBound(
        formula=formula,
        definitions=definitions,
        value=None if sizes is None else costs.evaluate_bound(kind, sizes),
        expected=formula is not None and is_expected_cost(costs.program, kind),
        no_bound=_convert_findings(costs.list_failure_reasons(kind)),
    )


def _compute_call_path(bound: SpaceBound, sizes: Mapping[str, int]) -> tuple[CallPathStep, ...]:
    # An example size may be missing, or too large for this bound. A requested size has been evaluated already.
    with suppress(SpaceboundError):
        return (
            tuple(
                CallPathStep(frame_group.functions, format_size(frame_group.count))
                for frame_group in bound.find_peak_stack(sizes)
            )
            if sizes
            else ()
        )
    return ()


def _resolve_sizes(bound: SpaceBound, n: Expression, params: Params) -> dict[str, int]:
    """Bind the sizes to `n` and `params`. A size may be omitted unless the bound or a specified size depends on it."""
    program = bound.program
    input_sizes = {name: size for name, size in get_input_model(program.input).sizes.items() if name != "n"}
    arguments = parse_parameters(program, {name: value for name, value in params.items() if name not in input_sizes}, 0)
    dependencies = {name: collect_free_names(parse_expression(params.get(name, 0), name)) for name in input_sizes}
    unspecified = input_sizes.keys() - params.keys()
    for parameter in program.parameters:
        value = arguments.get(parameter.name, parameter.default)
        dependencies[parameter.name] = (
            collect_free_names(value or 0)
            | collect_free_names(parameter.range.lo)
            | collect_free_names(parameter.range.hi)
        )
        if value is None:
            unspecified.add(parameter.name)
    required, unbound = {*bound.required_sizes, *params}, set(unspecified)
    for name in reversed(dependencies):
        required |= dependencies[name] if name in required else set()
    if missing := [name for name in dependencies if name in required & unspecified]:
        missing_names = " and ".join(f"`{name}`" for name in missing)
        options = " ".join(f"-p {name}=..." for name in missing)
        raise SpaceboundError(f"the bound at one size needs {missing_names}: give {options}")
    for name, dependency_names in dependencies.items():
        unbound |= {name} if dependency_names & unbound else set()
    restricted_program = attrs.evolve(
        program,
        parameters=tuple(parameter for parameter in program.parameters if parameter.name not in unbound),
        requirements=tuple(
            requirement
            for requirement in program.requirements
            if not collect_free_names(requirement.condition) & unbound
        ),
    )
    sizes = bind_sizes_at(restricted_program, n, params)
    for name, size in input_sizes.items():
        if size.hi is not None and sizes[name] > evaluate_size(size.hi, sizes):
            raise SpaceboundError(f"{name} must be in {Range(size.lo, size.hi)}")
    return {name: value for name, value in sizes.items() if name not in unbound}
