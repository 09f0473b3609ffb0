"""Lemmas for each operation other than a sum or a product, and their instantiation as clauses about an atom.

    "x >= 0 -> r <= x" for the atom log(n)        the clause (-n - 1, n - log(n))

In a lemma, `r` is the operation on `x` (and `y`), and `s` is the same operation on `u` (and `v`). Each lemma holds for
all integers, whatever value is assigned to a division by zero or a negative power.
"""

from functools import cache

from spacebound.machine.sizes.clauses import (
    BOOLEAN_OPS,
    Clause,
    PolynomialConverter,
    convert_to_cnf,
    make_disjunction,
    negate_literal,
)
from spacebound.machine.sizes.expressions import FUNCTIONS, Apply, Size, substitute_names
from spacebound.machine.sizes.parser import parse_size
from spacebound.machine.sizes.polynomials import make_atom

SINGLE_ATOM_LEMMAS = {
    "log": (
        "x >= 2 -> r >= 1",
        "r >= 0",
        "x <= 1 -> r <= 0",
        "x >= 1 -> r <= x - 1",
        "x >= 0 -> r <= x",
        "x <= 2**r",
        "x >= 2 -> 2**r <= 2*x - 2",
        "x >= 1 -> 2**r <= 2*x - 1",
    ),
    "sqrt": (
        "x >= 1 -> r >= 1",
        "r >= 0",
        "x <= 0 -> r <= 0",
        "x >= 0 -> r <= x",
        "x <= r*r",
        "x >= 1 -> (r - 1)**2 < x",
    ),
    "log_star": ("x >= 2 -> r >= 1", "r >= 0", "r <= log(x)"),
    "**": (
        "x >= 1 and y >= 0 -> r >= 1",
        "x >= 0 and y >= 0 -> r >= 0",
        "x >= 0 and y >= 1 -> r >= x",
        "x >= 2 and y >= 0 -> r >= y + 1",
        "0 <= x <= 1 and y >= 0 -> r <= 1",
        "y == 0 -> r == 1",
        "y == 1 -> r == x",
    ),
    "//": (
        "y >= 1 -> y*r <= x < y*r + y",
        "y >= 1 and x >= 0 -> 0 <= r <= x",
        "y >= 1 and x >= y -> r >= 1",
        "y >= 2 and x >= 0 -> 2*r <= x",
        "y >= 1 and x <= 0 -> x <= r <= 0",
        "y <= -1 -> y*r + y < x <= y*r",
    ),
    "%": (
        "y >= 1 -> 0 <= r < y",
        "y >= 1 and x >= 0 -> r <= x",
        "y <= -1 -> y < r <= 0",
        "y != 0 -> x == y*(x // y) + r",
        "1 <= y <= x -> r <= x - y",
    ),
    "*": ("x >= 0 and y >= 0 -> r >= 0",),
}

# Keyed by opcode. These are not operations on sizes, so the prover instantiates them for a fresh symbol.
BITWISE_LEMMAS = {
    "and": ("x >= 0 -> 0 <= r <= x", "y >= 0 -> 0 <= r <= y", "x < 0 and y < 0 -> x + y < r < 0"),
    "or": ("x >= 0 and y >= 0 -> x <= r <= x + y and y <= r", "x < 0 -> x <= r < 0", "y < 0 -> y <= r < 0"),
    "xor": ("x >= 0 and y >= 0 -> x - y <= r <= x + y and y - x <= r and r >= 0",),
}

_MONOTONICITY_LEMMA = "x <= u -> r <= s"
ATOM_PAIR_LEMMAS = {
    "log": (
        _MONOTONICITY_LEMMA,
        "u >= 2 and 2*x <= u + 1 -> r < s",
        "x <= 2*u -> r <= s + 1",
        "u >= 0 and x <= u*u -> r <= 2*s",
    ),
    "sqrt": (_MONOTONICITY_LEMMA,),
    "log_star": (_MONOTONICITY_LEMMA, "u >= 2 and x <= log(u) -> r < s", "log(u) <= x -> s <= r + 1"),
    "**": (
        "1 <= x <= u and 0 <= y <= v -> r <= s",
        "0 <= x <= u and 0 <= y == v -> r <= s",
        "1 <= x == u and 0 <= y < v -> x*r <= s",
        "x == u and y >= 0 and v == y + 1 -> s == x*r",
    ),
    "//": (
        "x <= u and 1 <= y == v -> r <= s",
        "0 <= x <= u and 1 <= v <= y -> r <= s",
        "0 <= x <= u and 1 <= v and 2*v <= y -> 2*r <= s",
    ),
}

