"""Sizes with subexpressions too large to store are evaluated exactly, or raise `LimitError`."""

import random

import pytest
from support.generators.sizes import generate_size

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.sizes import expressions
from spacebound.machine.sizes.expressions import apply, evaluate_size
from spacebound.machine.sizes.parser import parse_size
from spacebound.proof import huge_values
from spacebound.proof.huge_values import HugeValueEvaluator

N = 2**65537


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(2**n + 1)", N + 1),
        ("log(2**n - 1 + 1)", N),
        ("log(max(2**n, 4**n - n) + 1)", 2 * N),
        ("log(n**n + 1)", 65537 * N + 1),
        ("log(2**n // 8 + 1)", N - 2),
        ("log(2**n // 3 + 1)", N - 1),
        ("(2**n + 5) - 2**n", 5),
        ("-(2**n) < 0", 1),
        ("log_star(2**n)", 7),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_evaluation_is_exact_where_log_star_exceeds_five(text, expected):
    assert HugeValueEvaluator({"n": N})(parse_size(text)) == expected


@pytest.mark.parametrize("text", ["2**n", "log(2**2**n)", "log(3**n)"])
def test_a_size_that_cannot_be_evaluated_raises_limit_error(text):
    with pytest.raises(LimitError, match="too large to evaluate"):
        HugeValueEvaluator({"n": N})(parse_size(text))


def test_agrees_with_plain_arithmetic_when_the_limit_is_lowered(monkeypatch):
    rng, cases = random.Random(1), []
    powers = [parse_size(text) for text in ("2**n", "3**n", "n**n", "4**n", "n", "2**n - 1")]
    for _ in range(600):
        size, point = apply("log", generate_size(rng, powers, 3)), {"n": rng.choice((256, 500, 512, 777))}
        try:
            cases.append((size, point, evaluate_size(size, point)))
        except SpaceboundError:
            continue
    for module in (expressions, huge_values):
        monkeypatch.setattr(module, "MAX_VALUE_BITS", 100)
    monkeypatch.setattr(huge_values, "PRECISION_BITS", 80)
    evaluated_count = 0
    for size, point, expected in cases:
        try:
            assert HugeValueEvaluator(point)(size) == expected, (str(size), point)
            evaluated_count += 1
        except LimitError:
            continue
    assert evaluated_count > len(cases) // 2
