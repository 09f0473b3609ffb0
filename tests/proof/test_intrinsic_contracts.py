"""Prove what the prover assumes of an intrinsic: that it stays in its ranges and returns its exact value.

The bounds of the operands' ranges are parameters that can be any integers, so one proof covers every specialization
that `identify_intrinsic` accepts. The invariants are only candidates: the trusted prover checks them, as it checks
inferred ones.
"""

import itertools

import attrs
import pytest

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.intrinsics import INTRINSICS, build_intrinsic
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Parameter, Program, Range, SourceLocation
from spacebound.machine.sizes import lemmas
from spacebound.machine.sizes.clauses import convert_to_cnf
from spacebound.machine.sizes.expressions import evaluate_size, substitute_names
from spacebound.machine.sizes.parser import parse_size
from spacebound.proof.checker import smt, solver
from spacebound.proof.checker.prover import Backend, Prover
from spacebound.proof.inference.strategy import StagedSearch

LOCATION = SourceLocation("routine", 1)
BOUND_PARAMETERS = tuple(
    Parameter(name, Range(parse_size("-n"), "n"), "int", None, LOCATION) for name in ("lo", "hi", "most")
)
SIGNED_RANGE, UNSIGNED_RANGE, EXPONENT_RANGE = Range("lo", "hi"), Range(0, "hi"), Range(0, "most")

# Lemmas about `**` that only these proofs need.
SINGLE_ATOM_LEMMAS = ("x == 2 and y >= 1 -> r == 2*(r // 2)", "x >= 1 and y >= 2 -> r >= x*x")
ATOM_PAIR_LEMMAS = (
    "x == u and 0 <= y == v -> r == s",
    "u == x*x and v >= 0 and y == 2*v -> r == s",
    "u == x*x and v >= 0 and y == 2*v + 1 -> r == x*s",
)

# An invariant for each loop, in the order of the code. `outer_rest` is `rest` at the header of the enclosing loop.
LOG_INVARIANTS = ["1 <= rest < x and log(rest + 1) + bits == log(x)"]
LOG_STAR_INVARIANTS = [
    "2 <= rest <= x and log_star(rest) + rounds == log_star(x)",
    "1 <= rest < outer_rest and log(rest + 1) + bits == log(outer_rest)",
]
SQRT_INVARIANTS = [
    "step >= 1 and step == 2**log(step)",
    "step >= 1 and step == 2**log(step) and root < sqrt(x) <= root + step",
]
SQRT_RANGE_INVARIANTS = ["1 <= step < 2 * sqrt(x)", "1 <= step < 2 * sqrt(x) and root < sqrt(x)"]
SQUARE_RANGE_INVARIANTS = ["step >= 1 and step**2 <= 4 * x", "step >= 1 and (root + step)**2 <= 4 * x"]
POWER_INVARIANTS = ["1 <= rest <= exponent and product * factor**max(rest, 0) == base**max(exponent, 0)"]
RANDOM_INVARIANTS = ["1", "1 <= rest <= top and log(value + 1) + log(rest + 1) <= log(top + 1)"]


def make_power_range_invariants(magnitude, max_base):
    remaining, limit = f"max({magnitude}, 1)**max(rest, 0)", f"max({max_base}, 1)**max(most, 0)"
    return [f"1 <= rest <= exponent and -{limit} <= product * {remaining} <= {limit} and {remaining} <= {limit}"]


# An intrinsic, its operands' ranges, its postcondition, and the sets of invariants to try in turn.
PROOFS = [
    ("log", [SIGNED_RANGE], "result == log(x)", [LOG_INVARIANTS]),
    ("log_star", [SIGNED_RANGE], "result == log_star(x)", [LOG_STAR_INVARIANTS]),
    ("sqrt", [SIGNED_RANGE], "result == sqrt(x)", [SQRT_INVARIANTS, SQRT_RANGE_INVARIANTS, SQUARE_RANGE_INVARIANTS]),
    (
        "power",
        [UNSIGNED_RANGE, EXPONENT_RANGE],
        "result == base**exponent",
        [make_power_range_invariants("factor", "hi"), POWER_INVARIANTS],
    ),
    (
        "power",
        [SIGNED_RANGE, EXPONENT_RANGE],
        "result == base**exponent",
        [make_power_range_invariants("factor, -factor", "hi, -lo"), POWER_INVARIANTS],
    ),
    ("random", [SIGNED_RANGE], "0 <= result <= top", [RANDOM_INVARIANTS]),
]


