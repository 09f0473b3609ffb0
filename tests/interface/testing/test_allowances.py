"""A verdict that depends on an `assert` or on unit-cost arithmetic says so, and passes only if that is allowed."""

import pytest
from support.drivers.commands import run_command

import spacebound
from spacebound.testing import Exercise, SpaceAssertionError, SubmissionError, assert_claim

BRACKETS = 'input w: word of "()[]"\n'
BOUNDED_STACK = f"""{BRACKETS}space O(log n)
def main():
    var stack: array[1..8 * log(n + 2)] of bool
    var top: 0..8 * log(n + 2) = 0
    for c in w:
        if c in "([":
            assert top < 8 * log(n + 2)
            top += 1
            stack[top] = c == '('
        else:
            if top == 0 or stack[top] != (c == ')'):
                reject
            top -= 1
    if top == 0:
        accept
    reject
"""
ALWAYS_FAILS = "time O(n)\ndef main():\n    var c: 0..n = 0\n    while True:\n        assert c < n\n        c += 1\n"
EMPTY_MAXIMUM = "space O(log n)\ndef main():\n    emit max(v for v in vertices if edge(1, v))\n"


def make_divider(upper_bound):
    """Return a program that takes O(n) steps on a register with the range `0..upper_bound`."""
    loop = "    for v in vertices:\n        x = x // 3\n"
    return f"param k: 1..n = 1\ndef main():\n    var x: 0..{upper_bound} = 1\n{loop}    emit x % 2\n"


@pytest.mark.parametrize("source", [BOUNDED_STACK, ALWAYS_FAILS, EMPTY_MAXIMUM])
def test_an_unproved_assert_needs_an_allowance(source, tmp_path):
    result = spacebound.check(source)
    assert result.claims[0].verdict == "within the bound, or traps" and not result.halts
    assert "or traps at a line listed under `asserts`" in str(result)
    with pytest.raises(SpaceAssertionError, match="not proved: that every `assert` holds"):
        assert_claim(source)
    assert assert_claim(source, allow=["assert"]).claims[0].verdict == "within the bound, or traps"
    (path := tmp_path / "program.sb").write_text(source)
    options = ([], ["--strict"], ["--strict", "--allow", "assert"])
    assert [run_command("check", path, *option).status for option in options] == [0, 1, 0]


def test_allowing_asserts_does_not_allow_an_unproved_range():
    source = BOUNDED_STACK.replace("assert top < 8 * log(n + 2)", "pass")
    with pytest.raises(SpaceAssertionError, match="that every value fits its range") as failure:
        assert_claim(source, allow=["assert"])
    assert "`assert`" not in str(failure.value)


def test_an_exercise_rejects_a_bounded_stack(tmp_path):
    (path := tmp_path / "submission.sb").write_text(BOUNDED_STACK)
    options = {"claim": "O(log n)", "cap": "99 * log(n)", "header": BRACKETS, "sizes": [2], "repeats": 1}
    options |= {"inputs": lambda n, rng: "()" * (n // 2), "oracle": lambda word: True}
    with pytest.raises(SubmissionError, match="that every `assert` holds"):
        Exercise(**options).grade(path)
    Exercise(**options, allow=["assert"]).grade(path)


@pytest.mark.parametrize(
    ("upper_bound", "claim", "needs_unit_cost"),
    [
        ("n**9 + 1", "time O(n)", False),
        ("2**100", "time O(n)", False),
        ("2**n", "time O(n)", True),
        ("2**n", "time O(n^3)", False),
        ("2**n", "time n^O(1)", False),
        ("2**n", "queries O(1)", False),
        ("2**n", "space O(n)", False),
        ("2**(2**n)", "time n^O(1)", True),
        ("n**k + 1", "time O(n)", True),
        ("n**k + 1", "time O(n) for fixed k", False),
    ],
)
def test_a_time_verdict_names_unit_cost_arithmetic_if_it_depends_on_it(upper_bound, claim, needs_unit_cost):
    source = make_divider(upper_bound)
    result = assert_claim(source, claim, allow=["unit_cost"])
    assert ("unit_cost" in result.claims[0].model) == ("unit-cost" in str(result)) == needs_unit_cost
    assert spacebound.check(source, claim, strict=True).ok != needs_unit_cost
    if needs_unit_cost:
        with pytest.raises(SpaceAssertionError, match="proved only with unit-cost arithmetic"):
            assert_claim(source, claim)
    else:
        assert_claim(source, claim)


def test_a_wide_counter_costs_only_its_words():
    assert_claim("def main():\n    for subset in 0..2**n - 1:\n        emit subset & 1\n", "time O(n 2^n)")


def test_an_exercise_rejects_unit_cost_arithmetic(tmp_path):
    (path := tmp_path / "submission.sb").write_text("def main():\n    var x: 0..2**n = 1\n    emit x * x\n")
    options = {"claim": "time O(1)", "cap": "9 * n", "sizes": [3], "repeats": 1}
    options |= {"inputs": lambda n, rng: f"cycle:n={n}", "oracle": lambda graph: 1}
    with pytest.raises(SubmissionError, match="proved only with unit-cost arithmetic"):
        Exercise(**options).grade(path)
    Exercise(**options, allow=["unit_cost"]).grade(path)
