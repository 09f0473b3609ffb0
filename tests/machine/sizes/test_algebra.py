"""Simplification preserves values, and a proved inequality holds at all sizes that satisfy the preconditions."""

import random
from contextlib import suppress

import pytest
from support.drivers.compilation import compile_program
from support.generators.sizes import generate_size

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.preconditions import build_algebra, collect_preconditions
from spacebound.machine.ir.program import InputType
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import evaluate_size
from spacebound.machine.sizes.parser import parse_size

SIZES = [
    {"n": n, "k": k, "j": j} for n in (2, 3, 4, 5, 16, 17, 999) for k in {1, n // 3 + 1, n // 2} for j in (-n, 0, k)
]


@pytest.fixture(scope="module")
def algebra():
    program = compile_program("param k: 1..n\nparam j: -n..k\nrequire 2 * k <= n + 1 and n > 1\ndef main():\n    pass")
    return build_algebra(program)


@pytest.mark.parametrize(
    "claim",
    [
        *("2 * n <= n * n + 1", "k <= n - 1", "log(k) <= log(n)", "n // 2 <= n - 1", "0 <= n * (n - 1) // 2"),
        *("n <= 2**log(n)", "1 <= log(n)", "max(j, 1) <= k", "n // k <= n", "2**k <= 2**n", "log_star(n) <= n"),
    ],
)
def test_an_inequality_is_proved_and_its_converse_is_not(algebra, claim):
    lower, upper = parse_size(claim).operands
    assert algebra.prove_at_most(lower, upper) and not algebra.prove_at_most(upper, lower)


def test_a_claim_is_not_proved_without_its_precondition():
    assert not Algebra(collect_preconditions(InputType())).prove_at_most(1, parse_size("log(n)"))


def test_a_claim_that_fails_only_beyond_the_samples_is_not_proved(algebra):
    for claim in (
        "n <= 10**6",
        "log_star(n) <= 5",
        "n // 10**9 <= 0",
        "min(n, 10**9) <= 10**8",
        "sqrt(n) <= 9 * log(n)",
    ):
        assert not algebra.prove_at_most(*parse_size(claim).operands)


def test_simplification_and_proofs_are_sound_on_random_sizes(algebra, monkeypatch):
    # Without the samples, no counterexample can hide an unsound symbolic rule.
    monkeypatch.setattr(algebra, "_samples", [])
    rng, proved_count = random.Random(0), 0
    for _ in range(500):
        a, b = (generate_size(rng, ["n", "k", "j"], rng.randint(1, 3)) for _ in range(2))
        simplified, is_proved = algebra.simplify_size(a), algebra.prove_at_most(a, b)
        proved_count += is_proved
        for sizes in SIZES:
            with suppress(SpaceboundError):
                value = evaluate_size(a, sizes)
                assert evaluate_size(simplified, sizes) == value
                assert not is_proved or value <= evaluate_size(b, sizes), (a, b, sizes)
    assert proved_count > 80