def build_goals(function, contract, invariants):
    """Return a prover with the inductive `invariants`, and (clause, point) for each check and clause of `contract`."""
    program = Program((function,), parameters=BOUND_PARAMETERS)
    prover = Prover(ProgramAnalysis(program), function, build_algebra(program), solver.Solver(), StagedSearch)
    bindings = {name.lstrip("%"): term.to_size() for name, term in prover.paths.arguments.items()}

    def parse_clauses(text):
        return convert_to_cnf(prover.algebra.to_polynomial, substitute_names(parse_size(text), bindings))

    candidates = []
    for loop, invariant in zip(prover.paths.loops, invariants, strict=True):
        bindings |= {f"outer_{name}": value for name, value in bindings.items()}
        bindings |= {symbol.lstrip("%").partition("#")[0]: symbol for symbol in loop.initial_values}
        candidates += [(loop, literal) for (literal,) in parse_clauses(invariant)]
    prover.run_houdini(candidates, Backend.ELIMINATION_AND_SMT)
    goals = [(check.goal, check.point_before) for check in prover.paths.checks]
    ((point, result),) = prover.paths.returns
    bindings["result"] = result.to_size()
    return prover, goals + [(clause, point) for clause in parse_clauses(contract)]


def find_unproved_goals(function, contract, invariant_sets):
    proved_indices = set()
    for invariants in invariant_sets:
        prover, goals = build_goals(function, contract, invariants)
        proved_indices |= {
            i
            for i, goal in enumerate(goals)
            if i not in proved_indices and prover.prove_clause(*goal, Backend.ELIMINATION_AND_SMT)
        }
    return [
        [str(literal.to_size()) for literal in clause] for i, (clause, _) in enumerate(goals) if i not in proved_indices
    ]


@pytest.fixture(autouse=True)
def stronger_z3(monkeypatch):
    monkeypatch.setattr(smt, "RESOURCE_LIMIT", 2_000_000)
    monkeypatch.setattr(solver, "INTEGER_SOLVER", 6)
    monkeypatch.setitem(lemmas.SINGLE_ATOM_LEMMAS, "**", lemmas.SINGLE_ATOM_LEMMAS["**"] + SINGLE_ATOM_LEMMAS)
    monkeypatch.setitem(lemmas.ATOM_PAIR_LEMMAS, "**", lemmas.ATOM_PAIR_LEMMAS["**"] + ATOM_PAIR_LEMMAS)


@pytest.mark.parametrize(
    ("intrinsic", "operands", "contract", "invariant_sets"), PROOFS, ids=[proof[0] for proof in PROOFS]
)
def test_an_intrinsic_satisfies_its_contract(intrinsic, operands, contract, invariant_sets):
    unproved_goals = find_unproved_goals(
        build_intrinsic(intrinsic, tuple(operands), intrinsic, LOCATION), contract, invariant_sets
    )
    assert not unproved_goals, str(unproved_goals)


def test_every_intrinsic_has_a_proof():
    assert {proof[0] for proof in PROOFS} == INTRINSICS.keys()


def test_an_intrinsic_that_is_off_by_one_is_not_proved():
    function = build_intrinsic("log", (SIGNED_RANGE,), "log", LOCATION)
    code = [
        attrs.evolve(instruction, operands=(*instruction.operands[:2], 0)) if instruction.op == "sub" else instruction
        for instruction in function.code
    ]
    assert find_unproved_goals(attrs.evolve(function, code=tuple(code)), "result == log(x)", [LOG_INVARIANTS])


def test_the_additional_lemmas_hold():
    for x, y, u, v in itertools.product(range(-3, 5), range(8), range(-1, 17), range(4)):
        values = {"x": x, "y": y, "r": x**y, "u": u, "v": v, "s": u**v}
        assert all(
            evaluate_size(lemmas.parse_lemma(lemma), values) for lemma in SINGLE_ATOM_LEMMAS + ATOM_PAIR_LEMMAS
        ), values
