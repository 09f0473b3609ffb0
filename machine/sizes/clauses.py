"""Conversion of conditions to conjunctive normal form over polynomials, in which the provers store their facts.

    k < n and (k == 0 or n > 4)        clauses: (n - k - 1), (k, n - 5), (-k, n - 5)

A literal is a polynomial p, and stands for p >= 0.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from spacebound.machine.sizes.expressions import COMPARISONS, Apply, Size, apply
from spacebound.machine.sizes.polynomials import Polynomial

# A disjunction: at least one of the literals is nonnegative. The empty clause is false.
type Clause = tuple[Polynomial, ...]
# Converts a size to a polynomial with the same value.
type PolynomialConverter = Callable[[Size], Polynomial]

BOOLEAN_OPS = (*COMPARISONS, "and", "or", "not")
NEGATED_COMPARISONS = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}

_MAX_CLAUSES = 32


@lru_cache(maxsize=2**12)
def tighten_literal(literal: Polynomial) -> Polynomial:
    """Return the literal with the smallest coefficients that is equivalent to `literal` over the integers."""
    divisor = math.gcd(*(coefficient for monomial, coefficient in literal.terms if monomial))
    if divisor < 2:
        return literal
    return Polynomial.from_terms((monomial, coefficient // divisor) for monomial, coefficient in literal.terms)


@lru_cache(maxsize=2**12)
def negate_literal(literal: Polynomial) -> Polynomial:
    """Return the polynomial that is nonnegative exactly where `literal` is negative."""
    return -literal - 1


def make_disjunction(literals: Iterable[Polynomial]) -> list[Clause]:
    """Return one clause of the nonconstant `literals`, or no clause if a constant literal is true."""
    nonconstant = []
    for literal in literals:
        if literal.value is None:
            nonconstant.append(tighten_literal(literal))
        elif literal.value >= 0:
            return []
    return [tuple(dict.fromkeys(nonconstant))]


def convert_to_cnf(to_polynomial: PolynomialConverter, condition: Size, truth: bool = True) -> list[Clause]:
    """Return clauses implied by `condition != 0` or, if `truth` is false, by `condition == 0`.

    The distribution of a long `and` or `or` is truncated, so the clauses can be assumed but must not be used as a goal.
    """
    if not isinstance(condition, Apply) or condition.op not in BOOLEAN_OPS:
        return _encode_comparison("!=" if truth else "==", to_polynomial(condition))
    op, (first, *rest) = condition.op, condition.operands
    if op == "not" or (op == "==" and rest == [0]):
        return convert_to_cnf(to_polynomial, first, not truth)
    if op == "!=" and rest == [0]:
        return convert_to_cnf(to_polynomial, first, truth)
    if op in COMPARISONS:
        return _encode_comparison(
            op if truth else NEGATED_COMPARISONS[op], to_polynomial(first) - to_polynomial(rest[0])
        )
    operand_cnfs = [convert_to_cnf(to_polynomial, operand, truth) for operand in condition.operands]
    if truth == (op == "and"):
        return [clause for cnf in operand_cnfs for clause in cnf]
    combinations = itertools.islice(itertools.product(*operand_cnfs), _MAX_CLAUSES)
    return [clause for combination in combinations for clause in make_disjunction(itertools.chain(*combination))]


def _encode_comparison(op: str, difference: Polynomial) -> list[Clause]:
    """Return the clauses for `difference op 0`."""
    if op == "==":
        return make_disjunction([difference]) + make_disjunction([-difference])
    if op == "!=":
        return make_disjunction([difference - 1, -difference - 1])
    slack = difference if op in (">", ">=") else -difference
    return make_disjunction([slack - 1 if op in ("<", ">") else slack])


def iter_definedness_conditions(size: Size, short_circuit: bool = False) -> Iterator[Size]:
    """Yield conditions under which no subexpression of `size` divides by zero or has a negative exponent.

    With `short_circuit`, an operand of `and` or `or` counts only where evaluation reaches it.
    """
    if not isinstance(size, Apply):
        return
    for index, operand in enumerate(size.operands):
        for condition in iter_definedness_conditions(operand, short_circuit):
            if short_circuit and index and size.op in ("and", "or"):
                prefix = Apply(size.op, size.operands[:index])
                condition = apply("or", prefix if size.op == "or" else apply("not", prefix), condition)
            yield condition
    if size.op in ("//", "%"):
        yield apply("!=", size.operands[1], 0)
    elif size.op == "**":
        yield apply(">=", size.operands[1], 0)
