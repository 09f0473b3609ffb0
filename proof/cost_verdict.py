"""Check a claim about time, queries or passes. If it is not proved, report why, and a growth rate that is provable."""

from collections.abc import Iterator

from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import SourceLocation
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import Apply, Size, apply, collect_free_names, format_size
from spacebound.machine.sizes.parser import parse_size
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.cost_claims import CostClaim
from spacebound.proof.checker.counts import multiply_bounds
from spacebound.proof.checker.growth.decision import is_big_o
from spacebound.proof.checker.stacks import FailureReason
from spacebound.proof.checker.sums import add_sizes
from spacebound.proof.costs import CostBounds
from spacebound.proof.inference.witness import find_witness
from spacebound.proof.verdict import MAX_REPORTED_CAUSES, Verdict, describe_missing_witness

# A term such as 2**log(n) or n // sqrt(n) may be asymptotically equal to one of these.
_COMMON_GROWTH_RATES = tuple(
    map(parse_size, ("log(n)", "log(n)**2", "sqrt(n)", "n", "n * log(n)", "n**2", "n**2 * log(n)", "n**3"))
)
_MAX_TERMS = 12


class CostClaimChecker:
    """Finds a witness, obtains the verdict from the trusted `CostClaim`, and explains a failure."""

    def __init__(self, bounds: CostBounds, claim: Claim) -> None:
        self.bounds, self.claim = bounds, claim
        self.cost_claim = CostClaim(bounds.program, bounds.cost, claim)
        self.assumptions = self.cost_claim.assumptions

    def check_claim(self) -> Verdict:
        def make_failure(*reasons: FailureReason, provable: Size | None = None) -> Verdict:
            return Verdict(
                self.claim, False, self.assumptions.claim_assumptions, reasons[:MAX_REPORTED_CAUSES], provable
            )

        if reasons := self.bounds.list_failure_reasons(self.claim.kind):
            return make_failure(*reasons)
        witness = find_witness(self.assumptions.runnable_domain, self.assumptions.unknowns)
        if witness and self.cost_claim.is_proved(witness):
            return Verdict(
                self.claim, True, self.assumptions.claim_assumptions, wide_registers=self._describe_wide_registers()
            )
        if not witness or not (excess := self.cost_claim.find_excess_product(self.assumptions.growth)):
            return make_failure(describe_missing_witness(self.bounds.program, self.assumptions.domain))
        return make_failure(*self._find_causes(excess), provable=self._find_provable_growth())

    def _describe_wide_registers(self) -> tuple[FailureReason, ...]:
        """Describe one wide register per source location, up to `MAX_REPORTED_CAUSES`."""
        wide_terms = self.cost_claim.find_wide_registers(compute_space_bound(self.bounds.program).stack_model)
        by_line: dict[SourceLocation, FailureReason] = {}
        for bound_term in wide_terms if self.claim.kind == "time" else ():
            variable, (width,) = bound_term.variable, bound_term.width_estimates[-1]
            subject = "a temporary" if variable.name.startswith("%") else f"`{variable.name}`"
            message = (
                f"{subject} holds numbers of {format_size(add_sizes([width]))} bits, and a step on one counts as 1"
            )
            by_line.setdefault(variable.location, FailureReason(variable.location, message))
            if len(by_line) == MAX_REPORTED_CAUSES:
                break
        return tuple(by_line.values())

    def _find_causes(self, upper_bounds: tuple[Size, ...]) -> Iterator[FailureReason]:
        cost = self.bounds.cost
        counts = next(
            factors
            for unit, factors in cost
            if unit == self.claim.kind and tuple(count.upper_bound for count in factors) == upper_bounds
        )
        located_bounds = sorted(
            (count.location, format_size(count.upper_bound or 1)) for count in counts if count.location
        )
        return (
            FailureReason(location, f"this repeats up to {upper_bound} times")
            for location, upper_bound in located_bounds
        )

    def _find_provable_growth(self) -> Size | None:
        """Return a provable growth rate: the sum of the dominant terms without coefficients, or a common rate."""
        dominant: list[Size] = []
        terms = dict.fromkeys(
            term
            for upper_bounds in self.cost_claim.maximal_products
            for term in self._estimate_terms(multiply_bounds(upper_bounds))
        )
        for term in terms if len(terms) <= _MAX_TERMS else ():
            if not any(self._is_within_growth(term, other) for other in dominant):
                dominant = [other for other in dominant if not self._is_within_growth(other, term)] + [term]
        estimate = add_sizes(dominant or map(multiply_bounds, self.cost_claim.maximal_products))
        simpler_rates = (
            _COMMON_GROWTH_RATES if collect_free_names(estimate) == {"n"} and not _is_simple_growth(estimate) else ()
        )
        proved = (
            growth
            for growth in (*simpler_rates, estimate)
            if all(
                self._is_within_growth(multiply_bounds(upper_bounds), growth)
                for upper_bounds in self.cost_claim.maximal_products
            )
        )
        return next(proved, None)

    def _is_within_growth(self, size: Size, growth: Size) -> bool:
        return is_big_o(size, apply("max", 1, growth), self.assumptions.domain)

    def _estimate_terms(self, size: Size) -> list[Size]:
        """Estimate, without proof, products whose sum has the growth rate of `size`."""
        polynomial = build_algebra(self.bounds.program).to_polynomial(size)
        positive_monomials = [monomial for monomial, coefficient in polynomial.terms if coefficient > 0 and monomial]
        return [
            multiply_bounds(self._approximate_atom(atom) for atom, power in monomial for _ in range(power))
            for monomial in positive_monomials
        ]

    def _approximate_atom(self, size: Size) -> Size:
        match size:
            case Apply("//", (dividend, int())):
                return self._approximate_size(dividend)
            case Apply("log" | "sqrt" | "log_star" | "min" | "max" as op, operands):
                estimates = (self._approximate_size(operand) for operand in operands if collect_free_names(operand))
                varying = list(dict.fromkeys(estimates))
                return varying[0] if op in ("min", "max") and len(varying) == 1 else Apply(op, tuple(varying))
        return size

    def _approximate_size(self, size: Size) -> Size:
        return add_sizes(dict.fromkeys(self._estimate_terms(size))) or 1


def _is_simple_growth(size: Size) -> bool:
    if not isinstance(size, Apply):
        return True
    is_exponential = size.op == "**" and bool(collect_free_names(size.operands[1]))
    return size.op not in ("//", "min", "max") and not is_exponential and all(map(_is_simple_growth, size.operands))
