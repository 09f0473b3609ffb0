"""Every lemma is true at every small integer, and the spec lists each one."""

import itertools
import operator
from pathlib import Path

import pytest

from spacebound.machine.sizes import lemmas
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import convert_to_cnf
from spacebound.machine.sizes.expressions import FUNCTIONS, SizeError, apply, evaluate_size
from spacebound.machine.sizes.parser import parse_size

NEAR_POWERS_OF_TWO = [2**power + offset for power in (4, 5, 8, 16, 62) for offset in (-1, 0, 1)]
NUMBERS = [*range(-3, 40), *NEAR_POWERS_OF_TWO]
SMALL_NUMBERS = range(-3, 7)


def generate_applications(op):
    """Yield (result, *operands) for `op`. Where the result is undefined, a lemma must hold for any placeholder."""
    for operands in itertools.product(NUMBERS) if op in FUNCTIONS else itertools.product(SMALL_NUMBERS, SMALL_NUMBERS):
        try:
            yield evaluate_size(apply(op, *operands), {}), *operands
        except SizeError:
            yield from ((placeholder, *operands) for placeholder in (-99, 99))


def list_lemmas(table):
    return [(op, lemma) for op, op_lemmas in table.items() for lemma in op_lemmas]


def is_satisfied(clauses, values):
    return all(any(evaluate_size(literal.to_size(), values) >= 0 for literal in clause) for clause in clauses)


@pytest.mark.parametrize(("op", "lemma"), list_lemmas(lemmas.SINGLE_ATOM_LEMMAS))
def test_a_single_atom_lemma_holds(op, lemma):
    for application in generate_applications(op):
        assert evaluate_size(lemmas.parse_lemma(lemma), dict(zip("rxy", application, strict=False))), application


@pytest.mark.parametrize(("op", "lemma"), list_lemmas(lemmas.BITWISE_LEMMAS))
def test_a_bitwise_lemma_holds(op, lemma):
    for x, y in itertools.product(range(-17, 18), repeat=2):
        values = {"r": getattr(operator, f"__{op}__")(x, y), "x": x, "y": y}
        assert evaluate_size(lemmas.parse_lemma(lemma), values), (x, y)


@pytest.mark.parametrize(("op", "lemma"), list_lemmas(lemmas.ATOM_PAIR_LEMMAS))
def test_an_atom_pair_lemma_holds(op, lemma):
    for first, second in itertools.product(list(generate_applications(op)), repeat=2):
        values = dict(zip("rxy", first, strict=False)) | dict(zip("suv", second, strict=False))
        assert evaluate_size(lemmas.parse_lemma(lemma), values), values


@pytest.mark.parametrize("text", ["log(a)", "sqrt(a)", "log_star(a)", "2**a"])
def test_threshold_lemmas_hold(text):
    clauses = lemmas.instantiate_threshold_lemmas(Algebra([]).to_polynomial, parse_size(text))
    assert clauses
    for a in range(70) if "**" in text else NUMBERS:
        assert is_satisfied(clauses, {"a": a}), a


CONDITIONS = ["a < b", "a != b", "not a == 0", "(a >= b) == 0", "a and not b", "2*a > 3 or 1 <= b <= 2 or a == b"]


@pytest.mark.parametrize("text", [*CONDITIONS, "min(a, b, 2)", "max(a, 2*b)"])
def test_atom_lemmas_hold_for_conditions_min_and_max(text):
    clauses = lemmas.instantiate_atom_lemmas(Algebra([]).to_polynomial, parse_size(text, condition=True))
    assert clauses
    assert all(is_satisfied(clauses, {"a": a, "b": b}) for a in SMALL_NUMBERS for b in SMALL_NUMBERS)


@pytest.mark.parametrize("text", CONDITIONS)
@pytest.mark.parametrize("polarity", [True, False])
def test_cnf_is_equivalent_to_the_condition(text, polarity):
    clauses = convert_to_cnf(Algebra([]).to_polynomial, parse_size(text, condition=True), polarity)
    for values in ({"a": a, "b": b} for a in SMALL_NUMBERS for b in SMALL_NUMBERS):
        is_true = bool(evaluate_size(parse_size(text, condition=True), values))
        assert is_satisfied(clauses, values) == (is_true == polarity)


def test_the_spec_lists_every_lemma():
    spec = (Path(__file__).parents[2] / "spec" / "ranges.md").read_text(encoding="utf-8")
    all_lemmas = (
        list_lemmas(lemmas.SINGLE_ATOM_LEMMAS)
        + list_lemmas(lemmas.BITWISE_LEMMAS)
        + list_lemmas(lemmas.ATOM_PAIR_LEMMAS)
    )
    assert [lemma for _, lemma in all_lemmas if f"`{lemma}`" not in spec] == []
