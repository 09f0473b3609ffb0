"""The size that `read_growth` returns never grows faster than the claim's value in real arithmetic."""

import decimal
import operator
import random
from decimal import Decimal
from fractions import Fraction

import pytest

import spacebound
from spacebound.api.library import compile_text
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.sizes.claims import parse_claim
from spacebound.machine.sizes.expressions import Apply, SizeError
from spacebound.proof.checker.growth.decision import Domain
from spacebound.proof.checker.growth.rates import read_growth

ALGEBRA = build_algebra(compile_text("param k: 4..n\nrequire n >= 16\ndef main():\n    pass\n", "claims.sb"))
DOMAIN = Domain(tuple(precondition.condition for precondition in ALGEBRA.preconditions))
# An exponential fits a Decimal at the first two points. A small error in a constant exponent shows at the others.
POINTS = [(2**30 + 1, 2**13 + 1), (3 * 2**29, 5), (2**1000 + 2**900, 2**9 + 1), (3 * 2**1000, 2**400 + 2**300)]
# A difference needs every digit. Powers and logarithms need few, and are slow with more.
CONTEXT = decimal.Context(prec=1300, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
CONTEXT.traps[decimal.Underflow] = True
SHORT_CONTEXT = CONTEXT.copy()
SHORT_CONTEXT.prec = 60
MAX_CONSTANT_FACTOR = 2**50
LN_2 = SHORT_CONTEXT.ln(2)


def compute_log2(value):
    """Exact at powers of two, so that rounding it up is too."""
    logarithm = SHORT_CONTEXT.ln(SHORT_CONTEXT.max(value, 1)) / LN_2
    nearest = logarithm.to_integral_value()
    return nearest if abs(logarithm - nearest) < Decimal("1e-50") else logarithm


def round_up(value):
    return value.to_integral_value(decimal.ROUND_CEILING)


REAL_OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": lambda base, exponent: SHORT_CONTEXT.power(SHORT_CONTEXT.plus(base), SHORT_CONTEXT.plus(exponent)),
    "//": lambda a, b: (a / b).to_integral_value(decimal.ROUND_FLOOR),
    "min": min,
    "max": max,
    "ceil": round_up,
    "log": compute_log2,
    "sqrt": lambda value: max(value, Decimal(0)).sqrt(),
}
SIZE_OPERATIONS = REAL_OPERATIONS | {
    "log": lambda value: round_up(compute_log2(value)),
    "sqrt": lambda value: round_up(max(value, Decimal(0)).sqrt()),
}


def evaluate_decimal(size, values, operations):
    if isinstance(size, Apply):
        return operations[size.op](*(evaluate_decimal(operand, values, operations) for operand in size.operands))
    number = Fraction(values.get(size, size))
    return Decimal(number.numerator) / number.denominator


def compute_ratios(text):
    """Return the result of `read_growth` divided by the claim's real value, at each point where neither overflows."""
    claim = parse_claim(f"O({text})")
    growth, ratios = read_growth(claim, ALGEBRA, DOMAIN), []
    for n, k in POINTS:
        with decimal.localcontext(CONTEXT):
            try:
                real = max(1, evaluate_decimal(claim.growth, {"n": n, "k": k}, REAL_OPERATIONS))
                ratios.append(evaluate_decimal(growth, {"n": n, "k": k}, SIZE_OPERATIONS) / real)
            except decimal.Overflow, decimal.Underflow:
                continue
    return ratios


def generate_constant(rng):
    return rng.choice(["2", "3", "1.5", "(2/3)", "log(3)", "log(7)", "sqrt(2)", "(log(5) / log(3))", "(log(7) - 1)"])


def generate_term(rng, depth):
    """A term that is at least 1 and has no power, as an exponent or a base would be."""
    if depth == 0:
        return rng.choice(["n", "k", "log(n)", "sqrt(n)", "log(k)", "sqrt(k)", "log(log(n))", "sqrt(log(n))"])
    left, right = generate_term(rng, depth - 1), generate_term(rng, rng.randrange(depth))
    constant = generate_constant(rng)
    forms = [f"{left} * {right}", f"{left} + {right}", f"{constant} * {left}", f"{left} / {constant} + 1"]
    forms += [f"ceil({left})", f"min({left}, {right})", f"{left} / {right} + 1", f"{left} // {right} + 1"]
    return f"({rng.choice(forms)})"


def generate_growth(rng, depth):
    if depth == 0:
        base, exponent = generate_term(rng, rng.randrange(2)), generate_term(rng, rng.randrange(3))
        constant = generate_constant(rng)
        forms = [f"{base}^{constant}", f"{constant}^{exponent}", f"{base}^{exponent}", f"{base}^(-{constant})"]
        return f"({rng.choice([*forms, base, f'max(1, {exponent} - {base})'])})"
    left, right = generate_growth(rng, depth - 1), generate_growth(rng, rng.randrange(depth))
    forms = [f"{left} * {right}", f"{left} / {right}", f"{left} + {right}", f"sqrt({left})", f"log(n + {left})"]
    return f"({rng.choice(forms)})"