# Arguments after which a function's value increases. They propagate a bound such as `n > 64` to `log(n)`.
_THRESHOLD_EXPONENTS = (*range(11), 16, 20, 32, 62)
_THRESHOLDS = {
    "log": [2**exponent for exponent in _THRESHOLD_EXPONENTS],
    "sqrt": [root * root for root in (1, 2, 3, 4, 8, 16)],
    "log_star": [1, 2, 4, 16, 65536],
}


@cache
def parse_lemma(lemma: str) -> Size:
    premise, arrow, conclusion = lemma.rpartition(" -> ")
    return parse_size(f"not ({premise}) or ({conclusion})" if arrow else conclusion)


def _instantiate_lemmas(to_polynomial: PolynomialConverter, lemmas: tuple[str, ...], *atoms: Apply) -> list[Clause]:
    bindings: dict[str, Size] = {}
    for placeholders, atom in zip(("rxy", "suv"), atoms, strict=False):
        bindings.update(zip(placeholders, (atom, *atom.operands), strict=False))
    return [
        clause
        for lemma in lemmas
        for clause in convert_to_cnf(to_polynomial, substitute_names(parse_lemma(lemma), bindings))
    ]


def instantiate_bitwise_lemmas(to_polynomial: PolynomialConverter, op: str, r: Size, x: Size, y: Size) -> list[Clause]:
    bindings = {"r": r, "x": x, "y": y}
    return [
        clause
        for lemma in BITWISE_LEMMAS[op]
        for clause in convert_to_cnf(to_polynomial, substitute_names(parse_lemma(lemma), bindings))
    ]


def instantiate_atom_lemmas(to_polynomial: PolynomialConverter, atom: Apply) -> list[Clause]:
    result = make_atom(atom)
    if atom.op in BOOLEAN_OPS:
        outcomes = ((-result, True), (result - 1, False))
        cases = [
            (literal, *clause) for literal, truth in outcomes for clause in convert_to_cnf(to_polynomial, atom, truth)
        ]
        return [(result,), (-result + 1,), *cases]
    if atom.op in ("min", "max"):
        slacks = [(result - to_polynomial(operand)) * (1 if atom.op == "max" else -1) for operand in atom.operands]
        bounds = [clause for slack in slacks for clause in make_disjunction([slack])]
        return bounds + make_disjunction(-slack for slack in slacks)
    return _instantiate_lemmas(to_polynomial, SINGLE_ATOM_LEMMAS[atom.op], atom)


def instantiate_pair_lemmas(to_polynomial: PolynomialConverter, atom: Apply, other: Apply) -> list[Clause]:
    lemmas = ATOM_PAIR_LEMMAS.get(atom.op, ()) if atom.op == other.op and atom != other else ()
    clauses = _instantiate_lemmas(to_polynomial, lemmas, atom, other)
    return clauses + _instantiate_lemmas(to_polynomial, lemmas, other, atom)


def instantiate_threshold_lemmas(to_polynomial: PolynomialConverter, atom: Apply) -> list[Clause]:
    """Return clauses that compare `atom` with the values of its nondecreasing function at fixed thresholds."""
    if atom.op in _THRESHOLDS:
        function, x = FUNCTIONS[atom.op], to_polynomial(atom.operands[0])
        points = [(threshold, function(threshold), function(threshold + 1)) for threshold in _THRESHOLDS[atom.op]]
        undefined = []
    elif atom.op == "**" and atom.operands[0] == 2:
        x = to_polynomial(atom.operands[1])
        points = [(threshold, 2**threshold, 2 ** (threshold + 1)) for threshold in _THRESHOLD_EXPONENTS]
        undefined = [negate_literal(x)]
    else:
        return []
    r = make_atom(atom)
    pairs = [
        pair
        for threshold, value, next_value in points
        for pair in ((x - threshold - 1, -r + value), (-x + threshold, r - next_value))
    ]
    return [clause for pair in pairs for clause in make_disjunction([*undefined, *pair])]
