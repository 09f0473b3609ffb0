"""Each program in claims/true has all its claims proved, and each in claims/false is rejected for the stated reason."""

import re
from pathlib import Path

import pytest

import spacebound

CASES_DIRECTORY = Path(__file__).parent / "claims"


def parametrize_cases(directory_name):
    return pytest.mark.parametrize(
        "path", sorted((CASES_DIRECTORY / directory_name).glob("*.sb")), ids=lambda path: path.stem
    )


@parametrize_cases("true")
def test_a_true_claim_is_proved(path):
    result = spacebound.check(path)
    assert result.claims
    assert result.ok, str(result)


@parametrize_cases("false")
def test_a_false_claim_is_rejected(path):
    expected = dict(re.findall(r"^# expect (\w+): (.*)", path.read_text(), re.MULTILINE))
    (claim,) = spacebound.check(path).claims
    assert not claim.proved
    assert any(expected["reason"] in reason.message for reason in claim.reasons), claim.reasons
    assert claim.provable == expected.get("provable")


def test_each_case_directory_has_at_least_25_programs():
    assert min(len(list((CASES_DIRECTORY / directory_name).glob("*.sb"))) for directory_name in ("true", "false")) >= 25


def test_a_degree_query_adds_no_assumption(tmp_path):
    path = tmp_path / "degrees.sb"
    path.write_text("def main():\n    emit sum(degree(v) for v in vertices)\n")
    result = spacebound.check(path, "O(log(n))")
    assert result.ok and not result.assumptions


def test_a_recursion_through_a_lambda_is_proved_if_it_captures_the_lower_level(tmp_path):
    path = tmp_path / "core.sb"
    path.write_text("""
def count(test: (vertex) -> bool) -> 0..n:
    return sum(test(u) for u in vertices)
def core(t: 0..log(n), v: vertex) -> bool decreases t:
    if t == 0:
        return True
    let below: 0..log(n) = t - 1
    return count(lambda u: edge(u, v) and core(below, u)) >= 2
def main():
    emit core(log(n), 1)
""")
    assert spacebound.check(path, "O(log(n)**2)", strict=True)


def test_a_recursion_on_a_degree_is_bounded_though_max_degree_is_never_named(tmp_path):
    path = tmp_path / "down.sb"
    path.write_text("""
def down(t: 0..n) decreases t:
    if t > 0:
        down(t - 1)
def main():
    let top: 0..n = degree(1)
    down(top)
""")
    result = spacebound.run(path, "cycle:n=9", engine="reference")
    assert result.bound_bits == result.peak_bits
    for claim in ("O(n * log(n))", "O(log(n)) for fixed max_degree"):
        assert spacebound.check(path, claim)
