"""Claims of each kind, written as papers write them, in source, in listings and on their own."""

import pytest

import spacebound
from spacebound.api.library import compile_text
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.sizes.claims import RESOURCES, parse_claim

MAIN = "\ndef main():\n    pass\n"
HEADER = "param k: 1..n\nconst half = n // 2\n"

SPELLINGS = {
    "O(log n)": "O(log(n))",
    "O(log* n · log n)": "O(log_star(n) * log(n))",
    "O(log*(n))": "O(log_star(n))",
    "O(log^2 n)": "O(log(n)**2)",
    "O(log**2 n)": "O(log(n)**2)",
    "O(log² n)": "O(log(n)**2)",
    "O(log(n)^2)": "O(log(n)**2)",
    "O((log n)^2)": "O(log(n)**2)",
    "O(log n^2)": "O(log(n**2))",
    "O(n^(2/3))": "O(n**(2 / 3))",
    "O(n^1.5)": "O(n**(3 / 2))",
    "O(n log n)": "O(n * log(n))",
    "O(n lg n)": "O(n * log(n))",
    "O(sqrt n log n)": "O(sqrt(n) * log(n))",
    "O(√n)": "O(sqrt(n))",
    "O(log log n)": "O(log(log(n)))",
    "O(log n / log log n)": "O(log(n) / log(log(n)))",
    "O(2^n)": "O(2**n)",
    "O(1 << n)": "O(2**n)",
    "O(2^sqrt n)": "O(2**sqrt(n))",
    "O(n^2 k)": "O(n**2 * k)",
    "O(n²k)": "O(n**2 * k)",
    "O(2n + k(n + 1))": "O(2 * n + k * (n + 1))",
    "O(half)": "O(n // 2)",
    "O(min(k, log n)) when k > 2 for fixed k": "O(min(k, log(n))) when k > 2 for fixed k",
    "n^O(k)": "n**O(k)",
    "2^O(log^2 n)": "2**O(log(n)**2)",
    "O(log(n)^O(1))": "O(log(n)**O(1))",
}


@pytest.mark.parametrize(("spelling", "canonical"), SPELLINGS.items())
def test_a_spelling_parses_identically_in_source_listing_and_standalone(spelling, canonical):
    program = compile_text(f"{HEADER}time {spelling}{MAIN}", "claims.sb")
    standalone_claim = parse_claim(f"time {spelling}", program.constants)
    from_listing = compile_text(format_listing(program), "claims.ram")
    claims = (*program.claims, standalone_claim, *from_listing.claims)
    assert [str(claim) for claim in claims] == [f"time {canonical}"] * 3


def test_each_resource_is_preserved_in_a_listing_and_is_a_valid_identifier():
    claims = "".join(f"{kind} O(n)\n" for kind in RESOURCES)
    names = "".join(f"    var {kind}: 0..1\n    {kind} = 1\n" for kind in (*RESOURCES, "O"))
    program = compile_text(f"{claims}def main():\n{names}", "claims.sb")
    assert tuple(claim.kind for claim in compile_text(format_listing(program), "claims.ram").claims) == RESOURCES


def test_a_claim_may_span_lines():
    (claim,) = compile_text(f"space O(n  # the array (of bits\n    + log n){MAIN}", "claims.sb").claims
    assert str(claim) == "O(n + log(n))"


@pytest.mark.parametrize(
    "claim",
    [
        "O(log)",
        "O(n!)",
        "O(n^)",
        "O(n n^O(1))",
        "O(n) O(n)",
        "O()",
        "O((k/n)^k)",
        "O(log(n) % k)",
        f"O({'log ' * 500}n)",
    ],
)
def test_an_invalid_claim_is_rejected(claim):
    with pytest.raises(SpaceboundError):
        spacebound.check(compile_text(HEADER + MAIN, "claims.sb"), claim)
    with pytest.raises(SpaceboundError):
        spacebound.check(compile_text(f"{HEADER}space {claim}{MAIN}", "claims.sb"))


@pytest.mark.parametrize(
    ("cell_count", "claim", "is_proved"),
    [
        ("sqrt(n)", "O(n^(1/2))", True),
        ("sqrt(n)", "O(n^0.49)", False),
        ("sqrt(n) * log(n)", "O(n^(2/3))", True),
        ("n", "O(n^(2/3) log^9 n)", False),
        ("n // log(n + 1)", "O(n / log n)", True),
        ("n", "O(n / log n)", False),
        ("n", "O(k / n * n)", False),
        ("n", "O((k / n + 1 / n) n)", False),
        ("n", "O(n^2 / k)", True),
        ("n // k", "O(n k^-1 + log n)", True),
        ("n // k", "O(n k^-2 + log n)", False),
        ("2**(n // 2)", "O(2^(n/2))", True),
        ("2**(n // 2)", "O(2^(n/3))", False),
        ("n**3", "n^O(1)", True),
        ("2**sqrt(n)", "n^O(1)", False),
        ("n", "O(log(n)^O(1))", False),
    ],
)
def test_fractions_and_exponents_keep_their_meaning(cell_count, claim, is_proved):
    program = compile_text(
        f"{HEADER}var a: array[1..{cell_count}] of bool\ndef main():\n    a[1] = True\n", "claims.sb"
    )
    assert spacebound.check(program, claim).claims[0].proved == is_proved
