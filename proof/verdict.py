"""Check a claim about space. If it is not proved, report why, and a growth rate that is provable."""

import bisect
import itertools
from collections.abc import Iterator
from functools import partial

import attrs

from spacebound.machine.ir.program import Function, Program
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, format_size
from spacebound.proof.checker.bound_terms import BoundTerm
from spacebound.proof.checker.claims import Assumptions, SpaceClaim
from spacebound.proof.checker.growth.decision import Domain, is_big_o
from spacebound.proof.checker.stacks import ComputedSize, FailureReason, Recursion, StackModel
from spacebound.proof.checker.sums import add_sizes, multiply_sizes
from spacebound.proof.inference.witness import caps_n, find_witness

MAX_REPORTED_CAUSES = 5
_MAX_EXAMINED_TERMS = 30
_INITIAL_SEARCH_WINDOW = 7
_WIDE_FRAME_HINT = "; a global that each call restores, or a function that it calls, would hold it only once"
_VARIABLE_DECREASE_HINT = (
    ", as its measure is not proved to shrink by a factor; if it is shallower, pass down a level such as"
    " `t: 0..2 * log(n)`, make each call only `if t > 0`, and write `decreases t`"
)


@attrs.frozen
class Verdict:
    """The result of checking `claim`. `assumptions` are those that the claim adds to the program's.

    If the claim is not proved, `provable_growth` is a growth rate that holds under the same assumptions.
    `wide_registers` are those on whose unit-cost arithmetic a proved claim about time depends.
    """

    claim: Claim
    proved: bool
    assumptions: tuple[str, ...]
    failure_reasons: tuple[FailureReason, ...] = ()
    provable_growth: Size | None = None
    wide_registers: tuple[FailureReason, ...] = ()


class ClaimChecker:
    """Finds a witness, obtains the verdict from the trusted `SpaceClaim`, and explains a failure."""

    def __init__(self, stack_model: StackModel, claim: Claim) -> None:
        self.stacks, self.claim, self.program = stack_model, claim, stack_model.program
        self.space_claim = SpaceClaim(stack_model, claim)
        self.assumptions = self.space_claim.assumptions
        self.domain = self.assumptions.domain

    def check_claim(self) -> Verdict:
        def make_failure(*reasons: FailureReason, provable: Size | None = None) -> Verdict:
            return Verdict(self.claim, False, self.assumptions.claim_assumptions, reasons, provable)

        if self.space_claim.failure_reasons:
            return make_failure(*self.space_claim.failure_reasons)
        witness = find_witness(self.assumptions.runnable_domain, self.assumptions.unknowns)
        if witness and self.space_claim.is_proved(witness):
            return Verdict(self.claim, True, self.assumptions.claim_assumptions)
        if not witness or not (excess := self._list_first_excess_terms()):
            return make_failure(describe_missing_witness(self.program, self.domain))
        # Report a register that exceeds the claim in a single frame only once, not again for its recursion.
        single_frame_variables = {term.variable for term in excess if _is_single_frame(term)}
        distinct_excess = [
            term for term in excess if _is_single_frame(term) or term.variable not in single_frame_variables
        ]
        causes = dict.fromkeys(_describe_cause(term, self.stacks.unit) for term in distinct_excess)
        causes |= dict.fromkeys(itertools.islice(self._find_wide_frames(distinct_excess), 1))
        provable = (
            None if self.assumptions.is_exponent else self._tighten_growth(self._find_provable_growth(excess[-1]))
        )
        return make_failure(*itertools.islice(causes, MAX_REPORTED_CAUSES), provable=provable)

    def _find_wide_frames(self, excess: list[BoundTerm]) -> Iterator[FailureReason]:
        """Yield hints for recursions of a depth within the claim, if `excess` has only measures and temporaries."""
        for bound_term in excess if all(map(_is_temporary_or_measure, excess)) else ():
            owner, variable = bound_term.owner, bound_term.variable
            if isinstance(owner, Recursion) and self.assumptions.is_within_growth(
                owner.max_depth, self.space_claim.growth
            ):
                kind = "a temporary" if variable.name.startswith("%") else f"`{variable.name}`"
                yield FailureReason(variable.location, f"each level holds {kind} of its own{_WIDE_FRAME_HINT}")

    def _list_first_excess_terms(self) -> list[BoundTerm]:
        """List enough excess terms for the report. Single-frame terms come first, and each is a separate cause."""
        excess: list[BoundTerm] = []
        for bound_term in itertools.islice(self._iter_excess_terms(self.space_claim.growth), _MAX_EXAMINED_TERMS):
            excess.append(bound_term)
            if len(excess) == MAX_REPORTED_CAUSES and _is_single_frame(bound_term):
                break
        return excess

    def _iter_excess_terms(self, growth: Size) -> Iterator[BoundTerm]:
        """Yield the bound terms that are not proved to be O(`growth`)."""
        return (
            bound_term
            for bound_term in self.space_claim.bound_terms
            if not self.space_claim.is_within_growth(bound_term, growth)
        )

    def _tighten_growth(self, growth: Size) -> Size:
        """Return `growth`, or a smaller provable growth rate from one of the program's claims."""
        reported_growth = growth
        for claim in self.program.claims:
            if claim.kind == self.claim.kind and claim.base is None:
                claimed = Assumptions(self.program, claim).growth
                if is_big_o(claimed, growth, self.domain) and not any(self._iter_excess_terms(claimed)):
                    growth, reported_growth = claimed, claim.growth
        return reported_growth

    def _find_provable_growth(self, bound_term: BoundTerm) -> Size:
        """Return the smallest provable member of `_GROWTH_CLASSES`, or else the sum of the dominant bound terms."""
        index = self._find_min_growth_class(bound_term, 0)
        while index < len(_GROWTH_CLASSES):
            if not (excess_term := next(self._iter_excess_terms(_GROWTH_CLASSES[index]), None)):
                return _GROWTH_CLASSES[index]
            index = self._find_min_growth_class(excess_term, index + 1)
        dominant: list[Size] = []
        for size in dict.fromkeys(term.bits for term in reversed(self.space_claim.bound_terms)):
            if not self._is_dominated(size, dominant):
                dominant = [other for other in dominant if not self._is_dominated(other, [size])] + [size]
        return add_sizes(dominant)

    def _is_dominated(self, size: Size, others: list[Size]) -> bool:
        return any(is_big_o(size, apply("max", 1, other), self.domain) for other in others)

    def _find_min_growth_class(self, bound_term: BoundTerm, start: int) -> int:
        is_within = partial(self.space_claim.is_within_growth, bound_term)
        # The result is usually a few classes above `start`, so search that window first.
        window_end = start + _INITIAL_SEARCH_WINDOW
        is_in_window = window_end < len(_GROWTH_CLASSES) and is_within(_GROWTH_CLASSES[window_end])
        end = window_end if is_in_window else len(_GROWTH_CLASSES)
        return bisect.bisect_left(_GROWTH_CLASSES, True, start, end, key=is_within)


