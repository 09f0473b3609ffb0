"""Every axiom of the growth proofs holds for small, negative and huge integers."""

import itertools
import math
import random
from fractions import Fraction

import pytest
import z3
from support.generators.sizes import generate_size

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.expressions import evaluate_size, log_star
from spacebound.proof.checker.growth import pair_axioms
from spacebound.proof.checker.growth.axioms import CONSTANT_FACTOR, AxiomSet
from spacebound.proof.checker.growth.formulas import make_and, make_eq
from spacebound.proof.checker.sums import collect_terms

VALUES = [
    *range(-4, 10),
    16,
    17,
    65536,
    65537,
    CONSTANT_FACTOR,
    CONSTANT_FACTOR + 1,
    3**200,
    -(5**90),
    2**700,
    2**700 + 1,
]
TOLERANCE = Fraction(1, 10**7)


def is_consistent(axioms, point):
    """Whether `axioms` are satisfiable with the terms' values at `point`, and their orders within `TOLERANCE`."""
    constraints, declarations = [], []
    for size, term in axioms.terms.items():
        value = evaluate_size(size, point)
        order = Fraction(math.log2(max(1, abs(value))))
        constraints += [
            make_eq(term.value, value),
            make_eq(term.magnitude, max(1, abs(value))),
            make_eq(term.height, log_star(value)),
        ]
        constraints += [term.order >= order - TOLERANCE, term.order <= order + TOLERANCE]
        declarations += [
            f"(declare-const {real.text} Real)" for real in (term.value, term.magnitude, term.order, term.height)
        ]
    solver = z3.SimpleSolver()
    solver.from_string(f"{''.join(declarations)}(assert {make_and(*constraints, *axioms.facts)})")
    return solver.check() == z3.sat


@pytest.mark.parametrize("seed", range(4))
def test_the_axioms_of_each_operation_hold(seed):
    rng, checked_count = random.Random(seed), 0
    for _ in range(150):
        size, axioms = generate_size(rng, ("a", "b"), 3), AxiomSet()
        point = {"a": rng.choice(VALUES), "b": rng.choice(VALUES)}
        try:
            value = evaluate_size(size, point)
        except SpaceboundError:
            continue
        assert evaluate_size(collect_terms(size), point) == value, (str(size), point)
        axioms.encode_term(size)
        assert is_consistent(axioms, point), (str(size), point)
        checked_count += 1
    assert checked_count > 100


def test_a_false_axiom_is_detected():
    axioms = AxiomSet()
    axioms.facts.append(axioms.encode_term("a").order <= 3)
    assert is_consistent(axioms, {"a": 8})
    assert not is_consistent(axioms, {"a": 9})


@pytest.mark.parametrize("axiom", [*pair_axioms.ORDER_AXIOMS, *pair_axioms.HEIGHT_AXIOMS])
def test_the_pair_axioms_hold(axiom):
    values = [
        *range(-1, 10),
        16,
        17,
        65536,
        65537,
        CONSTANT_FACTOR,
        3 * CONSTANT_FACTOR,
        2**65536,
        2**65537,
        2**CONSTANT_FACTOR,
        4**CONSTANT_FACTOR,
    ]
    term_values = [pair_axioms.TermValues(v, max(1, abs(v)), math.log2(max(1, abs(v))), log_star(v)) for v in values]
    applied_count = 0
    for x, y in itertools.product(term_values, repeat=2):
        if axiom.premise[0](x) <= axiom.premise[1](y):
            assert axiom.conclusion[0](x) <= axiom.conclusion[1](y) + TOLERANCE
            applied_count += 1
    assert applied_count > len(values)
