"""A long function that cannot be proved exhausts the prover's work limit, and its lines are still reported."""

from support.drivers.compilation import compile_program

from spacebound.proof.checker import facts, prover
from spacebound.proof.checker.smt import SmtEncoder
from spacebound.proof.checker.solver import PRODUCT_FUNCTION, Solver
from spacebound.proof.ranges import find_unproved_ranges


def test_long_queries_exhaust_the_work_limit(monkeypatch):
    queries = []
    original_prove_clause = SmtEncoder.prove_clause
    monkeypatch.setattr(
        SmtEncoder, "prove_clause", lambda *arguments: queries.append(1) or original_prove_clause(*arguments)
    )
    monkeypatch.setattr(prover, "_CHARACTERS_PER_QUERY", 10)
    monkeypatch.setattr(facts, "_MAX_WASTED_FUEL", 100)
    text = "def main():\n    var x: 0..n = degree(1)\n    let d = degree(n) + 1\n" + "    x = x // d + 2\n" * 20
    unproved_ranges = find_unproved_ranges(compile_program(text))
    assert {unproved_range.location.line for unproved_range in unproved_ranges} == set(range(4, 24))
    assert 1 <= len(queries) <= 3


def test_z3_leaves_products_uninterpreted_in_a_query_with_arrays():
    """z3's search for real roots is not counted against the resource limit, and on some such queries never ends."""
    declarations, negative_square = {"x": "Int"}, [f"(< ({PRODUCT_FUNCTION} x x) 0)"]
    with Solver() as solver:
        assert solver.is_unsatisfiable(declarations, negative_square, 10**5)
        assert not solver.is_unsatisfiable(declarations | {"cells": "(Array Int Int Int)"}, negative_square, 10**5)