def describe_missing_witness(program: Program, domain: Domain) -> FailureReason:
    cause = "cannot be met for large n" if caps_n(domain) else "are not shown to hold for arbitrarily large n"
    location = (program.requirements or program.functions)[0].location
    return FailureReason(location, f"the assumptions {cause}, so they prove nothing about growth")


def _is_single_frame(bound_term: BoundTerm) -> bool:
    return not isinstance(bound_term.owner, Recursion) or bound_term.owner.max_depth == 1


def _is_temporary_or_measure(bound_term: BoundTerm) -> bool:
    functions = bound_term.owner.functions if isinstance(bound_term.owner, Recursion) else ()
    name = bound_term.variable.name
    return name.startswith("%") or any(name in collect_free_names(function.measure or 0) for function in functions)


def _describe_cause(bound_term: BoundTerm, unit: str) -> FailureReason:
    variable, owner = bound_term.variable, bound_term.owner
    if isinstance(owner, Recursion):
        cycle = ", ".join(f"`{function.name}`" for function in owner.functions)
        depth = f"the recursion of {cycle} goes {format_size(add_sizes([owner.max_depth, 1]))} levels deep"
        return FailureReason(
            owner.functions[0].location, depth + (_VARIABLE_DECREASE_HINT if owner.has_variable_decrease else "")
        )
    usage = f"takes {format_size(add_sizes([bound_term.bits]))} {unit}"
    if isinstance(variable, ComputedSize):
        return FailureReason(variable.location, f"the machine has to compute the size `{variable.name}`, which {usage}")
    kind = "array" if variable.index_range else "temporary" if variable.name.startswith("%") else "register"
    owner_suffix = f" of `{owner.name}`" if isinstance(owner, Function) else ""
    return FailureReason(variable.location, f"the {kind} `{variable.name}`{owner_suffix} {usage}")


def _build_growth_classes() -> list[Size]:
    def list_powers(base: Size, count: int) -> list[Size]:
        return [1, base, *(apply("**", base, exponent) for exponent in range(2, count))]

    log = apply("log", "n")
    polynomials = [multiply_sizes(power, root) for power in list_powers("n", 5) for root in (1, apply("sqrt", "n"))]
    sublogarithmic: list[Size] = [1, apply("log_star", "n"), apply("log", log)]
    return [multiply_sizes(a, c, b) for a in polynomials for b in list_powers(log, 5) for c in sublogarithmic]


# In increasing order of growth.
_GROWTH_CLASSES = _build_growth_classes()
