"""Lazy instantiation of axioms over pairs of terms. There are too many pairs, so only violated instances are added.

a model with x.magnitude <= y.magnitude and x.order > y.order    adds that monotonicity axiom for x and y
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from spacebound.machine.sizes.expressions import Apply, Size
from spacebound.proof.checker.growth.axioms import CONSTANT_FACTOR, LOG_CONSTANT_FACTOR, AxiomSet, EncodedTerm
from spacebound.proof.checker.growth.formulas import Formula, make_implies

# Applies both to an `EncodedTerm` and to its `TermValues`.
type Projection = Callable[[Any], Any]


@attrs.frozen
class PairAxiom:
    """For all x and y: if premise[0](x) <= premise[1](y), then conclusion[0](x) <= conclusion[1](y)."""

    premise: tuple[Projection, Projection]
    conclusion: tuple[Projection, Projection]


def _get_value(x: Any) -> Any:
    return x.value


def _get_magnitude(x: Any) -> Any:
    return x.magnitude


def _get_order(x: Any) -> Any:
    return x.order


def _get_height(x: Any) -> Any:
    return x.height


ORDER_AXIOMS = (
    PairAxiom((_get_magnitude, _get_magnitude), (_get_order, _get_order)),
    PairAxiom((_get_order, _get_order), (_get_magnitude, _get_magnitude)),
    PairAxiom(
        (_get_magnitude, lambda y: CONSTANT_FACTOR * y.magnitude), (_get_order, lambda y: y.order + LOG_CONSTANT_FACTOR)
    ),
)
HEIGHT_AXIOMS = (
    PairAxiom((_get_value, _get_value), (_get_height, _get_height)),
    # If x is at most a power of 2 * y, two logarithms take x below 26 + log(y).
    PairAxiom((_get_order, lambda y: CONSTANT_FACTOR * (y.order + 1)), (_get_height, lambda y: y.height + 6)),
)


@attrs.frozen
class TermValues:
    """The values of a term's unknowns in a model."""

    value: Any
    magnitude: Any
    order: Any
    height: Any


def find_violated_axioms(axioms: AxiomSet, model: Mapping[EncodedTerm, TermValues]) -> Iterator[Formula]:
    """Yield, for each axiom and each term, the instance that `model` violates by the largest margin."""
    for axiom in ORDER_AXIOMS:
        yield from _iter_violated_instances(axiom, list(model), model)
    if _find_applications(axioms, "log_star"):
        terms = [x for op in ("log", "log_star", "**") for pair in _find_applications(axioms, op) for x in pair]
        for axiom in HEIGHT_AXIOMS:
            for x, y in _find_violating_pairs(axiom, list(dict.fromkeys(terms)), model):
                # The order of a negative number does not constrain its height.
                yield make_implies(y.value >= -1, _instantiate_axiom(axiom, x, y))
    for op in ("log", "sqrt"):
        for fx, x in _find_applications(axioms, op):
            for fy, y in _find_applications(axioms, op):
                if model[x].value <= model[y].value and model[fx].value > model[fy].value:
                    yield make_implies(x.value <= y.value, fx.value <= fy.value)


def _find_applications(axioms: AxiomSet, op: str) -> list[tuple[EncodedTerm, EncodedTerm]]:
    """List each term whose operator is `op`, paired with its last operand."""
    applications: list[tuple[EncodedTerm, Size]] = [
        (x, size.operands[-1]) for size, x in axioms.terms.items() if isinstance(size, Apply) and size.op == op
    ]
    return [(x, axioms.encode_term(operand)) for x, operand in applications]


def _instantiate_axiom(axiom: PairAxiom, x: EncodedTerm, y: EncodedTerm) -> Formula:
    return make_implies(axiom.premise[0](x) <= axiom.premise[1](y), axiom.conclusion[0](x) <= axiom.conclusion[1](y))


def _iter_violated_instances(
    axiom: PairAxiom, terms: list[EncodedTerm], model: Mapping[EncodedTerm, TermValues]
) -> Iterator[Formula]:
    return (_instantiate_axiom(axiom, x, y) for x, y in _find_violating_pairs(axiom, terms, model))


def _find_violating_pairs(
    axiom: PairAxiom, terms: list[EncodedTerm], model: Mapping[EncodedTerm, TermValues]
) -> Iterator[tuple[EncodedTerm, EncodedTerm]]:
    # Sweep by descending premise, and track the y with the smallest conclusion bound.
    events = [(axiom.premise[side](model[term]), side, term) for term in terms for side in (0, 1)]
    strictest: tuple[Any, EncodedTerm] | None = None
    for _, side, term in sorted(events, key=lambda event: event[:2], reverse=True):
        limit = axiom.conclusion[side](model[term])
        if side == 1 and (strictest is None or limit < strictest[0]):
            strictest = limit, term
        elif side == 0 and strictest and limit > strictest[0]:
            yield term, strictest[1]
