"""Decide a space claim: n must be unbounded in the claim's domain, and each bound term must be O(growth) there."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import attrs

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.preconditions import build_algebra, collect_preconditions
from spacebound.machine.ir.program import Program
from spacebound.machine.ir.verifier import collect_used_sizes
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.clauses import iter_definedness_conditions
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, format_size, substitute_names
from spacebound.proof.checker.bound_terms import BoundTerm, list_bound_terms
from spacebound.proof.checker.growth.decision import Domain, holds_for_large_n, is_big_o
from spacebound.proof.checker.growth.rates import read_growth
from spacebound.proof.checker.stacks import StackModel
from spacebound.proof.checker.sums import collect_terms

# A witness gives n and every other size as an expression in this variable.
WITNESS_INDEX = "%m"
type Witness = Mapping[str, Size]


class Assumptions:
    """The `domain` of a claim, over n and the `unknowns`. `claim_assumptions` describes what the claim adds to it."""

    def __init__(self, program: Program, claim: Claim) -> None:
        preconditions = collect_preconditions(program.input, program.parameters, program.requirements)
        size_names = [precondition.size_name for precondition in preconditions if precondition.size_name]
        mentioned = claim.free_names
        if undeclared := sorted(mentioned.difference(size_names)):
            raise SpaceboundError(
                f"the claim {claim} names `{undeclared[0]}`, but the sizes are {', '.join(size_names)}"
            )
        claim_conditions = [] if claim.condition is None else [claim.condition]
        fixed_names = set(claim.fixed_names)
        self._constant_defaults: dict[str, Size] = {}
        for parameter in program.parameters:
            if claim.at_defaults and parameter.default is not None:
                claim_conditions.append(apply("==", parameter.name, parameter.default))
                if collect_free_names(parameter.default) <= fixed_names:
                    fixed_names.add(parameter.name)
                if isinstance(value := self._fold_defaults(parameter.default), int):
                    self._constant_defaults[parameter.name] = value
        self.claim_assumptions = (
            *map(format_size, claim_conditions),
            *(f"{name} stays fixed as n grows" for name in claim.fixed_names),
        )
        # The range of n is irrelevant for large n, and an input size matters only if the bound can depend on it.
        unused = get_input_model(program.input).sizes.keys() - mentioned - _find_relevant_sizes(program) | {"n"}
        self.unknowns = tuple(name for name in size_names if name not in unused)
        program_conditions = [
            precondition.condition for precondition in preconditions if precondition.size_name not in unused
        ]
        self.domain = Domain((*program_conditions, *claim_conditions), frozenset(fixed_names))
        self.growth = read_growth(claim, build_algebra(program), self.domain)
        self.is_exponent = claim.base is not None
        # A run is rejected if a size is undefined, so the definedness conditions could also bound n.
        definedness = list_definedness_conditions(
            [*self.domain.conditions, self.growth, *_iter_declared_sizes(program)]
        )
        self.runnable_domain = attrs.evolve(self.domain, conditions=(*definedness, *self.domain.conditions))

    def is_within_growth(self, size: Size, growth: Size) -> bool:
        """Whether `size` is proved O(`growth`). For a claim `b**O(g)`, `log(size)` must be O(g * log(b))."""
        bounded = apply("log", size) if self.is_exponent else size
        return is_big_o(self._fold_defaults(bounded), self._fold_defaults(growth), self._folded_domain)

    def _fold_defaults(self, size: Size) -> Size:
        """Substitute the constant parameter defaults into `size`, which makes solver queries much cheaper."""
        return collect_terms(substitute_names(size, self._constant_defaults))

    @cached_property
    def _folded_domain(self) -> Domain:
        conditions = map(self._fold_defaults, self.domain.conditions)
        return attrs.evolve(self.domain, conditions=tuple(condition for condition in conditions if condition != 1))


def list_definedness_conditions(sizes: Iterable[Size]) -> list[Size]:
    conditions = dict.fromkeys(
        condition
        for size in dict.fromkeys(sizes)
        for condition in iter_definedness_conditions(size, short_circuit=True)
    )
    return [condition for condition in conditions if collect_terms(condition) != 1]


def is_witness(witness: Witness, domain: Domain, unknowns: Iterable[str]) -> bool:
    """Whether `witness` provably lies in `domain` for all large values of `WITNESS_INDEX`, with n unbounded."""
    extra_names = (collect_free_names(size) - {WITNESS_INDEX} for size in witness.values())
    if witness.keys() != {"n", *unknowns} or any(extra_names):
        return False
    if any(collect_free_names(size) for name, size in witness.items() if name in domain.fixed_names):
        return False
    conditions = [*domain.conditions, *list_definedness_conditions(witness.values())]
    if witness["n"] != WITNESS_INDEX:
        conditions.append(apply(">=", "n", WITNESS_INDEX))
    return holds_for_large_n(
        collect_terms(substitute_names(apply("and", 1, *conditions), witness)), Domain(variable=WITNESS_INDEX)
    )


class SpaceClaim:
    """A claim about the work space, or about the catalysts, whose size does not depend on a bound on the stack."""

    def __init__(self, stack_model: StackModel, claim: Claim) -> None:
        self.stacks, self.assumptions = stack_model, Assumptions(stack_model.program, claim)
        self.growth = self.assumptions.growth
        self._is_catalytic = claim.kind == "catalytic"
        self.failure_reasons = () if self._is_catalytic else stack_model.failure_reasons

    @property
    def bound_terms(self) -> tuple[BoundTerm, ...]:
        return tuple(term for term in list_bound_terms(self.stacks) if term.variable.catalytic == self._is_catalytic)

    def is_proved(self, witness: Witness) -> bool:
        if self.failure_reasons or not is_witness(witness, self.assumptions.runnable_domain, self.assumptions.unknowns):
            return False
        return all(self.is_within_growth(bound_term, self.growth) for bound_term in self.bound_terms)

    def is_within_growth(self, bound_term: BoundTerm, growth: Size) -> bool:
        return any(
            all(self.assumptions.is_within_growth(size, growth) for size in sizes) for sizes in bound_term.estimates
        )


def _find_relevant_sizes(program: Program) -> frozenset[str]:
    """Return the sizes that `program` uses or that bound its query results: a degree may bound a recursion."""
    queries = get_input_model(program.input).queries
    used_ops = queries.keys() & {instruction.op for function in program.functions for instruction in function.code}
    endpoints = (endpoint for op in used_ops for endpoint in (queries[op].range.lo, queries[op].range.hi))
    return collect_used_sizes(program).union(*map(collect_free_names, endpoints))


def _iter_declared_sizes(program: Program) -> Iterator[Size]:
    variables = [
        *program.globals,
        *(variable for function in program.functions for variable in (*function.arguments, *function.locals)),
    ]
    ranges = [
        *(range_ for variable in variables for range_ in (variable.range, variable.index_range)),
        *(function.result for function in program.functions),
    ]
    return (endpoint for range_ in ranges if range_ for endpoint in (range_.lo, range_.hi))