def test_read_growth_never_exceeds_a_generated_claim():
    rng, compared_count = random.Random(0), 0
    for _ in range(150):
        text = generate_growth(rng, rng.randrange(3))
        try:
            ratios = compute_ratios(text)
        except SizeError:
            continue
        assert all(ratio <= MAX_CONSTANT_FACTOR for ratio in ratios), text
        compared_count += bool(ratios)
    assert compared_count >= 135


@pytest.mark.parametrize(
    "text",
    [
        *("n^log 7", "n^(log(3) / 2)", "2^(n log 3)", "2^(k log n)", "n^ceil(log n)", "2^sqrt n", "3^(n/2)", "n^k"),
        *("n / 2^sqrt(log n)", "n // 2^(sqrt(log n) // 2)", "n log n - n", "n^(2/3) log^2 n", "sqrt(4)^n", "2^-k 4^k"),
    ],
)
def test_a_usual_claim_is_read_within_a_constant_factor(text):
    ratios = compute_ratios(text)
    assert ratios and all(1 / Decimal(100) <= ratio <= 100 for ratio in ratios)


@pytest.mark.parametrize(
    ("trip_count", "claim", "is_proved"),
    [
        ("n**3", "O(n^log 7)", False),
        ("n**2", "O(n^log 7)", True),
        ("7**log(n)", "O(n^log 7)", True),
        ("7**log(n)", "O(n^2.81)", True),
        ("7**log(n)", "O(n^2.8)", False),
        ("n**2", "O(n^sqrt 2)", False),
        ("n**2", "O(n^sqrt 5)", True),
        ("4**n", "O(2^(n log 3))", False),
        ("3**n", "O(2^(n log 3))", True),
        ("2**n", "O(sqrt(2)^n)", False),
        ("2**n", "O(1.99^n)", False),
        ("2**n", "O(2.01^n)", True),
        ("n**log(n)", "O(n^log n)", False),
        ("n**log(n)", "O(n^ceil(log n))", True),
        ("n**log(n)", "O(n^levels)", True),
        ("n**3", "O(n^log n)", True),
        ("sqrt(n)**n", "O(sqrt(n)^n)", False),
        ("sqrt(n)**2 - n", "O(max(1, sqrt(n)^2 - n))", False),
        ("n**3", "O(n^(3 + log(1/2)))", False),
        ("n**2", "O(n^(3 + log(1/2)))", True),
        ("n**3", "n^O(1 / log log n)", False),
        ("n", "n^O(1 / k)", False),
        ("2**sqrt(log(n))", "O(2^sqrt(log n))", True),
        ("2**(n // 2)", "O(sqrt(2)^n)", True),
        ("sqrt(n)**k", "O(sqrt(n)^k) for fixed k", True),
        ("n // 2", "O(n - sqrt n)", True),
        ("k * log(n // k)", "O(k log(n / k))", True),
        ("k * log(n // k)", "O(k (log n - log k))", True),
        ("n * log(n)", "O(n (log n - 1))", True),
        ("n", "1^O(n)", False),
        ("n", "k^O(n)", False),
        ("n", "k^O(n) when k >= 2", True),
        ("2**n", "O(1.5^O(n))", True),
        ("n", "O((1 + 1/n)^O(n))", False),
    ],
)
def test_verdict_follows_real_arithmetic(trip_count, claim, is_proved):
    header = "param k: 1..n\nconst levels = log(n)\n"
    body = f"const trip_count = {trip_count}\ndef main():\n    for i in 1..trip_count:\n        emit coin()\n"
    for result in (spacebound.check(header + body, f"time {claim}"), spacebound.check(f"{header}time {claim}\n{body}")):
        assert result.claims[0].proved == is_proved, str(result)


@pytest.mark.parametrize(
    "text",
    [
        "n^3 (1/n - 1/n^2)",
        "n^3 log(1 + 1/n)",
        "n^3 (log(n + 1) - log n)",
        "n^3 (2 log(n + 1) - log(n^2))",
        "n^3 (1 - (n - 1)/n)",
        "2^(n + log(1/n))",
        "n (sqrt(n + 1) - sqrt n)",
    ],
)
def test_a_factor_that_may_be_a_small_fraction_is_not_read_as_one(text):
    with pytest.raises(SizeError):
        read_growth(parse_claim(f"O({text})"), ALGEBRA, DOMAIN)


def test_the_suggested_class_is_proved_when_it_is_claimed():
    program = "def main():\n    for i in 1..n**log(n):\n        emit coin()\n"
    suggested = spacebound.check(program, "time O(n^log n)").claims[0].provable
    assert suggested == "time O(n**ceil(log(n)))" and spacebound.check(program, suggested).ok
